"""SQLite. Any cell may hold any type, so each column is read as what its cells turn out to be."""

import sqlite3
import threading
from pathlib import Path
from typing import Any

from tabvet.model.types import BOOL, DATE, INT, REAL, TEXT, TIME, WALL_CLOCK
from tabvet.sources.databases.database import Database, Name, Reading, Relation
from tabvet.sources.databases.links import Link, Row, RowLink

OPENS = (".sqlite", ".sqlite3", ".db", rb"SQLite format 3\0", "sqlite://", "sqlite3")
# SQLite writes a real with 15 digits, which may be too few to tell it from its neighbours.
_AS_TEXT = Reading(
    TEXT,
    "(CASE typeof({0}) WHEN 'blob' THEN '\\x' || lower(hex({0})) "
    "WHEN 'real' THEN iif(CAST(CAST({0} AS TEXT) AS REAL) = {0}, CAST({0} AS TEXT), quote({0})) "
    "ELSE CAST({0} AS TEXT) END) COLLATE BINARY",
)
_TEXT = Reading(TEXT, "{0} COLLATE BINARY", "typeof({0}) NOT IN ('text', 'null')")
_INT = Reading(INT, misfit="typeof({0}) NOT IN ('integer', 'null')")
_REAL = Reading(
    REAL,
    "CAST({0} AS REAL)",
    "typeof({0}) NOT IN ('real', 'null') AND {0} IS NOT CAST({0} AS REAL) "
    "OR typeof({0}) IN ('text', 'blob')",
)
_BOOL = Reading(BOOL, misfit="typeof({0}) NOT IN ('integer', 'null') OR {0} NOT IN (0, 1)")
_DATE = Reading(DATE, "CAST({0} AS TEXT)", "{0} IS NOT date({0}, '+0 days') OR {0} < '0001-'")


def _clock(kind: Any, function: str, width: int) -> Reading:
    """Times are compared as text, so each is padded to six decimals."""
    whole, rest = f"substr({{0}}, 1, {width})", f"substr({{0}}, {width + 1})"
    malformed = (
        f"replace({whole}, 'T', ' ') IS NOT {function}({whole}, '+0 days') OR length({rest}) > 7 "
        f"OR {rest} <> '' AND ({rest} NOT GLOB '.[0-9]*' OR {rest} GLOB '.*[^0-9]*')"
    )
    return Reading(
        kind,
        f"(replace({{0}}, 'T', ' ') || substr('.000000', length({{0}}) - {width - 1}))",
        # SQLite's own spelling is the usual one, and the quickest to confirm.
        f"{{0}} IS NOT {function}({{0}}, '+0 days') AND ({malformed}) OR {{0}} GLOB '0000-*'",
    )


# By a word in the declared type, as SQLite itself goes about it.
_DECLARED = {
    "BOOL": [_BOOL, _INT, _REAL],
    "INT": [_INT, _REAL],
    **{word: [_TEXT] for word in ("CHAR", "CLOB", "TEXT")},
    **{word: [_REAL] for word in ("REAL", "FLOA", "DOUB")},
    **{word: [_clock(WALL_CLOCK, "datetime", 19), _INT, _REAL] for word in ("DATETIME", "STAMP")},
    "DATE": [_DATE, _INT, _REAL],
    "TIME": [_clock(TIME, "time", 8)],
}


class SqliteLink(RowLink):
    def __init__(self, connection: sqlite3.Connection, *, owned: bool) -> None:
        self._connection, self._owned = connection, owned
        self._was_read_only = self.rows("PRAGMA query_only")[0][0]
        self._began = not connection.in_transaction
        connection.execute("PRAGMA query_only = 1")
        if self._began:
            connection.execute("BEGIN")

    def execute(self, sql: str, *, streaming: bool = False) -> Any:
        cursor = self._connection.cursor()
        cursor.row_factory = None
        return cursor.execute(sql)

    def interrupt(self) -> None:
        self._connection.interrupt()

    def close(self) -> None:
        if self._owned:
            self._connection.close()
            return
        if self._began:
            self._connection.execute("ROLLBACK")
        self._connection.execute(f"PRAGMA query_only = {self._was_read_only}")


class Sqlite(Database):
    system, title = "sqlite", "SQLite"
    quotes = "`"  # an unknown name in double quotes would be taken for text
    sent_as_text = dict.fromkeys(("date", "time", "datetime"), "{0}")

    def declared(self, relation: Relation) -> list[Row]:
        types = {row[1]: row[2].upper() for row in self._pragma(relation.name)}
        return [(name, types.get(name, "")) for name, *_ in self.description(relation)]

    def readings(self, declared: str) -> list[Reading]:
        readings = next(
            (each for word, each in _DECLARED.items() if word in declared), [_INT, _REAL]
        )
        return [*readings, _AS_TEXT]

    def primary_key(self, name: Name) -> list[str]:
        return [row[1] for row in sorted(self._pragma(name), key=lambda row: row[5]) if row[5]]

    def tables(self, schema: Name = ()) -> list[str]:
        listed = self.rows(
            f"SELECT name FROM {self.quote(*schema, 'sqlite_master')} "
            "WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name"
        )
        return [row[0] for row in listed]

    def _pragma(self, name: Name | None) -> list[Any]:
        if not name:
            return []
        pragma = self.quote(*name[:-1], "table_xinfo")
        return list(self.rows(f"PRAGMA {pragma}({self.quote(name[-1])})"))


def _open(path: Path) -> Link:
    uri = f"{path.resolve().as_uri()}?mode=ro"
    connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
    connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return SqliteLink(connection, owned=True)


def from_file(path: Path) -> Database:
    return Sqlite(lambda: _open(path), path.resolve())


def from_connection(connection: sqlite3.Connection) -> Database:
    """A connection serves only the thread that made it. Polars' threads get one of their own."""
    owner = threading.get_ident()
    link = SqliteLink(connection, owned=False)
    file = link.rows("PRAGMA database_list")[0][2]
    has_pages = link.rows("PRAGMA page_count")[0][0]
    link.close()
    image = connection.serialize() if has_pages and not file else None

    def connect() -> Link:
        if threading.get_ident() == owner:
            return SqliteLink(connection, owned=False)
        if file:
            return _open(Path(file))
        copy = sqlite3.connect(":memory:", check_same_thread=False)
        if image:
            copy.deserialize(image)
        return SqliteLink(copy, owned=True)

    return Sqlite(connect, id(connection))


def from_alchemy(bind: Any, identity: int) -> Database:
    pooled = bind.raw_connection() if bind.engine is bind else bind.connection
    database = from_connection(pooled.driver_connection)
    database.identity = identity
    vars(database)["pooled"] = pooled  # it goes back to its pool along with the table
    return database
