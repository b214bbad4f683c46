from datetime import date, datetime, timedelta

import polars as pl
import pytest
from support import checks

import tabvet
from tabvet import ContractError

WEEK = [1000, 1010, 990, 1005, 995, 1000, 1000]
VOLUME = {"rule": "volume"}


def days(counts, start=date(2031, 2, 1)):
    """So many rows on each day."""
    dated = [start + timedelta(at) for at, count in enumerate(counts) for _ in range(count)]
    return pl.DataFrame({"day": dated})


def test_a_point_is_not_in_its_own_baseline(project):
    watched = project(VOLUME)
    early = [watched.run(rows)["volume"] for rows in WEEK]
    assert {check.outcome for check in early} == {"skip"}
    assert early[3].message == "too little history: 3 earlier runs of the 7 needed, so 4 more"
    found = watched.run(100)["volume"]
    assert (found.outcome, found.observed) == ("fail", 100)
    watched.day -= 1
    assert watched.run(100)["volume"] == found  # nor is it on a re-run
    assert watched.run(1002)["volume"].outcome == "pass"


@pytest.mark.parametrize(
    ("sensitivity", "outcomes"),
    [("low", "pass pass"), ("medium", "pass fail"), ("high", "fail fail"), (2, "fail fail")],
)
def test_sensitivity(project, sensitivity, outcomes):
    watched = project(VOLUME | {"sensitivity": sensitivity})
    for rows in WEEK:
        watched.run(rows)
    found = [watched.run(rows, record=False)["volume"].outcome for rows in (880, 800)]
    assert found == outcomes.split()


@pytest.mark.parametrize("day", ["2031-03-10", "03-10"])
def test_an_exempt_day_is_not_judged(project, day):
    watched = project(VOLUME | {"exempt": [day]})
    outcomes = [watched.run(rows)["volume"].outcome for rows in [*WEEK, 5, 5]]
    assert outcomes[-2:] == ["skip", "fail"]


@pytest.mark.parametrize("rule", ["volume", "anomaly"])
def test_a_learnt_band_needs_history(rule):
    with pytest.raises(ContractError, match="history: true"):
        checks(pl.DataFrame({"n": [1]}), rules=[{"rule": rule}])


@pytest.mark.parametrize(
    "options",
    [{"sensitivity": "very"}, {"sensitivity": 0}, {"exempt": ["25.12."]}, {"days_ago": 1}],
)
def test_options_that_mean_nothing_are_refused(options):
    with pytest.raises(ContractError, match=next(iter(options))):
        checks(pl.DataFrame({"n": [1]}), rules=[VOLUME | {"min": 1} | options])


@pytest.mark.parametrize(
    ("rule", "options", "rows"),
    [({}, {}, 3), ({"days_ago": 1}, {}, 2), ({}, {"partition": "2031-02-01"}, 1)],
)
@pytest.mark.parametrize("stored", [pl.Date, pl.Datetime, pl.String])
def test_a_partition_is_the_runs_day_or_the_one_named(rule, options, rows, stored):
    rules = [VOLUME | {"partition": "day", "min": 2} | rule]
    data = days([1, 2, 3]).cast(stored)
    found = checks(data, rules=rules, options={"at": "2031-02-03T09:00"} | options)["volume"]
    assert (found.observed, found.outcome) == (rows, "pass" if rows >= 2 else "fail")


def test_a_day_is_the_columns_own():
    data = pl.DataFrame({"t": [datetime(2031, 2, 4, 1), datetime(2031, 2, 3, 12)]})
    columns = {"t": {"timezone": "Asia/Tokyo"}}
    rules = [VOLUME | {"partition": "t", "min": 1}]
    found = checks(data, columns, rules, options={"at": "2031-02-03T20:00Z"})["volume"]
    assert found.message == "1 row for 2031-02-04"


def test_each_named_partition_has_a_series_of_its_own(project):
    watched = project(VOLUME | {"partition": "region"})
    for rows in WEEK:
        watched.run({"region": ["EU"] * rows + ["US"] * 50}, partition="EU")
    data = {"region": ["EU"] * 500}
    assert watched.run(data, partition="EU")["volume"].outcome == "fail"
    assert watched.run(data, partition="US")["volume"].outcome == "skip"


@pytest.mark.parametrize(("last", "outcome"), [(100, "pass"), (0, "fail")])
@pytest.mark.parametrize("kind", ["partitioned", "appended to", "replaced daily"])
def test_backfill_lets_it_work_on_the_first_day(project, cli, kind, last, outcome):
    watched = project(VOLUME | ({"partition": "day"} if kind == "partitioned" else {}))
    past = [100 + at * 7 % 5 for at in range(30)]
    watched.load(days(past))
    assert cli("history", "backfill", "--by", "day").stdout == "t: 30 days backfilled\n"
    today = days([*past, last])
    today = today.slice(sum(past)) if kind == "replaced daily" else today
    assert watched.run(today)["volume"].outcome == outcome


def test_backfill_counts_empty_days_but_not_up_to_a_stray_date(project, cli):
    project().load(pl.concat([days([1], date(1900, 1, 1)), days([2, 0, 3])]))
    for _ in range(2):
        cli("history", "backfill", "--by", "day")
    assert [run.rows for run in tabvet.history().tables[0].runs] == [1, 2, 0, 3]


@pytest.mark.parametrize(("by", "said"), [("dya", "Did you mean 'day'"), ("word", "has no dates")])
def test_backfill_needs_a_column_of_dates(project, cli, by, said):
    project().load(days([2]).with_columns(word=pl.lit("x")))
    result = cli("history", "backfill", "--by", by)
    assert (result.exit_code, said in result.stderr) == (2, True)
