"""ClickHouse, through its own client, over HTTP."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Any

from tabvet.model.types import BOOL, DATE, INSTANT, INT, MAX_DIGITS, REAL, TEXT
from tabvet.sources.databases.address import Address
from tabvet.sources.databases.database import (
    CONNECT_SECONDS,
    Database,
    Reading,
    decimal,
    statement_seconds,
)
from tabvet.sources.databases.links import ArrowLink, Link, Row, driver

OPENS = ("clickhouse://", "clickhouses://", "clickhousedb://", "clickhouse_connect")
_AS_TEXT = Reading(TEXT, "toString({0})")
_WIDE = decimal(MAX_DIGITS, 0, "toDecimal256({0}, 0)")
_INSTANT = Reading(INSTANT, "toDateTime64({0}, 6, 'UTC')")
_READINGS = {
    "Bool": [Reading(BOOL)],
    **{f"{u}Int{bits}": [Reading(INT, "toInt64({0})")] for bits in (8, 16, 32) for u in ("", "U")},
    "Int64": [Reading(INT)],
    "UInt64": [Reading(INT, "toInt64({0})", "{0} > 9223372036854775807"), _WIDE],
    **{
        f"{u}Int{bits}": [_WIDE._replace(misfit="abs(toFloat64({0})) >= 1e38"), _AS_TEXT]
        for bits in (128, 256)
        for u in ("", "U")
    },
    "Float64": [Reading(REAL)],
    "Float32": [Reading(REAL, "toFloat64(toString({0}))")],
    "String": [Reading(TEXT)],
    **{name: [Reading(DATE, "toDate32({0})")] for name in ("Date", "Date32")},
    **{name: [_INSTANT] for name in ("DateTime", "DateTime64")},
}


class ClickHouseLink(ArrowLink):
    def __init__(self, client: Any, *, owned: bool) -> None:
        self._client, self._owned = client, owned
        wanted = {
            "max_execution_time": ceil(statement_seconds()),
            "precise_float_parsing": 1,
            **({"readonly": 1} if owned else {}),  # a borrowed session could never undo it
        }
        # A user who is read-only already may change no setting.
        known = client.server_settings
        self._settings = {k: v for k, v in wanted.items() if k in known and not known[k].readonly}

    def rows(self, sql: str) -> Sequence[Row]:
        return list(self._client.query(sql, settings=self._settings).result_rows)

    @contextmanager
    def reader(self, sql: str) -> Iterator[Any]:
        with self._client.query_arrow_stream(sql, settings=self._settings) as batches:
            yield batches

    def description(self, sql: str) -> Sequence[Row]:
        return self.rows(f"DESCRIBE ({sql})")

    def close(self) -> None:
        if self._owned:
            self._client.close()


class ClickHouse(Database):
    system, title = "clickhouse", "ClickHouse"
    sent_as_text = dict.fromkeys(("decimal", "datetime"), "toString({0})")
    listing = "SELECT name FROM system.tables WHERE database = {0}"
    current_schema = "currentDatabase()"

    def quote(self, *name: str) -> str:
        return super().quote(*(part.replace("\\", "\\\\") for part in name))

    def readings(self, declared: str) -> list[Reading]:
        bare = re.sub(r"^(?:LowCardinality\(|Nullable\()+", "", declared)
        kind, digits = re.split(r"[()]", bare)[0], list(map(int, re.findall(r"[( ]([0-9]+)", bare)))
        if kind == "Decimal":
            if digits[0] <= MAX_DIGITS:
                return [decimal(*digits[:2])]  # type: ignore[arg-type]
            size = "length(toString(trunc(abs({0}))))", str(digits[1])
            return [decimal(MAX_DIGITS, digits[1])._replace(digits=size), _AS_TEXT]
        if kind == "DateTime64" and digits[0] > 6:
            return [_INSTANT._replace(misfit="toUnixTimestamp64Nano({0}) % 1000 <> 0"), _AS_TEXT]
        return _READINGS.get(kind, [_AS_TEXT])


def from_connection(client: Any) -> Database:
    return ClickHouse(lambda: ClickHouseLink(client, owned=False), id(client))


def connect(address: Address) -> Database:
    def open_link() -> Link:
        driver("pyarrow", "ClickHouse", "clickhouse")
        client = driver("clickhouse_connect", "ClickHouse", "clickhouse").get_client(
            dsn=address.url("clickhouse"),
            secure=address.scheme == "clickhouses",
            connect_timeout=CONNECT_SECONDS,
            send_receive_timeout=ceil(statement_seconds()) + CONNECT_SECONDS,
        )
        return ClickHouseLink(client, owned=True)

    return ClickHouse(open_link, address, address.secrets)
