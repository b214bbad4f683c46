"""Writing tables into a folder as Parquet parts: all of them, or nothing.

Parts are drafted out of sight, and moved into place once the last is written. A manifest says
which source each belongs to, so that a later run removes its own stale parts and no other file.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import polars as pl
from msgspec import Struct

from tabvet.model.display import Displayed
from tabvet.model.errors import UsageError
from tabvet.model.files import locked, swap, writing_to
from tabvet.model.scratch import Scratch
from tabvet.model.threads import ahead
from tabvet.sources.lazy import first_line
from tabvet.sources.manifest import Entry, Holder, read_manifest

EXTRACTION_VERSION = 1
_LONGEST_SLUG_BYTES = 150


class Extracted(Struct, frozen=True, kw_only=True):
    """One table. Where it `passed_through`, its `paths` are the source's own Parquet files."""

    name: str
    source: str
    rows: int
    columns: dict[str, str]  # each one's type
    paths: tuple[Path, ...]
    passed_through: bool = False
    notes: tuple[str, ...] = ()


class Extraction(Displayed, Struct, frozen=True):
    """The tables that were extracted."""

    tables: tuple[Extracted, ...]

    @property
    def paths(self) -> list[Path]:
        return [path for table in self.tables for path in table.paths]

    def to_dict(self) -> dict[str, Any]:
        tables = msgspec.json.decode(msgspec.json.encode(self.tables, enc_hook=str))
        return {"version": EXTRACTION_VERSION, "tables": tables}


def parts_name(source_type: str, object_name: str) -> str:
    """`sqlite_order_items`, for the table `Order Items`."""
    slug = re.sub(r"[\W_]+", "_", f"{source_type} {object_name}".lower()).strip("_")
    return slug.encode()[:_LONGEST_SLUG_BYTES].decode(errors="ignore")


class Drafts:
    """Parts that are written and not yet in place."""

    def __init__(self, folder: Path, drafts: Path) -> None:
        self._folder, self._drafts = folder, drafts
        self._listed = read_manifest(folder)
        self._entries: dict[str, Entry] = {}

    def claim(self, name: str, holder: Holder, inputs: Iterable[Path]) -> None:
        """Refuse a name that is taken, before any time is spent."""
        for path in inputs:
            if path.name.startswith(f"{name}_part_") and path.parent.samefile(self._folder):
                message = "the source includes its own parts. Choose a folder outside it."
                raise UsageError(message, where=str(self._folder))
        if name in self._entries:
            message = f"two tables would both be named {name}. Extract one alone, with --name."
            raise UsageError(message, where=str(self._folder))
        self._require_free(name, holder, self._listed)

    def write(
        self, name: str, holder: Holder, frames: Iterable[pl.DataFrame], chunk_rows: int
    ) -> tuple[int, tuple[Path, ...]]:
        """The number of rows, and where the parts will be. The frames must share a schema."""

        def write_part(numbered: tuple[int, pl.DataFrame]) -> None:
            number, rows = numbered
            with (self._drafts / f"{name}.{number}").open("wb") as draft:
                rows.rechunk().write_parquet(draft, compression_level=1)
                draft.flush()
                os.fsync(draft.fileno())

        rows = parts = 0
        for (_, chunk), written in ahead(write_part, enumerate(_chunks(frames, chunk_rows)), 1):
            written.result()
            rows, parts = rows + chunk.height, parts + 1
        self._entries[name] = entry = Entry(name, parts, holder)
        return rows, tuple(entry.paths(self._folder))

    def publish(self) -> None:
        folder, entries = self._folder, self._entries.values()
        if not entries:
            return
        # These were extracted in full, so their tables that are not here have been dropped.
        databases = {entry.holder.database for entry in entries} - {None}
        with locked(folder / "files"):
            listed = read_manifest(folder)
            stale = [e for e in listed if e.name in self._entries or e.holder.database in databases]
            replaceable = {path for entry in stale for path in entry.paths(folder)}
            for entry in entries:
                self._require_free(entry.name, entry.holder, stale)
                _require_absent(path for path in entry.paths(folder) if path not in replaceable)
            # Parts are listed before they arrive and until they have left, so a kill orphans none.
            new, old = ({folder / e.file_name for e in each} for each in (entries, stale))
            try:
                for listing in new:
                    listing.touch()
                swap([path for entry in stale for path in entry.paths(folder)], self._parts())
            except BaseException:
                new, old = old, new
                raise
            finally:
                for listing in old - new:
                    listing.unlink(missing_ok=True)

    def _parts(self) -> dict[Path, Path]:
        """Each part's draft."""
        return {
            path: self._drafts / f"{entry.name}.{number}"
            for entry in self._entries.values()
            for number, path in enumerate(entry.paths(self._folder))
        }

    def _require_free(self, name: str, holder: Holder, listed: Iterable[Entry]) -> None:
        others = (e for e in listed if e.name == name and e.holder.source != holder.source)
        if any(path.exists() for entry in others for path in entry.paths(self._folder)):
            raise UsageError(
                f"the name {name} is held by another source. "
                "Choose another folder, or another name with --name.",
                where=str(self._folder),
            )


def _require_absent(paths: Iterable[Path]) -> None:
    if taken := next(filter(os.path.lexists, paths), None):
        raise UsageError(
            "this file was not extracted from this source, and is left alone. "
            "Move it, or choose another folder or --name.",
            where=str(taken),
        )


@contextmanager
def drafting(folder: Path) -> Iterator[Drafts]:
    """Publish the drafts if the block ends well. Otherwise leave the folder as it was."""
    try:
        with writing_to(folder):
            folder.mkdir(parents=True, exist_ok=True)
            with Scratch(folder) as place:
                yield (drafts := Drafts(folder, place))
                drafts.publish()
    except pl.exceptions.PolarsError as error:
        raise UsageError(f"cannot write: {first_line(error)}", where=str(folder)) from None


def _chunks(frames: Iterable[pl.DataFrame], size: int) -> Iterator[pl.DataFrame]:
    """`size` rows at a time. A table with no rows is one empty chunk, which keeps its schema."""
    held: Sequence[pl.DataFrame] = []
    rows, any_yielded = 0, False
    for frame in frames:
        held, rows = [*held, frame], rows + frame.height
        if rows >= size:
            whole, rows, any_yielded = pl.concat(held), rows % size, True
            yield from whole.head(whole.height - rows).iter_slices(size)
            held = [whole.tail(rows)]
    if rows or not any_yielded:
        yield pl.concat(held)
