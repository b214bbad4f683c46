"""Parquet, Arrow IPC, Delta Lake and Iceberg."""

from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from sources.reading import column, flaws, rows
from support import checks, contract, failing_rows

import tabvet
from tabvet.model.errors import SourceError
from tabvet.sources.opening import open_table, read_files
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import InMemory
from tabvet.sources.table import ROW

FRAME = pl.DataFrame({"n": [1, 2, None], "s": ["a", "", None]})


def parquet(path, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with open(path, "wb") as file:
        pl.DataFrame(columns or FRAME).write_parquet(file)
    return path


@pytest.mark.parametrize("name", ["t.parquet", "a b [1]*.PARQUET", "表/k=v/50%20#.pq", "bare"])
def test_one_file_under_any_name(name):
    assert rows(parquet(name)) == FRAME.to_dicts()


@pytest.mark.parametrize("source", ["in [1]", "in*/*.parquet", "**/*.parquet"])
def test_failures_name_their_file(write, source):
    parquet("in [1]/a.parquet", n=[1, 2])
    parquet("in [1]/b.parquet", n=[2])
    write("in [1]/_SUCCESS", "")
    write("in [1]/.a.parquet.crc", "x")
    (failure,) = checks(source, {"n": {"unique": True}})["unique:n"].failures
    assert (failure.row, failure.file) == (3, "in [1]/b.parquet")


@pytest.mark.parametrize("root", ["lake", "env=prod/lake"])
def test_hive_partitions_are_columns(root):
    parquet(f"{root}/year=2030/branch=007/a.parquet", n=[1])
    parquet(f"{root}/year=2031/branch=a%2Fb/a.parquet", n=[2])
    parquet(f"{root}/year=__HIVE_DEFAULT_PARTITION__/branch=12/a.parquet", n=[3])
    assert rows(root) == [
        {"n": 1, "year": 2030, "branch": "007"},
        {"n": 2, "year": 2031, "branch": "a/b"},
        {"n": 3, "year": None, "branch": "12"},
    ]


def test_a_partition_that_is_also_in_the_files():
    frame = pl.DataFrame({"day": [date(2031, 1, 1), date(2031, 1, 2)], "n": [1, 2]})
    frame.write_parquet("lake", partition_by="day")
    assert rows("lake") == frame.to_dicts()


def test_files_with_other_columns_are_reported_and_still_checked():
    parquet("in/a.parquet", n=[1], s=["x"])
    parquet("in/b.parquet", s=["y"], n=[2])
    parquet("in/c.parquet", n=[-1], extra=[[1]])
    found = checks("in", {"n": {"min": 0}})
    assert [f.file for f in found["structure"].failures] == ["in/c.parquet"]
    assert failing_rows(found["range:n"]) == [3]
    assert column("in", "extra") == [None, None, [1]]


@pytest.mark.parametrize(
    ("first", "second", "expected", "outcome"),
    [
        (pl.Series([1], dtype=pl.Int8), pl.Series([2**63], dtype=pl.UInt64), [1, 2**63], "pass"),
        ([None], [1], [None, 1], "pass"),
        ([2**53 + 1], [2.0, float("nan")], [str(2**53 + 1), "2", None], "warn"),
        ([1], ["x"], ["1", "x"], "warn"),
        ([Decimal("1.5")], [Decimal("1.25")], ["1.5", "1.25"], "pass"),
        ([date(2031, 1, 1)], [datetime(2031, 1, 1)], [datetime(2031, 1, 1)] * 2, "warn"),
    ],
)
def test_files_with_other_types_lose_nothing(first, second, expected, outcome):
    parquet("in/a.parquet", v=first)
    parquet("in/b.parquet", v=second)
    assert (column("in", "v"), flaws("in")[0]) == (expected, outcome)


@pytest.mark.parametrize("source", ["in/b.parquet", "in"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-9], lambda data: b"a,b"])
def test_a_corrupt_file_is_named(write, source, damage):
    write("in/b.parquet", damage(Path(parquet("in/a.parquet")).read_bytes()))
    with pytest.raises(SourceError, match=r"in/b\.parquet: cannot read it"):
        open_table(source)


def test_a_corrupt_page_gives_no_verdict(write):
    data = Path(parquet("t.parquet", n=range(1000))).read_bytes()
    path = write("t.parquet", data[:4] + b"\xff" * 200 + data[204:])
    assert tabvet.check(path, contract({"n": {"unique": True}})).outcome == "error"


def test_a_file_that_changes_gives_no_verdict():
    table = open_table(parquet("t.parquet", n=[1]))
    parquet("new.parquet", n=[2])
    Path("new.parquet").replace("t.parquet")
    assert "changed while" in checks(table, {"n": {"min": 0}})["structure"].message


def test_the_newest_file_dates_the_table():
    before = datetime.now(UTC).timestamp() - 5
    assert open_table(Path(parquet("in/a.parquet")).parent).modified.timestamp() > before


def test_rows_can_be_had_in_their_stored_types():
    stored = open_table(parquet("t.parquet", n=pl.Series([1], dtype=pl.Int8))).as_stored()
    assert stored.drop(ROW).collect_schema() == {"n": pl.Int8}


@pytest.mark.parametrize("writer", ["write_parquet", "write_ipc", "write_ipc_stream"])
def test_columnar_formats_from_any_resource(writer):
    getattr(FRAME, writer)("data")
    file = InMemory(Path("data").read_bytes(), "up")
    assert rows(read_files([file], "up", Source(url="up"), CsvOptions())) == FRAME.to_dicts()


def test_a_folder_of_arrow_files():
    for part in "12":
        Path(f"in/k={part}").mkdir(parents=True)
        FRAME.write_ipc(f"in/k={part}/a.feather", compression="zstd")
    assert column("in", "k") == [1, 1, 1, 2, 2, 2]


def test_delta_reads_only_the_current_version():
    from deltalake import DeltaTable, write_deltalake

    write_deltalake("my lake", pl.DataFrame({"n": [1, 2, 3], "k": list("aab")}), partition_by="k")
    DeltaTable("my lake").delete("n = 2")
    assert sorted(column("my lake", "n")) == [1, 3]
    assert checks("my lake", {"n": {"max": 2}})["range:n"].failure_count == 1
    with pytest.raises(SourceError, match="holds a Delta table"):
        open_table(".")


def test_iceberg_reads_only_the_current_snapshot(tmp_path):
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=tmp_path.as_uri())
    catalog.create_namespace("shop")
    data = pl.DataFrame({"n": [1, 2, 3]}).to_arrow()
    table = catalog.create_table("shop.t", data.schema, location=(tmp_path / "lake").as_uri())
    table.append(data)
    table.delete("n = 2")
    assert column("lake", "n") == [1, 3]
    assert checks("lake", {"n": {"max": 2}})["range:n"].failure_count == 1


@pytest.mark.parametrize("log", [f"_delta_log/{0:020}.json", "metadata/v1.metadata.json"])
def test_a_corrupt_log_is_refused(write, log):
    write(f"lake/{log}", "{")
    with pytest.raises(SourceError, match="lake: cannot read it"):
        open_table("lake")
