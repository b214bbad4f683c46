"""The workspace's configuration: the snapshot policy, and what agents may touch."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, UnsetType
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from tabvet.model.errors import UsageError, did_you_mean
from tabvet.model.files import locked, write_text
from tabvet.model.types import Options
from tabvet.model.workspace import state_path
from tabvet.snapshot.errors import DATA_CONFIG_INVALID, SnapshotError
from tabvet.snapshot.policy import Policy

CONFIG_NAME, CONFIG_VERSION = "config.yaml", 1
CONTRACT_NAME = "tabvet.yaml"

ToolName = Literal["data_check", "check", "profile", "infer", "scan", "history"]
_Place = Annotated[str, Meta(min_length=1)]


class Scope(Options, kw_only=True):
    """What one level allows. A list that is left out narrows nothing; an empty one denies all."""

    tools: list[ToolName] | UnsetType = UNSET
    paths: list[_Place] | UnsetType = UNSET
    network: bool = False


class ToolScope(Options, kw_only=True):
    """What one tool is allowed, and may spend on a call."""

    paths: list[_Place] | UnsetType = UNSET
    network: bool = False
    seconds: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    memory_mb: Annotated[int, Meta(ge=64, le=1 << 24)] | None = None


class Deny(Options, kw_only=True):
    """A rule matches where all that it names does. `path` is a pattern."""

    tool: ToolName | None = None
    lane: str | None = None
    path: _Place | None = None

    def __post_init__(self) -> None:
        if not (self.tool or self.lane or self.path):
            raise ValueError("a deny rule needs a tool, a lane or a path")


class Config(Options, kw_only=True):
    version: Literal[1] = 1
    snapshot: Policy = Policy()
    workspace: Scope = Scope()
    lanes: dict[str, Scope] = {}
    tools: dict[ToolName, ToolScope] = {}
    deny: list[Deny] = []


def locate(given: str | os.PathLike[str]) -> tuple[Path, Path]:
    """The workspace and its contract, from either. Only the default contract may be absent."""
    path = Path(given)
    if not path.exists() and path != Path(CONTRACT_NAME):
        raise UsageError("there is no such contract or folder", where=str(path))
    contract = path / CONTRACT_NAME if path.is_dir() else path
    return contract.parent, contract


def load_config(workspace: Path) -> Config:
    path = state_path(workspace, CONFIG_NAME)
    return _validated(_read(path), path)[0]


def effective_value(config: Config, key: str) -> Any:
    """The value at a dotted key, with defaults filled in. An empty key gives the whole."""
    found = _in_full(config)
    for step in key.split(".") if key else ():
        known = found if isinstance(found, dict) else {}
        if step not in known:
            message = f"there is no key {step!r}.{did_you_mean(step, known)}"
            raise SnapshotError(DATA_CONFIG_INVALID, message, where=key)
        found = known[step]
    return found


def set_value(workspace: Path, key: str, written: str) -> Config:
    try:
        value = json.loads(written)
    except (ValueError, RecursionError):
        message = """the value must be JSON, such as 500, true or '["id"]'"""
        raise SnapshotError(DATA_CONFIG_INVALID, message, where=key) from None
    *above, last = key.split(".")
    with _editing(workspace) as document:
        for step in above:
            if not isinstance(document.get(step), dict):
                document[step] = {}
            document = document[step]
        document[last] = value
    return load_config(workspace)


def unset_value(workspace: Path, key: str) -> None:
    *above, last = key.split(".")
    with _editing(workspace) as document:
        holder = document
        for step in above:
            holder = holder.get(step) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and last in holder:
            del holder[last]
        else:  # nothing to do, unless the key is misspelt
            effective_value(_validated(document, state_path(workspace, CONFIG_NAME))[0], key)


@contextmanager
def _editing(workspace: Path) -> Iterator[Any]:
    """Comments are kept. Only the result must be valid, so that a bad value can be mended."""
    try:
        path = state_path(workspace, CONFIG_NAME, create=True)
        with locked(path):
            document = _read(path)
            yield document
            write_text(path, _validated(document, path)[1])
    except OSError as error:
        raise UsageError(f"cannot write: {error.strerror}", where=str(workspace)) from None


def _read(path: Path) -> Any:
    try:
        document = YAML().load(path.read_text(encoding="utf-8-sig")) if path.exists() else None
    except (YAMLError, OSError, ValueError, RecursionError) as error:
        message = f"cannot read it: {' '.join(str(error).split())}"
        raise SnapshotError(DATA_CONFIG_INVALID, message, where=str(path)) from None
    if not isinstance(document, dict | None):
        raise SnapshotError(DATA_CONFIG_INVALID, "it must be a mapping", where=str(path))
    document = {} if document is None else document
    if isinstance(version := document.setdefault("version", 1), int) and version > CONFIG_VERSION:
        message = "it is for a newer tabvet. Upgrade tabvet."
        raise SnapshotError(DATA_CONFIG_INVALID, message, where=str(path))
    return document


def _validated(document: Any, path: Path) -> tuple[Config, str]:
    """By way of its text, which is what must be valid, and which loads as plain values."""
    try:
        YAML().dump(document, text := io.StringIO())
        return msgspec.convert(YAML(typ="safe").load(text.getvalue()), Config), text.getvalue()
    except (msgspec.ValidationError, YAMLError, UnicodeError, RecursionError) as error:
        raise SnapshotError(DATA_CONFIG_INVALID, str(error), where=str(path)) from None


def _in_full(value: Any) -> Any:
    if isinstance(value, Policy):
        return value.to_dict()
    if isinstance(value, msgspec.Struct):
        value = msgspec.structs.asdict(value)
    if isinstance(value, dict):
        return {key: _in_full(item) for key, item in value.items()}
    return (
        list(map(_in_full, value)) if isinstance(value, list) else None if value is UNSET else value
    )
