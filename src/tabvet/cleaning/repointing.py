"""Pointing a contract's source at a cleaned version, and back.

The state folder stays on one machine, so the source becomes a copy of the version beside the
original. Wherever the original and the contract are sent or committed, it can go with them.
"""

import filecmp
import os
import shutil
from contextlib import suppress
from pathlib import Path

from tabvet.cleaning.ledger import VERSIONS_FOLDER, Version
from tabvet.cleaning.subject import Subject
from tabvet.contract.editing import editing
from tabvet.model.errors import UsageError
from tabvet.model.files import replacing
from tabvet.rules.unchanged import Unchanged


def original_of(subject: Subject) -> str:
    """The source as the contract had it. Refuses what cannot be repointed."""
    terms, home = subject.terms, subject.contract.workspace
    if (
        terms is None
        or subject.contract.path is None
        or home.resolve() != subject.workspace.resolve()
    ):
        raise UsageError("repointing needs a contract file with a table for this data")
    written = next((r.file for r in terms.rules if isinstance(r, Unchanged)), terms.spec.source)
    paths = subject.original().table.paths
    if not isinstance(written, str) or [path.resolve() for path in paths] != [
        (home / written).resolve()
    ]:
        raise UsageError(
            f"only a source that is one file can be repointed, and the source of {terms.name!r} "
            f"is not just {subject.label}. Use -o to write the cleaned data."
        )
    return written


def is_repointed(subject: Subject) -> bool:
    kept = subject.terms and subject.remembered(subject.terms)
    data = subject.data
    return bool(
        kept and isinstance(data, str | os.PathLike) and kept.resolve() == Path(data).resolve()
    )


def points_at(subject: Subject, version: Version) -> bool:
    source = subject.terms and subject.terms.spec.source
    return isinstance(source, str) and Path(source).name == Path(version.file or "").name


def point_at(subject: Subject, version: Version, origin: str) -> None:
    """Version 0 puts the contract back as it was."""
    original = original_of(subject)
    assert subject.contract.path and subject.terms
    home, source, earlier = subject.workspace, original, subject.terms.spec.source
    if version.file:
        source = Path(original).with_name(Path(version.file).name).as_posix()
        with replacing(home / source) as draft:
            draft.chmod((home / original).stat().st_mode | 0o200)  # as private as the original
            shutil.copyfile(home / version.file, draft)
    with editing(subject.contract.path) as document:
        table = document["tables"][subject.terms.name]
        table["source"] = source
        rules = table.get("rules") or []
        for at in reversed(range(len(rules))):
            if rules[at].get("rule") == Unchanged.rule:
                del rules[at]
        if version.number:
            rules.append({"rule": Unchanged.rule, "file": original, "sha256": origin})
        if rules:
            table["rules"] = rules
        else:
            table.pop("rules", None)
    if isinstance(earlier, str) and earlier not in (source, original):
        _remove_copy(home / earlier, home)
    if not isinstance(subject.data, str | os.PathLike):
        subject.data = (subject.contract.workspace / original).absolute()
    subject.reload()


def _remove_copy(copy: Path, home: Path) -> None:
    """Only while the workspace has the same bytes, so that nothing is lost."""
    with suppress(OSError):
        kept = home / VERSIONS_FOLDER / copy.name
        if not copy.samefile(kept) and filecmp.cmp(copy, kept, shallow=False):
            copy.unlink()
