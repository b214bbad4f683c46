"""PostgreSQL, through ADBC: results arrive as Arrow, in the server's binary format."""

import re
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import polars as pl

from tabvet.model.errors import SourceError
from tabvet.model.types import BOOL, DATE, INSTANT, INT, MAX_DIGITS, REAL, TEXT, TIME, WALL_CLOCK
from tabvet.sources.databases.address import Address
from tabvet.sources.databases.database import (
    CONNECT_SECONDS,
    Database,
    Name,
    Reading,
    Relation,
    decimal,
    statement_seconds,
)
from tabvet.sources.databases.links import ArrowLink, Link, Row, driver

OPENS = ("postgresql://", "postgres://")
T = TypeVar("T")

_WORTH_A_CONNECTION = 0.05  # seconds of work
_AS_TEXT = Reading(TEXT, 'CAST({0} AS text) COLLATE "C"')
_NUMERIC = "NULLIF({0}, 'NaN')"
_OFF_CALENDAR = "{0} < '0001-01-01' OR {0} >= '10000-01-01'"
_READINGS = {
    "boolean": [Reading(BOOL)],
    **{name: [Reading(INT)] for name in ("smallint", "integer", "bigint")},
    "double precision": [Reading(REAL)],
    # Through text, so that a stored 0.1 does not become 0.10000000149.
    "real": [Reading(REAL, "CAST(CAST({0} AS text) AS double precision)")],
    "numeric": [
        decimal(MAX_DIGITS, 18, _NUMERIC)._replace(
            misfit="CAST({0} AS text) LIKE '%Infinity'",
            digits=("LENGTH(CAST(TRUNC(ABS({0})) AS text))", "SCALE({0})"),
        ),
        _AS_TEXT,
    ],
    "money": [decimal(MAX_DIGITS, 3, "CAST({0} AS numeric)")],
    "text": [Reading(TEXT, '{0} COLLATE "C"')],
    "inet": [Reading(TEXT, 'ABBREV({0}) COLLATE "C"')],  # as text, each address would gain a /32
    "date": [Reading(DATE, misfit=_OFF_CALENDAR), _AS_TEXT],
    "time without time zone": [Reading(TIME, misfit="{0} = '24:00'"), _AS_TEXT],
    "timestamp without time zone": [Reading(WALL_CLOCK, misfit=_OFF_CALENDAR), _AS_TEXT],
    "timestamp with time zone": [
        Reading(INSTANT, "({0} AT TIME ZONE 'UTC')", _OFF_CALENDAR),
        _AS_TEXT,
    ],
}
_COLUMNS = """
SELECT CAST(attname AS text), format_type(
  CASE typtype WHEN 'd' THEN typbasetype ELSE atttypid END,
  CASE typtype WHEN 'd' THEN typtypmod ELSE atttypmod END)
FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
WHERE attrelid = CAST({0} AS regclass) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
_PRIMARY_KEY = """
SELECT CAST(attname AS text) FROM pg_constraint
JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
WHERE conrelid = CAST({0} AS regclass) AND contype = 'p' ORDER BY array_position(conkey, attnum)"""


def opening_statements(snapshot: str | None = None) -> list[str]:
    """For a new transaction. The settings end with it."""
    settings = {
        "statement_timeout": round(statement_seconds() * 1000),
        "DateStyle": "ISO",
        "TimeZone": "UTC",
        "extra_float_digits": 3,
        "synchronize_seqscans": "off",  # else a scan may start in the middle of the table
        "jit": "off",  # compiling hundreds of small tests takes longer than running them
    }
    return [
        "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        *([f"SET TRANSACTION SNAPSHOT '{snapshot}'"] if snapshot else []),
        _setting(settings),
    ]


def _setting(settings: Mapping[str, object]) -> str:
    return "SELECT " + ", ".join(
        f"set_config('{k}', '{v}', true) AS {k}" for k, v in settings.items()
    )


@contextmanager
def _with_settings(link: Link, **settings: object) -> Iterator[None]:
    """After a failure there is nothing to undo, since the link goes back to its savepoint."""
    before = link.rows("SELECT " + ", ".join(f"current_setting('{k}') AS {k}" for k in settings))
    link.rows(_setting(settings))
    yield
    link.rows(_setting(dict(zip(settings, before[0], strict=True))))


def _awaited(work: Future[T]) -> T:
    # Under Polars' signal handler, Ctrl-C does not end a wait that has no time limit.
    while not work.done():
        wait([work], timeout=0.1)
    return work.result()


class AdbcLink(ArrowLink):
    """With another link's `snapshot`, it sees just what that one does."""

    def __init__(self, url: str, snapshot: str | None = None) -> None:
        self.url, self.snapshot = url, None
        self._adbc = driver("adbc_driver_manager", "PostgreSQL", "postgres")
        self._database = driver("adbc_driver_postgresql", "PostgreSQL", "postgres").connect(url)
        self._connection = self._adbc.AdbcConnection(self._database)
        self._run("BEGIN", *opening_statements(snapshot))
        try:
            self.snapshot = self.rows("SELECT pg_export_snapshot()")[0][0]
        except self._adbc.Error:  # not every server that speaks this protocol can
            self._run("ROLLBACK", "BEGIN", *opening_statements())
        self._run("SAVEPOINT tabvet")

    def _run(self, *statements: str) -> None:
        for sql in statements:
            with self._adbc.AdbcStatement(self._connection) as statement:
                statement.set_sql_query(sql)
                statement.execute_update()

    @contextmanager
    def _result(self, sql: str) -> Iterator[Any]:
        with self._adbc.AdbcStatement(self._connection) as statement:
            statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(4 * 2**20)})
            statement.set_sql_query(sql)
            yield statement.execute_query()[0]

    @contextmanager
    def reader(self, sql: str) -> Iterator[Any]:
        arrow = driver("pyarrow", "PostgreSQL", "postgres")
        with self._result(sql) as stream, arrow.RecordBatchReader.from_stream(stream) as batches:
            yield batches

    def rows(self, sql: str) -> Sequence[Row]:
        def fetch() -> Sequence[Row]:  # without PyArrow, which is slow to import
            with self._result(sql) as stream:
                return pl.DataFrame(stream).select(pl.all().ext.storage()).rows()

        # The driver is deaf to Ctrl-C, so another thread waits for it.
        with ThreadPoolExecutor(1) as waiter:
            try:
                return _awaited(waiter.submit(fetch))
            except KeyboardInterrupt:
                self.interrupt()
                raise

    def frames(self, sql: str, dtypes: pl.Schema) -> Generator[pl.DataFrame]:
        # Parallel workers would interleave the rows differently each time.
        with _with_settings(self, max_parallel_workers_per_gather=0):
            yield from super().frames(sql, dtypes)

    def interrupt(self) -> None:
        with suppress(self._adbc.Error):  # the statement may have just ended
            self._connection.cancel()

    def recover(self) -> None:
        self._run("ROLLBACK TO SAVEPOINT tabvet")

    def close(self) -> None:
        self._connection.close()
        self._database.close()


class PostgreSql(Database):
    system, title = "postgresql", "PostgreSQL"
    sent_as_text = {"decimal": "CAST({0} AS text)"}
    listing = """
        SELECT CAST(relname AS text) FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
        WHERE nspname = {0} AND relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition"""

    def declared(self, relation: Relation) -> Sequence[Row]:
        if relation.name:
            return self.rows(self._about(_COLUMNS, relation.name))
        names = [column[0] for column in self.description(relation)]
        # COALESCE turns a domain into its base type.
        types = self.of_each_column("CAST(pg_typeof(COALESCE({0}, NULL)) AS text)", relation)
        return list(zip(names, types, strict=True))

    def readings(self, declared: str) -> list[Reading]:
        if found := re.fullmatch(r"numeric\(([0-9]+),([0-9]+)\)", declared):
            precision, scale = map(int, found.groups())
            if scale <= precision <= MAX_DIGITS:
                return [decimal(precision, scale, _NUMERIC)]
        return _READINGS.get(re.sub(r"\(.*\)", "", declared), [_AS_TEXT])

    def primary_key(self, name: Name) -> list[str]:
        return [row[0] for row in self.rows(self._about(_PRIMARY_KEY, name))]

    @contextmanager
    def tuned_for_keys(self) -> Iterator[None]:
        # A hash table of all keys spills, and each parallel worker would build the whole of it.
        sorting = {"enable_hashagg": "off", "max_parallel_workers_per_gather": 0}
        with self.session() as link, self.watching(link), _with_settings(link, **sorting):
            yield

    def run_all(self, jobs: Sequence[Callable[[], None]]) -> None:
        """Sorts use one core of the server each, so a second connection shares the jobs."""
        with self.session() as first:
            if len(jobs) < 2 or not (isinstance(first, AdbcLink) and first.snapshot):
                return super().run_all(jobs)
            waiting, finished, links = deque(jobs), threading.Event(), list[Link]()

            def work(take: Callable[[], Callable[[], None]]) -> None:
                while not finished.is_set():
                    try:
                        job = take()
                    except IndexError:
                        return
                    job()

            def assist() -> None:
                if finished.wait(_WORTH_A_CONNECTION):
                    return
                with ExitStack() as stack:
                    with suppress(SourceError):  # the server may allow us no other
                        twin = self.session(lambda: AdbcLink(first.url, first.snapshot))
                        links.append(stack.enter_context(twin))
                    if links:
                        work(waiting.pop)

            with ThreadPoolExecutor(1) as pool:
                assistance = pool.submit(assist)
                try:
                    work(waiting.popleft)
                    finished.set()
                    _awaited(assistance)
                finally:
                    finished.set()
                    if links and not assistance.done():
                        links[0].interrupt()
        return None

    def _about(self, query: str, name: Name) -> str:
        assert self.dialect
        return query.format(self.dialect.text(self.quote(*name)))


def connect(address: Address) -> Database:
    options = {"connect_timeout": str(CONNECT_SECONDS), "application_name": "tabvet"}
    query = urlencode(options | address.options | {"client_encoding": "UTF8"}, quote_via=quote)
    url = replace(address, query=query).url("postgresql")
    return PostgreSql(lambda: AdbcLink(url), address, address.secrets)


def from_alchemy(bind: Any, identity: int) -> Database:
    from tabvet.sources.databases.alchemy import AlchemyLink

    return PostgreSql(lambda: AlchemyLink(bind, lambda _: opening_statements()), identity)
