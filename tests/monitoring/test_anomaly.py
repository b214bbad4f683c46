import sqlite3
from contextlib import closing
from datetime import date, timedelta

import polars as pl
import pytest

import tabvet
from tabvet import ContractError

ANOMALY = {"rule": "anomaly"}
TYPES = {"net": {"type": "real"}, "gross": {"type": "real"}, "due": {"type": "date"}}
ROW = pl.int_range(pl.len())
BREAKS = {
    "a third nulled": ("email", [pl.when(ROW % 3 > 0).then("email")]),
    "a unit changed": ("net", [pl.col("net") * 100]),
    "a date format changed": ("due", [pl.col("due").str.to_date().dt.strftime("%d-%m-%Y")]),
    "unlike columns swapped": ("status", {"status": "email", "email": "status"}),
    "like columns swapped": ("net", {"net": "gross", "gross": "net"}),
    "one new category": (
        "status",
        {"status": pl.when(ROW == 5).then(pl.lit("lost")).otherwise("status")},
    ),
    "one value for all": ("email", {"email": pl.lit("user123456@example.org")}),
}


def broken(batch, change):
    return batch.with_columns(**change) if isinstance(change, dict) else batch.with_columns(change)


def warmed(project, orders, *rules, rows=300, **options):
    watched = project(*rules, **options)
    for _ in range(8):
        watched.run(orders(rows))
    return watched


@pytest.mark.parametrize("columns", [TYPES, {}], ids=["typed", "untyped"])
def test_it_names_the_broken_column_and_passes_good_batches(project, orders, columns):
    watched = warmed(project, orders, ANOMALY, columns=columns, source="t.csv")
    for kind, (column, change) in BREAKS.items():
        found = watched.run(broken(orders(), change))["anomaly"]
        assert column in [failure.column for failure in found.failures], kind
        assert watched.run(orders())["anomaly"].outcome == "pass", kind


def test_a_break_that_was_recorded_is_caught_again(project, orders):
    watched = warmed(project, orders, ANOMALY)
    for _ in range(3):
        found = watched.run(broken(orders(), BREAKS["a date format changed"][1]))["anomaly"]
        assert found.outcome == "fail"


def test_a_rare_category_in_a_large_table_is_found(project, orders):
    watched, large = project(ANOMALY), pl.concat([orders()] * 100).select("status")
    for _ in range(7):
        watched.run(large)
    [failure] = watched.run(broken(large, BREAKS["one new category"][1]))["anomaly"].failures
    assert failure.reason.startswith("new value 'lost'")


def test_a_named_statistic_is_watched_alone(project, orders):
    named = ["sum", "mean", "median", "min", "max", "std", "distinct", "missing"]
    rules = [ANOMALY | {"column": "net", "of": of} for of in named]
    watched = warmed(project, orders, *rules)
    batch = orders().with_columns(pl.col("net") * 100, email=None)
    found = watched.run(batch)
    failed = [of for of in named if found[f"anomaly:net:{of}"].outcome == "fail"]
    assert failed == named[:6]
    assert found["anomaly:net:sum"].observed == pytest.approx(batch["net"].sum())


@pytest.mark.parametrize(
    ("column", "said"), [({"type": "real", "sensitive": True}, "sensitive"), ({}, "its type")]
)
def test_a_statistic_that_cannot_be_had_is_refused(project, orders, column, said):
    rule = ANOMALY | {"column": "net", "of": "mean"}
    with pytest.raises(ContractError, match=said):
        project(rule, columns={"net": column}, source="t.csv").run(orders())


def test_backfilled_days_are_the_past_of_a_partition(project, orders, cli):
    watched = project(ANOMALY | {"partition": "day"})
    today = watched.now.date()
    past = [orders().with_columns(day=today - timedelta(ago)) for ago in range(1, 11)]
    watched.load(pl.concat(past))
    cli("history", "backfill", "--by", "day")
    good = orders().with_columns(day=today)
    for batch, outcome in [(good, "pass"), (good.with_columns(pl.col("net") * 10), "fail")]:
        watched.day = 0
        assert watched.run(pl.concat([*past, batch]))["anomaly"].outcome == outcome


def test_any_column_can_be_summarised(project):
    odd = {
        "^x$": [float("inf"), float("nan"), 1.0],
        "*": [[1], [2], None],
        "key": [None] * 3,
        "day": [date.min, date.max, None],
        "big": [2**63 - 1] * 3,
        "flag": [True, False, None],
    }
    watched = project(ANOMALY)
    assert [watched.run(odd)["anomaly"].outcome for _ in range(8)][-1] == "pass"
    assert watched.run(pl.DataFrame(odd).clear())["anomaly"].outcome == "skip"
    assert tabvet.history().tables[0].runs[0].columns["*"]["missing"] == pytest.approx(1 / 3)


def test_a_database_is_summarised_in_place(project, orders):
    watched = project(ANOMALY, source="shop.sqlite#orders", columns={"net": {"type": "real"}})

    def load(batch):
        with closing(sqlite3.connect("shop.sqlite")) as database, database:
            database.execute("drop table if exists orders")
            database.execute("create table orders (status text, net real, due text)")
            rows = batch.select("status", "net", "due").rows()
            database.executemany("insert into orders values (?, ?, ?)", rows)

    watched.load = load
    for _ in range(8):
        found = watched.run(orders())
    assert found["anomaly"].outcome == "pass"
    assert not watched.report.tables[0].notes  # which would say that rows were streamed
    for kind in ("a unit changed", "one new category", "a date format changed"):
        column, change = BREAKS[kind]
        found = watched.run(broken(orders(), change))["anomaly"]
        assert column in [failure.column for failure in found.failures], kind


def test_a_table_that_arrives_a_few_shops_at_a_time_is_judged_by_shop(project):
    shops = ["Al", "Bettys Tea", "C-Mart", "DIY", "Eve", "Fish & Chips", "Go", "Hardware"] * 3
    prices = [3, 40, 7, 90, 15, 2, 60, 25, 8, 70, 5, 30, 12, 50]

    def batch(day):
        return pl.DataFrame({"row": range(100)}).select(
            shop=pl.when(ROW < 60).then(pl.lit(shops[day])).otherwise(pl.lit(shops[day + 3])),
            till=pl.format("Till {}", ROW % 3),
            price=(prices[day] * (1 + ROW / 137)).round(2),
        )

    watched = project(ANOMALY)
    assert "fail" not in [watched.run(batch(day))["anomaly"].outcome for day in range(13)]
    swapped = watched.run(batch(13).rename({"shop": "till", "till": "shop"}), record=False)
    assert "'till' used to have" in swapped["anomaly"].failures[1].reason
    in_cents = watched.run(batch(5).with_columns(pl.col("price") * 100))
    assert "decimal places" in " ".join(each.reason for each in in_cents["anomaly"].failures)


def test_the_one_date_of_each_batch_may_not_change_its_format(project):
    watched = project(ANOMALY)
    for day in range(10, 19):
        assert watched.run({"day": [f"2031-03-{day}"] * 50})["anomaly"].outcome != "fail"
    assert watched.run({"day": ["19/03/2031"] * 50})["anomaly"].outcome == "fail"


def test_an_open_set_of_codes_may_grow_but_not_change_its_shape(project):
    watched = project(ANOMALY)
    for day in range(9):
        codes = [f"AB-{100 + day + row % 30}" for row in range(300)]
        assert watched.run({"code": codes})["anomaly"].outcome != "fail"
    codes[:40] = [code.replace("-", "") for code in codes[:40]]
    assert watched.run({"code": codes})["anomaly"].failures[0].reason.startswith("new shape")


def test_numbers_with_no_type_may_gain_a_digit_but_not_lose_their_zeros(project):
    def batch(day):
        return pl.DataFrame({"id": range(110 * day, 110 * day + 110)}).with_columns(
            zip=(ROW * 421).cast(pl.String).str.zfill(5)
        )

    watched = project(ANOMALY, source="t.csv")
    assert "fail" not in [watched.run(batch(day))["anomaly"].outcome for day in range(1, 12)]
    [failure] = watched.run(batch(12).cast({"zip": pl.Int64}))["anomaly"].failures
    assert (failure.column, "leading zero" in failure.reason) == ("zip", True)
