"""The workspace's record of cleaning: versions, the decision log and saved rules, in SQLite.

A transaction makes each change whole under a kill or a full disk, and keeps writers apart.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tabvet.cleaning.findings import WITHHELD
from tabvet.cleaning.fixes import is_by_value, key_of
from tabvet.cleaning.options import require_detector
from tabvet.cleaning.recipe import Step
from tabvet.model.errors import UsageError
from tabvet.model.workspace import STATE_FOLDER, state_path
from tabvet.sources.options import CsvOptions

LEDGER_VERSION = 1
VERSIONS_FOLDER = f"{STATE_FOLDER}/versions"
_PATIENCE_SECONDS = 600
_SCHEMA = (
    """CREATE TABLE versions (source TEXT, origin TEXT, number INTEGER, is_current INTEGER,
        details TEXT, PRIMARY KEY (source, origin, number))""",
    "CREATE TABLE log (source TEXT, entry TEXT)",
    "CREATE TABLE always_allowed (detector TEXT PRIMARY KEY)",
    *(
        f"""CREATE TRIGGER log_{change} BEFORE {change} ON log
        BEGIN SELECT RAISE(ABORT, 'the decision log is append-only'); END"""
        for change in ("update", "delete")
    ),
    f"PRAGMA user_version = {LEDGER_VERSION}",
)


class Version(Struct, frozen=True, kw_only=True):
    """One state of a table. Version 0 is the original, which is never copied or changed."""

    number: int
    digest: str
    parent: int | None = None
    at: str | None = None
    who: str | None = None
    file: str | None = None  # from the workspace
    cells_changed: int = 0
    rows_dropped: int = 0
    fixes: tuple[str, ...] = ()  # in words
    commit: str | None = None  # in `store`
    store: str | None = None
    # What it takes to read it and to build on it; not shown.
    csv: CsvOptions | None = None
    renames: dict[str, str] = {}  # since the original
    steps: tuple[Step, ...] = ()
    findings: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        fields = dict(msgspec.to_builtins(self))
        return {k: v for k, v in fields.items() if k not in ("csv", "renames", "steps")}

    def withholding(self, is_sensitive: Callable[[str | None], bool]) -> "Version":
        """Without the values of columns that have been marked sensitive since it was made."""
        steps, discreet = [], {}
        for step in self.steps:
            fix = step.fix
            if is_sensitive(fix.column) and is_by_value(fix):
                discreet[f"{fix.column}: "] = f"{fix.column}: {WITHHELD}"
            elif not is_sensitive(key_of(fix)):
                steps.append(step)
        fixes = (
            next((new for start, new in discreet.items() if text.startswith(start)), text)
            for text in self.fixes
        )
        return msgspec.structs.replace(self, steps=tuple(steps), fixes=tuple(fixes))


class Entry(Struct, frozen=True, kw_only=True):
    """A line of the decision log. Its verdict is `allow`, `skip` or `undo`."""

    when: str
    who: str
    source: str
    finding: str | None = None
    detector: str | None = None
    column: str | None = None
    risk: str | None = None
    count: int | None = None
    evidence: str | None = None
    fix: str | None = None
    verdict: str
    grounds: str = "named"
    version_before: int
    version_after: int
    digest_before: str
    digest_after: str

    def to_dict(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)

    def withholding(self, is_sensitive: Callable[[str | None], bool]) -> "Entry":
        """Without its evidence and fix, if the column has been marked sensitive since."""
        if not is_sensitive(self.column) or (self.evidence or "").endswith(WITHHELD):
            return self
        return msgspec.structs.replace(self, evidence=WITHHELD, fix=self.fix and WITHHELD)


class Ledger:
    """One transaction on one source's records. `origin` is the digest of its original."""

    def __init__(self, connection: sqlite3.Connection, source: str) -> None:
        self._run, self._source = connection.execute, source

    def sources(self) -> list[str]:
        return [name for (name,) in self._run("SELECT DISTINCT source FROM log ORDER BY 1")]

    def files(self) -> list[str]:
        """Those of every source's versions."""
        return [
            file for (file,) in self._run("SELECT json_extract(details, '$.file') FROM versions")
        ]

    def has_versions(self) -> bool:
        return bool(self._run("SELECT 1 FROM versions WHERE source = ?", [self._source]).fetchone())

    def versions(self, origin: str) -> tuple[list[Version], int]:
        """By number, and the number of the current one."""
        rows = self._run(
            "SELECT details, number * is_current FROM versions WHERE source = ? AND origin = ? "
            "ORDER BY number",
            [self._source, origin],
        ).fetchall()
        made = [msgspec.json.decode(details, type=Version) for details, _ in rows]
        return [Version(number=0, digest=origin), *made], sum(current for _, current in rows)

    def add(self, origin: str, version: Version) -> None:
        details = msgspec.json.encode(version).decode()
        row = [self._source, origin, version.number, details]
        self._run("INSERT INTO versions VALUES (?, ?, ?, 0, ?)", row)
        self.switch(origin, version.number)

    def switch(self, origin: str, number: int) -> None:
        self._run(
            "UPDATE versions SET is_current = (number = ?) WHERE source = ? AND origin = ?",
            [number, self._source, origin],
        )

    def append(self, entries: Sequence[Entry]) -> None:
        for entry in entries:
            self._run(
                "INSERT INTO log VALUES (?, ?)", [self._source, msgspec.json.encode(entry).decode()]
            )

    def log(self) -> list[Entry]:
        rows = self._run("SELECT entry FROM log WHERE source = ? ORDER BY rowid", [self._source])
        return [msgspec.json.decode(entry, type=Entry) for (entry,) in rows]

    def always_allowed(self) -> list[str]:
        return [name for (name,) in self._run("SELECT detector FROM always_allowed ORDER BY 1")]

    def set_always_allowed(self, detector: str, allowed: bool) -> None:
        self._run("DELETE FROM always_allowed WHERE detector = ?", [detector])
        if allowed:
            self._run("INSERT INTO always_allowed VALUES (?)", [detector])


def set_always_allowed(workspace: Path, detectors: Sequence[str], allowed: bool) -> None:
    for detector in detectors:
        require_detector(detector)
    with ledger(workspace, write=True) as records:
        for detector in detectors:
            records.set_always_allowed(detector, allowed)


@contextmanager
def ledger(workspace: Path, source: str = "", *, write: bool = False) -> Iterator[Ledger]:
    """Writers take turns. Reading a workspace that has no ledger creates nothing."""
    path = state_path(workspace, "cleaning.sqlite")
    try:
        state_path(workspace, create=write)
        place = path if write or (path.exists() and path.stat().st_size) else ":memory:"
        with closing(sqlite3.connect(place, _PATIENCE_SECONDS, isolation_level=None)) as connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found > LEDGER_VERSION:
                raise UsageError("a newer tabvet wrote this. Upgrade to read it.", where=str(path))
            for statement in () if found else _SCHEMA:
                connection.execute(statement)
            yield Ledger(connection, source)
            connection.execute("COMMIT")
    except (sqlite3.Error, OSError) as error:
        raise UsageError(f"cannot use it, so nothing changed: {error}", where=str(path)) from error
