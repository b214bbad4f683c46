"""Writing files whole or not at all, and telling whether they changed."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from tabvet.model.errors import UsageError

# A draft that nobody has written to for this long was left by a writer that was killed.
_ABANDONED_SECONDS = 3600
_DRAFT = ".tabvet.tmp"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a draft path beside `target`. On success the draft takes its place in one step."""
    real = target.resolve()
    if real.exists() and not real.is_file() and not real.is_dir():
        yield target  # a device or a pipe cannot be replaced, only written to
        return
    draft = real.with_name(f".{real.name[:100]}.{os.urandom(4).hex()}{_DRAFT}")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        _sweep(real.parent)
        draft.touch()
        if real.exists():
            shutil.copymode(real, draft)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(real)
    except OSError as error:
        raise UsageError(f"cannot write: {error.strerror or error}", where=str(target)) from error
    except Exception as error:
        # Polars' Parquet writer has no error of its own for a full disk.
        _, wrapped, cause = str(error).partition("underlying IO error: ")
        if not wrapped:
            raise
        raise UsageError(f"cannot write: {cause}", where=str(target)) from error
    finally:
        if draft.exists():
            draft.unlink()


@cache
def _sweep(folder: Path) -> None:
    """Once for each folder, since one may get thousands of files."""
    for draft in folder.glob(f".*{_DRAFT}"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


@contextmanager
def locked(target: Path) -> Iterator[None]:
    """Take turns with the others that read `target` in order to rewrite it."""
    from filelock import FileLock

    real = target.resolve()
    lock = real.with_name(f".{real.name[:100]}.lock")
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
