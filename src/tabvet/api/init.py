"""Pinning every table in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from tabvet.api.infer import Inferred, infer
from tabvet.checking.targets import tables_with_source
from tabvet.contract.loading import DEFAULT_NAME, Contract, contract_path
from tabvet.model.errors import SourceError, TabvetError, UsageError
from tabvet.sources.catalogue import DATABASES, FORMATS
from tabvet.sources.opening import open_table

_NOT_DATA = ("node_modules", "site-packages", "venv")


def init(folder: Path, contract: str | None = None, *, suggest: bool = False) -> Inferred:
    """Infer each table in and below a folder into a contract. Pinned tables are left alone."""
    if not folder.is_dir():
        raise UsageError("this is not a folder. For one file: tabvet infer", where=str(folder))
    path = contract_path(contract or folder / DEFAULT_NAME)
    existing = Contract.load(path) if path.exists() else Contract({}, path=path)
    new, notes = [], []
    for found in _candidates(folder):
        if tables_with_source(existing, found):
            continue
        try:
            if FORMATS.get(found.suffix.lower()) != DATABASES:
                _require_sound(found)
            new.append(found)
        except TabvetError as error:
            notes.append(f"left out {error}")
    if not new and not existing.tables:
        raise UsageError(" ".join(["there are no tables here.", *notes]), where=str(folder))
    pinned = (
        infer(new, path, put=True, suggest=suggest)
        if new
        else Inferred(existing.document, path, ())
    )
    pinned.notes = [*notes, *pinned.notes]
    return pinned


def _require_sound(path: Path) -> None:
    """`infer` refuses a malformed file, which must not cost the folder's other tables."""
    table = open_table(path)
    for batch in table.batches([]):
        if flaw := next((flaw for flaw in batch.flaws if flaw.fatal and flaw.line), None):
            raise SourceError(flaw.reason, where=f"{table.label}:{flaw.line}")


def _candidates(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        # A Delta table, or one in partitions such as day=2026-01-31, is its whole folder.
        if "_delta_log" in folders or (folders and not files and all("=" in f for f in folders)):
            folders.clear()
            yield Path(parent)
            continue
        folders[:] = sorted(
            name for name in folders if name[0] not in "._" and name not in _NOT_DATA
        )
        yield from filter(_looks_like_a_table, (Path(parent, name) for name in sorted(files)))


def _looks_like_a_table(file: Path) -> bool:
    """Most text files are notes, and most JSON files that hold no array are settings."""
    suffixes = {suffix.lower() for suffix in file.suffixes[-2:]} & FORMATS.keys() - {".txt"}
    if not suffixes or file.name.startswith((".", "~$")) or not file.is_file():
        return False
    if file.suffix.lower() != ".json" or not os.access(file, os.R_OK):
        return True
    with file.open("rb") as stream:
        return stream.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")
