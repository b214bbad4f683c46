import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

import tabvet


def execute(script):
    with closing(sqlite3.connect("shop.sqlite")) as connection:
        connection.executescript(script)


def parts():
    return sorted(path.stem for path in Path("out").glob("*.parquet"))


@pytest.fixture(autouse=True)
def shop():
    execute(
        """
        create table items (id integer primary key, code text, price real);
        insert into items values (1, '7', null), (2, '8', null), (3, '9', 2.5);
        create table "Order Lines" (id integer);
        """
    )


@pytest.mark.parametrize(
    "arguments",
    [["shop.sqlite#items"], ["sqlite:///shop.sqlite#items"], ["shop.sqlite", "--table", "items"]],
)
def test_a_table_however_it_is_named(cli, arguments):
    tabvet.extract("shop.sqlite#items", "out")
    assert cli("extract", *arguments, "-o", "out", "--chunk-rows", 1).exit_code == 0
    assert parts() == [f"sqlite_items_part_{k}" for k in (1, 2, 3)]
    assert pl.read_parquet("out/*.parquet").rows() == [
        (1, "7", None),
        (2, "8", None),
        (3, "9", 2.5),
    ]


def test_a_query(cli):
    query = "select id from items where id > 1"
    cli("extract", "shop.sqlite", "--query", query, "-o", "out", "--chunk-rows", 1)
    assert parts() == ["sqlite_query_part_1", "sqlite_query_part_2"]
    other = cli("extract", "shop.sqlite", "--query", "select 1", "-o", "out")
    assert (other.exit_code, "another source" in other.stderr) == (2, True)


def test_an_open_connection():
    with closing(sqlite3.connect("shop.sqlite")) as connection:
        assert tabvet.extract(connection, "out", table="items").tables[0].rows == 3
    assert parts() == ["sqlite_items_part_1"]


def test_a_whole_database_and_a_table_that_is_dropped():
    tabvet.extract("shop.sqlite", "out", query="select 1 as one")
    assert [table.rows for table in tabvet.extract("shop.sqlite", "out").tables] == [0, 3]
    assert parts() == ["sqlite_items_part_1", "sqlite_order_lines_part_1", "sqlite_query_part_1"]
    execute('drop table "Order Lines"')
    tabvet.extract("shop.sqlite", "out")
    assert parts() == ["sqlite_items_part_1", "sqlite_query_part_1"]


def test_each_table_takes_the_types_of_its_own_contract(write):
    execute("create table other as select * from items")
    source = "{url: shop.sqlite, table: items}"
    write(
        "tabvet.yaml", f"tables: {{goods: {{source: {source}, columns: {{code: {{type: int}}}}}}}}"
    )
    found = {t.name: t.columns.get("code") for t in tabvet.extract("shop.sqlite", "out").tables}
    assert (found["sqlite_items"], found["sqlite_other"]) == ("int", "text")
    assert tabvet.extract("shop.sqlite", "out", table="goods").tables[0].name == "sqlite_items"


def test_two_tables_with_one_slug_leave_nothing():
    execute("create table order_lines (id integer)")
    with pytest.raises(tabvet.TabvetError, match="both be named sqlite_order_lines"):
        tabvet.extract("shop.sqlite", "out")
    assert not list(Path("out").iterdir())


@pytest.mark.service("postgres")
def test_a_postgresql_schema_keeps_decimals_and_awkward_values(cli):
    from servers import postgres

    with postgres.serve() as url:
        postgres.execute(
            url,
            "create schema sales",
            "create table sales.t (fee numeric, at timestamptz, day date, wait interval)",
            "insert into sales.t values (70000000000000000.000000000001, '2026-01-01 06:00+02', "
            "'infinity', '1 mon')",
        )
        assert cli("extract", url, "--schema", "sales", "-o", "out").exit_code == 0
    assert parts() == ["postgresql_sales_t_part_1"]
    assert pl.read_parquet("out/*.parquet").row(0) == (
        Decimal("70000000000000000.000000000001"),
        datetime(2026, 1, 1, 4, tzinfo=UTC),
        "infinity",
        "1 mon",
    )


def test_another_query_on_an_open_connection_is_another_source():
    with closing(sqlite3.connect("shop.sqlite")) as connection:
        tabvet.extract(connection, "out", query="select id from items")
        with pytest.raises(tabvet.TabvetError, match="held by another source"):
            tabvet.extract(connection, "out", query="select code from items")
    assert pl.read_parquet("out").columns == ["id"]


def test_an_open_connection_gives_each_table():
    with closing(sqlite3.connect("shop.sqlite")) as connection:
        tabvet.extract(connection, "out")
    assert parts() == ["sqlite_items_part_1", "sqlite_order_lines_part_1"]


def test_a_schema_applies_to_a_table_in_the_url():
    with pytest.raises(tabvet.TabvetError, match="sales"):
        tabvet.extract("shop.sqlite#items", "out", schema="sales")
    assert tabvet.extract("shop.sqlite#items", "out", schema="main").tables[0].rows == 3
