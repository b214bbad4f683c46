import json
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from support import contract

import tabvet


def numbers(count):
    return "n,word\n" + "".join(f"{n},w{n}\n" for n in range(count))


def column(write, *values, **options):
    write("t.csv", "\n".join(["k,x", *(f'1,"{value}"' for value in values)]))
    return pl.read_parquet(tabvet.extract("t.csv", "out", **options).paths)["x"]


@pytest.mark.parametrize(("rows", "heights"), [(0, [0]), (4, [2, 2]), (5, [2, 2, 1])])
def test_parts_are_named_and_sized(write, cli, rows, heights):
    write("Test Data.csv", numbers(rows))
    result = cli("extract", "Test Data.csv", "-o", "out", "--chunk-rows", 2, "--json")
    (table,) = json.loads(result.stdout)["tables"]
    names = [f"file_test_data_part_{k}.parquet" for k in range(1, len(heights) + 1)]
    assert table["paths"] == [str(Path("out", name)) for name in names]
    assert [pl.read_parquet(path).height for path in table["paths"]] == heights
    assert table["rows"] == rows


def test_the_text_says_what_was_written(write, cli):
    write("a.2026.csv", numbers(3))
    assert cli("extract", "a.2026.csv", "-o", "out").stdout.splitlines() == [
        "a.2026.csv: 3 rows, 2 columns, 1 part",
        f"  {Path('out/file_a_2026_part_1.parquet')}",
    ]


def test_two_runs_give_the_same_bytes(write):
    write("a.csv", numbers(50))
    first, second = (tabvet.extract("a.csv", out, chunk_rows=20).paths for out in "xy")
    assert list(map(Path.read_bytes, first)) == list(map(Path.read_bytes, second))


def test_one_schema_though_a_column_starts_empty_or_changes_late(write):
    write("a.csv", "late,mixed\n,1\n,2\n7,x\n")
    schemas = [pl.read_parquet_schema(p) for p in tabvet.extract("a.csv", "o", chunk_rows=1).paths]
    assert schemas == [{"late": pl.Int64, "mixed": pl.String}] * 3


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["9007199254740993", "", "NA"], [9007199254740993, None, None]),
        (["0042", "42"], ["0042", "42"]),
        (["1.5", "0.30000000000000004"], [1.5, 0.30000000000000004]),
        (["70000000000000000.01", "2"], [Decimal("70000000000000000.01"), Decimal(2)]),
        (["1e-400", "1.5"], ["1e-400", "1.5"]),
        (["EUR", "NA"], ["EUR", "NA"]),
        (["2026-01-31"], [date(2026, 1, 31)]),
        (["2026-01-31 06:00:00"], [datetime(2026, 1, 31, 6)]),
        (["2026-01-31T06:00+02:00"], [datetime(2026, 1, 31, 4, tzinfo=UTC)]),
        (["2026-01-31 06:00:00.123456789"], ["2026-01-31 06:00:00.123456789"]),
    ],
)
def test_inferred_types_lose_nothing(write, written, read):
    found = column(write, *written).to_list()
    assert [(type(value), value) for value in found] == [(type(value), value) for value in read]


def test_the_contract_types_a_column(write):
    terms = contract({"x": {"type": "decimal", "scale": 2, "decimal_mark": ","}})
    assert column(write, "0,10", contract=terms).to_list() == [Decimal("0.10")]


def test_the_contracts_table_is_chosen_by_name(write):
    write("tabvet.yaml", "tables: {a: {}, b: {columns: {x: {type: real}}}}")
    assert column(write, "1", table="b").dtype == pl.Float64


def test_the_contract_beside_it_is_found(write):
    write("tabvet.yaml", "tables: {t: {source: t.csv, columns: {x: {type: text}}}}")
    assert column(write, "1").to_list() == ["1"]


def test_a_column_that_breaks_its_contract_stays_as_written(write, cli):
    write("tabvet.yaml", "tables: {t: {columns: {x: {type: int}}}}")
    assert column(write, "1", "one").to_list() == ["1", "one"]
    assert (
        "x is kept as text: 1 value would not fit int" in cli("extract", "t.csv", "-o", "o").stderr
    )


def test_awkward_names_survive(write):
    write("a.csv", "*,^x$,ship.day\n1,2.5,2026-01-01\n")
    frame = pl.read_parquet(tabvet.extract("a.csv", "o").paths)
    assert frame.rows(named=True) == [{"*": 1, "^x$": 2.5, "ship.day": date(2026, 1, 1)}]


def test_parquet_passes_through():
    pl.DataFrame({"n": [1, 2]}).write_parquet("a.parquet")
    (table,) = tabvet.extract("a.parquet", "out").tables
    assert (table.paths, table.rows, table.passed_through) == ((Path("a.parquet"),), 2, True)
    assert not list(Path("out").iterdir())


def test_hive_partitions_become_columns():
    for n in (1, 2):
        pl.DataFrame({"n": [n]}).write_parquet(f"lake/year={2024 + n}/a.parquet", mkdir=True)
    paths = tabvet.extract("lake", "out").paths
    assert paths == [Path("out/file_lake_part_1.parquet")]
    assert pl.read_parquet(paths).rows() == [(1, 2025), (2, 2026)]
    tabvet.extract("lake", "lake/year=2027")
    with pytest.raises(tabvet.TabvetError, match="includes its own parts"):
        tabvet.extract("lake", "lake/year=2027")


def test_a_mixed_pandas_frame_is_written_and_not_changed():
    frame = pd.DataFrame({"mixed": [1, "a", None, 2.5], "code": ["1", "2", "3", "4"]})
    before = frame.copy(deep=True)
    paths = tabvet.extract(frame, "out", name="items").paths
    assert paths == [Path("out/frame_items_part_1.parquet")]
    assert pl.read_parquet(paths).rows() == [("1", "1"), ("a", "2"), (None, "3"), ("2.5", "4")]
    pd.testing.assert_frame_equal(frame, before)


def test_a_frame_keeps_its_instants_decimals_and_lists():
    row = {"at": datetime(2026, 1, 1, tzinfo=UTC), "fee": Decimal("0.10"), "tags": ["a"]}
    frame = pl.DataFrame([row]).with_columns(big=pl.lit(2**64 - 1, pl.UInt64))
    found = pd.read_parquet(tabvet.extract(frame, "out").paths[0]).iloc[0]
    assert dict(found) | {"tags": list(found["tags"])} == row | {"big": 2**64 - 1}


def test_a_moved_project_still_owns_its_parts(write):
    write("old/a.csv", numbers(2))
    tabvet.extract("old/a.csv", "old/out")
    shutil.move("old", "new")
    assert tabvet.extract("new/a.csv", "new/out").tables[0].rows == 2


def test_a_decimal_has_the_places_of_its_longest_fraction(write):
    values = ["0.123456", "1234567890123456789.5"]
    frame = pl.read_parquet(tabvet.extract(write("a.csv", "\n".join(["^n$", *values])), "o").paths)
    assert frame.rows() == [(Decimal(value),) for value in values]
