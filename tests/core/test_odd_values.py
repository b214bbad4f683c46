"""Stored values that Python, Arrow or Polars cannot hold as they are."""

from datetime import UTC, time, timedelta, timezone
from uuid import UUID

import pandas as pd
import polars as pl
import pytest

import tabvet
from tabvet.engines.local import engine


def checks(data, column, rules=(), **options):
    contract = {"tables": {"t": {"columns": {"*": column}, "rules": list(rules)}}}
    return {each.rule: each for each in tabvet.check(data, contract, **options).tables[0].checks}


@pytest.mark.parametrize("by_column", [False, True])
@pytest.mark.parametrize(
    ("dtype", "far", "written"),
    [
        (pl.Date, 2_932_897, "10000-01-01"),
        (pl.Date, 2**31 - 1, "5881580-07-11"),  # how some databases store infinity
        (pl.Datetime("us"), 2**63 - 1, "294247-01-10 04:00:54.775807"),
    ],
)
def test_times_past_the_year_9999_are_judged_and_shown(
    dtype, far, written, by_column, monkeypatch, tmp_path
):
    monkeypatch.setattr(engine, "FEWEST_ROWS_BY_COLUMN", 0 if by_column else 10)
    frame = pl.DataFrame({"*": pl.Series([0, far, None, far]).cast(dtype)})
    found = checks(frame, {"max": "2030-01-01", "unique": True}, failed_rows=tmp_path / "f.parquet")
    assert pl.read_parquet(tmp_path / "f.parquet")["value"].to_list() == [written] * 3
    assert [(each.row, each.value) for each in found["range"].failures] == [
        (2, written),
        (4, written),
    ]
    assert found["unique"].failure_count == 1


def test_a_computed_date_may_pass_the_year_9999():
    rule = {"rule": "assert", "condition": """"*" + 1 > date '2030-01-01'"""}
    found = checks(pl.DataFrame({"*": ["9999-12-31"]}), {"type": "date"}, [rule])
    assert found["assert"].outcome == "pass"


def test_an_extreme_past_the_year_9999_takes_no_other_check_down():
    frame = pl.DataFrame({"*": pl.Series([2_932_897]).cast(pl.Date)})
    found = checks(
        frame, {"not_null": True}, [{"rule": "freshness", "column": "*", "max_age": "1d"}]
    )
    assert (found["not_null"].outcome, found["freshness"].outcome) == ("pass", "error")


def test_a_plan_that_fails_does_not_quote_its_values(tmp_path):
    (path := tmp_path / "t.csv").write_text("*\n1\nsecret\n")
    cast = pl.LazyFrame({"*": ["1", "secret"]}).cast(pl.Int64)
    for frame in (cast, pl.scan_csv(path, schema={"*": pl.Int64})):
        found = checks(frame, {"sensitive": True, "min": 0})
        assert found["structure"].outcome == "error"
        assert "secret" not in repr(found)


def test_polars_objects_are_judged_by_their_text():
    objects = pl.Series([UUID(int=1), None, UUID(int=2), UUID(int=1)], dtype=pl.Object)
    found = checks(pl.DataFrame({"*": objects}), {"unique": True, "not_null": True})
    assert [each.value for each in found["unique"].failures] == [str(UUID(int=1))]
    assert found["not_null"].failure_count == 1


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize(
    "pair",
    [
        (pd.Timestamp(1), pd.Timestamp(2)),
        (pd.Timestamp(1, tz="UTC"), pd.Timestamp(2, tz="UTC")),
        (pd.Timedelta(1), pd.Timedelta(2)),
        (time(1, tzinfo=UTC), time(1, tzinfo=timezone(timedelta(hours=1)))),
    ],
)
def test_pandas_objects_that_differ_stay_apart(pair, dtype):
    frame = pd.DataFrame({"*": pd.Series([*pair, None, pair[0]], dtype=dtype)})
    assert [each.row for each in checks(frame, {"unique": True})["unique"].failures] == [4]


def test_text_that_was_decoded_badly_is_still_judged():
    frame = pd.DataFrame({"*": pd.Series(["a\udce9", "a\udce8", "a\udce9"], dtype=object)})
    assert [each.row for each in checks(frame, {"unique": True})["unique"].failures] == [3]
