"""What only a real server shows: its own types, its errors, its transactions."""

import json
from contextlib import contextmanager
from datetime import date, datetime, time
from decimal import Decimal

import polars as pl
import pytest
import sqlalchemy
from servers import launch
from servers.clickhouse import behind_http
from servers.postgres import PASSWORD
from support import checks, contract

import tabvet
from tabvet.engines.measures import ROWS, Aggregate, ask
from tabvet.engines.studies import engine_for, run_study
from tabvet.expr import build
from tabvet.model.errors import ContractError, MeasureError, SourceError
from tabvet.sources.databases.connect import from_object, list_tables
from tabvet.sources.databases.database import Database
from tabvet.sources.opening import open_table
from tabvet.sources.options import Source

needs = pytest.mark.service
MYSQLS = [pytest.param(name, marks=needs(name)) for name in ("mariadb", "mysql")]
CLASSIC = [pytest.param("postgres", marks=needs("postgres")), *MYSQLS]


@pytest.fixture
def url(request):
    return request.getfixturevalue(request.param)


def alchemy(url):
    driver = "+psycopg:" if url.startswith("postgresql") else "+pymysql:"
    return sqlalchemy.create_engine(url.replace(":", driver, 1), poolclass=sqlalchemy.NullPool)


def run(url, *statements):
    with alchemy(url).begin() as connection:
        results = [connection.exec_driver_sql(sql) for sql in statements]
        return results[-1].fetchall() if results[-1].returns_rows else None


def table(url, name, definition, *rows):
    inserts = (f"INSERT INTO {name} VALUES ({row})" for row in rows)
    run(url, f"DROP TABLE IF EXISTS {name}", f"CREATE TABLE {name} ({definition})", *inserts)
    return f"{url}#{name}"


def cells(data):
    return open_table(data).head(1).row(0)


@needs("postgres")
@pytest.mark.parametrize("through", ["table", "query", "sqlalchemy"])
def test_postgres_types_arrive_whole(postgres, through):
    columns = {
        "numeric": ("1.23456789012345678901", Decimal("1.23456789012345678901")),
        "numeric(60, 0)": ("1" * 50, "1" * 50),
        "numeric(5, 2)": ("'NaN'", None),
        "real": ("0.1", 0.1),
        "uuid": (f"'{'a' * 32}'", "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa"),
        "jsonb": ("""'{"a": 1}'""", '{"a": 1}'),
        "timestamptz": ("'2024-01-01 12:00+02'", datetime(2024, 1, 1, 10)),
        "timestamp": ("'infinity'", "infinity"),
        "int[][]": ("'{{1},{2}}'", "{{1},{2}}"),
        "interval": ("'1 month'", "1 mon"),
        "money": ("3.5", Decimal("3.5")),
        "inet": ("'10.0.0.1'", "10.0.0.1"),
        "bytea": ("'ab'", "\\x6162"),
        "char(3)": ("'a'", "a"),
    }
    definition = ", ".join(f"c{at} {type}" for at, type in enumerate(columns))
    data = table(postgres, "kinds", definition, ", ".join(sql for sql, _ in columns.values()))
    if through == "query":
        data = Source(url=postgres, query="select * from kinds")
    elif through == "sqlalchemy":
        data = from_object(alchemy(postgres), Source(url="", table="kinds"))
    assert cells(data) == tuple(value for _, value in columns.values())


@pytest.mark.parametrize("url", MYSQLS, indirect=True)
@pytest.mark.parametrize("through", ["table", "query"])
def test_mysql_types_arrive_whole(url, through):
    columns = {
        "decimal(33, 12)": ("1.123456789012", Decimal("1.123456789012")),
        "decimal(65, 0)": ("1" * 50, "1" * 50),
        "bigint unsigned": (str(2**64 - 1), Decimal(2**64 - 1)),
        "boolean": ("1", True),
        "tinyint(1)": ("7", 7),
        "bit(3)": ("5", 5),
        "float": ("0.1", 0.1),
        "date": ("'0000-00-00'", "0000-00-00"),
        "time": ("'100:00:00'", "100:00:00"),
        "time(3)": ("'01:02:03.5'", time(1, 2, 3, 500000)),
        "enum('a', 'b')": ("'b'", "b"),
        "varchar(3) character set latin1": ("'é'", "é"),
        "blob": ("'ab'", "\\x6162"),
    }
    definition = ", ".join(f"c{at} {type}" for at, type in enumerate(columns))
    data, row = table(url, "kinds", definition), ", ".join(sql for sql, _ in columns.values())
    run(url, "SET sql_mode = ''", f"INSERT INTO kinds VALUES ({row})")
    data = Source(url=url, query="select * from kinds") if through == "query" else data
    assert cells(data) == tuple(value for _, value in columns.values())
    assert checks(data, {"c7": {"type": "date"}})["type:c7"].failures[0].value == "0000-00-00"


@pytest.mark.parametrize("url", CLASSIC, indirect=True)
def test_errors_are_one_message_without_the_password(url, cli, write):
    write("tabvet.yaml", json.dumps(contract()))
    data, port = table(url, "present", "n int"), url.rsplit(":", 1)[1].split("/")[0]
    for wrong, message in [
        (data.replace(PASSWORD, "hunter2"), "cannot connect"),
        (data.replace(port, str(launch.free_port())), "cannot connect"),
        (f"{url}#presnet", "Did you mean 'present'?"),
    ]:
        result = cli("check", wrong)
        assert (result.exit_code, message in result.output) == (2, True), result.output
        assert len(result.output.splitlines()) == 1
        assert "hunter2" not in result.output and PASSWORD not in result.output


@pytest.mark.parametrize("url", CLASSIC, indirect=True)
def test_every_round_sees_one_snapshot(url):
    opened = open_table(table(url, "growing", "n int", "1"))

    def study():
        before = yield from ask(ROWS)
        run(url, "INSERT INTO growing VALUES (2)")
        return before, (yield from ask(Aggregate("count", build.lit(1))))

    before, after = run_study(engine_for(opened), study())
    assert before == after == {(): (1, 1)}


@pytest.mark.parametrize("url", CLASSIC, indirect=True)
def test_the_connection_is_read_only(url):
    database = open_table(table(url, "kept", "n int", "1")).database
    with pytest.raises(MeasureError, match=r"(?i)read.only"):
        database.rows("DELETE FROM kept")
    for query in ("select pg_read_file('notes.txt')", "select load_file('notes.txt')"):
        with pytest.raises(ContractError, match="tables only"):
            open_table(Source(url=url, query=query))


@pytest.mark.parametrize("url", CLASSIC, indirect=True)
def test_the_server_stops_a_long_statement(url, monkeypatch):
    data = table(url, "slow", "n int", *map(str, range(30)))
    monkeypatch.setenv("TABVET_STATEMENT_TIMEOUT", "1")
    query = f"select 1 as n from {', '.join(f'slow t{n}' for n in range(8))}"
    found = checks(data, rules=[{"rule": "sql", "query": query}])
    assert "ran past 1 s" in found["structure"].message


@pytest.mark.parametrize("url", CLASSIC, indirect=True)
def test_a_connection_lost_in_the_middle_of_a_read(url):
    table(url, "seed", "n int", *map(str, range(40)))
    query = "select a.n, repeat('x', 200) as padding from seed a, seed b, seed c, seed d"
    opened = open_table(Source(url=url, query=query))
    batches = opened.batches(["n", "padding"])
    next(batches)
    if url.startswith("postgresql"):
        ours = "FROM pg_stat_activity WHERE application_name = 'tabvet' AND query ~ 'padding'"
        run(url, f"SELECT pg_terminate_backend(pid) {ours}")
    else:
        ours = "FROM information_schema.processlist WHERE info REGEXP 'pad[d]ing'"
        run(url, f"KILL {run(url, f'SELECT id {ours}')[0][0]}")
    with pytest.raises(SourceError, match="the connection was lost") as caught:
        sum(1 for _ in batches)
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("url", CLASSIC, indirect=True)
def test_a_borrowed_connection_keeps_its_transaction(url):
    table(url, "drafts", "n int primary key, r text")
    columns = {"n": {"max": 1}, "r": {"type": "real"}}  # 1e999 makes the database raise
    with alchemy(url).connect() as connection:
        connection.exec_driver_sql("INSERT INTO drafts VALUES (1, '1'), (2, '1e999')")
        report = tabvet.check(connection, {"tables": {"drafts": {"columns": columns}}})
        connection.exec_driver_sql("INSERT INTO drafts VALUES (3, '1')")
        connection.commit()
    assert [check.failures[0].key for check in report.checks if check.failures] == [{"n": "2"}] * 2
    assert run(url, "SELECT COUNT(*) FROM drafts") == [(3,)]


@needs("postgres")
def test_a_reader_with_an_odd_password_and_a_schema(postgres, monkeypatch, tmp_path):
    run(
        postgres,
        "DROP SCHEMA IF EXISTS sales CASCADE; DROP ROLE IF EXISTS reader",
        "CREATE SCHEMA sales; CREATE ROLE reader LOGIN PASSWORD 'p@ss/w#rd?' CONNECTION LIMIT 1",
        "CREATE TABLE sales.a AS SELECT n / 2 AS n FROM generate_series(1, 300000) n",
        "CREATE TABLE sales.b (n int)",
        "GRANT USAGE ON SCHEMA sales TO reader; GRANT SELECT ON sales.a TO reader",
    )
    monkeypatch.setenv("PW", "p@ss/w#rd?")
    written = postgres.replace(f"postgres:{PASSWORD}", "reader:${PW}")
    assert [
        each.table
        for each in list_tables(Source(url=postgres, table="sales.*"), postgres, tmp_path)
    ] == ["sales.a", "sales.b"]
    unique = {"n": {"unique": True, "regex": "[0-9]+"}}
    for source in (f"{written}#sales.a", f"{postgres}#sales.a"):  # by one connection, and by two
        assert checks(None, unique, source=source)["unique:n"].failure_count == 149_999
    assert (
        "permission denied"
        in checks(None, unique, source=f"{written}#sales.b")["structure"].message
    )


@pytest.mark.parametrize("url", CLASSIC, indirect=True)
def test_a_query_with_two_columns_of_one_name_is_refused(url):
    with pytest.raises(tabvet.TabvetError, match="'id'"):
        open_table(Source(url=url, query="select 1 as id, 2 as id"))


@needs("postgres")
def test_a_partition_is_checked_without_reading_the_others(postgres):
    table(postgres, "days", "part int, day date", "1, '2024-01-01'", "2, 'infinity'")
    data, columns = f"{postgres}#days", {"part": {}, "day": {"type": "date"}}
    assert tabvet.check(data, contract(columns, where="part = 1")).passed
    found = checks(data, columns, where="part = 2 and day > '2000-01-01'")
    assert found["type:day"].failures[0].value == "infinity"


@contextmanager
def spark_setting(session, name, value):
    before = session.conf.get(name)
    session.conf.set(name, value)
    yield
    session.conf.set(name, before)


ORDERS = {"id": {"unique": True}, "customer": {}, "code": {"type": "int", "max": 5}}
REFERS = {
    "rule": "foreign_key",
    "column": "customer",
    "references": {"table": "c", "columns": "id"},
}
SPARK_ORDERS = """select id % 999 as id, id % 10 as customer, if(id = 3, '1.5', '1') as code
    from range(0, 1000, 1, 4)"""


def spark_verdict(report):
    assert not report.tables[0].notes
    return {check.id: check.failure_count for check in report.checks if check.failure_count}


@needs("spark")
def test_a_spark_frame_is_checked_on_two_executors(spark):
    orders = spark.session.sql(SPARK_ORDERS).cache()
    terms = {"tables": {"o": {"columns": ORDERS, "rules": [REFERS]}, "c": {}}}
    with spark_setting(spark.session, "spark.sql.ansi.enabled", "false"):
        report = tabvet.check({"o": orders, "c": pl.DataFrame({"id": range(9)})}, terms)
    assert spark_verdict(report) == {"unique:id": 1, "type:code": 1, "foreign_key:customer": 100}
    assert orders.storageLevel.useMemory
    assert not [each for each in spark.session.catalog.listTables() if each.isTemporary]
    assert (
        len(spark.session.sparkContext._jsc.statusTracker().getExecutorInfos()) == 3
    )  # with the driver


@needs("spark")
def test_spark_connect(spark, cli, write):
    spark.session.sql(f"create or replace view orders as {SPARK_ORDERS}")
    spark.session.sql("create or replace view customers as select id from range(9)")
    tables = {"o": {"source": f"{spark.url}#orders", "columns": ORDERS, "rules": [REFERS]}}
    tables["c"] = {"source": f"{spark.url}#customers"}
    report = tabvet.check(contract={"tables": tables}, table="o")
    assert spark_verdict(report) == {"unique:id": 1, "type:code": 1, "foreign_key:customer": 100}
    assert open_table(f"{spark.url}#customers").scan().collect()["id"].sum() == 36
    write("tabvet.yaml", json.dumps(contract()))
    result = cli("check", f"sc://{launch.HOST}:{launch.free_port()}/;token=hunter2#orders")
    assert (result.exit_code, "cannot connect" in result.output) == (2, True)
    assert "hunter2" not in result.output


@needs("spark")
def test_spark_types_and_names_that_differ_in_case(spark):
    frame = spark.session.sql("""select 1 as sku, 2 as SKU, float(0.1) as f, array(1) as a,
        timestamp'2024-11-03 04:00:00.000001Z' as at, 'a' collate UTF8_LCASE as s""")
    assert cells(frame) == (1, 2, 0.1, "[1]", datetime(2024, 11, 3, 4, 0, 0, 1), "a")


@needs("clickhouse")
def test_clickhouse_types_arrive_whole(clickhouse):
    query = """select toUInt64(18446744073709551615) as u, toFloat32(0.1) as f,
        toDate('2024-01-01') as d,
        toDateTime('2024-01-01 09:00:00', 'Asia/Tokyo') as t, CAST('a', 'Enum8(''a'' = 1)') as e,
        toLowCardinality(toNullable('x')) as s, [1] as a, toDecimal64('1.10', 2) as p, true as b"""
    clickhouse.command(f"create or replace view kinds as {query}")
    opened = from_object(clickhouse, Source(url="", table="kinds"))
    assert cells(opened) == (
        2**64 - 1,
        0.1,
        date(2024, 1, 1),
        datetime(2024, 1, 1),
        "a",
        "x",
        "[1]",
        Decimal("1.10"),
        True,
    )


@needs("clickhouse")
def test_clickhouse_by_url(clickhouse):
    clickhouse.command("create or replace view fives as select number % 5 as n from numbers(7)")
    with behind_http(clickhouse) as (url, settings):
        found = checks(f"{url}#fives", {"n": {"unique": True, "kind": "json"}})
        assert (found["unique:n"].failure_count, found["kind:n:json"].rows_tested) == (2, 7)
        assert settings[-1]["readonly"] == "1"
        with pytest.raises(SourceError, match="cannot connect") as caught:
            open_table(url.replace(PASSWORD, "hunter2") + "#fives")
    assert "hunter2" not in str(caught.value)


@needs("clickhouse")
def test_a_clickhouse_stream_that_is_cut_between_two_batches(clickhouse):
    def first_batch(reply):
        return reply[: reply.rindex(b"\xff" * 4, 0, -8)] if len(reply) > 1_000_000 else reply

    clickhouse.command("create or replace view many as select number as n from numbers(900000)")
    with behind_http(clickhouse, first_batch) as (url, _), pytest.raises(tabvet.TabvetError) as no:
        tabvet.extract(f"{url}#many", "out")
    assert "IncompleteRead" in str(no.value)


@needs("trino")
def test_trino_types_arrive_whole(trino):
    query = """select real '0.1' as f, array[1] as a, cast('a' as char(3)) as c, 1.10 as p,
        timestamp '2024-01-01 09:00:00 Asia/Tokyo' as t,
        timestamp '2024-01-01 00:00:00.000000001' as n"""
    assert cells(Source(url=trino, query=query)) == (
        0.1,
        "[1]",
        "a",
        Decimal("1.10"),
        datetime(2024, 1, 1),
        "2024-01-01 00:00:00.000000001",
    )
    with pytest.raises(SourceError, match="there is no table 'absent'"):
        open_table(f"{trino}#absent")


@needs("postgres")
@pytest.mark.parametrize("relation", ["noted", "noted_view"])
def test_postgres_fetches_a_tables_examples_from_where_the_scan_saw_them(
    postgres, monkeypatch, relation
):
    run(postgres, "DROP TABLE IF EXISTS noted CASCADE")
    table(postgres, "noted", "id int, n int, s text")
    rows = "SELECT i, NULLIF(i, 7), repeat('x', 999) FROM generate_series(3000, 1, -1) i"
    run(postgres, f"INSERT INTO noted {rows}", "CREATE VIEW noted_view AS SELECT * FROM noted")
    sent, computed = [], Database.computed
    monkeypatch.setattr(Database, "computed", lambda db, sql: sent.append(sql) or computed(db, sql))
    columns = {"id": {"unique": True}, "n": {"not_null": True, "min": 3, "max": 2999}}
    found = checks(f"{postgres}#{relation}", columns | {"s": {"set": ["y"]}})
    assert [f.key["id"] for f in found["range:n"].failures] == ["1", "2", "3000"]
    assert [f.key["id"] for f in found["not_null:n"].failures] == ["7"]
    assert (found["set:s"].failure_count, found["set:s"].failures[0].key) == (3000, {"id": "1"})
    assert any("ctid >=" in sql for sql in sent) == (relation == "noted")
