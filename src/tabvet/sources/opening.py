"""From whatever a user points at to a `Table`."""

import os
import re
from importlib import import_module
from pathlib import Path

from tabvet.model.errors import SourceError
from tabvet.sources.options import CsvOptions, Source, expand_variables
from tabvet.sources.resources import Resource, display_path, find_files
from tabvet.sources.table import Table

# Each module has `read(files, label, source, csv) -> Table`, and is imported only when needed.
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt"), "tabvet.sources.delimited.table"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "tabvet.sources.parquet"),
}
# By URL scheme, less any `+driver`. Each module has `connect(source, url, csv) -> Table`,
# where `url` has its variables expanded.
SCHEMES: dict[str, str] = {}


def open_table(data: object, csv: CsvOptions | None = None, base: Path | None = None) -> Table:
    """Open a path, glob, folder, URL, `Source` or frame. A relative path starts at `base`."""
    csv = csv or CsvOptions()
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        source = Source(url=os.fspath(data))
        return _open_source(source, source.url, csv, base or Path())
    if isinstance(data, Source):
        return _open_source(data, expand_variables(data.url), csv, base or Path())
    from tabvet.sources.frames import from_frame

    return from_frame(data)


def _open_source(source: Source, url: str, csv: CsvOptions, base: Path) -> Table:
    if scheme := re.match(r"([A-Za-z][\w.-]+)(?:\+\w+)?://", url):
        if (module := SCHEMES.get(scheme[1].lower())) is None:
            raise SourceError(f"cannot read {scheme[0]} sources", where=str(source))
        table: Table = import_module(module).connect(source, url, csv)
        return table
    label = source.url if "${" in source.url else display_path(base / source.url)
    return read_files(find_files(url, base, label, FORMATS), label, source, csv)


def read_files(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    """One table from files of one format."""
    formats = {_format_of(file): file for file in files}
    if len(formats) > 1:
        examples = " and ".join(file.label for file in formats.values())
        raise SourceError(f"these files differ in format: {examples}. Use a glob.", where=label)
    table: Table = import_module(next(iter(formats))).read(files, label, source, csv)
    return table


def _format_of(file: Resource) -> str:
    known = (FORMATS[suffix] for suffix in reversed(file.suffixes[-2:]) if suffix in FORMATS)
    return next(known, FORMATS[".csv"])
