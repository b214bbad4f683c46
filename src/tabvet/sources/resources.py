"""Files, wherever they are: finding them, and opening them as streams of bytes."""

import atexit
import glob
import io
import os
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO

from tabvet.model.errors import SourceError, did_you_mean
from tabvet.model.scratch import Scratch
from tabvet.sources.catalogue import FORMATS
from tabvet.sources.manifest import in_row_order, require_whole

Parts = tuple[str, ...]  # a path below a folder

STANDARD_INPUT = "-"
_LOCK = "~$"  # how Excel names its mark beside an open workbook


class Resource(ABC):
    """One file. Readers take these, so that each format works on each store."""

    label: str  # how messages name it; never holds a credential
    name: str  # its last path segment, which tells the format
    size: int | None = None
    path: Path | None = None  # where it is, if on this machine
    modified: datetime | None = None  # with a time zone
    _copy: Path | None = None

    @abstractmethod
    def open(self) -> BinaryIO:
        """A new buffered, seekable stream from the first byte. Raises `SourceError`."""

    def local_path(self) -> Path:
        """The file itself, else a copy that lasts until the program ends."""
        if self.path is None and self._copy is None:
            with self.open() as stream:
                self._copy = _temporary_copy(stream, self.label, "".join(self.suffixes[-1:]))
        found = self.path or self._copy
        assert found
        return found

    def polars_source(self) -> tuple[str | Path, dict[str, Any]]:
        """What Polars' own scans take: a path or URL, and options such as `storage_options`."""
        return self.local_path(), {}

    def has_changed(self) -> bool:
        """Whether it is known to differ from what it was when it was found."""
        return False

    def require_unchanged(self) -> None:
        if self.has_changed():
            raise SourceError(
                "it changed while it was being read. Try again once it is written.",
                where=self.label,
            )

    @property
    def suffixes(self) -> list[str]:
        return _suffixes(self.name.rpartition("/")[2])


class InMemory(Resource):
    """Bytes as a file. The label's extension tells the format."""

    def __init__(self, content: bytes, label: str) -> None:
        self.content, self.size = content, len(content)
        self.label = self.name = label

    def open(self) -> BinaryIO:
        return io.BytesIO(self.content)


class Piped(Resource):
    """Standard input or a pipe, which can be read only once, and so is kept in a temporary file."""

    def __init__(self, stream: BinaryIO, label: str) -> None:
        self.label = self.name = label
        self._copy = _temporary_copy(stream, label)
        self.size = self._copy.stat().st_size

    def open(self) -> BinaryIO:
        return self.local_path().open("rb")


class LocalFile(Resource):
    path: Path

    def __init__(self, path: Path, label: str | None = None) -> None:
        self.path, self.name, self.label = path, path.name, label or str(path)
        try:
            found = path.stat()
        except OSError as error:
            raise self._unreadable(error) from None
        self.size, self._stamp = found.st_size, _stamp(found)
        self.modified = datetime.fromtimestamp(found.st_mtime, UTC)

    def open(self) -> BinaryIO:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise self._unreadable(error) from None

    def has_changed(self) -> bool:
        try:
            return _stamp(self.path.stat()) != self._stamp
        except OSError:
            return True

    def _unreadable(self, error: OSError) -> SourceError:
        if not isinstance(error, FileNotFoundError):
            return SourceError(f"cannot read it: {error.strerror}", where=self.label)
        beside = os.listdir(self.path.parent) if self.path.parent.is_dir() else []
        return SourceError(f"no such file.{did_you_mean(self.name, beside)}", where=self.label)


def _stamp(found: os.stat_result) -> tuple[int, ...]:
    return found.st_size, found.st_mtime_ns, found.st_ino


def _temporary_copy(stream: BinaryIO, label: str, suffix: str = "") -> Path:
    try:
        atexit.register((scratch := Scratch()).remove)
        with (scratch.path / f"copy{suffix}").open("wb") as copy:
            shutil.copyfileobj(stream, copy, 1 << 20)
    except OSError as error:
        raise SourceError(
            f"cannot copy it to a temporary file: {error.strerror or error}", where=label
        ) from None
    return Path(copy.name)


@cache
def _standard_input(stream: BinaryIO) -> Resource:
    return Piped(stream, "<stdin>")


@cache
def _pipe(file: Path, label: str, inode: int) -> Resource:
    with LocalFile(file, label).open() as stream:
        return Piped(stream, label)


def find_files(written: str, base: Path, label: str) -> list[Resource]:
    """The file, folder or glob that `written` names. A folder gives its data files."""
    if written == STANDARD_INPUT:
        return [_standard_input(sys.stdin.buffer)]
    path = base / os.path.expanduser(written)
    if os.path.exists(path) and (path.is_fifo() or path.is_char_device()):
        return [_pipe(path, label, path.stat().st_ino)]
    # A name that exists is never a pattern, whatever brackets it has.
    if os.path.isdir(path):
        require_whole(path, label)
        below = sorted(data_files(_files_below(str(path), ()), label), key=in_row_order)
        shown = "" if (folder := display_path(path)) == "." else os.path.join(folder, "")
        found = [LocalFile(path.joinpath(*each), shown + os.sep.join(each)) for each in below]
    elif os.path.exists(path) or not glob.has_magic(written):
        return [LocalFile(path, label)]
    else:
        matches = glob.iglob(os.path.expanduser(written), root_dir=base, recursive=True)
        files = sorted((base / match for match in matches), key=lambda f: in_row_order(f.parts))
        found = [
            LocalFile(file, display_path(file))
            for file in files
            if file.is_file() and not file.name.startswith(_LOCK)
        ]
    if not found:
        raise SourceError("no data files are there", where=label)
    return list(found)


def _files_below(folder: str, above: Parts) -> Iterator[Parts]:
    """A link that leads nowhere is listed, and a closed folder refused, since rows may be lost."""
    try:
        with os.scandir(folder) as listing:
            entries = list(listing)
    except OSError as error:
        if above == ("lost+found",) or _is_hidden(above):
            return
        where = display_path(Path(folder))
        raise SourceError(f"cannot read it: {error.strerror}", where=where) from None
    for entry in entries:
        if entry.is_dir(follow_symlinks=False):
            yield from _files_below(entry.path, (*above, entry.name))
        elif entry.is_file() or not os.path.exists(entry):
            yield *above, entry.name


def data_files(within: Iterable[Parts], label: str) -> Iterator[Parts]:
    """Those of a folder's paths that make up its table: no markers, checksums or locks."""
    for parts in within:
        if "_delta_log" in parts:
            raise SourceError(
                "it holds a Delta table, whose files include deleted rows. Name that table's "
                "own folder, on this machine.",
                where=label,
            )
        if not _is_hidden(parts) and any(s in FORMATS for s in _suffixes(parts[-1])[-2:]):
            yield parts


def _is_hidden(parts: Parts) -> bool:
    return any(part.startswith((".", "_", _LOCK)) for part in parts)


def _suffixes(name: str) -> list[str]:
    return [f".{suffix}" for suffix in name.lower().lstrip(".").split(".")[1:]]


def display_path(path: Path) -> str:
    """A path as one would type it from the current folder."""
    whole, here = os.path.abspath(path), os.path.join(os.getcwd(), "")
    return whole[len(here) :] or "." if os.path.join(whole, "").startswith(here) else str(path)
