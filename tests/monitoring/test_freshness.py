import os
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from support import checks

from tabvet import ContractError
from tabvet.model.durations import read_duration, spell_duration

NOON = "2031-03-04T12:00Z"


def freshness(data, column=None, at=NOON, **options):
    rule = {"rule": "freshness", "column": "t", "max_age": "4h", **options}
    columns = {"t": column or {"type": "datetime"}}
    return checks(data, columns, [rule], options={"at": at})["freshness:t"]


def test_bare_times_are_in_the_columns_zone(write):
    tokyo = {"type": "datetime", "timezone": "Asia/Tokyo"}
    found = freshness(write("a.csv", "t\n2031-03-04 15:00:00\n"), tokyo)
    assert (found.outcome, found.observed) == ("fail", 6 * 3600)
    assert found.message == "6h old (newest 2031-03-04 06:00:00 UTC)"


@pytest.mark.parametrize(
    ("newest", "outcome"),
    [("08:00:00", "pass"), ("07:59:59", "fail"), ("12:05:00", "pass"), ("14:00:00", "fail")],
)
def test_the_newest_is_neither_too_old_nor_in_the_future(write, newest, outcome):
    data = write("a.csv", f"t\n2031-03-01 00:00:00\n2031-03-04 {newest}\n")
    assert freshness(data).outcome == outcome


def test_the_future_hints_at_zones(write):
    assert "timezone" in freshness(write("a.csv", "t\n2031-03-04 21:00:00\n")).message


@pytest.mark.parametrize("text", ["t,n\n", "t,n\n,1\n,2\n"])
def test_no_timestamps_fails(write, text):
    found = freshness(write("a.csv", text))
    assert (found.outcome, found.message) == ("fail", "no timestamps")


def test_a_date_counts_from_its_local_midnight():
    column = {"type": "date", "timezone": "America/New_York"}
    assert freshness(pl.DataFrame({"t": [date(2031, 3, 4)]}), column).observed == 7 * 3600


def test_each_group_must_be_fresh(write):
    data = write("a.csv", "t,shop\n2031-03-04 11:00,a\n2031-03-01 11:00,b\n,c\n")
    found = freshness(data, by="shop")
    assert [failure.group["shop"] for failure in found.failures] == ["b", "c"]


def test_a_sensitive_timestamp_is_withheld(write):
    column = {"type": "datetime", "sensitive": True}
    found = freshness(write("a.csv", "t\n2031-03-01 09:41:00\n"), column)
    assert (found.outcome, found.observed, found.message) == ("fail", None, None)


def test_without_a_column_the_file_is_judged(write):
    data = write("a.csv", "n\n1\n")
    os.utime(data, (0, datetime(2031, 3, 4, 7, tzinfo=UTC).timestamp()))
    rules = [{"rule": "freshness", "max_age": "4h"}]
    found = checks(data, rules=rules, options={"at": NOON})["freshness"]
    assert (found.outcome, found.observed) == ("fail", 5 * 3600)
    with pytest.raises(ContractError, match="no modification time"):
        checks(pl.DataFrame({"n": [1]}), rules=rules)


@pytest.mark.parametrize("text", ["25h", "1d 1h", "25 hours", "1500m", "PT25H", "P1DT1H", "25H"])
def test_durations(text):
    assert read_duration(text) == timedelta(hours=25)


@pytest.mark.parametrize("text", ["25", "", "P", "-1h", "1M", "P1M", "1 month", "999999999w"])
def test_what_is_not_a_duration(text):
    with pytest.raises(ValueError, match="not a length of time"):
        read_duration(text)


@pytest.mark.parametrize("text", ["0s", "45s", "6h", "25h 30m", "3d 2h"])
def test_durations_print_back(text):
    assert spell_duration(read_duration(text)) == text
