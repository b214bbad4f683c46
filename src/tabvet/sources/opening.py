"""From whatever a user points at to a `Table`."""

import os
import re
from importlib import import_module
from pathlib import Path

from msgspec import structs

from tabvet.model.errors import SourceError
from tabvet.sources.catalogue import (
    DATABASES,
    FORMATS,
    SIGNATURES,
    opener_of,
    opener_of_object,
    scheme_of,
)
from tabvet.sources.decoding import open_text
from tabvet.sources.options import CsvOptions, Source, expand_variables
from tabvet.sources.resources import STANDARD_INPUT, Resource, display_path, find_files
from tabvet.sources.table import Table

_ANY_OTHER_FILE = FORMATS[".csv"]


def open_table(data: object, csv: CsvOptions | None = None, base: Path | None = None) -> Table:
    """Open a path, glob, folder, URL, `Source` or frame. A relative path starts at `base`."""
    csv = csv or CsvOptions()
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        source = as_source(os.fspath(data), base or Path())
        return _open_source(source, source.url, csv, base or Path())
    if isinstance(data, Source):
        source = data if data.table or data.sheet else as_source(data.url, base or Path(), data)
        return _open_source(source, expand_variables(source.url), csv, base or Path())
    if is_database_object(data):
        table: Table = import_module(DATABASES).from_object(data)
        return table
    from tabvet.sources.frames import from_frame

    return from_frame(data)


def is_database_object(data: object) -> bool:
    return opener_of_object(data) is not None


def as_source(written: str, base: Path, rest: Source | None = None) -> Source:
    """`URL#table` and `book.xlsx#Sheet` name a part, which readers find in `table`."""
    url, _, part = written.rpartition("#")
    is_part = "@" not in part if "://" in url else not os.path.exists(base / written)
    named = {"url": url, "table": part} if url and part and is_part else {}
    return structs.replace(rest or Source(url=written), **named)


def _open_source(source: Source, url: str, csv: CsvOptions, base: Path) -> Table:
    if source.is_garbled_url:
        message = "this is not a URL. Write one such as postgresql://user:password@host/db."
        raise SourceError(message, where=str(source))
    if scheme_of(url) and (connector := opener_of(url)):
        table: Table = import_module(connector).connect(source, url, csv, base)
        return table
    label = source.url if "${" in source.url else display_path(base / source.url)
    if os.path.isdir(folder := base / os.path.expanduser(url)):
        from tabvet.sources.lakes import open_lake

        if lake := open_lake(folder, label):
            return lake
    files = find_files(url, base, label)
    return read_files(files, files[0].label if url == STANDARD_INPUT else label, source, csv)


def read_files(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    """One table from files of one format.

    Its reader says `HAS_PARTS` if a file may hold several tables, and `IS_BINARY` if an empty file
    holds none.
    """
    formats = {_format_of(file): file for file in files}
    if len(formats) > 1:
        examples = " and ".join(file.label for file in formats.values())
        raise SourceError(f"these files differ in format: {examples}. Use a glob.", where=label)
    (format,) = formats
    reader = import_module(format)
    if (part := source.table or source.sheet) and not hasattr(reader, "HAS_PARTS"):
        raise SourceError(f"this format has no sheets or tables to find {part!r} in", where=label)
    if source.query and format != DATABASES:
        raise SourceError(
            "a query needs a database. To pick a file's rows, use 'where'.", where=label
        )
    if hasattr(reader, "IS_BINARY") and (empty := [f for f in files if f.size == 0]):
        raise SourceError("cannot read it: the file is empty", where=empty[0].label)
    table: Table = reader.read(files, label, source, csv)
    table.files, table.paths = files, tuple(file.path for file in files if file.path)
    table.modified = max((file.modified for file in files if file.modified), default=None)
    return table


def _format_of(file: Resource) -> str:
    known = (FORMATS[suffix] for suffix in reversed(file.suffixes[-2:]) if suffix in FORMATS)
    if named := next(known, None):
        return named
    with open_text(file, "utf-8") as stream:
        top = stream.read(256)
    return next((by for start, by in SIGNATURES.items() if re.match(start, top)), _ANY_OTHER_FILE)
