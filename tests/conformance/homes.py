"""The places a table can live. Each stores a frame through its own client, in its usual types."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, contextmanager
from typing import NamedTuple

import polars as pl

from tabvet.expr.to_polars import col


class Home(NamedTuple):
    """`store(name, frame)` gives what `tabvet.check` is to be pointed at."""

    store: Callable
    engine: str = "polars"
    lacks: tuple[str, ...] = ()


def as_text(frame, *dtypes):
    names = [name for name, dtype in frame.schema.items() if dtype in dtypes]
    return frame.with_columns(
        col(name).dt.to_string("%H:%M:%S%.f")
        if frame[name].dtype == pl.Time
        else col(name).cast(pl.String)
        for name in names
    )


def without_nan(frame):
    return frame.with_columns(pl.col(pl.Float64).fill_nan(None))


def definition(frame, types, mark='"'):
    def type_of(dtype):
        zoned = dtype == pl.Datetime and dtype.time_zone
        return types["instant" if zoned else str(dtype.base_type())]

    quoted = (mark + name.replace(mark, mark * 2) + mark for name in frame.columns)
    return ", ".join(f"{name} {type_of(t)}" for name, t in zip(quoted, frame.dtypes, strict=True))


TYPES = {
    "Int64": "BIGINT",
    "Float64": "DOUBLE",
    "Decimal": "DECIMAL(30, 2)",
    "Boolean": "BOOLEAN",
    "String": "TEXT",
    "Date": "DATE",
    "Time": "TIME(6)",
    "Datetime": "DATETIME(6)",
    "instant": "TIMESTAMP(6)",
}


@contextmanager
def csv(folder):
    def store(name, frame):
        without_nan(frame).write_csv(folder / f"{name}.csv")
        return folder / f"{name}.csv"

    yield Home(store, lacks=("empty text", "infinity"))


@contextmanager
def parquet(folder):
    def store(name, frame):
        frame.write_parquet(folder / f"{name}.parquet")
        return folder / f"{name}.parquet"

    yield Home(store)


@contextmanager
def polars(folder):
    yield Home(lambda name, frame: frame.lazy())


@contextmanager
def pandas(folder):
    yield Home(lambda name, frame: frame.to_pandas(use_pyarrow_extension_array=True))


@contextmanager
def sqlite(folder):
    def store(name, frame):
        # SQLite would keep a DECIMAL as a real, and its NOCASE is there to be overruled.
        frame = as_text(frame, pl.Decimal)
        types = TYPES | {"String": "TEXT COLLATE NOCASE"}
        rows = as_text(frame, pl.Date, pl.Datetime, pl.Time).rows()
        with closing(sqlite3.connect(folder / "shop.db")) as connection, connection:
            connection.execute(f'CREATE TABLE "{name}" ({definition(frame, types)})')
            connection.executemany(
                f'INSERT INTO "{name}" VALUES ({",".join("?" * frame.width)})', rows
            )
        return f"{folder / 'shop.db'}#{name}"

    yield Home(store, "sqlite")


@contextmanager
def duckdb(folder):
    import duckdb

    def store(name, frame):
        with duckdb.connect(folder / "shop.duckdb") as connection:
            types = TYPES | {
                "String": "TEXT COLLATE NOCASE",
                "Time": "TIME",
                "instant": "TIMESTAMPTZ",
            }
            connection.execute(f'CREATE TABLE "{name}" ({definition(frame, types)})')
            connection.from_arrow(frame.to_arrow()).insert_into(name)
        return f"{folder / 'shop.duckdb'}#{name}"

    yield Home(store, "duckdb")


def inserted(url, name, frame, types, mark, placeholder):
    import sqlalchemy

    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with closing(engine.raw_connection()) as connection:
        cursor, table = connection.cursor(), f"{mark}{name}{mark}"
        cursor.execute(f"DROP TABLE IF EXISTS {table}")
        cursor.execute(f"CREATE TABLE {table} ({definition(frame, types, mark)})")
        if frame.height:
            values = ",".join([f"({','.join([placeholder] * frame.width)})"] * frame.height)
            cells = [cell for row in frame.rows() for cell in row]
            cursor.execute(f"INSERT INTO {table} VALUES {values}", cells)
        connection.commit()


@contextmanager
def postgres(url):
    def store(name, frame):
        types = TYPES | {"Float64": "FLOAT8", "Datetime": "TIMESTAMP", "instant": "TIMESTAMPTZ"}
        inserted(url.replace(":", "+psycopg:", 1), name, frame, types, '"', "%s")
        return f"{url}#{name}"

    yield Home(store, "postgresql")


@contextmanager
def mysql(url, engine="mysql"):
    def store(name, frame):
        own = url.replace(":", "+pymysql:", 1) + "?init_command=SET time_zone='%2B00:00'"
        inserted(own, name, without_nan(frame), TYPES | {"instant": "TIMESTAMP(6) NULL"}, "`", "%s")
        return f"{url}#{name}"

    yield Home(store, engine, lacks=("infinity",))


def mariadb(url):
    return mysql(url, "mariadb")


@contextmanager
def trino(url):
    def store(name, frame):
        types = TYPES | {"String": "VARCHAR", "Datetime": "TIMESTAMP(6)"}
        inserted(url, name, frame, types | {"instant": "TIMESTAMP(6) WITH TIME ZONE"}, '"', "?")
        return f"{url}#{name}"

    yield Home(store, "trino")


@contextmanager
def clickhouse(client):
    def store(name, frame):
        # It has no time of day, and no timestamp without a zone.
        frame = as_text(frame, pl.Time)
        if "wall" in frame.columns:
            frame = frame.with_columns(pl.col("wall").cast(pl.String))
        own = TYPES | {"Datetime": "DateTime64(6, 'UTC')", "Date": "Date32"}
        own |= {"instant": "DateTime64(6, 'Asia/Tokyo')"}
        columns = definition(frame, {k: f"Nullable({v})" for k, v in own.items()}).replace(
            "\\", "\\\\"
        )
        client.command(
            f'CREATE OR REPLACE TABLE "{name}" ({columns}) ENGINE = MergeTree ORDER BY ()'
        )
        client.insert_arrow(name, frame.to_arrow(compat_level=pl.CompatLevel.oldest()))
        return client

    yield Home(store, "clickhouse")


@contextmanager
def spark(cluster):
    from pyspark.sql.pandas.types import from_arrow_schema

    def store(name, frame):
        table = as_text(frame, pl.Time).to_arrow(compat_level=pl.CompatLevel.oldest())
        schema = from_arrow_schema(table.schema, prefer_timestamp_ntz=True)
        # Spread over both executors, and out of the optimiser's reach.
        return cluster.session.createDataFrame(table, schema).repartition(2).localCheckpoint()

    yield Home(store, "spark")


@contextmanager
def streamed(url):
    """PostgreSQL, standing in for the databases that tabvet knows only through SQLAlchemy."""
    import sqlalchemy

    from tabvet.sources.databases.alchemy import Streamed
    from tabvet.sources.databases.connect import table_in
    from tabvet.sources.options import Source

    with postgres(url) as home:
        engine = sqlalchemy.create_engine(
            url.replace(":", "+psycopg:", 1), poolclass=sqlalchemy.NullPool
        )

        def store(name, frame):
            home.store(name, frame)
            return table_in(Streamed(engine, url), Source(url=url, table=name), name)

        yield Home(store)
