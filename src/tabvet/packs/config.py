"""A pack's three configuration files."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from tabvet.model.errors import UsageError, did_you_mean
from tabvet.sources.opening import as_source
from tabvet.sources.options import CsvOptions, Source

NAMES = ("pack_conf", "source_conf", "target_conf")
# `tabvet pack run` hands over the sources here, so that no credential is written to a file.
OVERRIDES = "TABVET_PACK_CONFIGS"
Given = str | os.PathLike[str] | Mapping[str, Any]


class Config(NamedTuple):
    """What a file holds, and where it is. Paths in it start from its folder."""

    content: Any
    path: Path

    def read_as(self, shape: Any, content: Any) -> Any:
        try:
            return msgspec.convert(content, shape, strict=False)
        except msgspec.ValidationError as error:
            raise UsageError(str(error), where=str(self.path)) from None


class _Reading(Struct):
    skiprows: int | None = None


class Job(Struct):
    """The keys of `job` in `pack_conf.json` that tabvet reads. The others are the pack's own."""

    parquet_output_dir: str = "./parquet"
    chunk_rows: int = 100_000
    source: _Reading = msgspec.field(default_factory=_Reading)
    target: _Reading = msgspec.field(default_factory=_Reading)


def load_configs(given: Mapping[str, Given]) -> dict[str, Config]:
    """Each is a file or its content. Those not given are files in this folder, or else empty."""
    given = {name.removesuffix(".json"): each for name, each in given.items()}
    for name in given.keys() - set(NAMES):
        hint = did_you_mean(name, NAMES, otherwise="Use")
        raise UsageError(f"there is no configuration {name!r}.{hint}")
    chosen = given | json.loads(os.environ.get(OVERRIDES, "{}"))
    configs = {}
    for name in NAMES:
        usual = Path(f"{name}.json")
        each = chosen.get(name, usual if usual.exists() else {})
        is_content = isinstance(each, Mapping)
        configs[name] = (
            Config(each, usual) if is_content else Config(read_json(Path(each)), Path(each))
        )
    return configs


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise UsageError(f"cannot read it: {error.strerror}", where=str(path)) from error
    except ValueError as error:
        raise UsageError(f"this is not JSON: {error}", where=str(path)) from None


class _Located(Struct):
    source: str | Source
    csv: CsvOptions = CsvOptions()


def source_in(config: Config) -> tuple[Source, CsvOptions]:
    """A contract's `source`: by itself, or under that key and then perhaps beside `csv`."""
    if not (content := config.content):
        raise UsageError(
            'there is no source. Write {"source": "data.csv"}.', where=str(config.path)
        )
    keyed = isinstance(content, Mapping) and "source" in content
    located: _Located = config.read_as(_Located, content if keyed else {"source": content})
    source = Source(url=located.source) if isinstance(located.source, str) else located.source
    return anchored(source, config.path.parent), located.csv


def anchored(source: Source, folder: Path) -> Source:
    """The source as seen from the current folder, given that it was written in `folder`."""
    if not (source.table or source.sheet):
        source = as_source(source.url, folder, source)
    scheme, is_url, path = source.url.partition(":///")
    if is_url and scheme in ("sqlite", "duckdb"):
        return msgspec.structs.replace(source, url=f"{scheme}:///{folder / path}")
    if "://" in source.url or source.url.startswith(("${", "~")) or source.url == "-":
        return source
    return msgspec.structs.replace(source, url=str(folder / source.url))
