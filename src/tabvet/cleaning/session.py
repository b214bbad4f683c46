"""Cleaning one table in a workspace: what the terminal, the web app and agents all drive."""

import getpass
import os
import re
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import structs

from tabvet.cleaning import gate, repointing
from tabvet.cleaning.changes import Changes, between, load_patch, save_patch
from tabvet.cleaning.findings import Finding, Scan
from tabvet.cleaning.fixes import is_by_value
from tabvet.cleaning.gate import Decision, Grounds
from tabvet.cleaning.lakefs import Branch
from tabvet.cleaning.ledger import (
    VERSIONS_FOLDER,
    Entry,
    Ledger,
    Version,
    ledger,
    set_always_allowed,
)
from tabvet.cleaning.options import ScanOptions
from tabvet.cleaning.patch import Patch
from tabvet.cleaning.recipe import Recipe, Step
from tabvet.cleaning.rewriting import natural_suffix, require_format, write_table
from tabvet.cleaning.scanning import scan_table
from tabvet.cleaning.subject import Held, Subject
from tabvet.contract.loading import DEFAULT_NAME, ContractLike
from tabvet.model.errors import UsageError
from tabvet.model.files import file_digest, refuse_overwrite
from tabvet.model.results import Report
from tabvet.model.values import instant
from tabvet.rules.unchanged import CLEANED
from tabvet.sources.opening import open_table
from tabvet.sources.table import Table


class Applied(NamedTuple):
    """The decisions that were logged, and the version they made: None if nothing changed."""

    decisions: list[Decision]
    version: Version | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "decisions": [
                {"finding": finding.id, "verdict": verdict, "grounds": grounds}
                for finding, verdict, grounds in self.decisions
            ],
            "version": self.version and self.version.to_dict(),
        }


class Session:
    """A table's versions in a workspace. The original is only ever read.

    Threads may share a session, and processes a workspace: of two approvals for the same data,
    one is applied and the other raises `StaleApprovalError`.

    Args:
        data: A path, URL or frame. By default, the source of the contract's table.
        contract: As for `tabvet.check`, but the default need not exist, and None ignores it.
        table: Which table of the contract.
        csv: Overrides for the contract's `csv` options.
        workspace: Where versions are kept. By default the contract's folder, else the current one.
        options: What scans look for.
        store: `lakefs://REPOSITORY/BRANCH[/PATH]`, to commit each version there as well.
        advisor: Sees each scan, and may choose among its findings' fixes.
    """

    def __init__(
        self,
        data: object = None,
        contract: ContractLike | None = DEFAULT_NAME,
        *,
        table: str | None = None,
        csv: dict[str, object] | None = None,
        workspace: Path | None = None,
        options: ScanOptions | None = None,
        store: str | None = None,
        advisor: Callable[[Scan], Scan] | None = None,
    ) -> None:
        self.subject = Subject(data, contract, table, csv, workspace)
        self.workspace, self.options = self.subject.workspace, options or ScanOptions()
        self._store, self._advisor = store and Branch(store).url, advisor
        self._scanning, self._opening = threading.RLock(), threading.RLock()
        self._scanned: tuple[object, Scan] | None = None
        self._opened: tuple[str, Held] | None = None

    # Looking

    def table(self, number: int | None = None) -> Table:
        """The data of the current version, or of another."""
        if number is None:
            return self._current().table
        return self._open(self.version(number)).table

    def scan(self) -> Scan:
        """The current version's findings. Scans take turns, and unchanged data is scanned once."""
        with self._scanning:
            self.subject.reload()
            held, original = self._current(), self._original()
            state = (held, original, self.subject.contract.digest, self.options)
            if self._scanned is None or self._scanned[0] != state:
                scan = scan_table(self.subject, held, self.options, original)
                self._scanned = state, self._advisor(scan) if self._advisor else scan
            return self._scanned[1]

    def choose(self, id: str, alternative: int) -> Finding:
        """Swap a finding's fix for one of its `alternatives`. That gives it a new id."""
        with self._scanning:
            scan = self.scan()
            chosen = scan.finding(id).choosing(alternative)
            findings = tuple(chosen if each.id == id else each for each in scan.findings)
            assert self._scanned
            self._scanned = self._scanned[0], replace(scan, findings=findings)
            return chosen

    def check(self) -> Report | None:
        """The current version against the contract, if there is one. No history is recorded."""
        self.subject.reload()
        return self.subject.check(self.table())

    # Deciding

    def preapproved(self, scan: Scan) -> dict[str, Grounds]:
        """The ids of the findings that start ticked, each with why."""
        always = self.always_allowed()
        grounds = {finding.id: gate.preapproval(finding, always) for finding in scan.findings}
        return {id: why for id, why in grounds.items() if why}

    def always_allowed(self) -> list[str]:
        with self._ledger() as records:
            return records.always_allowed()

    def always_allow(self, detector: str, allowed: bool = True) -> None:
        """Save or revoke a rule for the workspace. It never covers `high` or `warning`."""
        set_always_allowed(self.workspace, [detector], allowed)

    def apply(
        self,
        digest: str,
        verdicts: Mapping[str, str],
        *,
        automatic: Collection[str] = (),
        who: str | None = None,
    ) -> Applied:
        """Log the verdicts, and apply the allowed fixes as one new version.

        Args:
            digest: That of the scan which the verdicts answer.
            verdicts: `allow` or `skip`, by finding id. Other findings stay pending.
            automatic: Ids to allow without a verdict, where they are `preapproved`.
            who: The name for the log. By default, the user's login.
        """
        with self._scanning:
            origin, base, held = self._original().digest, self.version(), self._current()
            gate.require_current(digest, held.digest, self.subject.label)
            scan, always = self.scan(), self.always_allowed()
            gate.require_current(digest, scan.digest, self.subject.label)
            decisions = gate.decide(scan, verdicts, automatic=automatic, always=always)
            if not decisions:
                return Applied([], None)
            allowed = [each.finding for each in decisions if each.verdict == "allow"]
            patch = Patch.of((each.fix, each.cells) for each in allowed if each.fix)
            who, file = who or _login(), self._new_file(held.table)
            try:
                with self._ledger(write=True) as records:
                    versions, current = records.versions(origin)
                    gate.require_current(base.digest, versions[current].digest, self.subject.label)
                    self._sweep(records)
                    draft = self._draft(base, held, patch, allowed, file) if patch else None
                    # Hashed again, since a file can change without its size or time showing it.
                    gate.require_current(origin, self.subject.digest_now(), self.subject.label)
                    made = draft and self._committed(draft, number=len(versions), who=who)
                    if made:
                        records.add(origin, made)
                    records.append([self._entry(who, base, made or base, d) for d in decisions])
            except Exception:
                for path in (file, _patch_file(file)):
                    with suppress(OSError):
                        (self.workspace / path).unlink()
                raise
            return Applied(decisions, made)

    def _sweep(self, records: Ledger) -> None:
        """Remove what a killed writer left. Writers take turns, so no live one has files here."""
        kept = {name for file in records.files() for name in (file, _patch_file(file))}
        for path in (self.workspace / VERSIONS_FOLDER).glob("*"):
            if f"{VERSIONS_FOLDER}/{path.name}" not in kept:
                with suppress(OSError):
                    path.unlink()

    def _new_file(self, table: Table) -> str:
        stem = re.sub(r"\W", "_", self.subject.stem)[:60]
        return f"{VERSIONS_FOLDER}/{stem}{CLEANED}{os.urandom(6).hex()}{natural_suffix(table)}"

    def _draft(
        self, base: Version, held: Held, patch: Patch, allowed: list[Finding], file: str
    ) -> Version:
        """Write a version's files. Nothing refers to them until the ledger does."""
        write_table(held.table, patch, self.workspace / file)
        so_far = self.patch(base.number)
        edits = patch.edits.with_columns(row=so_far.rows_before(patch.edits["row"]))
        whole = so_far.then(Patch(edits, so_far.rows_before(patch.dropped), patch.renames))
        save_patch(whole, self.workspace / _patch_file(file))
        return Version(
            number=0,
            parent=base.number,
            digest=file_digest(self.workspace / file),
            file=file,
            cells_changed=patch.edits.height,
            rows_dropped=len(patch.dropped),
            fixes=tuple(f"{f.column or 'rows'}: {f.description}" for f in allowed if f.fix),
            csv=held.table.dialect,
            renames=whole.renames,
            steps=tuple(
                Step(id=each.id, risk=each.risk, fix=each.fix)
                for each in allowed
                if each.fix and not (each.sensitive and is_by_value(each.fix))
            ),
            findings=tuple(each.id for each in allowed if each.fix),
        )

    def _committed(self, draft: Version, number: int, who: str) -> Version:
        version = structs.replace(draft, number=number, who=who, at=_now(), store=self._store)
        return structs.replace(version, commit=self._publish(version, self._store))

    def _publish(self, version: Version, store: str | None) -> str | None:
        if store is None:
            return None
        return Branch(store).commit(self._open(version).table, self.subject.stem, version)

    def _entry(self, who: str, old: Version, new: Version, decision: Decision | None) -> Entry:
        about: dict[str, Any] = {"verdict": "undo"}
        if decision:
            finding = decision.finding
            about = {
                "finding": finding.id,
                **{key: getattr(finding, key) for key in ("detector", "column", "risk", "count")},
                "evidence": finding.evidence,
                "fix": finding.description,
                "verdict": decision.verdict,
                "grounds": decision.grounds,
            }
        return Entry(
            when=_now(),
            who=who,
            source=self.subject.name,
            version_before=old.number,
            version_after=new.number,
            digest_before=old.digest,
            digest_after=new.digest,
            **about,
        )

    # Versions

    def versions(self) -> list[Version]:
        """All that were made of the original as it is now, undone ones included."""
        return self._history()[0]

    def version(self, number: int | None = None) -> Version:
        """The current one, or that with this number."""
        versions, current = self._history()
        if number is not None and not 0 <= number < len(versions):
            raise UsageError(
                f"there is no version {number}; the last is {len(versions) - 1}",
                where=self.subject.label,
            )
        return versions[current if number is None else number]

    def lineage(self) -> list[Version]:
        """The versions that lead from the original, which is left out, to the current one."""
        versions, number = self._history()
        line = []
        while number:
            line.append(versions[number])
            number = versions[number].parent or 0
        return line[::-1]

    def patch(self, number: int | None = None) -> Patch:
        """All that a version has changed, by the original's rows and names."""
        version = self.version(number)
        if version.file is None:
            return Patch()
        return load_patch(self._kept(_patch_file(version.file)), version.renames)

    def changes(self, first: int | None = None, second: int | None = None) -> Changes:
        """By default, from the current version's parent to it."""
        later = self.version(second)
        numbers = (later.parent or 0) if first is None else first, later.number
        a, b = map(self.patch, numbers)
        edited = {*a.edits["column"].unique(), *b.edits["column"].unique()}
        return between(numbers, a, b, list(filter(self.subject.sensitivity(), edited)))

    def undo(self, *, digest: str | None = None, who: str | None = None) -> Version:
        """Go back to the current version's parent. A `digest` must be the current version's."""
        origin = self._original().digest
        self.subject.reload()
        repointed = repointing.is_repointed(self.subject)
        if not ((seen := self.version()).number or repointed):
            raise UsageError("there is nothing to undo", where=self.subject.label)
        with self._ledger(write=True) as records:
            versions, current = records.versions(origin)
            undone, restored = versions[current], versions[versions[current].parent or 0]
            restored = restored.withholding(self.subject.sensitivity())
            gate.require_current(digest or seen.digest, undone.digest, self.subject.label)
            records.switch(origin, restored.number)
            records.append([self._entry(who or _login(), undone, restored, None)])
            self._publish(restored, undone.store)
            if repointed and (repointing.points_at(self.subject, undone) or not restored.number):
                repointing.point_at(self.subject, restored, origin)
        return restored

    def repoint(self) -> None:
        """Make the current version the source of the contract's table."""
        self.subject.reload()
        repointing.point_at(self.subject, self.version(), self._original().digest)

    def log(self) -> list[Entry]:
        with self._ledger() as records:
            entries, is_sensitive = records.log(), self.subject.sensitivity()
        return [entry.withholding(is_sensitive) for entry in entries]

    def recipe(self) -> Recipe:
        """The fixes that made the current version."""
        line = self.lineage()
        steps = [
            structs.replace(
                step,
                id=step.id if _is_new(step, line[:at]) else f"{step.id}.{at + 1}",
                round=at + 1,
            )
            for at, version in enumerate(line)
            for step in version.steps
        ]
        withheld = sum(len(version.findings) for version in line) - len(steps)
        note = f"{withheld} of the fixes are left out, since they list sensitive values"
        return Recipe(version=1, notes=(note,) if withheld else (), steps=tuple(steps))

    def write(self, target: str | os.PathLike[str]) -> None:
        """The current version, in the format that the extension names."""
        self.require_writable(target)
        write_table(self.table(), Patch(), Path(target))

    def require_writable(self, target: str | os.PathLike[str]) -> None:
        self.refuse_overwrite(Path(target))
        require_format(self.table(), Path(target))

    def refuse_overwrite(self, target: Path) -> None:
        kept = [self.workspace / each.file for each in self.versions() if each.file]
        contract = filter(None, [self.subject.contract.path])
        refuse_overwrite(target, [*self._original().table.paths, *kept, *contract])

    def _ledger(self, *, write: bool = False) -> AbstractContextManager[Ledger]:
        return ledger(self.workspace, self.subject.name, write=write)

    def _history(self) -> tuple[list[Version], int]:
        origin = self._original().digest
        with self._ledger() as records:
            versions, current = records.versions(origin)
        is_sensitive = self.subject.sensitivity()
        return [version.withholding(is_sensitive) for version in versions], current

    def _original(self) -> Held:
        with self._opening:
            return self.subject.original()

    def _current(self) -> Held:
        with self._ledger() as records:
            untouched = not records.has_versions()  # then nothing waits for the digest
        return self._original() if untouched else self._open(self.version())

    def _open(self, version: Version) -> Held:
        if version.file is None:
            return self._original()
        with self._opening:
            if not self._opened or self._opened[0] != version.file or self._opened[1].is_stale:
                self._opened = version.file, Held(open_table(self._kept(version.file), version.csv))
            return self._opened[1]

    def _kept(self, file: str) -> Path:
        if not (path := self.workspace / file).exists():
            raise UsageError("this version's file is gone. Go back with: tabvet undo", where=file)
        return path


def _is_new(step: Step, earlier: list[Version]) -> bool:
    return not any(step.id in version.findings for version in earlier)


def _patch_file(file: str) -> str:
    return f"{file}.changes"


def _now() -> str:
    return instant(None).isoformat(timespec="seconds")


def _login() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return "unknown"
