from pathlib import Path

import polars as pl
import pytest

from tabvet import analytics

X = pl.col("x")


@pytest.fixture
def lf():
    pl.select(x=pl.int_range(10_000), odd=pl.int_range(10_000) % 2).write_parquet("t.parquet")
    return pl.scan_parquet("t.parquet")


def test_aggregates_share_one_pass(lf):
    seen = []
    counted = lf.map_batches(lambda b: seen.append(b.height) or b, streamable=True)
    assert analytics.agg(counted, {"sum": X.sum(), "max": X.max()}) == {
        "sum": 49_995_000,
        "max": 9999,
    }
    assert sum(seen) == analytics.row_count(lf) == 10_000


def test_an_expression_that_is_no_aggregate_is_refused(lf):
    with pytest.raises(ValueError, match="one value"):
        analytics.agg(lf, {"x": X})


@pytest.mark.parametrize(
    "ask",
    [
        lambda lf: analytics.agg(lf, {"m": X.median()}),
        lambda lf: analytics.row_count(lf.map_batches(lambda whole: whole)),
        lambda lf: analytics.failures(lf, X.rank() > 5),
        lambda lf: analytics.sample(lf.with_columns(X.rank()), 3),
        lambda lf: analytics.quantiles(lf.with_columns(X.rank()), ["x"], [0.5]),
        lambda lf: analytics.sink(lf.with_columns(X.rank()), "out.parquet"),
    ],
)
def test_a_plan_that_would_load_the_table_is_refused(lf, ask):
    with pytest.raises(analytics.StreamingCollectError, match="would load the whole table"):
        ask(lf)


def test_an_in_memory_step_on_few_rows_is_allowed(lf):
    assert analytics.agg(lf.top_k(3, by="x"), {"m": X.median()}) == {"m": 9998}


@pytest.mark.parametrize("method", ["random", "systematic"])
def test_a_sample_comes_from_the_whole_table(lf, method):
    rows = analytics.sample(lf, 500, seed=1, method=method)
    assert rows["x"].n_unique() == 500
    assert 4500 < rows["x"].mean() < 5500
    assert rows.equals(analytics.sample(lf, 500, seed=1, method=method))
    assert not rows.equals(analytics.sample(lf, 500, seed=2, method=method))
    assert analytics.sample(lf, 99_999, method=method).height == 10_000


def test_top_k():
    frame = pl.LazyFrame({"*": [2, None, 9, 4]})
    assert analytics.top_k(frame, "*", 2).to_series().to_list() == [9, 4]
    assert analytics.top_k(frame, "*", 4, descending=False).to_series().to_list() == [2, 4, 9, None]


def test_failures_are_counted_whole_and_listed_in_part(lf):
    total, rows = analytics.failures(lf, pl.col("odd") == 1, limit=3)
    assert (total, rows["x"].to_list()) == (5000, [1, 3, 5])
    total, rows = analytics.failures(lf, X < 0)
    assert (total, rows.columns) == (0, ["x", "odd"])


def test_sink_leaves_no_stale_parts(lf, write):
    write("out/notes.txt", "mine")
    assert len(analytics.sink(lf, "out", max_rows_per_file=1000)) == 10
    parts = analytics.sink(lf, "out", max_rows_per_file=4000)
    assert [pl.read_parquet(part).height for part in parts] == [4000, 4000, 2000]
    assert set(Path("out").iterdir()) == {*parts, Path("out/notes.txt")}
    assert pl.read_parquet(analytics.sink(lf.clear(), "none", max_rows_per_file=5)).width == 2


def test_a_failed_sink_keeps_the_old_file(lf):
    analytics.sink(lf, "out.parquet")
    with pytest.raises(pl.exceptions.InvalidOperationError):
        analytics.sink(lf.select(X.cast(pl.Int8)), "out.parquet")
    assert pl.read_parquet("out.parquet").height == 10_000


def test_columns_by_type():
    schema = {"n": pl.Decimal(5, 1), "t": pl.String(), "c": pl.Categorical(), "d": pl.Date()}
    for given in (schema, pl.LazyFrame(schema=schema)):
        assert analytics.numeric_columns(given) == ["n"]
        assert analytics.string_columns(given) == ["t", "c"]
        assert analytics.temporal_columns(given) == ["d"]
