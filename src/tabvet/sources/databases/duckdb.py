"""DuckDB: a file, an open connection or a relation."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tabvet.model.types import BOOL, DATE, INSTANT, INT, MAX_DIGITS, REAL, TEXT, TIME, WALL_CLOCK
from tabvet.sources.databases.database import Database, Name, Reading, Relation, decimal
from tabvet.sources.databases.links import ArrowLink, Link, Row, driver

OPENS = (".duckdb", rb"(?s:.{8}DUCK..)\0\0", "duckdb://", "duckdb")
RELATION = "tabvet_relation"
_BATCH_ROWS = 122_880
# A query of the user's may read this database, and nothing else.
_SEALED = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "lock_configuration": True,
}

_AS_TEXT = Reading(TEXT, '(CAST({0} AS VARCHAR) COLLATE "binary")')
_OFF_CALENDAR = "NOT isfinite({0}) OR year({0}) NOT BETWEEN 1 AND 9999"
_IN_UTC = "make_timestamp(epoch_us({0}))"
_TIMESTAMP = Reading(WALL_CLOCK, "CAST({0} AS TIMESTAMP)", _OFF_CALENDAR)
_HUGE = decimal(MAX_DIGITS, 0, "CAST({0} AS DECIMAL(38, 0))")
_READINGS = {
    "BOOLEAN": [Reading(BOOL)],
    **{
        f"{u}{size}": [Reading(INT)]
        for size in ("TINYINT", "SMALLINT", "INTEGER")
        for u in ("", "U")
    },
    "BIGINT": [Reading(INT)],
    "UBIGINT": [decimal(20, 0, "CAST({0} AS DECIMAL(20, 0))")],
    **{
        name: [_HUGE._replace(misfit="abs(CAST({0} AS DOUBLE)) >= 1e38"), _AS_TEXT]
        for name in ("HUGEINT", "UHUGEINT")
    },
    "DOUBLE": [Reading(REAL)],
    "FLOAT": [Reading(REAL, "CAST(CAST({0} AS VARCHAR) AS DOUBLE)")],
    "BLOB": [Reading(TEXT, "('\\x' || lower(hex({0})))")],
    "DATE": [Reading(DATE, misfit=_OFF_CALENDAR), _AS_TEXT],
    "TIME": [Reading(TIME, misfit="{0} = TIME '24:00:00'"), _AS_TEXT],
    **{name: [_TIMESTAMP, _AS_TEXT] for name in ("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS")},
    "TIMESTAMP_NS": [
        _TIMESTAMP._replace(misfit="NOT isfinite({0}) OR epoch_ns({0}) % 1000 <> 0"),
        _AS_TEXT,
    ],
    "TIMESTAMP WITH TIME ZONE": [
        Reading(INSTANT, _IN_UTC, f"NOT isfinite({{0}}) OR year({_IN_UTC}) NOT BETWEEN 1 AND 9999"),
        _AS_TEXT,
    ],
}


class DuckLink(ArrowLink):
    """`handle` is a connection, or a relation, which statements know as `RELATION`."""

    def __init__(self, handle: Any, *, owned: bool = False) -> None:
        driver("pyarrow", "DuckDB", "duckdb")
        self._handle, self._owned = handle, owned
        self._is_relation = not hasattr(handle, "cursor")

    def _query(self, sql: str) -> Any:
        return self._handle.query(RELATION, sql) if self._is_relation else self._handle.sql(sql)

    def rows(self, sql: str) -> Sequence[Row]:
        return list(self._query(sql).fetchall())

    @contextmanager
    def reader(self, sql: str) -> Iterator[Any]:
        with self._query(sql).to_arrow_reader(_BATCH_ROWS) as batches:
            yield batches

    def description(self, sql: str) -> Sequence[Row]:
        result = self._query(sql)
        return list(zip(result.columns, map(str, result.types), strict=True))

    def interrupt(self) -> None:
        if not self._is_relation:
            self._handle.interrupt()

    def close(self) -> None:
        if self._owned:
            self._handle.close()
        elif self._is_relation:
            self._handle.query(RELATION, f"DROP VIEW {RELATION}")


class SharedLink(DuckLink):
    """Our own connection to a file that the calling program has open for writing."""

    def __init__(self, connection: Any) -> None:
        super().__init__(connection, owned=True)
        connection.execute("BEGIN READ ONLY")

    def recover(self) -> None:
        self._handle.execute("ROLLBACK; BEGIN READ ONLY")


class DuckDb(Database):
    system, title = "duckdb", "DuckDB"
    listing = Database.listing + " AND table_catalog IN (current_database(), 'temp')"

    def readings(self, declared: str) -> list[Reading]:
        if found := re.fullmatch(r"DECIMAL\(([0-9]+), ?([0-9]+)\)", declared):
            return [decimal(int(found[1]), int(found[2]))]
        return _READINGS.get(declared, [_AS_TEXT])

    def own_relation(self) -> Relation:
        return Relation(RELATION)

    def primary_key(self, name: Name) -> list[str]:
        return [row[0] for row in self.rows(f"DESCRIBE {self.quote(*name)}") if row[3] == "PRI"]


def from_file(path: Path) -> Database:
    def connect() -> Link:
        duckdb = driver("duckdb", "DuckDB", "duckdb")
        # A program's connections to one file must be made alike, and ours may not be its first.
        with suppress(duckdb.ConnectionException):
            return DuckLink(duckdb.connect(str(path), read_only=True, config=_SEALED), owned=True)
        with suppress(duckdb.ConnectionException):
            return DuckLink(duckdb.connect(str(path), read_only=True), owned=True)
        return SharedLink(duckdb.connect(str(path)))

    return DuckDb(connect, path.resolve())


def from_connection(handle: Any) -> Database:
    return DuckDb(lambda: DuckLink(handle), id(handle))
