"""MySQL and MariaDB, through SQLAlchemy."""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from tabvet.expr.dialects.mysql import MARIADB, MYSQL, MySql
from tabvet.model.types import BOOL, DATE, INSTANT, INT, MAX_DIGITS, REAL, TEXT, TIME, WALL_CLOCK
from tabvet.sources.databases.address import Address
from tabvet.sources.databases.alchemy import AlchemyLink, create_engine
from tabvet.sources.databases.database import (
    Database,
    Name,
    Reading,
    Relation,
    StatementError,
    decimal,
    statement_seconds,
)
from tabvet.sources.databases.links import Row

OPENS = ("mysql://", "mariadb://")
# Such as 0000-00-00 and, where `sql_mode` allows it, February 30th.
_NO_SUCH_DAY = "YEAR({0}) = 0 OR DAY({0}) NOT BETWEEN 1 AND COALESCE(DAY(LAST_DAY({0})), 0)"
# A FLOAT prints with six digits, which are the number that was meant if they read back as it.
_PRINTED = "CAST(CAST({0} AS CHAR) AS DOUBLE)"
_READINGS = {
    **{name: [Reading(INT)] for name in ("tinyint", "smallint", "mediumint", "int", "bigint")},
    "tinyint(1)": [Reading(BOOL, misfit="{0} NOT IN (0, 1)"), Reading(INT)],
    "bit(1)": [Reading(BOOL, "({0} = 1)"), Reading(INT, "({0} + 0)")],
    "year": [Reading(INT, "({0} + 0)")],
    **{
        name: [
            Reading(INT, "CAST({0} AS SIGNED)", "{0} > 9223372036854775807"),
            decimal(20, 0, "CAST({0} + 0 AS DECIMAL(20, 0))"),
        ]
        for name in ("bigint unsigned", "bit")
    },
    "double": [Reading(REAL)],
    "float": [Reading(REAL, f"IF(CAST({_PRINTED} AS FLOAT) = {{0}}, {_PRINTED}, {{0}} + 0E0)")],
}
_CALENDAR = {
    "date": Reading(DATE, misfit=_NO_SUCH_DAY),
    "datetime": Reading(WALL_CLOCK, misfit=_NO_SUCH_DAY),
    "timestamp": Reading(
        INSTANT,
        "TIMESTAMPADD(MICROSECOND, UNIX_TIMESTAMP({0}) * 1000000, TIMESTAMP '1970-01-01 00:00:00')",
        "YEAR({0}) = 0",
    ),
    "time": Reading(TIME, misfit="{0} < TIME '00:00:00' OR {0} >= TIME '24:00:00'"),
}
# The protocol's codes, which are all that there is to know of a query's types.
_CODES = {1: "int", 2: "int", 3: "int", 9: "int", 8: "bigint unsigned", 13: "year", 16: "bit"}
_CODES |= {4: "float", 5: "double", 7: "timestamp", 10: "date", 11: "time", 12: "datetime"}
_DECIMAL_CODES = (0, 246)


def _prepare(connection: Any) -> list[str]:
    seconds = statement_seconds()
    is_mariadb = connection.dialect.is_mariadb
    limit = (
        f"max_statement_time = {seconds}"
        if is_mariadb
        else f"max_execution_time = {seconds * 1000:.0f}"
    )
    return [
        # The second is how long the server waits for us to take the next rows.
        f"SET SESSION {limit}, net_write_timeout = 3600, time_zone = '+00:00'",
        "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        "START TRANSACTION WITH CONSISTENT SNAPSHOT",
    ]


class MySqlLink(AlchemyLink):
    def __init__(self, bind: Any) -> None:
        super().__init__(bind, _prepare)
        self._raw = self.connection.connection.dbapi_connection

    def recover(self) -> None:
        # Else PyMySQL prints a traceback later, on trying to finish reading from a lost server.
        if self.connection.invalidated and (result := getattr(self._raw, "_result", None)):
            result.unbuffered_active = False
        super().recover()


class MySqlDatabase(Database):
    system, title = "mysql", "MySQL"
    quotes = "`"
    sent_as_text = dict.fromkeys(("decimal", "date", "time", "datetime"), "CAST({0} AS CHAR)")
    current_schema = "DATABASE()"

    @cached_property
    def dialect(self) -> MySql:
        if "mariadb" not in self.rows("SELECT VERSION()")[0][0].lower():
            return MYSQL
        self.system, self.title = "mariadb", "MariaDB"
        return MARIADB

    def computed(self, sql: str) -> Sequence[Row]:
        """MySQL only warns of an overflow, or of a pattern that it gave up on."""
        with self.session():
            # Warnings outlast the statements that read no table.
            self.rows("SELECT 1 FROM information_schema.engines LIMIT 1")
            rows = self.rows(sql)
            if warnings := self.rows("SHOW WARNINGS LIMIT 1"):
                raise StatementError(warnings[0][2])
        return rows

    def declared(self, relation: Relation) -> list[Row]:
        if relation.name:
            return [
                (row[0], row[1].lower()) for row in self.rows(f"SHOW COLUMNS FROM {relation.sql}")
            ]
        described = self.description(relation)
        return list(map(_declared, described, self.of_each_column("CHARSET({0})", relation)))

    def readings(self, declared: str) -> list[Reading]:
        as_text = Reading(TEXT, self.dialect.exact_text)
        kind = re.split("[( ]", declared)[0]
        if kind == "decimal":
            precision, scale = map(int, re.findall("[0-9]+", declared))
            if precision <= MAX_DIGITS:
                return [decimal(precision, scale)]
            digits = "LENGTH(TRUNCATE(ABS({0}), 0))", str(scale)
            return [decimal(MAX_DIGITS, scale)._replace(digits=digits), as_text]
        if kind in _CALENDAR:
            return [_CALENDAR[kind], as_text]
        if re.search("binary|blob|geom|point|line|polygon|vector", kind):
            in_hex = "CONCAT(CHAR(92 USING ascii), 'x', LOWER(HEX({0})))"
            return [Reading(TEXT, as_text.sql.replace("{0}", in_hex))]
        general = f"{kind} unsigned" if kind == "bigint" and "unsigned" in declared else kind
        return _READINGS.get(declared) or _READINGS.get(general, [as_text])

    def primary_key(self, name: Name) -> list[str]:
        listed = self.rows(f"SHOW KEYS FROM {self.quote(*name)} WHERE Key_name = 'PRIMARY'")
        return [row[4] for row in listed]


def _declared(column: Row, charset: Any) -> tuple[str, str]:
    name, code, _, _, width, scale, *_ = column
    if code in _DECIMAL_CODES:
        return name, f"decimal({width},{scale})"
    if code in (1, 16) and width == 1:
        return name, "tinyint(1)" if code == 1 else "bit(1)"
    return name, _CODES.get(code, "blob" if charset == "binary" else "text")


def from_alchemy(bind: Any, identity: Hashable, secrets: tuple[str, ...] = ()) -> Database:
    return MySqlDatabase(lambda: MySqlLink(bind), identity, secrets)


def connect(address: Address) -> Database:
    return from_alchemy(create_engine(address), address, address.secrets)
