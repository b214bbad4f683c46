"""Dropped files, kept in the workspace. Equal files share a place, and so their versions."""

import hashlib
import re
from collections.abc import AsyncIterator
from pathlib import Path

from tabvet.model.errors import UsageError
from tabvet.model.scratch import Scratch
from tabvet.model.workspace import state_path

_FOLDER = "uploads"
_LONGEST_NAME = 60  # in characters, of up to four bytes each


class TooLargeError(UsageError):
    """A request's body is over its limit."""


async def limited(chunks: AsyncIterator[bytes], limit: int, why: str) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in chunks:
        if (size := size + len(chunk)) > limit:
            raise TooLargeError(why)
        yield chunk


async def keep_upload(workspace: Path, name: str, chunks: AsyncIterator[bytes]) -> Path:
    """Write a file as it arrives. One that does not arrive whole leaves nothing."""
    name, digest = _plain(name), hashlib.sha256()
    try:
        uploads = state_path(workspace, _FOLDER, create=True)
        uploads.mkdir(exist_ok=True)
        with Scratch(uploads) as scratch:
            with (draft := scratch / name).open("wb") as file:
                async for chunk in chunks:
                    digest.update(chunk)
                    file.write(chunk)
            kept = uploads / digest.hexdigest()[:16] / name
            kept.parent.mkdir(exist_ok=True)
            draft.replace(kept)
    except OSError as error:
        raise UsageError(f"cannot keep it: {error.strerror}", where=name) from None
    return kept


def kept_uploads(workspace: Path) -> list[Path]:
    """The newest first."""
    uploads = state_path(workspace, _FOLDER).resolve()
    found = (path for path in uploads.glob("[0-9a-f]*/*") if path.resolve() == path)
    return sorted(found, key=lambda path: -path.stat().st_mtime_ns)


def _plain(name: str) -> str:
    """Its last part, with nothing that a path, a glob or a source gives a meaning to."""
    last = re.split(r"[/\\]", name)[-1]
    return re.sub(r"[^\w.() -]", "_", last)[-_LONGEST_NAME:].strip(". ") or "data"
