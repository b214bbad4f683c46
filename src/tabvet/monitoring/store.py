"""The history file: SQLite, in which each run is one transaction."""

import sqlite3
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec import json, structs

from tabvet.contract.loading import Contract
from tabvet.model.errors import ContractError, TabvetError
from tabvet.model.results import Outcome
from tabvet.model.runs import Run, Snapshot, Summary
from tabvet.model.workspace import state_path
from tabvet.sources.options import expand_variables

FORMAT_VERSION = 1
FILE_NAME = "history.sqlite"
_APPLICATION_ID = int.from_bytes(b"tvet")
_WAIT_SECONDS = 60  # for another writer
_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_EVER = 2**62
_TABLES = (
    """create table runs (
        name text, at integer, outcome text, rows integer, run text, primary key (name, at))""",
    """create table snapshots (
        name text, slice text, at integer, rows integer, backfilled integer, columns text,
        primary key (name, slice, at))""",
    """create table alerts (
        channel text, name text, id text, outcome text, failure_count integer, sent_at integer,
        primary key (channel, name, id))""",
    "create table withheld (name text, column text, primary key (name, column))",
)


class HistoryError(TabvetError):
    """The history file cannot be read or written."""


class Alerted(NamedTuple):
    """What a channel was last told of a failing check. No `sent_at`: it could not be told."""

    outcome: Outcome
    failure_count: int
    sent_at: datetime | None


def history_path(contract: Contract, *, create: bool = False) -> Path:
    if not contract.spec.keeps_history:
        raise ContractError(
            "it keeps no history. Add `history: true` at its top.", where=contract.origin.label
        )
    if str(contract.spec.history).lower() == "true":
        return state_path(contract.workspace, FILE_NAME, create=create)
    written = expand_variables(str(contract.spec.history))
    path = contract.workspace / Path(written).expanduser()
    path = path / FILE_NAME if path.is_dir() or written.endswith("/") else path
    if create:
        path.parent.mkdir(parents=True, exist_ok=True)
    return path


@contextmanager
def opened(contract: Contract, *, write: bool = False) -> Iterator["Store"]:
    """One transaction. Reading a history that is not there yet creates nothing."""
    path = history_path(contract)
    try:
        if write and not path.exists():
            history_path(contract, create=True).touch(mode=0o600)
        with closing(_begun(path, write)) as connection:
            yield Store(connection)
            connection.commit()
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        verb = "write" if write else "read"
        raise HistoryError(f"cannot {verb} the history: {cause}", where=str(path)) from None


def _begun(path: Path, write: bool) -> sqlite3.Connection:
    connection = sqlite3.connect(path if path.exists() else ":memory:", timeout=_WAIT_SECONDS)
    connection.execute("pragma secure_delete = on")
    connection.execute("begin immediate" if write else "begin")
    owner, version, parts = connection.execute(
        """select application_id, user_version, (select count(*) from sqlite_master)
        from pragma_application_id, pragma_user_version"""
    ).fetchone()
    if parts and owner == _APPLICATION_ID and version <= FORMAT_VERSION:
        return connection
    if parts or not write:
        connection.close()
        if parts:
            newer = "a newer tabvet wrote this history. Upgrade tabvet."
            foreign = "this database is not a tabvet history. Give `history` another path."
            raise HistoryError(newer if owner == _APPLICATION_ID else foreign, where=str(path))
        connection = sqlite3.connect(":memory:")
    for statement in _TABLES:
        connection.execute(statement)
    connection.execute(f"pragma application_id = {_APPLICATION_ID}")
    connection.execute(f"pragma user_version = {FORMAT_VERSION}")
    return connection


class Store:
    """Reads give the latest `limit` entries before a time, oldest first."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def runs(self, table: str, limit: int, before: datetime | None = None) -> list[Run]:
        found = self._execute(
            "select run from runs where name = ? and at < ? order by at desc limit ?",
            (table, _ticks(before), limit),
        )
        return [json.decode(run, type=Run) for (run,) in found][::-1]

    def last_read(self, table: str, before: datetime) -> Run | None:
        """The latest run in which the table could be read."""
        found = self._execute(
            "select run from runs where name = ? and at < ? and rows >= 0 order by at desc limit 1",
            (table, _ticks(before)),
        ).fetchone()
        return json.decode(found[0], type=Run) if found else None

    def outlines(self, table: str) -> list[Run]:
        """Every run, without its schema and checks."""
        found = self._execute(
            "select at, outcome, rows from runs where name = ? order by at", (table,)
        )
        return [Run(at=_moment(at), outcome=outcome, rows=rows) for at, outcome, rows in found]

    def snapshots(
        self, table: str, slice: str, limit: int, detailed: int = 0, before: datetime | None = None
    ) -> list[Snapshot]:
        """Only the latest `detailed` come with their columns. A `limit` of -1 is none."""
        latest = "from snapshots where name = ? and slice = ? and at < ? order by at desc limit ?"
        key = (table, slice, _ticks(before))
        columns = {
            at: json.decode(text, type=dict[str, Summary])
            for at, text in self._execute(f"select at, columns {latest}", (*key, detailed))
        }
        found = self._execute(f"select at, rows, backfilled {latest}", (*key, limit))
        return [
            Snapshot(_moment(at), rows, columns.get(at, {}), bool(backfilled))
            for at, rows, backfilled in found
        ][::-1]

    def slices(self, table: str) -> dict[str, bool]:
        """Each slice that has snapshots, and whether some of them were backfilled."""
        found = self._execute(
            "select slice, max(backfilled) from snapshots where name = ? group by slice", (table,)
        )
        return {slice: bool(backfilled) for slice, backfilled in found}

    def add_run(self, table: str, run: Run) -> None:
        """It replaces a run of the same time, and that run's snapshots."""
        key = (table, _ticks(run.at))
        self._execute("delete from snapshots where name = ? and slice = '' and at = ?", key)
        self._execute(
            "replace into runs values (?, ?, ?, ?, ?)",
            (*key, run.outcome, run.rows, json.encode(run).decode()),
        )

    def add_snapshot(self, table: str, slice: str, snapshot: Snapshot) -> None:
        at, rows, columns, backfilled = structs.astuple(snapshot)
        self._execute(
            "replace into snapshots values (?, ?, ?, ?, ?, ?)",
            (table, slice, _ticks(at), rows, backfilled, json.encode(columns).decode()),
        )

    def withhold(self, table: str, sensitive: Collection[str]) -> None:
        """Erase what was stored of columns before they were marked sensitive."""
        known = self._execute("select column from withheld where name = ?", (table,))
        if (newly := set(sensitive) - {column for (column,) in known}) != set():
            for slice in self.slices(table):
                for snapshot in self.snapshots(table, slice, -1, -1):
                    self.add_snapshot(table, slice, snapshot.without(newly))
            for run in self.runs(table, -1):
                changed = json.encode(run.without(newly)).decode()
                self._execute(
                    "update runs set run = ? where name = ? and at = ?",
                    (changed, table, _ticks(run.at)),
                )
        self._execute("delete from withheld where name = ?", (table,))
        for column in sensitive:
            self._execute("insert into withheld values (?, ?)", (table, column))

    def prune(self, table: str, before: datetime | None) -> None:
        for kind in ("runs", "snapshots"):
            self._execute(f"delete from {kind} where name = ? and at < ?", (table, _ticks(before)))

    def alerted(self, channel: str) -> dict[tuple[str, str], Alerted]:
        """By table and check."""
        found = self._execute(
            "select name, id, outcome, failure_count, sent_at from alerts where channel = ?",
            (channel,),
        )
        return {
            (table, id): Alerted(outcome, count, None if sent is None else _moment(sent))
            for table, id, outcome, count, sent in found
        }

    def set_alerted(self, channel: str, changes: Mapping[tuple[str, str], Alerted | None]) -> None:
        for key, state in changes.items():
            self._execute(
                "delete from alerts where channel = ? and name = ? and id = ?", (channel, *key)
            )
            if state is not None:
                sent = state.sent_at and _ticks(state.sent_at)
                self._execute(
                    "insert into alerts values (?, ?, ?, ?, ?, ?)",
                    (channel, *key, state.outcome, state.failure_count, sent),
                )


def _ticks(moment: datetime | None) -> int:
    return _EVER if moment is None else (moment - _EPOCH) // _TICK


def _moment(ticks: int) -> datetime:
    return _EPOCH + ticks * _TICK
