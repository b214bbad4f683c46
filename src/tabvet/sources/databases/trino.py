"""Trino, through SQLAlchemy."""

import re
from collections.abc import Hashable
from typing import Any

from tabvet.model.types import BOOL, DATE, INSTANT, INT, REAL, TEXT, TIME, WALL_CLOCK
from tabvet.sources.databases.address import Address
from tabvet.sources.databases.alchemy import AlchemyLink, create_engine
from tabvet.sources.databases.database import (
    Database,
    Name,
    Reading,
    decimal,
    statement_seconds,
)

OPENS = ("trino://",)
_AS_TEXT = Reading(TEXT, "CAST({0} AS VARCHAR)")
_READINGS = {
    "boolean": Reading(BOOL),
    **{name: Reading(INT) for name in ("tinyint", "smallint", "integer", "bigint")},
    "double": Reading(REAL),
    "real": Reading(REAL, "CAST(CAST({0} AS VARCHAR) AS DOUBLE)"),
    "varchar": Reading(TEXT),
    "char": Reading(TEXT, "RTRIM(CAST({0} AS VARCHAR), ' ')"),
    "varbinary": Reading(TEXT, "('\\x' || lower(to_hex({0})))"),
    **{n: Reading(TEXT, "json_format(CAST({0} AS JSON))") for n in ("json", "array", "map", "row")},
    "date": Reading(DATE),
    "time": Reading(TIME, "CAST({0} AS TIME(6))"),
    "timestamp": Reading(WALL_CLOCK, "CAST({0} AS TIMESTAMP(6))"),
    "timestamp with time zone": Reading(INSTANT, "CAST({0} AT TIME ZONE 'UTC' AS TIMESTAMP(6))"),
}


class Trino(Database):
    system, title = "trino", "Trino"
    sent_as_text = dict.fromkeys(("decimal", "date", "time", "datetime"), "CAST({0} AS VARCHAR)")

    def readings(self, declared: str) -> list[Reading]:
        kind, digits = (
            re.sub(r"\(.*\)", "", declared),
            list(map(int, re.findall("[0-9]+", declared))),
        )
        if kind == "decimal":
            return [decimal(digits[0], digits[1])]
        reading = _READINGS.get(kind, _AS_TEXT)
        if reading.type.kind in ("time", "datetime") and digits and digits[0] > 6:
            rounds = f"{{0}} <> CAST({{0}} AS {declared.replace(str(digits[0]), '6')})"
            return [reading._replace(misfit=rounds), _AS_TEXT]
        return [reading]

    def tables(self, schema: Name = ()) -> list[str]:
        chosen = f" FROM {self.quote(*schema)}" if schema else ""
        return [row[0] for row in self.rows(f"SHOW TABLES{chosen}")]


def _prepare(connection: Any) -> list[str]:
    return [f"SET SESSION query_max_run_time = '{statement_seconds():f}s'"]


def from_alchemy(bind: Any, identity: Hashable, secrets: tuple[str, ...] = ()) -> Database:
    return Trino(lambda: AlchemyLink(bind, _prepare), identity, secrets)


def connect(address: Address) -> Database:
    return from_alchemy(create_engine(address), address, address.secrets)
