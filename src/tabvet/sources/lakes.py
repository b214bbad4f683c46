"""Delta Lake and Iceberg tables: folders whose log says which of their files count."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import polars as pl

from tabvet.model.errors import MissingExtraError, SourceError
from tabvet.sources.lazy import LazyTable, first_line
from tabvet.sources.resources import LocalFile
from tabvet.sources.table import Table


def open_lake(folder: Path, label: str) -> Table | None:
    """The table's current snapshot, or None if the folder is neither kind of table."""
    if (log := folder / "_delta_log").is_dir():
        commits = sorted(log.glob("*.json"))
        table = _opened(lambda: _scan_delta(folder), label, "delta", "deltalake")
    elif commits := _iceberg_versions(folder / "metadata"):
        table = _opened(lambda: pl.scan_iceberg(str(commits[-1])), label, "iceberg", "pyiceberg")
        table.notes = (f"read the snapshot in {commits[-1].name}",)
    else:
        return None
    table.modified = LocalFile(commits[-1]).modified if commits else None
    return table


def _opened(scan: Callable[[], pl.LazyFrame], label: str, kind: str, library: str) -> Table:
    if not find_spec(library):
        raise MissingExtraError(f"Reading a {kind.title()} table", kind)
    try:
        # One pass, since two scans need not list the files in one order.
        return LazyTable(scan(), label, kind, cheap=False)
    except SourceError:
        raise
    except Exception as error:  # neither library has one class for its errors
        raise SourceError(f"cannot read it: {first_line(error)}", where=label) from None


def _scan_delta(folder: Path) -> pl.LazyFrame:
    from deltalake import DeltaTable

    # An open table stays at its version, whatever is committed meanwhile.
    return pl.scan_delta(DeltaTable(folder.resolve()))


def _iceberg_versions(metadata: Path) -> list[Path]:
    """Oldest first. They are named `v3.metadata.json` or `00003-<uuid>.metadata.json`."""
    numbered = [
        (int(number[1]), file.stat().st_mtime_ns, file.resolve())
        for file in metadata.glob("*.metadata.json")
        if (number := re.match("v?([0-9]+)", file.name))
    ]
    return [file for *_, file in sorted(numbered)]
