"""Large columns take shorter ways to their facts. Each must arrive where the plain way does."""

from collections import Counter
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest

import tabvet
from tabvet.analytics import exact
from tabvet.profiling import duplicates, shapes
from tabvet.sources import lazy
from tabvet.sources.delimited import blocks
from tabvet.sources.opening import open_table

ROWS = 400_000


def commonest(values, limit):
    return sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0]))[:limit]


def test_exact_numbers_agree_with_numpy_where_one_value_spans_the_pieces(tmp_path):
    rng = np.random.default_rng(3)
    x = np.concatenate([rng.normal(size=ROWS // 4), np.full(ROWS, 0.5), [-0.0, 0.0]])
    pl.DataFrame({"x": rng.permutation(x)}).write_parquet(tmp_path / "t.parquet")
    found = tabvet.profile(tmp_path / "t.parquet", exact=True)["x"]
    assert found.distinct == len(np.unique(x))
    assert [(f.value, f.count) for f in found.top_values] == commonest(x.tolist(), 10)
    assert found.quantiles["0.01"] == pytest.approx(np.quantile(x, 0.01))
    edges = [found.histogram[0].low, *(bin.high for bin in found.histogram)]
    assert [bin.count for bin in found.histogram] == np.histogram(x, edges)[0].tolist()
    assert found.outliers == len(x) - ROWS


@pytest.mark.parametrize("distinct", [5000, 40_000, 10**9])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.String])
def test_ties_among_the_commonest_go_to_the_least(distinct, dtype):
    values = pl.Series(np.random.default_rng(4).integers(0, distinct, 120_000)).cast(dtype)
    truth = commonest(values, 30)
    assert exact.commonest(exact.tally(values), 30).rows() == truth
    assert exact.count_values(values.to_frame("value").lazy(), 30).top.rows() == truth


@pytest.mark.parametrize("runs", [False, True])
def test_matching_the_usual_shapes_counts_as_shaping_each_text_does(runs):
    forms = ["AB-{}", "AB-{}", "ÉB-{}", "{}é", "x.{}", "{}" + "-a" * 30]
    texts = pl.Series("value", [forms[n % 6].format(n % 1999 + 1000) for n in range(20_000)])
    truth = commonest(texts.to_frame().select(shapes.shape(pl.col("value"), runs=runs))["value"], 5)
    assert shapes.commonest_shapes(exact.tally(texts), 5, runs=runs) == truth
    assert shapes.commonest_of_many(texts.to_frame().lazy(), texts, 5, runs=runs) == truth


@pytest.mark.parametrize(("ids", "repeated"), [(["1", "2", "3"], 0), (["1", "x", "x"], 1)])
def test_only_a_column_that_is_unique_in_every_row_rules_out_repeats(tmp_path, ids, repeated):
    pl.DataFrame({"id": ids}).write_parquet(tmp_path / "t.parquet")
    contract = {"version": 1, "tables": {"t": {"columns": {"id": {"type": "int"}}}}}
    found = tabvet.profile(tmp_path / "t.parquet", contract, table="t").duplicates
    assert (found.rows, found.count) == (3, repeated)


def test_a_long_text_file_has_the_facts_of_its_values_however_they_are_spelt(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1 << 20)
    rng = np.random.default_rng(8)
    few = pl.Series(["1.5", "1.50", " 2", "NA", None, "0", "-3e0"])[rng.integers(0, 7, ROWS)]
    # Few distinct at first, so that the tally is given up halfway.
    late = pl.Series(np.where(np.arange(ROWS) < ROWS // 2, 7, np.arange(ROWS)))
    late = late.scatter(rng.integers(0, ROWS, 500), None)
    pl.DataFrame({"few": few, "late": late}).write_csv(tmp_path / "t.csv")
    found = tabvet.profile(tmp_path / "t.csv", exact=True)
    for name, column in {
        "few": few.str.strip_chars().cast(float, strict=False),
        "late": late,
    }.items():
        values, facts = column.drop_nulls(), found[name]
        assert (facts.missing, facts.distinct) == (column.null_count(), values.n_unique())
        assert [(f.value, f.count) for f in facts.top_values] == commonest(values, 10)
        assert (facts.zeros, facts.negatives) == ((values == 0).sum(), (values < 0).sum())
        assert (facts.mean, facts.std) == pytest.approx((values.mean(), values.std()))
    assert (
        found.duplicates.count
        == ROWS - pl.DataFrame({"a": few.replace("NA", None), "b": late}).n_unique()
    )


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_rows_that_agree_in_the_varied_columns_still_differ_in_the_rest(tmp_path, suffix):
    rng = np.random.default_rng(9)
    varied = pl.DataFrame({name: rng.integers(0, 10**12, 120_000) for name in "abcd"})
    plain = varied.with_columns(flag=False)
    rows = pl.concat([plain, varied.head(5).with_columns(flag=True), plain.tail(2)])
    getattr(rows, f"write_{suffix}")(tmp_path / f"t.{suffix}")
    assert tabvet.profile(tmp_path / f"t.{suffix}").duplicates.count == 2


@pytest.mark.parametrize("group", [700, 5000, 10**6])
def test_batches_of_long_texts_are_bounded_in_bytes(tmp_path, monkeypatch, group):
    monkeypatch.setattr(lazy, "BATCH_BYTES", 100_000)
    monkeypatch.setattr(lazy, "SLICE_BYTES", 700_000)
    texts = pl.DataFrame({"text": [f"{n:0200}" for n in range(20_000)]})
    texts.write_parquet(tmp_path / "t.parquet", row_group_size=group)
    batches = [batch.rows for batch in open_table(tmp_path / "t.parquet").batches(["text"])]
    assert max(map(len, batches)) <= 500
    assert pl.concat(batches).select("text").equals(texts)


def test_a_missing_code_that_first_comes_late_makes_rows_equal(tmp_path):
    lines = ["a,n", *(f"{n},{n}" for n in range(40_000)), "7,NA", "7,"]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    found = tabvet.profile(tmp_path / "t.csv")
    assert (found["n"].missing, found.duplicates.count) == (2, 1)


@pytest.mark.parametrize(("last", "repeated"), [(-1, 0), (3, 1)])
def test_rows_that_share_a_hash_are_compared(monkeypatch, last, repeated):
    monkeypatch.setattr(duplicates, "fingerprint", lambda cells: cells[0].abs().hash())
    frame = pl.DataFrame({"id": [*range(120_000), last]})
    assert tabvet.profile(frame).duplicates.count == repeated


@pytest.mark.parametrize("spread", [50, 10**6])
@pytest.mark.parametrize(
    ("least", "dtype"),
    [(2**63 - 10**6, pl.Int64), (-(2**63), pl.Int64), (2**63, pl.UInt64), (10**21, pl.Decimal(38))],
)
def test_large_numbers_that_lie_close_keep_their_spread(least, dtype, spread):
    offsets = np.random.default_rng(10).integers(0, spread, 200_000)
    values = pl.Series(offsets).cast(dtype) + pl.Series([least], dtype=dtype)
    found = tabvet.profile(values.to_frame("x"))["x"]
    assert found.std == pytest.approx(offsets.std(ddof=1), rel=1e-9)
    assert found.mean == pytest.approx(least + offsets.mean(), rel=1e-15)


def test_an_estimated_quantile_of_integers_is_not_rounded_past_the_greatest():
    rows = np.arange(ROWS)
    found = tabvet.profile(pl.DataFrame({"x": np.where(rows % 10, rows, 2**63 - 1)}))["x"]
    assert (found.quantiles["0.99"], found.quantiles_method) == (found.max, "quantile_digest")


@pytest.mark.parametrize("rows", [10, 200_000])
@pytest.mark.parametrize(
    ("dtype", "end", "last"),
    [(pl.Date, 2_932_897, date.max), (pl.Datetime("us"), 253_402_300_800 * 10**6, datetime.max)],
)
def test_dates_off_the_calendar_are_invalid(rows, dtype, end, last):
    ticks = pl.Series([*range(rows), None, end - 1, end, -end])
    found = tabvet.profile(ticks.cast(dtype).to_frame("x"))["x"]
    assert (found.count, found.missing, found.invalid, found.max) == (rows + 1, 1, 2, last)
