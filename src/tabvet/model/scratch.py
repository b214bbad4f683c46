"""Temporary folders that do not pile up, even when their process is killed.

A process keeps them under one root in each place, and holds a lock there. The system releases the
lock however the process ends, so whoever can take it knows that the root is abandoned.
"""

import os
import re
import shutil
import stat
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from tabvet.model.errors import UsageError

LOCK_SUFFIX = ".tabvet.lock"
_LEFT_BY_US = re.compile(rf"\.?tabvet-[0-9a-f]{{16}}\.tmp|\..+{re.escape(LOCK_SUFFIX)}")
_LOCK = "lock"


class Scratch:
    """An empty folder, until `remove` or the end of its `with` block, this object or the program.

    It is in the system's temporary folder, or else hidden `within` another, so that a file can be
    moved from it to there in one step.
    """

    def __init__(self, within: Path | None = None) -> None:
        with nullcontext() if within else writing_temporary_files():
            place = Path(within or tempfile.gettempdir()).absolute()
            key = os.getpid(), place, within is not None
            root = _roots.get(key)
            if root is None or not root.path.is_dir():
                root = _roots[key] = _Root(place, among_outputs=within is not None)
            self.path = root.path / str(next(_numbers))
            self._finalizer = weakref.finalize(self, _remove, self.path, root)
            self.path.mkdir()

    def remove(self) -> None:
        self._finalizer()

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *error: object) -> None:
        self.remove()


class _Root:
    """Lasts as long as any folder in it. Thousands of those then need only one open file."""

    def __init__(self, place: Path, among_outputs: bool) -> None:
        sweep(place)
        lock = None
        while lock is None:  # until it is locked, another process may take it for abandoned
            self.path = place / f"{'.' * among_outputs}tabvet-{os.urandom(8).hex()}.tmp"
            # A draft inherits its permissions from the folder that it is for.
            self.path.mkdir(0o777 if among_outputs else 0o700)
            try:
                lock = _claim(self.path / _LOCK, or_unlocked=True)
            except BaseException:
                shutil.rmtree(self.path, ignore_errors=True)
                raise
        weakref.finalize(self, _release, self.path, lock)


_roots: weakref.WeakValueDictionary[tuple[int, Path, bool], _Root] = weakref.WeakValueDictionary()
_numbers = count()


@contextmanager
def writing_temporary_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot write temporary files: {error.strerror or error}. "
            "Free some space, or set TMPDIR.",
            where=tempfile.tempdir,
        ) from error


def sweep(place: Path) -> None:
    """Remove the folders and locks that this user's killed processes left in a folder."""
    with suppress(OSError):
        for name in filter(_LEFT_BY_US.fullmatch, os.listdir(place)):
            with suppress(OSError):
                _sweep_one(place / name)


def _sweep_one(path: Path) -> None:
    found = path.lstat()
    if sys.platform != "win32" and found.st_uid != os.getuid():
        return
    if path.name.endswith(LOCK_SUFFIX):
        if stat.S_ISREG(found.st_mode) and (lock := _claim(path)):
            with lock:
                if sys.platform == "win32":
                    lock.close()
                path.unlink()
    elif stat.S_ISDIR(found.st_mode) and (lock := _claim(path / _LOCK)):
        _release(path, lock)


def _remove(folder: Path, kept_until_now: _Root) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _claim(path: Path, *, or_unlocked: bool = False) -> BinaryIO | None:
    """The lock, or None if another has it. `or_unlocked` is for a disk that has no locks.

    Importing `filelock` for this would add a tenth to a small run.
    """
    with suppress(FileNotFoundError, FileExistsError):
        if sys.platform == "win32":
            path.unlink(missing_ok=True)  # refused while another process has it open
            return path.open("xb")
        import fcntl

        lock = path.open("ab")
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(lock.fileno()), path.stat()):
                return lock
        except OSError as error:
            if or_unlocked and not isinstance(error, BlockingIOError | FileNotFoundError):
                return lock
        lock.close()
    return None


def _release(root: Path, lock: BinaryIO) -> None:
    with lock:
        shutil.rmtree(root, ignore_errors=True)
    with suppress(OSError):  # Windows and NFS keep a file for as long as it is open
        if sys.platform == "win32":
            (root / _LOCK).unlink()
        root.rmdir()
