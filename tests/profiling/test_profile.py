import json
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from support import contract

import tabvet
from tabvet.render import render


def columns(data, *arguments, **options):
    written = render(tabvet.profile(data, *arguments, **options), "json")
    return {column["name"]: column for column in json.loads(written)["columns"]}


def pairs(listed):
    return [(each["value"], each["count"]) for each in listed]


def test_statistics_agree_with_numpy_on_every_source(stored):
    rng = np.random.default_rng(3)
    numbers = {"real": rng.lognormal(2, 1, 500).round(3), "int": rng.integers(-5, 40, 500)}
    found = columns(stored(pl.DataFrame(numbers)))
    for name, values in numbers.items():
        column = found[name]
        assert (column["type"], column["min"], column["max"]) == (name, values.min(), values.max())
        assert [column["mean"], column["std"]] == pytest.approx([values.mean(), values.std(ddof=1)])
        for fraction, quantile in column["quantiles"].items():
            assert quantile == pytest.approx(np.quantile(values, float(fraction)))
        assert (column["distinct"], column["zeros"]) == (len(set(values)), (values == 0).sum())
        edges = [column["histogram"][0]["low"], *(each["high"] for each in column["histogram"])]
        assert [b["count"] for b in column["histogram"]] == list(np.histogram(values, edges)[0])
        low, high = np.quantile(values, [0.25, 0.75])
        reach = 1.5 * (high - low)
        assert column["outliers"] == ((values < low - reach) | (values > high + reach)).sum()
        assert {column[key] for key in column if key.endswith("_method")} <= {"exact", None}


def test_texts_dates_and_flags_on_every_source(stored):
    frame = pl.DataFrame(
        {
            "code": ["AB-12", "AB-12", "ZÜ-99", "x", None],
            "day": [date(2026, 1, day) for day in (1, 2, 3, 4, 30)],
            "at": [datetime(2026, 1, 1) + timedelta(hours=hour) for hour in range(5)],
            "clock": [time(hour, 30) for hour in range(5)],
            "flag": [True, False, True, None, True],
        }
    )
    found = columns(stored(frame))
    code = found["code"]
    assert (code["missing"], code["min_length"], code["max_length"]) == (1, 1, 5)
    assert pairs(code["top_values"]) == [("AB-12", 2), ("ZÜ-99", 1), ("x", 1)]
    assert pairs(code["shapes"]) == [("A-9", 3), ("a", 1)]
    assert pairs(found["flag"]["top_values"]) == [(True, 3), (False, 1)]
    medians = [found[name]["quantiles"]["0.5"] for name in ("day", "at", "clock")]
    assert medians == ["2026-01-03", "2026-01-01 02:00:00", "02:30:00"]
    for name in ("day", "at", "clock"):
        assert sum(each["count"] for each in found[name]["histogram"]) == 5


def test_nan_is_missing_and_infinities_stay_out_of_the_statistics():
    x = columns(pl.DataFrame({"x": [2.0, 4.0, np.nan, None, np.inf, -np.inf]}))["x"]
    assert (x["missing"], x["nan"], x["infinite"], x["distinct"]) == (2, 1, 2, 4)
    assert (x["min"], x["max"], x["mean"]) == (2, 4, 3)


def test_large_integers_and_decimals_are_exact(write):
    path = write("t.csv", "n,k\n9007199254740992,a\n,b\n9007199254740993,c\n")
    assert (columns(path)["n"]["max"], columns(path)["n"]["distinct"]) == (9007199254740993, 2)
    assert "9007199254740993" in render(tabvet.profile(path), "html")
    fees = pl.DataFrame({"d": [Decimal("70000000000000000.01"), Decimal("70000000000000000.02")]})
    assert columns(fees)["d"]["max"] == "70000000000000000.02"


@pytest.mark.parametrize(
    "values",
    [
        [1, 2, 2, 3, 3, 4, 1e17],
        [-1.7e308, 0.0, 1.7e308],
        [5e-324, 1e-320],
        [7.5] * 3,
        [7],
        [0] * 99 + [10**15],
        [-(2**63), 2**63 - 1],
        [0.1, 0.2, 0.30000000000000004],
        [date(1, 1, 1), date(9999, 12, 31)],
        [datetime(2026, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 999999)],
        [time(0), time(23, 59, 59)],
    ],
)
def test_a_histogram_is_bounded_and_holds_every_value(values):
    frame = pl.DataFrame({"x": values}, strict=False)
    bins = columns(frame)["x"]["histogram"]
    assert len(bins) <= 35
    assert sum(each["count"] for each in bins) == len(values)
    assert "Numbers" in render(tabvet.profile(frame, top=0), "html")


def test_one_huge_value_leaves_room_for_the_rest():
    x = columns(pl.DataFrame({"x": [1, 2, 2, 3, 3, 4, 1e17]}, strict=False))["x"]
    assert x["quantiles"]["0.5"] == 3
    assert [each["count"] for each in x["histogram"] if each["count"]] == [1, 2, 2, 1, 1]


@pytest.mark.parametrize("text", ["n,spare\n3,\n,\n8,\n", "n,spare\n"])
def test_columns_and_tables_with_no_values(write, cli, text):
    path = write("t.csv", text)
    spare = columns(path)["spare"]
    assert (spare["type"], spare["distinct"], spare["min"]) == (None, 0, None)
    assert cli("profile", path, "-o", "t.html").exit_code == 0


def test_any_name_and_nested_columns():
    frame = pl.DataFrame({"*": [1.5, np.nan], "^x$": ["a", "b"], "count": [[1], None]})
    found = columns(frame, key=["*", "^x$"])
    assert [(c["missing"], c["distinct"]) for c in found.values()] == [(1, 1), (0, 2), (1, None)]
    assert tabvet.profile(frame).duplicates.count == 0
    assert tabvet.profile(frame, columns="*").duplicates is None


def test_late_rows_overturn_the_types_that_the_first_suggest(write):
    rows = "1,1.5,,word,-\n" * 30_000 + "2.5,007.5,4,NA,8\n"
    found = columns(write("t.csv", "a,b,c,d,e\n" + rows))
    assert [column["type"] for column in found.values()] == ["real", "text", "int", "text", "int"]
    assert tabvet.profile("t.csv", key="c").duplicates.rows == 1
    assert (found["a"]["max"], found["d"]["missing"], found["e"]["missing"]) == (2.5, 1, 30_000)


def test_malformed_records_are_owned_up_to(write):
    profile = tabvet.profile(write("t.csv", "a,b\n1,2\n1,2,3\n4,5\n"))
    assert profile.rows == 2
    assert "line 3" in profile.notes[0]


def test_a_contract_gives_the_types(write):
    terms = contract({"zip": {"type": "text"}, "n": {"type": "real", "decimal_mark": ","}})
    found = columns(write("t.csv", 'zip,n\n10115,"1,5"\n80331,oops\n'), terms)
    assert (found["zip"]["type"], found["n"]["max"], found["n"]["invalid"]) == ("text", 1.5, 1)


SECRETS = """
tables:
  people: {source: people.csv, columns: {email: {sensitive: true}, pay: {sensitive: true}}}
  other: {columns: {a: {}, b: {}, c: {}}}
"""


@pytest.mark.parametrize("data", ["people.csv", "unrelated.csv", "people"])
@pytest.mark.parametrize("format", ["text", "json", "html"])
def test_sensitive_values_are_in_no_output(write, cli, data, format):
    write("tabvet.yaml", SECRETS)
    rows = "zed@secret.example,73519\n" * 9 + "amy@secret.example,8642086\n"
    write("people.csv", "email,pay\n" + rows)
    write("unrelated.csv", "EMAIL,Pay\n" + rows)
    shown = cli("profile", data, "--key", "email", "--format", format)
    assert shown.exit_code == 0
    assert not any(
        s in shown.output for s in ("secret.ex", "73519", "73,519", "8642086", "642,086")
    )


@pytest.fixture(scope="module")
def large():
    rng, rows = np.random.default_rng(5), 300_000
    return pl.select(
        x=pl.Series(rng.lognormal(0, 2, rows)),
        user="u" + pl.lit(pl.Series(rng.zipf(1.04, rows))).cast(pl.String),
        few=pl.Series(rng.integers(0, 9, rows)),
    )


def test_estimates_are_close_and_marked_and_exact_removes_them(large):
    data = pl.concat([large, large.head(7)])
    data.write_parquet("t.parquet", row_group_size=50_000)
    rough, exact = tabvet.profile("t.parquet"), tabvet.profile("t.parquet", exact=True)
    assert [c.distinct_method for c in rough.columns] == ["hyperloglog", "hyperloglog", "exact"]
    assert [c.distinct for c in exact.columns] == [column.n_unique() for column in data]
    for guess, truth in zip(rough.columns, exact.columns, strict=True):
        assert guess.distinct == pytest.approx(truth.distinct, rel=0.02)
        assert (guess.min, guess.max) == (truth.min, truth.max)
    assert rough["user"].top_values == exact["user"].top_values
    assert exact["user"].shapes[0].count == data.height
    assert exact["x"].quantiles["0.95"] == pytest.approx(np.quantile(data["x"], 0.95))
    assert rough["x"].outliers == pytest.approx(exact["x"].outliers, rel=0.01)
    assert rough["x"].std == pytest.approx(data["x"].std())
    assert rough.duplicates.count == exact.duplicates.count == 7
    assert rough.to_dict() == tabvet.profile("t.parquet").to_dict()
    for shown in (repr, lambda p: render(p, "html").partition("<main")[2].partition("</main")[0]):
        assert "≈" in shown(rough)
        assert "≈" not in shown(exact)


def test_a_wide_lazy_frame_is_read_once():
    seen = []
    frame = pl.LazyFrame({f"c{at}": range(50) for at in range(120)})
    counted = frame.map_batches(lambda b: seen.append(b.height) or b, streamable=True)
    assert len(tabvet.profile(counted).columns) == 120
    assert sum(seen) == 50


def test_open_gives_a_typed_scan(write):
    table = tabvet.open(write("t.csv", "n,day,code\n1,2026-01-02,007\nNA,2026-01-03,1\n"))
    assert table.schema == {"n": pl.Int64, "day": pl.Date, "code": pl.String}
    assert tabvet.analytics.agg(table.scan(), {"n": pl.col("n").sum()}) == {"n": 1}
    assert table.scan(typed=False).collect()["n"].to_list() == ["1", "NA"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "name the data"),
        (("t.csv", "--key", "nn"), "Did you mean 'n'"),
        (("t.csv", "--cutoff", "90"), "between 0 and 1"),
        (("t.csv", "--cutoff", "complete=0.9"), "Did you mean 'completeness'"),
        (("t.csv", "--years", "s"), "does not hold years"),
        (("t.csv", "--threshold", "0"), "above 0"),
        (("t.csv", "-c", "absent.yaml"), "absent.yaml"),
        (("t.csv", "-o", "t.csv", "--format", "json"), "is an input"),
    ],
)
def test_bad_usage_is_explained(write, cli, arguments, message):
    write("t.csv", "n,s\n1,a\n")
    result = cli("profile", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
