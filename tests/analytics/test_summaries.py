from collections import Counter
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabvet import analytics
from tabvet.analytics import exact, keys

ROWS = 600_000
QS = [0, 0.001, 0.01, 0.25, 0.5, 0.75, 0.99, 1]


@pytest.fixture(scope="module")
def skewed(tmp_path_factory):
    rng = np.random.default_rng(7)
    late = np.where(np.arange(ROWS) < ROWS / 2, 3, np.arange(ROWS))
    frame = pl.DataFrame(
        {
            "lognormal": rng.lognormal(0, 4, ROWS),
            "zipf": rng.zipf(1.1, ROWS),
            "ascending": np.arange(ROWS),
            "spike": np.where(rng.random(ROWS) < 0.6, 0, rng.pareto(0.5, ROWS)),
            "late": late,
        }
    )
    path = tmp_path_factory.mktemp("skewed") / "t.parquet"
    frame.write_parquet(path, row_group_size=50_000)
    return frame, pl.scan_parquet(path)


def test_estimated_distinct_counts_are_within_two_percent(skewed):
    frame, lf = skewed
    for name, estimate in analytics.approx_n_unique(lf, frame.columns).items():
        assert estimate == pytest.approx(frame[name].n_unique(), rel=0.02)


def test_estimated_quantiles_are_within_one_percent_in_rank(skewed):
    frame, lf = skewed
    for name, found in analytics.quantiles(lf, frame.columns, QS).items():
        ordered = np.sort(frame[name].to_numpy().astype(float))
        for q, value in found.items():
            low, high = (ordered.searchsorted(value, side) / ROWS for side in ("left", "right"))
            assert low - 0.002 <= q <= high + 0.002, (name, q)


@pytest.mark.parametrize("in_memory", [exact.VALUES_IN_MEMORY, 200_000])
def test_exact_answers_agree_with_numpy_in_memory_and_spilled(skewed, monkeypatch, in_memory):
    monkeypatch.setattr(exact, "VALUES_IN_MEMORY", in_memory)
    monkeypatch.setattr(keys, "KEYS_IN_MEMORY", in_memory // 2)
    frame, lf = skewed
    distinct = analytics.approx_n_unique(lf, exact=True)
    for name, found in analytics.quantiles(lf, None, QS, exact=True).items():
        values = frame[name].to_numpy()
        assert list(found.values()) == pytest.approx(np.quantile(values, QS), rel=1e-9)
        assert distinct[name] == frame[name].n_unique()
    assert analytics.value_counts(lf, "ascending", 2).rows() == [(0, 1), (1, 1)]
    assert analytics.value_counts(lf, "late", 2).rows() == [(3, ROWS / 2), (ROWS / 2, 1)]


@given(st.lists(st.none() | st.integers(-5, 5), max_size=30))
def test_small_columns_are_exact(values):
    lf = pl.LazyFrame({"count": values}, schema={"count": pl.Int16})
    present = [value for value in values if value is not None]
    by_count = sorted(Counter(present).items(), key=lambda pair: (-pair[1], pair[0]))
    assert analytics.value_counts(lf, "count", 3).rows() == by_count[:3]
    assert analytics.approx_n_unique(lf, ["count"]) == {"count": len(by_count)}
    expected = pytest.approx(np.quantile(present, 0.3)) if present else None
    assert analytics.quantiles(lf, ["count"], [0.3]) == {"count": {0.3: expected}}


def test_nan_and_infinity_take_no_part_in_quantiles():
    lf = pl.LazyFrame({"x": [1, 2, 3, np.nan, np.inf], "d": [Decimal("0.10")] * 5}, strict=False)
    assert analytics.quantiles(lf, qs=[0.5, 1]) == {"x": {0.5: 2, 1: 3}, "d": {0.5: 0.1, 1: 0.1}}
