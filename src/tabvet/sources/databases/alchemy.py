"""SQLAlchemy: links for the systems that tabvet knows, and streaming from all the others."""

import json
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from datetime import UTC, date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

import polars as pl

from tabvet.model.errors import MissingExtraError, SourceError, did_you_mean
from tabvet.model.types import (
    BOOL,
    DATE,
    INSTANT,
    INT,
    MAX_DIGITS,
    REAL,
    TEXT,
    TIME,
    WALL_CLOCK,
)
from tabvet.model.values import spell
from tabvet.sources.databases.address import Address
from tabvet.sources.databases.database import Database, Name, Reading, Relation, decimal
from tabvet.sources.databases.links import Link, Row, RowLink, driver

OPENS = ("sqlalchemy",)


class Driver(NamedTuple):
    title: str
    extra: str
    default: str = ""  # the extra's driver, where SQLAlchemy would look for another


DRIVERS = {
    "mysql": Driver("MySQL", "mysql", "pymysql"),
    "mariadb": Driver("MariaDB", "mysql", "pymysql"),
    "trino": Driver("Trino", "trino"),
    "mssql": Driver("SQL Server", "mssql", "pymssql"),
    "oracle": Driver("Oracle", "oracle", "oracledb"),
    "snowflake": Driver("Snowflake", "snowflake"),
    "bigquery": Driver("BigQuery", "bigquery"),
    "databricks": Driver("Databricks", "databricks"),
    "redshift": Driver("Redshift", "redshift", "redshift_connector"),
    "awsathena": Driver("Athena", "athena", "rest"),
    "db2": Driver("Db2", "db2", "ibm_db"),
    "hana": Driver("SAP HANA", "hana"),
    "teradatasql": Driver("Teradata", "teradata"),
}


def create_engine(address: Address, **options: Any) -> Any:
    known = DRIVERS.get(address.scheme, Driver(address.scheme, "sqlalchemy"))
    sqlalchemy = driver("sqlalchemy", known.title, known.extra)
    chosen = address.driver or known.default
    url = address.url(f"{address.scheme}+{chosen}" if chosen else address.scheme)
    try:
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, **options)
    except (ImportError, sqlalchemy.exc.NoSuchModuleError):
        if address.scheme in DRIVERS and address.driver in ("", known.default):
            raise MissingExtraError(f"Reading from {known.title}", known.extra) from None
        hint = did_you_mean(address.scheme, {*DRIVERS, "postgresql", "sqlite"} - {address.scheme})
        advice = hint or " Install it, with its SQLAlchemy dialect."
        raise SourceError(f"there is no driver for {url.partition(':')[0]}://.{advice}") from None
    except (ValueError, TypeError, sqlalchemy.exc.ArgumentError):
        raise SourceError(
            f"this is not a URL. Write {address.scheme}://USER:PASSWORD@HOST:PORT/NAME"
        ) from None


class AlchemyLink(RowLink):
    """A new connection of an engine, made ready by `prepare`, or a borrowed one, used as it is."""

    def __init__(self, bind: Any, prepare: Callable[[Any], Sequence[str]] = lambda _: ()) -> None:
        self.owned = not hasattr(bind, "exec_driver_sql")
        self.connection = bind.connect() if self.owned else bind
        self._began = not self.connection.in_transaction()
        if self.owned:
            if statements := prepare(self.connection):
                self.connection.detach()  # so that its settings do not go back to a pool
            for sql in statements:
                self.execute(sql).close()
        # One failed statement would spoil a PostgreSQL transaction, which may be the caller's.
        self._saves = self.connection.dialect.name == "postgresql" and not self._autocommits
        if self._saves:
            self.execute("SAVEPOINT tabvet")
            self.execute("SET LOCAL transaction_read_only = on")
            self.execute("SAVEPOINT tabvet_read_only")

    @property
    def _autocommits(self) -> bool:
        return getattr(self.connection.connection.dbapi_connection, "autocommit", False) is True

    def execute(self, sql: str, *, streaming: bool = False) -> Any:
        options = {"no_parameters": True, "stream_results": streaming and not self._autocommits}
        return self.connection.exec_driver_sql(sql, execution_options=options)

    def description(self, sql: str) -> Sequence[Row]:
        with closing(self.execute(sql)) as result:
            return list(result.cursor.description)

    def recover(self) -> None:
        if self.connection.invalidated:
            raise ConnectionError
        if self._saves:
            self.execute("ROLLBACK TO SAVEPOINT tabvet_read_only")
        else:
            self.connection.dialect.do_ping(self.connection.connection.dbapi_connection)

    def close(self) -> None:
        if self.owned:
            self.connection.close()
        elif self._began:
            self.connection.rollback()
        elif self._saves:
            self.execute("ROLLBACK TO SAVEPOINT tabvet")
            self.execute("RELEASE SAVEPOINT tabvet")


class _StreamingLink(AlchemyLink):
    """Drivers of unknown habits: each cell is brought to its column's type."""

    def series(self, name: str, cells: Row, dtype: pl.DataType) -> pl.Series:
        convert: Callable[[Any], Any]
        if dtype in (pl.String, pl.Decimal) or (
            any(isinstance(cell, str) for cell in cells[:1]) and dtype.is_temporal()
        ):
            convert, dtype = _as_text, pl.String()
        elif dtype == pl.Datetime:
            convert = _in_utc
        else:
            convert = {pl.Boolean: bool, pl.Float64: float}.get(
                dtype.base_type(), lambda cell: cell
            )
        return pl.Series(name, [None if cell is None else convert(cell) for cell in cells], dtype)


class Streamed(Database):
    """A database whose SQL tabvet does not write. Its rows stream through the local engine."""

    pushes_down = False

    def __init__(self, bind: Any, identity: Any, secrets: tuple[str, ...] = ()) -> None:
        self.system = bind.dialect.name
        self.title = DRIVERS.get(self.system, Driver(self.system, "")).title
        self._quote = bind.dialect.identifier_preparer.quote
        self._doubles_percent = bind.dialect.paramstyle in ("format", "pyformat")
        super().__init__(lambda: _StreamingLink(bind), identity, secrets)

    def quote(self, *name: str) -> str:
        # SQLAlchemy leaves a lower-case name bare, which is how it lists Oracle's upper-case ones.
        quoted = ".".join(map(self._quote, name))
        return quoted.replace("%%", "%") if self._doubles_percent else quoted

    def description(self, relation: Relation) -> Sequence[Row]:
        sql = f"SELECT * FROM {relation.sql} t WHERE 1 = 0"
        return self.ask(lambda link: link.description(sql))

    def readings(self, declared: Reading) -> list[Reading]:
        return [declared]

    def declared(self, relation: Relation) -> list[Row]:
        if relation.name:
            listed = self._inspect("get_columns", relation.name[:-1], relation.name[-1])
            readings = {column["name"]: _declared(column["type"]) for column in listed}
        else:
            readings = dict.fromkeys(column[0] for column in self.description(relation))
        if unknown := [name for name, reading in readings.items() if reading is None]:
            readings |= self._observed(relation, unknown)
        return list(readings.items())

    def primary_key(self, name: Name) -> list[str]:
        key = self._inspect("get_pk_constraint", name[:-1], name[-1])
        return list(key.get("constrained_columns") or ()) if key else []

    def tables(self, schema: Name = ()) -> list[str]:
        kinds = ("get_table_names", "get_view_names")
        return sorted({name for kind in kinds for name in self._inspect(kind, schema) or ()})

    def _inspect(self, method: str, schema: Name, *arguments: str) -> Any:
        import sqlalchemy

        def inspect(link: Any) -> Any:
            try:
                ask = getattr(sqlalchemy.inspect(link.connection), method)
                return ask(*arguments, schema=".".join(schema) or None)
            except NotImplementedError:
                return None

        return self.ask(inspect)

    def _observed(self, relation: Relation, names: Sequence[str]) -> dict[str, Reading]:
        """No catalog has the types of a query, or of Oracle's bare NUMBER. Every row is read."""
        sql = f"SELECT {', '.join(f't.{self.quote(name)}' for name in names)} FROM {relation.sql} t"
        forms: list[set[Any]] = [set() for _ in names]

        def chunks(link: Link) -> Generator[Sequence[Row]]:
            assert isinstance(link, RowLink)
            return link.chunks(sql, len(names))

        for rows in self.stream(chunks):
            for seen, cells in zip(forms, zip(*rows, strict=True), strict=True):
                seen.update(_form(cell) for cell in cells if cell is not None)
        return dict(zip(names, map(_holding, forms), strict=True))


_PLAIN = {bool: BOOL, int: INT, float: REAL, date: DATE, time: TIME, datetime: WALL_CLOCK}


def _declared(declared: Any) -> Reading | None:
    try:
        held = declared.python_type
    except NotImplementedError:
        held = str
    precision, scale = getattr(declared, "precision", None), getattr(declared, "scale", None)
    if held is Decimal or (held is int and (precision or 0) > 18):
        if precision is None or scale is None or not 0 <= scale <= precision <= MAX_DIGITS:
            return None
        return decimal(precision, scale)
    if held is datetime and getattr(declared, "timezone", False):
        return Reading(INSTANT)
    if held is time and getattr(declared, "timezone", False):
        return Reading(TEXT)
    return Reading(_PLAIN.get(held, TEXT))


def _form(cell: Any) -> Any:
    """A cell's type or, of an exact number, its digits before and after the point."""
    if type(cell) is int:
        return (len(str(abs(cell))), None)
    if isinstance(cell, Decimal) and cell.is_finite():
        return (max(cell.adjusted() + 1, 1), max(-int(cell.as_tuple().exponent), 0))
    if getattr(cell, "tzinfo", None):
        return INSTANT if isinstance(cell, datetime) else TEXT
    return _PLAIN.get(type(cell), TEXT)


def _holding(forms: set[Any]) -> Reading:
    digits = [form for form in forms if isinstance(form, tuple)]
    others = forms.difference(digits)
    if not digits:
        return Reading(others.pop() if len(others) == 1 else TEXT)
    whole, scales = max(form[0] for form in digits), {form[1] for form in digits}
    scale = max(each or 0 for each in scales)
    if others:
        return Reading(REAL if others == {REAL} and whole + scale <= 15 else TEXT)
    if scales == {None} and whole <= 18:
        return Reading(INT)
    return decimal(MAX_DIGITS, scale) if whole + scale <= MAX_DIGITS else Reading(TEXT)


def _in_utc(cell: datetime) -> datetime:
    return cell.astimezone(UTC).replace(tzinfo=None) if cell.tzinfo else cell


def _as_text(cell: Any) -> str:
    if hasattr(cell, "read"):  # a large object
        cell = cell.read()
    if isinstance(cell, bytes | bytearray | memoryview):
        return "\\x" + cell.hex()
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False, default=spell)
    return spell(cell)


def connect(address: Address) -> Database:
    return Streamed(create_engine(address), address, address.secrets)
