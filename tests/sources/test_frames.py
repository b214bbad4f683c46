from datetime import date, datetime
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sources.reading import column, rows
from support import checks, failing_rows

from tabvet.model.errors import UsageError

DATA = {"n": [40, 140, None], "^s$": ["a", "", None]}


@pytest.mark.parametrize(
    "make",
    [
        pl.DataFrame,
        pl.LazyFrame,
        pd.DataFrame,
        lambda data: pd.DataFrame(data).convert_dtypes(),
        lambda data: pd.DataFrame(data).convert_dtypes(dtype_backend="pyarrow"),
        lambda data: pd.DataFrame(data, dtype=object),
        lambda data: pd.DataFrame(data).astype("category"),
        pa.table,
        pa.record_batch,
        lambda data: pa.table(data).to_reader(),
    ],
)
def test_every_kind_of_frame_gets_one_verdict(make):
    found = checks(make(DATA), {"n": {"type": "int", "max": 100}, "^s$": {"not_null": True}})
    failing = [failing_rows(found[id]) for id in ("type:n", "range:n", "not_null:^s$")]
    assert failing == [[], [2], [3]]


def test_a_named_index_is_a_column():
    frame = pd.DataFrame({"id": [7], "k": ["a"], "v": [1]})
    assert rows(frame.set_index(["id", "k"])) == rows(frame) == [{"id": 7, "k": "a", "v": 1}]


def test_repeated_and_odd_names():
    assert list(rows(pd.DataFrame([[1, 2, 3]], columns=["a", "a", 0]))[0]) == ["a", "a_2", "0"]
    assert rows(pa.table([[1], [2]], names=["a", "a"])) == [{"a": 1, "a_2": 2}]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, "x", None], ["1", "x", None]),
        ([2**70, 1], [str(2**70), "1"]),
        ([2**53 + 1, 0.5], [str(2**53 + 1), "0.5"]),
        ([date(2031, 1, 1), datetime(2031, 1, 1, 9)], ["2031-01-01", "2031-01-01 09:00:00"]),
        ([Decimal("1.25"), pd.NA], [Decimal("1.25"), None]),
    ],
)
def test_object_columns_are_judged_by_their_values(values, expected):
    assert column(pd.DataFrame({"v": pd.Series(values, dtype=object)}), "v") == expected


def test_narrow_floats_keep_their_spelling():
    frame = pl.DataFrame({"v": pl.Series([0.1], dtype=pl.Float32)})
    assert checks(frame, {"v": {"max": 0.1}})["range:v"].outcome == "pass"


@pytest.mark.parametrize("empty", [pl.DataFrame(), pd.DataFrame(), pd.DataFrame({"a": []})])
def test_an_empty_frame_has_no_rows(empty):
    assert checks(empty, rules=[{"rule": "rows", "min": 1}])["rows"].observed == 0


def test_anything_else_is_refused():
    with pytest.raises(UsageError, match="cannot read a set"):
        rows({1})
