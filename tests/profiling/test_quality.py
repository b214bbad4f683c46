from datetime import UTC, date, datetime

import polars as pl
import pytest

import tabvet


def advice(profile):
    return [(each.type, each.scope["value"]) for each in profile.recommendations]


def test_completeness_and_its_cutoff():
    frame = pl.DataFrame({"a": [1, None, 3, 4], "b": [1, 2, 3, 4]})
    profile = tabvet.profile(frame)
    assert (profile.scores["completeness"], profile["a"].scores["completeness"]) == (7 / 8, 3 / 4)
    assert advice(profile) == [("completeness", "a")]
    assert advice(tabvet.profile(frame, cutoff={"completeness": 0.7})) == []


def test_repeated_rows_and_keys_on_every_source(stored):
    frame = pl.DataFrame(
        {
            "a": ["x", "x", "x", "x\x1fy", None, None],
            "b": [1, 1, 1, 1, 2, 2],
            "c": [0, 0, 1, 2, 3, 4],
        }
    )
    data = stored(frame)
    assert tabvet.profile(data).duplicates.count == 1
    keyed = tabvet.profile(data, key=["a", "b"])
    assert (keyed.duplicates.count, keyed.scores["duplicates"]) == (3, 0.5)
    assert [(each.key, each.count) for each in keyed.duplicates.top] == [
        ({"a": "x", "b": "1"}, 3),
        ({"a": None, "b": "2"}, 2),
    ]


def test_the_parts_of_a_key_are_compared_as_values(stored):
    twice_half_past_two = [datetime(2023, 10, 29, hour, 30, tzinfo=UTC) for hour in (0, 1)]
    data = stored(pl.DataFrame({"n": 1, "zero": [0.0, -0.0], "at": twice_half_past_two}))
    columns = {"at": {"type": "datetime", "timezone": "Europe/Paris"}}
    terms = {"version": 1, "tables": {"t": {"columns": columns}}}
    for part, repeated in (("zero", 1), ("at", 0)):
        assert tabvet.profile(data, terms, table="t", key=["n", part]).duplicates.count == repeated


def test_keys_repeat_across_parts_and_at_most_a_thousand_are_listed():
    for part in "ab":
        pl.DataFrame({"id": range(1500)}).write_parquet(f"{part}.parquet")
    repeats = tabvet.profile("*.parquet", key="id").duplicates
    assert (repeats.count, len(repeats.top)) == (1500, 1000)


def test_outlier_method_and_threshold():
    frame = pl.DataFrame({"x": [*range(20), 60], "flag": [0] * 20 + [1]})
    assert tabvet.profile(frame)["x"].fences == (-10, 30)
    assert tabvet.profile(frame)["x"].outliers == 1
    assert tabvet.profile(frame, threshold=5)["x"].outliers == 0
    assert tabvet.profile(frame, outliers="zscore")["x"].outliers == 1
    assert tabvet.profile(frame, outliers="zscore", threshold=4)["x"].outliers == 0
    assert tabvet.profile(frame)["flag"].outliers is None


def test_a_table_is_as_timely_as_its_freshest_column():
    frame = pl.DataFrame({"born": [date(1980, 1, 1)], "seen": [date(2030, 1, 1)], "year": [2031]})
    fresh = tabvet.profile(frame, at="2030-01-11")
    assert (fresh["seen"].age_days, fresh.scores["timeliness"], advice(fresh)) == (10, 1, [])
    stale = tabvet.profile(frame, at="2030-01-11", max_age_days=4)
    assert (stale.scores["timeliness"], advice(stale)) == (0.4, [("timeliness", "seen")])
    by_year = tabvet.profile(frame, at="2032-01-31", years="year")
    assert (by_year["year"].age_days, by_year.scores["timeliness"]) == (31, pytest.approx(1))
