"""Writing files whole or not at all, and telling whether they changed."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tabvet.model.errors import UsageError


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a draft path beside `target`. On success the draft takes its place in one step."""
    real = target.resolve()
    if real.exists() and not real.is_file() and not real.is_dir():
        yield target  # a device or a pipe cannot be replaced, only written to
        return
    draft = real.with_name(f".{real.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        draft.touch()
        if real.exists():
            shutil.copymode(real, draft)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(real)
    except OSError as error:
        raise UsageError(f"cannot write: {error.strerror or error}", where=str(target)) from error
    finally:
        if draft.exists():
            draft.unlink()


def write_text(target: Path, text: str) -> None:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def refuse_overwrite(target: Path, inputs: Iterable[Path]) -> None:
    if target.exists() and any(path.exists() and target.samefile(path) for path in inputs):
        raise UsageError("this is an input; choose another path to write to", where=str(target))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
