"""What holds for any database, shown on the two that need no server."""

import json
import sqlite3
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import duckdb
import polars as pl
import pytest
import sqlalchemy
from sqlalchemy.orm import Session
from support import checks, contract

import tabvet
from tabvet.model.errors import SourceError, TabvetError
from tabvet.sources.databases.alchemy import Streamed
from tabvet.sources.databases.connect import list_tables, table_in
from tabvet.sources.databases.database import Database
from tabvet.sources.opening import open_table
from tabvet.sources.options import Source

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT, code TEXT);
INSERT INTO customers VALUES (1, 'ann@x.org', 'a'), (2, 'secret-bob', 'b'), (3, 'secret-bob', 'c');
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer INTEGER, paid INTEGER, region TEXT);
INSERT INTO orders VALUES (30, 9, -1, 'eu'), (10, 1, 5, 'eu'), (20, 2, -7, 'us');
"""
KEYED = {"rule": "foreign_key", "column": "customer"}
KEYED |= {"references": {"table": "customers", "columns": "id"}}
BOTH = {"tables": {"orders": {"rules": [KEYED]}, "customers": {}}}


def made(name, script):
    with closing((duckdb if name.endswith("duckdb") else sqlite3).connect(name)) as connection:
        getattr(connection, "executescript", connection.execute)(script)
    return name


@pytest.fixture(params=["shop.db", "shop.duckdb"])
def shop(request):
    return made(request.param, SHOP)


@pytest.fixture
def statements(monkeypatch):
    """Those that read a table's rows."""
    sent, computed = [], Database.computed
    monkeypatch.setattr(Database, "computed", lambda db, sql: sent.append(sql) or computed(db, sql))
    return sent


def failed(report):
    return {check.id: check.failure_count for check in report.checks if check.outcome != "pass"}


def test_row_rules_and_aggregates_share_one_statement(shop, statements):
    rules = [{"rule": "assert", "name": f"r{n}", "condition": f"paid < {n + 9}"} for n in range(50)]
    rules += [{"rule": "aggregate", "column": "paid", "of": of, "max": 9} for of in ("sum", "max")]
    assert tabvet.check(f"{shop}#orders", contract(rules=rules)).passed
    assert len(statements) == 1


def test_examples_are_fetched_for_failed_checks_and_named_by_key(shop, statements):
    found = checks(f"{shop}#orders", {"paid": {"min": 0}, "customer": {"max": 5, "not_null": True}})
    assert [(f.key, f.value, f.row) for f in found["range:paid"].failures] == [
        ({"id": "20"}, "-7", None),
        ({"id": "30"}, "-1", None),
    ]
    assert len(statements) == 2
    assert "IS NULL" not in statements[1]


def test_many_failures_give_exact_counts_and_the_first_examples():
    made(
        "big.duckdb", "CREATE TABLE t AS SELECT 999 - range AS id, range % 2 AS n FROM range(1000)"
    )
    found = checks("big.duckdb", {"id": {"unique": True}, "n": {"max": 0, "unique": True}})
    assert (found["range:n"].failure_count, found["unique:n"].failure_count) == (500, 998)
    assert [f.key["id"] for f in found["range:n"].failures] == [str(n) for n in range(0, 20, 2)]


def test_more_checks_than_a_result_has_columns():
    names = [f"c{n}" for n in range(900)]
    made("wide.db", f"CREATE TABLE t AS SELECT {', '.join(f'1 AS {name}' for name in names)}")
    report = tabvet.check(
        "wide.db", contract({name: {"min": 2, "not_null": True} for name in names})
    )
    assert failed(report) == {f"range:{name}": 1 for name in names}
    assert not report.tables[0].notes


def test_a_sensitive_column_is_neither_fetched_nor_a_key(shop, cli, write):
    query = {"url": shop, "query": "select * from customers"}
    columns = {"email": {"sensitive": True, "unique": True, "set": ["ann@x.org"], "kind": "email"}}
    columns |= {"code": {"unique": True}}
    rules = [
        {"rule": "sql", "name": "all", "query": "select * from {table} c"},
        {"rule": "sql", "name": "renamed", "query": "select email as code from customers"},
    ]
    write("tabvet.yaml", json.dumps(contract(columns, rules, source=query)))
    report = cli("check", "--json").stdout
    by_id = {check["id"]: check for check in json.loads(report)["tables"][0]["checks"]}
    assert by_id["unique:email"]["failures"][0]["key"] == {"code": "c"}
    assert by_id["all"]["failure_count"] == by_id["renamed"]["failure_count"] == 3
    for output in (report, cli("check").output, cli("check", "--explain").output):
        assert "secret-bob" not in output
        assert "ann@" not in output


def test_what_sql_cannot_do_streams_and_the_report_says_so(shop):
    report = tabvet.check(
        f"{shop}#customers", contract({"code": {"kind": "json"}}, extra_columns="ignore")
    )
    assert [f.key for f in report.checks[-1].failures] == [{"id": n} for n in "123"]
    assert "streamed code to this machine" in report.tables[0].notes[0]


def test_increasing_needs_an_order(shop):
    found = checks(f"{shop}#orders", {"paid": {"increasing": True, "max": 5}})
    assert "order_by" in found["increasing:paid"].message
    assert (found["increasing:paid"].outcome, found["range:paid"].outcome) == ("error", "pass")


@pytest.mark.parametrize(
    "where", ["region = 'eu'", "id > 0 and regexp_full_match(region, '\\beu')"]
)
def test_where_limits_every_check(shop, where):
    report = tabvet.check(f"{shop}#orders", contract({"paid": {"min": 0}}, where=where))
    assert (report.tables[0].rows, report.checks[-1].failure_count) == (2, 1)


def test_a_whole_database_is_checked_table_by_table(shop, statements):
    report = tabvet.check(shop, BOTH)
    assert [table.source for table in report.tables] == [f"{shop}#orders", f"{shop}#customers"]
    assert failed(report) == {"foreign_key:customer": 1}
    assert any("JOIN" in sql for sql in statements)


def test_a_foreign_key_may_cross_sources(shop, write):
    write("customers.csv", "id\n1\n")
    tables = {"customers": {"source": "customers.csv", "columns": {"id": {"type": "int"}}}}
    tables["orders"] = {"source": f"{shop}#orders", "rules": [KEYED]}
    assert failed(tabvet.check(contract={"tables": tables})) == {"foreign_key:customer": 2}
    frames = {"orders": pl.DataFrame({"customer": [1, 4]}), "customers": f"{shop}#customers"}
    assert failed(tabvet.check(frames, BOTH)) == {"foreign_key:customer": 1}


def sqlite_in_memory():
    connection = sqlite3.connect(":memory:")
    connection.executescript(SHOP)
    return connection


def alchemy():
    return sqlalchemy.create_engine(f"sqlite:///{made('shop.db', SHOP)}")


@pytest.mark.parametrize(
    "connect",
    [
        sqlite_in_memory,
        lambda: duckdb.connect().execute(SHOP),
        alchemy,
        lambda: alchemy().connect(),
        lambda: Session(alchemy()),
    ],
)
def test_an_open_connection_is_a_source(connect):
    connection = connect()
    assert failed(tabvet.check(connection, BOTH)) == {"foreign_key:customer": 1}
    named = contract({"region": {"regex": r"\beu"}}, source="old.db#orders", extra_columns="ignore")
    assert failed(tabvet.check(connection, named)) == {"regex:region": 1}


def test_a_borrowed_connection_is_left_as_it_was():
    connection = sqlite_in_memory()
    connection.execute("DELETE FROM orders WHERE id = 30")
    assert tabvet.check(connection, BOTH).passed
    assert connection.in_transaction
    connection.execute("DELETE FROM orders")


def test_a_duckdb_relation_is_a_table():
    connection = duckdb.connect()
    relation = connection.sql("select range as n from range(5)")
    assert checks(relation, {"n": {"max": 2}})["range:n"].failure_count == 2
    assert not connection.sql("show tables").fetchall()


def test_sqlite_cells_are_judged_as_they_are_stored():
    script = """CREATE TABLE t (n INTEGER, day DATE, at DATETIME, flag BOOLEAN, big REAL);
        INSERT INTO t VALUES (1, '2024-02-29', '2024-01-01T10:00:00.5', 1, 0.5),
                             ('one', '2024-02-30', '2024-01-01 10:00:00', 0, NULL)"""
    columns = {"n": {"type": "int"}, "day": {"type": "date"}, "flag": {"type": "int"}}
    columns |= {"at": {"type": "datetime", "max": "2024-01-01 10:00:00.4"}, "big": {}}
    report = tabvet.check(made("odd.db", script), contract(columns))
    assert failed(report) == {"type:n": 1, "type:day": 1, "range:at": 1}


def test_duckdb_types_arrive_whole():
    query = """select 170141183460469231731687303715884105727::hugeint as huge, 0.1::float as small,
        'infinity'::date as never, [1, 2] as list, 1.10::decimal(4, 2) as p, 'ab'::blob as bytes,
        '2024-01-01 12:00+02'::timestamptz as instant, '2024-01-01'::date as day"""
    assert open_table(duckdb.connect().sql(query)).head(1).row(0) == (
        "170141183460469231731687303715884105727",
        0.1,
        "infinity",
        "[1, 2]",
        Decimal("1.10"),
        "\\x6162",
        datetime(2024, 1, 1, 10),
        date(2024, 1, 1),
    )


def test_an_unknown_database_streams_with_its_catalogs_types():
    database = Streamed(alchemy(), "shop")
    table = table_in(database, Source(url="", table="orders"), "shop")
    rules = [{"rule": "sql", "query": "select id, paid from orders where paid < 0"}]
    report = tabvet.check(table, contract({"paid": {"min": 0}}, rules, extra_columns="ignore"))
    assert (report.tables[0].engine, failed(report)) == ("polars", {"range:paid": 2, "sql": 2})
    assert report.checks[2].failures[0].key == {"id": "20"}
    assert database.tables() == ["customers", "orders"]


def test_a_streamed_connection_that_is_lost_gives_no_verdict():
    engine = alchemy()
    table = table_in(Streamed(engine, "shop"), Source(url="", table="orders"), "shop")

    @sqlalchemy.event.listens_for(engine, "after_cursor_execute")
    def lose(connection, cursor, *statement):
        cursor.connection.close()

    (found,) = checks(table, {"paid": {"min": 0}}).values()
    assert (found.outcome, "connection was lost" in found.message) == ("error", True)


def test_the_sql_rule(shop):
    query = "select id, paid, ':x {table}' as note from {table} o where paid < :least; -- refunds"
    rules = [
        {"rule": "sql", "name": "refunds", "query": query},
        {"rule": "sql", "name": "few", "query": "select * from orders", "tolerance": 3},
        {"rule": "sql", "name": "wrong", "query": "select nothing from orders"},
    ]
    options = {"variables": {"least": 0}}
    found = checks(f"{shop}#orders", rules=rules, where="region = 'eu'", options=options)
    (failure,) = found["refunds"].failures
    assert (failure.key, failure.values) == ({"id": "30"}, {"paid": "-1", "note": ":x {table}"})
    assert (found["few"].outcome, found["wrong"].outcome) == ("pass", "error")
    assert "nothing" in found["wrong"].message


def test_the_sql_rule_needs_a_database(write):
    found = checks(write("t.csv", "n\n1\n"), rules=[{"rule": "sql", "query": "select 1"}])
    assert (found["sql"].outcome, "assert" in found["sql"].message) == ("error", True)


@pytest.mark.parametrize(
    "query",
    [
        "delete from orders",
        "select 1; drop table orders",
        "with gone as (delete from orders returning id) select * from gone",
        "select * from read_csv('notes.csv')",
        "select * from 'notes.csv'",
        "select 1) t; drop table orders; --",
    ],
)
def test_a_query_only_reads_tables(shop, write, query):
    write("notes.csv", "n\n1\n")
    with pytest.raises(TabvetError):
        open_table(Source(url=shop, query=query))
    assert tabvet.check(f"{shop}#orders", contract()).tables[0].rows == 3


def test_a_duckdb_view_cannot_reach_files(write):
    write("notes.csv", "n\n1\n")
    with pytest.raises(SourceError, match="disabled by configuration"):
        open_table(made("views.duckdb", "CREATE VIEW v AS FROM 'notes.csv'") + "#v")


def test_a_referenced_table_is_sought_in_the_same_database(shop):
    assert failed(tabvet.check(shop, BOTH, table="orders")) == {"foreign_key:customer": 1}


def test_a_statement_that_runs_too_long_is_stopped(shop, monkeypatch):
    monkeypatch.setenv("TABVET_STATEMENT_TIMEOUT", "0.3")
    endless = "with recursive r(n) as (select 1 union all select n from r) select n from r"
    found = checks(f"{shop}#orders", rules=[{"rule": "sql", "query": endless}])
    assert "ran past 0.3 s" in found["structure"].message


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("shop.db#order", "there is no table 'order'. Did you mean 'orders'?"),
        ("sqlite:///gone.db#t", "no such file"),
        ("notes.db#t", "neither a SQLite nor a DuckDB database"),
        ("teradatasql://app:hunter2@127.0.0.1:1/x#t", "needs the 'teradata' extra"),
        ("postgresq://app:hunter2@127.0.0.1:1/x#t", "Did you mean 'postgresql'?"),
    ],
)
def test_one_clear_message(cli, write, data, message):
    made("shop.db", SHOP)
    write("notes.db", "plain text")
    write("tabvet.yaml", json.dumps(contract()))
    result = cli("check", data)
    assert (result.exit_code, message in result.output) == (2, True), result.output
    assert "hunter2" not in result.output


def test_tables_are_listed_under_names_that_open(shop, tmp_path):
    made(shop, 'CREATE TABLE "order.lines" (n INT)')
    sources = list_tables(Source(url=shop), shop, tmp_path)
    assert [open_table(each).object_name for each in sources] == [
        "customers",
        "order.lines",
        "orders",
    ]
    assert open_table(f"{shop}#order.lines").object_name == "order.lines"
    assert list_tables(Source(url=shop, table="orders"), shop, tmp_path) is None


def test_explain_shows_the_sql_and_runs_none(shop, cli, write, statements):
    columns = {"paid": {"min": 0}, "id": {"unique": True}, "region": {"kind": "json"}}
    write("tabvet.yaml", json.dumps(contract(columns, source=f"{shop}#orders")))
    (table,) = json.loads(cli("check", "--explain", "--json").stdout)["tables"]
    assert [(step["purpose"], step["checks"]) for step in table["steps"]] == [
        ("one scan", ["structure", "range:paid"]),
        ("repeated keys", ["unique:id"]),
        ("streamed rows", ["kind:region:json"]),
    ]
    assert not statements
    cli("check")
    assert statements[0] == table["steps"][0]["sql"][0]
    assert "COUNT(*)" in cli("check", "--explain").stdout


def test_explain_works_for_files(cli, write):
    write("tabvet.yaml", json.dumps(contract({"n": {"unique": True}, "gone": {"not_null": True}})))
    result = cli("check", write("t.csv", "n\n1\n"), "--explain")
    assert "2. repeated keys, in polars" in result.stdout
    assert "not_null:gone reads nothing: there is no column 'gone'" in result.stdout


def test_failed_rows_and_split_stream_from_a_database(shop):
    terms = contract({"paid": {"min": 0}}, extra_columns="ignore")
    tabvet.check(f"{shop}#orders", terms, failed_rows="failed.csv", split="out")
    found = pl.read_csv("failed.csv").select("row", "key", "column", "value")
    assert found.rows() == [(None, "id=20", "paid", -7), (None, "id=30", "paid", -1)]


def test_failed_rows_and_split_blame_the_rows_that_the_report_does(shop):
    rules = [{"rule": "sql", "query": "select id, paid from orders where paid = 5"}]
    terms = contract({"region": {"unique": True}}, rules, extra_columns="ignore")
    report = tabvet.check(f"{shop}#orders", terms, split="out")
    assert report.checks[-2].failures[0].key == {"id": "30"}
    assert report.failing_rows().select("key", "value", "reason").rows() == [
        ("id=10", "paid=5", "is returned by the query"),
        ("id=30", "eu", "repeats an earlier row"),
    ]
    assert pl.read_parquet("out/quarantined.parquet")["id"].to_list() == [30]


@pytest.mark.parametrize("email", [{}, {"primary_key": True, "sensitive": True}])
def test_failed_rows_of_a_table_with_no_key_to_show_have_no_place(shop, email):
    source = {"url": shop, "query": "select email, code from customers where id < 3"}
    terms = contract({"email": email, "code": {"set": ["a"]}}, source=source)
    found = tabvet.check(None, terms).failing_rows()
    assert found.select("row", "key", "value").rows() == [(None, None, "b")]


def test_an_inferred_contract_passes_its_table(shop):
    assert tabvet.check(f"{shop}#orders", tabvet.infer(f"{shop}#orders")).passed


def test_the_sql_rule_finds_placeholders_after_a_backslash(shop):
    query = r"select '\' as a from {table} o where region <> '/*!'"
    found = checks(f"{shop}#orders", rules=[{"rule": "sql", "query": query}])
    assert found["sql"].failure_count == 3


@pytest.mark.parametrize(
    "query",
    [
        "select cast(c as text) as code from customers c",
        "select * from customers c(id, code, other)",
        "select id, code, code from customers where false union all select * from customers",
    ],
)
def test_a_query_cannot_show_a_sensitive_column_under_another_name(query):
    rules = [{"rule": "sql", "query": query}]
    terms = contract({"email": {"sensitive": True}}, rules)
    report = tabvet.check(f"{made('shop.duckdb', SHOP)}#customers", terms)
    assert failed(report)["sql"] == 3
    assert "secret-bob" not in json.dumps(report.to_dict())


def test_a_query_that_fails_on_a_cell_leaves_the_other_checks():
    rules = [{"rule": "sql", "query": "select cast(region as integer) from orders"}]
    found = checks(f"{made('shop.duckdb', SHOP)}#orders", {"paid": {"min": 0}}, rules)
    assert (found["sql"].outcome, found["range:paid"].failure_count) == ("error", 2)


@pytest.mark.parametrize("cell", ["'0000-01-01 00:00:00'", "'2024-02-30 00:00:00'", "'soon'"])
def test_a_sqlite_timestamp_off_the_calendar_fails_its_type(cell):
    rows = f"('2024-01-01 10:00:00'), ('2024-01-01T10:00:00.5'), (NULL), ({cell})"
    made("t.db", f"CREATE TABLE t (at DATETIME); INSERT INTO t VALUES {rows}")
    assert failed(tabvet.check("t.db", contract({"at": {"type": "datetime"}}))) == {"type:at": 1}


@pytest.mark.parametrize("read_only", [False, True])
def test_a_duckdb_file_that_the_program_has_open_is_read_and_not_written(read_only):
    path = made("shop.duckdb", SHOP + "CREATE SEQUENCE serial")
    rules = [{"rule": "sql", "query": "select * from orders where nextval('serial') > 0"}]
    with duckdb.connect(path, read_only=read_only) as mine:
        found = checks(f"{path}#orders", {"paid": {"min": 0}, "region": {"kind": "json"}}, rules)
        assert (found["range:paid"].failure_count, found["sql"].outcome) == (2, "error")
        assert mine.sql("SELECT last_value FROM duckdb_sequences()").fetchall() == [(None,)]
