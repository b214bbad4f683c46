"""Files, wherever they are: finding them, and opening them as streams of bytes."""

import glob
import os
from abc import ABC, abstractmethod
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from tabvet.model.errors import SourceError, did_you_mean


class Resource(ABC):
    """One file. Readers take these, so that each format works on each store."""

    label: str  # how messages name it; never holds a credential
    name: str  # its last path segment, which tells the format
    size: int | None = None
    path: Path | None = None  # where it is, if on this machine

    @abstractmethod
    def open(self) -> BinaryIO:
        """A new stream from the first byte. Raises `SourceError`."""

    @property
    def suffixes(self) -> list[str]:
        return PurePosixPath(self.name.lower()).suffixes


class LocalFile(Resource):
    path: Path

    def __init__(self, path: Path, label: str | None = None) -> None:
        self.path, self.name, self.label = path, path.name, label or str(path)
        try:
            self.size = path.stat().st_size
        except OSError as error:
            raise self._unreadable(error) from None

    def open(self) -> BinaryIO:
        try:
            return self.path.open("rb")
        except OSError as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: OSError) -> SourceError:
        if not isinstance(error, FileNotFoundError):
            return SourceError(f"cannot read it: {error.strerror}", where=self.label)
        beside = os.listdir(self.path.parent) if self.path.parent.is_dir() else []
        return SourceError(f"no such file.{did_you_mean(self.name, beside)}", where=self.label)


def find_files(written: str, base: Path, label: str, suffixes: Collection[str]) -> list[Resource]:
    """The file, folder or glob that `written` names. A folder gives its files with `suffixes`."""
    path = base / os.path.expanduser(written)
    # A name that exists is never a pattern, whatever brackets it has.
    if path.is_dir():
        found = [
            file
            for file in path.rglob("*")
            if file.is_file()
            and not any(part[0] in "._" for part in file.relative_to(path).parts)
            and any(suffix.lower() in suffixes for suffix in file.suffixes[-2:])
        ]
    elif path.exists() or not glob.has_magic(written):
        return [LocalFile(path, label)]
    else:
        matches = glob.iglob(os.path.expanduser(written), root_dir=base, recursive=True)
        found = [base / match for match in matches if (base / match).is_file()]
    if not found:
        raise SourceError("no data files are there", where=label)
    return [LocalFile(file, display_path(file)) for file in sorted(found)]


def display_path(path: Path) -> str:
    """A path as one would type it from the current folder."""
    whole = Path(os.path.abspath(path))
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else path)
