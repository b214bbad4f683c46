"""What a store must do, and finding a file, a folder or a glob in one."""

import atexit
import glob
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, NamedTuple

from tabvet.model.errors import SourceError
from tabvet.model.scratch import Scratch
from tabvet.sources.manifest import in_row_order
from tabvet.sources.resources import Resource, data_files


class Entry(NamedTuple):
    """A file in a store. Its key has `/` between segments, and none at either end."""

    key: str
    size: int | None = None
    modified: datetime | None = None
    version: str | None = None


class Store(ABC):
    """Each method raises `SourceError`, naming `label`."""

    label: str

    @abstractmethod
    def stat(self, key: str) -> Entry | None:
        """None if there is no file by this name, as when it is a folder."""

    @abstractmethod
    def walk(self, folder: str, depth: int | None) -> Iterator[Entry]:
        """The files below a folder, at least down to `depth` levels."""

    @abstractmethod
    def resource(self, entry: Entry, label: str) -> Resource: ...


class FileServer(Store):
    """A store with real folders, whose files are best fetched whole."""

    @abstractmethod
    def children(self, folder: str) -> tuple[list[Entry], list[str]]:
        """A folder's files, and the keys of its folders."""

    @abstractmethod
    def download(self, entry: Entry, into: BinaryIO) -> None: ...

    def walk(self, folder: str, depth: int | None) -> Iterator[Entry]:
        files, folders = self.children(folder)
        yield from files
        for below in folders if depth != 1 else []:
            yield from self.walk(below, depth and depth - 1)

    def resource(self, entry: Entry, label: str) -> Resource:
        return Downloaded(entry, label, lambda into: self.download(entry, into))


class Remote(Resource):
    def __init__(self, entry: Entry, label: str) -> None:
        self.entry, self.label, self.name = entry, label, PurePosixPath(entry.key).name
        self.size, self.modified = entry.size, entry.modified


class Downloaded(Remote):
    """A temporary copy, so that each pass sees the same bytes and the network is crossed once."""

    def __init__(self, entry: Entry, label: str, download: Callable[[BinaryIO], object]) -> None:
        super().__init__(entry, label)
        # Folders such as `year=2026` are kept, since they are columns.
        *folders, name = (re.sub(r"[\\:]|^\.*$", "_", part) for part in entry.key.split("/"))
        try:
            self._scratch = Scratch()
            self._copy = Path(self._scratch.path, *(each for each in folders if "=" in each), name)
            self._copy.parent.mkdir(parents=True, exist_ok=True)
            with self._copy.open("wb") as copy:
                download(copy)
                self.size = copy.tell()
        except OSError as error:
            raise SourceError(
                f"cannot copy it to a temporary file: {error.strerror}", where=label
            ) from None
        if entry.size not in (None, self.size):
            raise SourceError(
                f"{self.size:,} of its {entry.size:,} bytes arrived: the connection was lost, or "
                "it changed while it was being read",
                where=label,
            )

    def open(self) -> BinaryIO:
        return self.local_path().open("rb")

    def polars_source(self) -> tuple[str | Path, dict[str, Any]]:
        atexit.register(lambda: self)  # a lazy frame may outlive its table, and needs the copy
        return super().polars_source()


def find_remote(store: Store, path: str) -> list[Resource]:
    """The file, folder or glob at `path`. A folder gives its data files."""
    key = path.strip("/")
    # A name that exists is never a pattern, whatever brackets it has.
    if key and not path.endswith("/") and "*" not in key and (entry := store.stat(key)):
        return [store.resource(entry, store.label)]
    segments = key.split("/")
    fixed = list(takewhile(lambda segment: not glob.has_magic(segment), segments))
    folder, pattern = "/".join(fixed), segments[len(fixed) :]
    depth = None if "**" in pattern else len(pattern) or None
    entries = {PurePosixPath(e.key).relative_to(folder).parts: e for e in store.walk(folder, depth)}
    entries.pop((), None)  # some stores list a mark for the folder itself
    matching = (below for below in entries if _matches(below, pattern))
    found = sorted(matching if pattern else data_files(entries, store.label), key=in_row_order)
    if not found:
        raise SourceError("no such file, and no data files are below it", where=store.label)
    stem = re.sub(r"/[^/]*[*?[].*|#[^/]*$", "", store.label).rstrip("/")
    return [store.resource(entries[below], "/".join([stem, *below])) for below in found]


def _matches(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    """As a local glob: `*` stays within a segment, `**` spans any, and neither finds dot files."""
    if not parts or not pattern:
        return not parts and set(pattern) <= {"**"}
    visible = not parts[0].startswith(".") or pattern[0].startswith(".")
    if pattern[0] == "**":
        deeper = visible and _matches(parts[1:], pattern)
        return deeper or (len(pattern) > 1 and _matches(parts, pattern[1:]))
    return visible and fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
