"""Spark: a DataFrame, a session, or a Spark Connect URL."""

import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count, islice
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import polars as pl

from tabvet.model.errors import UsageError
from tabvet.model.names import usable_names
from tabvet.model.types import BOOL, DATE, INSTANT, INT, REAL, TEXT, WALL_CLOCK
from tabvet.sources.databases.address import Address
from tabvet.sources.databases.database import (
    CONNECT_SECONDS,
    Database,
    Name,
    Reading,
    Relation,
    Stored,
    decimal,
)
from tabvet.sources.databases.links import Link, Row, RowLink, driver

OPENS = ("sc://", "pyspark")
_AS_TEXT = Reading(TEXT, "CAST({0} AS STRING)")
_SINCE_1970 = "unix_micros({0}) * INTERVAL '0.000001' SECOND"
_READINGS = {
    "boolean": Reading(BOOL),
    **{name: Reading(INT) for name in ("tinyint", "smallint", "int", "bigint")},
    "double": Reading(REAL),
    "float": Reading(REAL, "CAST(CAST({0} AS STRING) AS DOUBLE)"),
    "string": Reading(TEXT),
    "string collate": Reading(TEXT, "({0} COLLATE UTF8_BINARY)"),
    "binary": Reading(TEXT, r"('\\x' || lower(hex({0})))"),
    **{name: Reading(TEXT, "to_json({0})") for name in ("array", "map", "struct", "variant")},
    "date": Reading(DATE),
    "timestamp_ntz": Reading(WALL_CLOCK),
    "timestamp": Reading(INSTANT, f"(TIMESTAMP_NTZ '1970-01-01 00:00:00' + {_SINCE_1970})"),
}
# DataFrames, by the names that statements know them under. Their tables keep them alive.
_FRAMES: WeakValueDictionary[str, Any] = WeakValueDictionary()
_numbers = count(1)
# With this on, the time that Spark takes to plan triples with each column of a key.
_PROPAGATION = "spark.sql.constraintPropagation.enabled"


class _Cursor:
    def __init__(self, rows: Iterator[Row]) -> None:
        self._rows = rows

    def fetchmany(self, size: int) -> list[Row]:
        return list(islice(self._rows, size))

    def close(self) -> None:
        getattr(self._rows, "close", list)()


class SparkLink(RowLink):
    def __init__(self, session: Any, *, owned: bool) -> None:
        self._session, self._owned, self._tag = session, owned, f"tabvet-{uuid4()}"
        self._before = None
        with suppress(Exception):  # a managed cluster may forbid it
            self._before = session.conf.get(_PROPAGATION)
            session.conf.set(_PROPAGATION, "false")

    def _frame(self, sql: str) -> Any:
        frames = {
            n: self._on_cluster(_FRAMES[n]) for n in re.findall(r"FROM (tabvet_frame_[0-9]+) ", sql)
        }
        if frames:
            sql = re.sub("[{}]", r"\g<0>\g<0>", sql)
            sql = re.sub(r"FROM (tabvet_frame_[0-9]+) ", r"FROM {\1} ", sql)
        return self._session.sql(sql, **frames)

    def _on_cluster(self, frame: Any) -> Any:
        if not isinstance(frame, pl.DataFrame):
            return frame
        from pyspark.sql.pandas.types import from_arrow_schema

        table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
        schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
        return self._session.createDataFrame(table, schema)

    @contextmanager
    def _tagged(self) -> Iterator[None]:
        self._session.addTag(self._tag)
        try:
            yield
        finally:
            self._session.removeTag(self._tag)

    def execute(self, sql: str, *, streaming: bool = False) -> _Cursor:
        with self._tagged():
            return _Cursor(self._frame(sql).toLocalIterator())

    def rows(self, sql: str) -> Sequence[Row]:
        with self._tagged():
            return list(self._frame(sql).collect())

    def description(self, sql: str) -> Sequence[Row]:
        return list(self._frame(sql).dtypes)

    def interrupt(self) -> None:
        self._session.interruptTag(self._tag)

    def close(self) -> None:
        if self._owned:
            self._session.stop()
        elif self._before is not None:
            self._session.conf.set(_PROPAGATION, self._before)


class Spark(Database):
    system, title = "spark", "Spark"
    quotes = "`"
    takes_frames = True
    frame: Any = None  # the DataFrame that this is for, under column names that SQL can tell apart
    names: Sequence[str] = ()

    def columns(self, relation: Relation) -> list[Stored]:
        described = self.description(relation)
        is_frame = _FRAMES.get(relation.sql, ()) is self.frame
        names = self.names if is_frame else [name for name, _ in described]
        return [
            Stored(name, f"t.{self.quote(known_as)}", self.readings(declared))
            for name, (known_as, declared) in zip(names, described, strict=True)
        ]

    def readings(self, declared: str) -> list[Reading]:
        if found := re.fullmatch(r"decimal\(([0-9]+),([0-9]+)\)", declared):
            return [decimal(int(found[1]), int(found[2]))]
        return [_READINGS.get(re.split("[<(]|(?<=collate) ", declared)[0], _AS_TEXT)]

    def tables(self, schema: Name = ()) -> list[str]:
        listed = self.rows("SHOW TABLES" + (f" IN {self.quote(*schema)}" if schema else ""))
        return sorted(name for _, name, temporary in listed if not (schema and temporary))

    def own_relation(self) -> Relation:
        if self.frame.isStreaming:
            raise UsageError("a streaming DataFrame has no end. Check each batch in foreachBatch.")
        self.names = usable_names(self.frame.columns)
        clash = len({name.lower() for name in self.names}) < len(self.names)
        awkward = clash or any("${" in name for name in self.names)
        self.frame = self.frame.toDF(
            *(f"c{at}" if awkward else n for at, n in enumerate(self.names))
        )
        # Spark uncaches what it has lent a name to, so it gets a plan that nobody has cached.
        self.frame = self.frame.where("true")
        return self.upload(self.frame)

    def upload(self, frame: Any) -> Relation:
        name = f"tabvet_frame_{next(_numbers)}"
        _FRAMES[name] = vars(self)[name] = frame  # kept for as long as this is
        return Relation(name)


def from_connection(data: Any) -> Database:
    session = getattr(data, "sparkSession", data)
    database = Spark(lambda: SparkLink(session, owned=False), id(session))
    database.frame = None if data is session else data
    return database


def connect(address: Address) -> Database:
    def open_link() -> Link:
        sessions = driver("pyspark.sql.connect.session", "Spark", "spark")
        client = driver("pyspark.sql.connect.client", "Spark", "spark")
        channel = client.DefaultChannelBuilder(address.url("sc"))
        # The client would go on trying a dead server for ten minutes.
        host, _, port = channel.endpoint.rpartition(":")
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
        session = sessions.SparkSession(channel)
        session.client.set_retry_policies([client.retries.DefaultPolicy(max_retries=3)])
        return SparkLink(session, owned=True)

    return Spark(open_link, address, address.secrets)
