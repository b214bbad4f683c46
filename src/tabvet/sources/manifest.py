"""Which source each of a folder's Parquet parts came from.

An entry is an empty file whose name says it all. Polars refuses a folder of Parquet that holds any
other kind of file, hidden or not, unless it is empty.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tabvet.model.errors import SourceError, UsageError

MANIFEST_VERSION = 1
_PREFIX = ".tabvet-manifest-"
_PART = re.compile(r"(.+_part_)([0-9]+)\.parquet")
_ENTRY = re.compile(r"(\w+)\.([0-9]{1,8})\.([0-9a-f]+)(?:\.([0-9a-f]+))?")


class Holder(NamedTuple):
    """Whose parts bear a name. Digests stand for the source, and any database it came with."""

    source: str
    database: str | None = None


class Entry(NamedTuple):
    name: str
    parts: int
    holder: Holder

    @property
    def file_name(self) -> str:
        digests = ".".join(filter(None, self.holder))
        return f"{_PREFIX}{MANIFEST_VERSION}.{self.name}.{self.parts}.{digests}"

    def paths(self, folder: Path) -> Iterator[Path]:
        return (folder / f"{self.name}_part_{n}.parquet" for n in range(1, self.parts + 1))


def read_manifest(folder: Path) -> list[Entry]:
    return [_entry(file) for file in sorted(folder.glob(f"{_PREFIX}*"))]


def require_whole(folder: Path, label: str) -> None:
    """A table's first part is the first to go and the last to come."""
    for file in folder.glob(f"{_PREFIX}{MANIFEST_VERSION}.*"):
        first, *others = [path.exists() for path in _entry(file).paths(folder)]
        if any(others) and not first:
            raise SourceError(
                f"{_entry(file).name}_part_1.parquet is missing: its extraction was stopped, or "
                "is just ending. Extract it again, or name the other parts with a glob.",
                where=label,
            )


def in_row_order(path: tuple[str, ...]) -> tuple[str, ...]:
    """A key that sorts a path's segments by name, but part 2 before part 10."""
    found = _PART.fullmatch("".join(path[-1:]))
    return (*path[:-1], f"{found[1]}{found[2]:0>8}.parquet") if found else path


def _entry(file: Path) -> Entry:
    version, _, rest = file.name.removeprefix(_PREFIX).partition(".")
    if version.isdecimal() and int(version) > MANIFEST_VERSION:
        raise UsageError("a newer tabvet wrote this. Upgrade tabvet.", where=str(file))
    if not (found := _ENTRY.fullmatch(rest)):
        message = "this manifest entry is damaged. Delete it, or choose another folder."
        raise UsageError(message, where=str(file))
    return Entry(found[1], int(found[2]), Holder(found[3], found[4]))
