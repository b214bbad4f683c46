"""Writing files whole or not at all, and telling whether they changed."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tabvet.model.errors import UsageError
from tabvet.model.scratch import LOCK_SUFFIX, Scratch, sweep


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a draft path near `target`. On success the draft takes its place in one step."""
    with writing_to(target):
        real = target.resolve()
        if _is_stream(target):
            yield target
            return
        with _draft_of(real) as draft:
            yield draft
            _sync(draft)
            draft.replace(real)


class FileSet:
    """Files that only make sense together. `replacing_together` makes one."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.drafts: dict[Path, Path] = {}  # by target
        self.outdated: list[Path] = []  # files of the earlier set that have no successor

    def draft(self, target: Path) -> Path:
        if _is_stream(target):
            return target
        real = target.resolve()
        self.drafts[real] = self._stack.enter_context(_draft_of(real))
        return self.drafts[real]


@contextmanager
def replacing_together(folder: Path) -> Iterator[FileSet]:
    """On success the drafts take their places as `swap` has it, in turn with other such writers."""
    with writing_to(folder), ExitStack() as stack:
        yield (files := FileSet(stack))
        for draft in files.drafts.values():
            _sync(draft)
        with locked(folder / "files"):
            swap([*files.drafts, *files.outdated], files.drafts)


def swap(old: Sequence[Path], drafts: dict[Path, Path]) -> None:
    """Take the `old` files away, and then move the drafts to their targets, the first one last.

    So two sets never mix, and one that has its first file is whole. An error or an interrupt puts
    everything back. The old files are deleted only afterwards, since that can be slow.
    """
    present = [path for path in dict.fromkeys(old) if path.is_file() or path.is_symlink()]
    folders = {folder: Scratch(folder) for folder in {path.parent for path in present}}
    moves = [(path, folders[path.parent].path / str(at)) for at, path in enumerate(present)]
    moves += [(draft, target) for target, draft in reversed(drafts.items())]
    try:
        for source, target in moves:
            source.replace(target)
    except BaseException:
        for source, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(source):
                target.replace(source)
        raise
    finally:
        for scratch in folders.values():
            scratch.remove()


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Report a full disk, or whatever else stops a write, as the user's to mend."""
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write: {error.strerror or error}", where=str(place)) from error
    except Exception as error:
        # Polars' Parquet writer has no error of its own for a full disk.
        _, wrapped, cause = str(error).partition("underlying IO error: ")
        if not wrapped:
            raise
        raise UsageError(f"cannot write: {cause}", where=str(place)) from error


def _is_stream(target: Path) -> bool:
    """A device or a pipe cannot be replaced, only written to."""
    return target.exists() and not target.is_file() and not target.is_dir()


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    if target.is_dir():
        raise IsADirectoryError(errno.EISDIR, f"{target.name} is a folder")
    target.parent.mkdir(parents=True, exist_ok=True)
    with Scratch(target.parent) as folder:
        (draft := folder / "draft").touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft


def _sync(draft: Path) -> None:
    with draft.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def locked(target: Path) -> Iterator[None]:
    """Take turns with the others that read `target` in order to rewrite it."""
    from filelock import FileLock

    real = target.resolve()
    lock = real.with_name(f".{real.name[:50]}{LOCK_SUFFIX}")
    sweep(real.parent)
    with ExitStack() as stack:
        with suppress(OSError):  # where no lock can be made, the write says what is wrong
            stack.enter_context(FileLock(lock))
        try:
            yield
        finally:
            # While it is held: whoever waits then finds it gone, and locks a new one.
            with suppress(OSError):
                lock.unlink()


def write_text(target: Path, text: str) -> None:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def refuse_overwrite(target: Path, inputs: Iterable[Path]) -> None:
    if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise UsageError("this is an input; choose another path to write to", where=str(target))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
