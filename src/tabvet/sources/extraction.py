"""Writing tables into a folder as Parquet parts: all of them, or nothing.

Parts are drafted out of sight, and moved into place once the last is written. A manifest says
which source each belongs to, so that a later run removes its own stale parts and no other file.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any

import msgspec
import polars as pl
from filelock import FileLock, Timeout
from msgspec import Meta, Struct

from tabvet.model import display
from tabvet.model.errors import UsageError
from tabvet.model.files import write_text
from tabvet.model.threads import ahead
from tabvet.sources.lazy import first_line

EXTRACTION_VERSION = 1
MANIFEST, MANIFEST_VERSION = ".tabvet-extract.json", 1
_DRAFTS, _LOCK = ".tabvet-drafts-", ".tabvet-extract.lock"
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


class Extraction(Struct, frozen=True):
    """The tables that were extracted."""

    tables: tuple[Extracted, ...]

    @property
    def paths(self) -> list[Path]:
        return [path for table in self.tables for path in table.paths]

    def to_dict(self) -> dict[str, Any]:
        tables = msgspec.json.decode(msgspec.json.encode(self.tables, enc_hook=str))
        return {"version": EXTRACTION_VERSION, "tables": tables}

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


class Holder(Struct, frozen=True):
    """Whose parts bear a name. Digests stand for the source, and any database it came with."""

    label: str
    source: str
    database: str | None = None


class _Listing(Struct):
    holder: Holder
    parts: Annotated[int, Meta(ge=0, le=100_000_000)]


class _Manifest(Struct):
    version: int
    names: dict[Annotated[str, Meta(pattern=r"^\w+\Z")], _Listing]


def parts_name(source_type: str, object_name: str) -> str:
    """`sqlite_order_items`, for the table `Order Items`."""
    slug = re.sub(r"[\W_]+", "_", f"{source_type} {object_name}".lower()).strip("_")
    return slug.encode()[:_LONGEST_SLUG_BYTES].decode(errors="ignore")


def _file_names(name: str, parts: int) -> list[str]:
    return [f"{name}_part_{number}.parquet" for number in range(1, parts + 1)]


class Drafts:
    """Parts that are written and not yet in place."""

    def __init__(self, folder: Path, drafts: Path) -> None:
        self._folder, self._drafts = folder, drafts
        self._listings: dict[str, _Listing] = {}

    def claim(self, name: str, holder: Holder, inputs: Iterable[Path]) -> None:
        """Refuse a name that is taken, before any time is spent."""
        for path in inputs:
            if path.name.startswith(f"{name}_part_") and path.parent.samefile(self._folder):
                message = "the source includes its own parts. Choose a folder outside it."
                raise UsageError(message, where=str(self._folder))
        self._require_free(name, holder, _read_manifest(self._folder) | self._listings)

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
        self._listings[name] = _Listing(holder, parts)
        return rows, tuple(self._folder / file for file in _file_names(name, parts))

    def publish(self) -> None:
        if not self._listings:
            return
        # These were extracted in full, so their tables that are not here have been dropped.
        databases = {each.holder.database for each in self._listings.values()} - {None}
        with FileLock(self._folder / _LOCK):
            before = _read_manifest(self._folder)
            for name, listing in self._listings.items():
                self._require_free(name, listing.holder, before)
                self._require_unoccupied(name, listing.parts, before)
            kept = {
                name: listing
                for name, listing in before.items()
                if name not in self._listings and listing.holder.database not in databases
            }
            # In this order, a run that is killed leaves no part unlisted, and no mix of two runs.
            for name in before.keys() - kept:
                for file in _file_names(name, before[name].parts):
                    (self._folder / file).unlink(missing_ok=True)
            manifest = _Manifest(MANIFEST_VERSION, dict(sorted((kept | self._listings).items())))
            text = msgspec.json.format(msgspec.json.encode(manifest)).decode()
            write_text(self._folder / MANIFEST, text + "\n")
            for name, listing in self._listings.items():
                for number, file in enumerate(_file_names(name, listing.parts)):
                    (self._drafts / f"{name}.{number}").replace(self._folder / file)

    def _require_free(self, name: str, holder: Holder, listed: Mapping[str, _Listing]) -> None:
        if name not in listed:
            return
        other, first = listed[name].holder, self._folder / _file_names(name, 1)[0]
        gone = not first.exists() and listed[name] is not self._listings.get(name)
        if other.source != holder.source and not gone:
            raise UsageError(
                f"the name {name} is held by another source, {other.label}. "
                "Choose another folder, or another name with --name.",
                where=str(self._folder),
            )

    def _require_unoccupied(self, name: str, parts: int, listed: Mapping[str, _Listing]) -> None:
        own = listed[name].parts if name in listed else 0
        for file in _file_names(name, parts)[own:]:
            if os.path.lexists(self._folder / file):
                raise UsageError(
                    "this file was not extracted from this source, and is left alone. "
                    "Move it, or choose another folder or --name.",
                    where=str(self._folder / file),
                )


@contextmanager
def drafting(folder: Path) -> Iterator[Drafts]:
    """Publish the drafts if the block ends well. Otherwise leave the folder as it was."""
    try:
        with ExitStack() as stack:
            folder.mkdir(parents=True, exist_ok=True)
            _sweep(folder)
            place = Path(stack.enter_context(tempfile.TemporaryDirectory("", _DRAFTS, folder)))
            stack.enter_context(FileLock(place / _LOCK))
            drafts = Drafts(folder, place)
            yield drafts
            drafts.publish()
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise UsageError(f"cannot write: {cause}", where=str(folder)) from None


def _sweep(folder: Path) -> None:
    """Remove the drafts of runs that were killed. A live run holds its lock before its first."""
    for place in folder.glob(f"{_DRAFTS}*"):
        with suppress(Timeout, OSError):
            if any(place.glob("*.0")):
                with FileLock(place / _LOCK, blocking=False):
                    pass
                shutil.rmtree(place)


def _read_manifest(folder: Path) -> dict[str, _Listing]:
    if not (path := folder / MANIFEST).exists():
        return {}
    try:
        document = msgspec.json.decode(path.read_bytes(), type=dict)
        if isinstance(version := document.get("version"), int) and version > MANIFEST_VERSION:
            raise UsageError("a newer tabvet wrote this. Upgrade tabvet.", where=str(path))
        return msgspec.convert(document, _Manifest).names
    except msgspec.DecodeError:
        raise UsageError(
            "this manifest is damaged. Delete it along with the parts, or choose another folder.",
            where=str(path),
        ) from None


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
