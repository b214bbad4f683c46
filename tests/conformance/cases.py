"""Awkward tables, and what each rule must find in them. No expectation was taken from an engine.

A verdict has a letter for each row: T holds, F fails, and - is not tested.
"""

# ruff: noqa: E501 (a column, or a case, reads best on one line)

from datetime import UTC, date, datetime, time
from decimal import Decimal as D
from fractions import Fraction
from typing import NamedTuple

import polars as pl

NAN, INF = float("nan"), float("inf")
AT = "2024-11-01T12:00Z"


class Observed(NamedTuple):
    value: object
    tested: int
    outcome: str = "pass"


class Case(NamedTuple):
    feature: str | None  # its row in the docs' support table
    rule: dict | str  # or the id of an implicit check
    expected: str | Observed


class Sample(NamedTuple):
    """A table, whose column `id` numbers its rows. `needs` is something not all can store."""

    frame: pl.DataFrame
    columns: dict
    cases: list[Case]
    needs: str | None = None
    where: str | None = None


def sample(columns, cases, **options):
    """Each column is its entry in the contract and its cells."""
    frame = pl.DataFrame({name: cells for name, (_, cells) in columns.items()})
    numbered = frame.insert_column(0, pl.Series("id", range(1, frame.height + 1), pl.Int64))
    specs = {
        name: spec if isinstance(spec, dict) else {"type": spec}
        for name, (spec, _) in columns.items()
    }
    return Sample(numbered, {"id": {"type": "int", "primary_key": True}, **specs}, cases, **options)


def rule(name, expected, feature="", **options):
    feature = f"`{name}`" if feature == "" else feature
    return Case(feature, {"rule": name, **options}, expected)


def statistic(column, of, value, tested, **options):
    feature = {"std": "`aggregate`: std", "median": "`aggregate`: percentiles"}.get(
        of, "`aggregate`"
    )
    feature = options.pop("feature", "`aggregate`: percentiles" if of[0] == "p" else feature)
    options = {"min": "-1e30"} | options
    return rule("aggregate", Observed(value, tested), feature, column=column, of=of, **options)


def conditions(feature, verdicts):
    return [rule("assert", verdict, feature, condition=text) for text, verdict in verdicts.items()]


def fits(feature, verdicts):
    return [Case(feature, f"type:{column}", verdict) for column, verdict in verdicts.items()]


def money(*amounts):
    return pl.Series([amount and D(amount) for amount in amounts], dtype=pl.Decimal(30, 2))


# fmt: off
EXACT, NINES = 2**53, 10**18 - 1
MONEY = {"type": "decimal", "precision": 30, "scale": 2}
NUMBERS = sample(
    {
        "i": ("int", [7, -7, 0, EXACT + 1, EXACT, None, 7]),
        "n": ("int", [1, 2, 2, 3, 3, 4, 10**17]),
        "big": ("int", [NINES, NINES, NINES, -NINES, 1, None, 2]),
        "r": ("real", [2.5, -2.5, 0.0, NAN, 0.1, None, -0.0]),
        "coded": ({"type": "int", "missing": [-999]}, [-999, 1, None, 2, -999, 3, 4]),
        "b": ("bool", [True, False, True, None, False, True, True]),
        "g": ("text", ["x", "x", "y", "y", "X", "x ", None]),
    },
    [
        *fits("`type`", {"i": "TTTTT-T", "r": "TTT-T-T", "b": "TTT-TTT", "coded": "-T-T-TT"}),
        rule("not_null", "TTTFTFT", column="r"),
        rule("not_null", "FTFTFTT", column="coded"),
        rule("not_null", "--TF---", column="b", where="g = 'y'"),
        rule("range", "TFT-T-T", column="r", min=0),
        rule("range", "FTT-T-T", column="r", max=0.1),
        rule("range", "TTTFT-T", column="i", max=EXACT),
        rule("set", "TFFTF-T", column="i", values=[7, EXACT + 1]),
        rule("set", "FFT-T-T", column="r", values=[0, 0.1]),
        rule("set", "TFT-FTT", column="b", values=[True]),
        rule("unique", "TTTTT-F", column="i"),
        rule("unique", "TTT-T-F", column="r"),
        rule("unique", "TTF-FFF", column="b"),
        rule("unique", "TFTTTTT", columns=["g", "big"]),
        rule("unique", "TTTTTTT", columns=["r", "coded"]),
        rule("unique", "TTTTTTF", columns=["i", "b"]),
        rule("primary_key", "TTTTTFF", column="i"),
        rule("increasing", "TFTTF-F", column="i", order_by="id"),
        rule("increasing", "TTFTFTT", column="n", order_by="id", strict=True),
        rule("increasing", "TFTFT-T", column="big", order_by="id", by="g", strict=True),
        rule("increasing", "FTTFFTT", column="id", order_by="i"),
        rule("complete", Observed(Fraction(5, 7), 7, "fail"), column="r", share=0.72),
        rule("complete", Observed(2, 7, "fail"), column="r", share=1, by="g"),
        rule("distinct", Observed(5, 6), column="i", max=5),
        rule("distinct", Observed(4, 5), column="r", max=4),
        rule("distinct", Observed(1, 6, "fail"), column="big", max=1, by="g"),
        rule("rows", Observed(7, 7), min=1),
        rule("rows", Observed(2, 2), min=1, where="g = 'x'"),
        rule("rows", Observed(3, 7, "fail"), min=2, by="g"),
        rule("cols", Observed(8, 0), min=8),
        rule("mad", "TTTTTTF", column="n", max=3),
        rule("mad", "TTT-TTF", None, column="n", max=1, by="b"),
        rule("mad", "FF-----", None, column="r", max=0.5, by="g"),
        statistic("big", "sum", 2 * NINES + 3, 6),
        statistic("i", "max", EXACT + 1, 6),
        statistic("i", "mean", Fraction(2 * EXACT + 8, 6), 6),
        statistic("r", "min", -2.5, 5),
        statistic("r", "sum", 0.1, 5),
        statistic("r", "count", 5, 5),
        statistic("id", "std", 2.0, 3, where="id in (1, 3, 5)"),
        statistic("n", "median", 3, 7),
        statistic("n", "p25", 2, 7),
        statistic("n", "p100", 10**17, 7),
        statistic("i", "p90", Fraction(2 * EXACT + 1, 2), 6),
        statistic("r", "p87.5", 1.3, 5),
        rule("aggregate", Observed(2, 7, "fail"), column="n", of="sum", max=4, min=3, by="g"),
        rule("aggregate", Observed(3, 7, "fail"), "`aggregate`: percentiles", column="n", of="median", max=2.5, by="g"),
        rule("aggregate", Observed(None, 0, "skip"), column="n", of="mean", min=0, where="id > 9"),
        rule("foreign_key", "TFFFT-T", column="i", references={"table": "parents", "columns": "n"}),
        rule("foreign_key", "TTFFFF-", column="g", references={"table": "parents"}),
        rule("foreign_key", "TFFFF--", columns=["i", "g"], references={"table": "parents", "columns": ["n", "g"]}),
        # Row by row, `reconcile` reads both tables by itself, wherever they are.
        rule("reconcile", Observed(6, 7, "fail"), None, against="parents", key="id", columns=["g"]),
        rule("reconcile", Observed(10**17 + 1 - EXACT, 0, "fail"), "`reconcile` of a total", against="parents", column="n", of="sum"),
        rule("drift", Observed(0, 5), against="numbers", column="r"),
        rule("drift", Observed(0, 6), against="numbers", column="b"),
        *conditions("Comparisons, logic, `case`, `in`", {
            "i > n": "TFFTT-F",
            "b": "TFT-FTT",
            "b and r > 0": "TFF-F-F",
            "b or r > 0": "TFT-TTT",
            "not (i in (7, null))": "F-----F",
            "i is distinct from 7": "FTTTTTF",
            "coalesce(r, i, 1) > 0": "TFFTTTF",
            "case when r > 0 then b when r < 0 then not b end": "TT--F--",
            "nullif(n, 2) between 1 and 3": "T--TTFF",
            "least(i, n) = n and greatest(r, 0) >= 0": "TFFTTTF",
            "b = (i > 0)": "TTF-F-T",
            "cast(b as int) = 1 and cast(i as boolean)": "TFF-F-T",
        }),
        *conditions("Arithmetic", {
            "i + 1 <> i and i - n < i": "TTTTT-T",
            "i % 4 = -3": "FTFFF-F",
            "n % i = 1": "TF-FF-F",
            "n / i > 0": "TF-TT-T",
            "1 / r > 0": "TF--T--",
            "i / 2 * 2 = 7": "TFFFF-T",
            "abs(i) = 7 and -i < 0": "TFFFF-T",
            "r * 3 > 0.3": "TFF-T-F",
            "round(r) in (3, -3)": "TTF-F-F",
            "round(r / 20, 2) = 0.13": "TFF-F-F",
            "floor(r) = -3 or ceil(r) = 1": "FTF-T-F",
            "cast(r as int) in (2, -2)": "TTF-F-F",
            "sqrt(r) < 1": "F-T-T-T",
            "sign(r) = 0": "FFT-F-T",
        }),
        *conditions("Integers past 64 bits", {
            "big * 100 > 0": "TTTFT-T",
            "big * 9 + big > 9223372036854775807": "TTTFF-F",
        }),
        *conditions("`power`, `ln`, `exp`, and `%` of reals", {
            "power(r, 2) = 6.25": "TTF-F-F",
            "ln(r) < 0": "F---T--",
            "exp(r) > 1": "TFF-T-F",
            "r % 2 = -0.5": "FTF-F-F",
        }),
        *conditions("Text functions", {
            "cast(i as text) = '-7' or length(i) = 16": "FTFTT-F",
            "cast(b as text) || g = 'truex '": "FFF-FT-",
        }),
    ],
)
PARENTS = sample({"n": ("int", [7, EXACT, None, 7]), "g": ("text", ["x", "Y", None, "x"])}, [])

DECIMALS = sample(
    {
        "d": (MONEY, money("0.10", "0.20", "70000000000000000.01", "70000000000000000.02", "-1.25", None, "0.10")),
        "narrow": ({"type": "decimal", "precision": 3, "scale": 1}, money("1.50", "1.55", "99.90", "100.00", "-99.90", None, "0")),
        "r": ("real", [0.1, 0.2, 1.0, 1.0, -1.25, 1.0, 0.3]),
    },
    [
        *fits("Decimals", {"narrow": "TFTFT-T"}),
        rule("unique", "TTTTT-F", "Decimals", column="d"),
        rule("range", "TTTFF-T", "Decimals", column="d", min="0.1", max="70000000000000000.01"),
        rule("set", "TFFTF-T", "Decimals", column="d", values=["0.1", "70000000000000000.02"]),
        statistic("d", "sum", D("0.30"), 2, where="id < 3", feature="Decimals"),
        statistic("d", "sum", D("139999999999999999.18"), 6, feature="Decimals"),
        statistic("d", "max", D("70000000000000000.02"), 6, feature="Decimals"),
        statistic("d", "median", Fraction(15, 100), 6, feature="Decimals"),
        *conditions("Decimals", {
            "d + 0.2 = 0.3": "TFFFF-T",
            "d * 3 = 0.3 and d * 0.5 = 0.05": "TFFFF-T",
            "d / 3 > 23333333333333333.337": "FFFTF-F",
            "round(d, 1) = -1.3": "FFFFT-F",
            "floor(d) = -2 or ceil(d) = 1": "TTFFT-T",
            "cast(d as int) = -1": "FFFFT-F",
            "d = r": "TTFFT-F",
            "id > 2.5": "FFTTTTT",
        }),
        *conditions(None, {"d % 1 = -0.25": "FFFFT-F", "cast(d as text) = '0.10'": "TFFFF-T"}),
    ],
)

LONG = "x" * 3000
WORDS = sample(
    {
        "s": ("text", ["a", "A", "a ", "a\n", "Zoë", None, "ß😀", "a"]),
        "t": ("text", ["it's", "back\\slash", "100%", "${x} {0} :v %s", "\t a ", None, "İΣ", "redwood"]),
        "u": ("text", ["École", "ÉCOLE", "abc", "ABC ", "Ж", None, "red", "NA"]),
        "digits": ({"type": "text", "missing": ["NA"]}, ["123", "١٢٣", "12", "NA", "na", None, "1 2", "123\n"]),
        "long_text": ("text", [f"{LONG}a", f"{LONG}b", f"{LONG}a", f"{LONG}c", f"{LONG}b", None, "x", "X"]),
        "form": ("text", ["a@b.co", "a@b", "https://x.org/a?b", "1.2.3.4", "::1", None, '{"a": [1]}', "123e4567-e89b-12d3-a456-426614174000"]),
    },
    [
        rule("unique", "TTTTT-TF", column="s"),
        rule("unique", "TTFTF-TT", column="long_text"),
        rule("distinct", Observed(6, 7), column="s", min=6),
        rule("distinct", Observed(5, 7), column="long_text", min=5),
        rule("not_null", "TTTFTFTT", column="digits"),
        rule("set", "TFFFF-FT", column="s", values=["a", "Zoe", "ss😀"]),
        rule("set", "TTTTT-TF", column="t", values=["it's", "back\\slash", "100%", "${x} {0} :v %s", "\t a ", "İΣ"]),
        rule("length", "FFTTF-TF", column="s", min=2, max=2),
        rule("increasing", "TFTFF-TF", column="s", order_by="id"),
        rule("regex", "TFFFF-FT", column="s", pattern="a"),
        rule("regex", "TFFFF-FT", column="s", pattern="^a$"),
        rule("regex", "FFTFF-TF", column="s", pattern=".."),
        rule("regex", "FFTTF-FF", column="s", pattern=r"\w\s"),
        rule("regex", "FFFFT-TF", column="s", pattern="[^a-z]+(oë)?[😀-😎]|Z.+?ë"),
        rule("regex", "TTFFF-FT", column="s", pattern="(?i)[a-c]"),
        rule("regex", "FFFFF-FF", column="t", pattern="red|blue"),
        rule("regex", "TTFTF-FF", column="t", pattern=r"\w+['\\]s\w*|\$\{x\}[^\]#]*"),
        rule("regex", "TFF-F-FF", column="digits", pattern=r"\d{3}"),
        rule("regex", "FFT-T-FF", column="digits", pattern=r"[\D\d]{1,2}"),
        rule("regex", "TTFFT-TT", r"`regex` with `\b`, `\p` or flags", column="s", pattern=r"\p{L}+\p{So}?"),
        rule("regex", "FFFFF-TF", r"`regex` with `\b`, `\p` or flags", column="u", pattern=r"\bred\b"),
        rule("kind", "TFFFF-FF", column="form", of="email"),
        rule("kind", "FFTFF-FF", column="form", of="url"),
        rule("kind", "FFFTF-FF", column="form", of="ipv4"),
        rule("kind", "FFFFT-FF", column="form", of="ipv6"),
        rule("kind", "FFFFF-FT", column="form", of="uuid"),
        rule("kind", "FFFFF-TF", "`kind`: json", column="form", of="json"),
        *conditions("Comparisons, logic, `case`, `in`", {
            "s = 'a'": "TFFFF-FT",
            "s < 'a'": "FTFFT-FF",
            "s > 'a'": "FFTTF-TF",
            "s < u": "TTTFT-FF",
            "case when id < 3 then 'a' else 'B' end < 'a'": "FFTTTTTT",
        }),
        *conditions("Text functions", {
            "trim(s) = 'a'": "TFTFF-FT",
            "length(ltrim(t)) - length(rtrim(t)) = 1": "FFFFT-FF",
            "concat(s, '-', u) = 'a-École'": "TFFFF-FF",
            "substring(s, 2) = '😀' or substring(s, 2, 1) = 'o'": "FFFFT-TF",
            "left(s, 9) = s and right(s, 2) = 'oë'": "FFFFT-FF",
            "right(s, 2) = s": "TTTTF-TT",
            "substring(u, -4, 2) in ('co', 'a', '')": "TFTFT-FT",
            "replace(s, 'a', 'bb') = 'bb'": "TFFFF-FT",
        }),
        *conditions("`like`", {
            "s like 'a_'": "FFTTF-FF",
            "t like '%!%%' escape '!'": "FFTTF-FF",
            "long_text like '%b'": "FTFFT-FF",
            "starts_with(t, 'back\\') or contains(t, '{0}')": "FTFTF-FF",
        }),
        *conditions("`lower`, `upper`", {"lower(form) = form and upper(form) <> form": "TTTFF-TT"}),
        *conditions("`lower`, `upper` of accented letters", {
            "lower(u) = 'école' or upper(lower(u)) = 'Ж'": "TTFFT-FF",
        }),
        *conditions("`lower`, `upper` of ß, İ, Σ and the like", {
            "upper(s) = 'SS😀'": "FFFFF-TF",
            "lower(t) = 'i̇ς'": "FFFFF-TF",
        }),
    ],
)

BERLIN = {"type": "datetime", "timezone": "Europe/Berlin"}
TIMES = sample(
    {
        "d": ("date", [date(2024, 2, 29), date(2021, 1, 3), date(1969, 12, 31), None, date(2024, 12, 30), date(2024, 1, 31)]),
        "ts": ("datetime", [datetime(2024, 2, 29), datetime(2021, 1, 2, 23, 59, 59, 999999), datetime(1969, 12, 31, 12, 0, 0, 500000), None, datetime(2024, 10, 31, 12), datetime(2024, 2, 29, 0, 0, 0, 1)]),
        # The first was skipped by Berlin's clocks, and the second came twice.
        "wall": (BERLIN, [datetime(2024, 3, 31, 2, 30), datetime(2024, 10, 27, 2, 30), datetime(2024, 7, 1, 0, 30), None, datetime(2024, 11, 1, 10), datetime(2024, 1, 1)]),
        "instant": (BERLIN, [datetime(2024, 3, 31, 1, tzinfo=UTC), datetime(2024, 10, 27, 0, 30, tzinfo=UTC), datetime(2024, 10, 27, 1, 30, tzinfo=UTC), None, datetime(2024, 6, 30, 22, 30, tzinfo=UTC), datetime(2024, 3, 31, 1, tzinfo=UTC)]),
        "clock": ("time", [time(0), time(7, 30), time(23, 59, 59, 999999), None, time(12, 0, 0, 500000), time(7, 30)]),
    },
    [
        *fits("`type`", {"d": "TTT-TT", "ts": "TTT-TT"}),
        *fits("Time zones other than UTC", {"wall": "FTT-TT", "instant": "TTT-TT"}),
        rule("range", "TTF-FT", column="d", min="1970-01-01", max="2024-02-29"),
        rule("range", "TTT-FF", column="ts", max="2024-02-29"),
        rule("range", "FTT-TF", "Time zones other than UTC", column="instant", min="2024-03-31 03:00:01"),
        rule("range", "FTF-TT", "Times of day", column="clock", min="07:30", max="23:59:59"),
        rule("unique", "TTT-TT", column="ts"),
        rule("unique", "TTT-TF", column="instant"),
        rule("unique", "TTT-TF", "Times of day", column="clock"),
        rule("freshness", Observed(24 * 3600, 5), column="ts", max_age="25h"),
        rule("freshness", Observed(3 * 3600, 4, "fail"), "Time zones other than UTC", column="wall", max_age="2h"),
        statistic("d", "min", date(1969, 12, 31), 5, min="1900-01-01"),
        statistic("ts", "min", datetime(1969, 12, 31, 12, 0, 0, 500000), 5, min="1900-01-01"),
        *conditions("Parts of dates", {
            "d = cast(ts as date)": "TFT-FF",
            "ts >= d": "TFT-FT",
            "year(d) = 2024 and quarter(d) = 1 and month(d) = 2 and day(d) = 29": "TFF-FF",
            "extract(week from d) in (1, 53)": "FTT-TF",
            "extract(doy from d) = 365": "FFT-TF",
            "extract(isodow from d) = 7 or extract(dow from ts) = 3": "FTT-FF",
            "hour(ts) = 23 and minute(ts) = 59 and second(ts) = 59": "FTF-FF",
            "cast(d as text) = '1969-12-31'": "FFT-FF",
            "d <= :today and ts < :now": "TTT-FT",
        }),
        *conditions("Differences of dates", {
            "d - cast(ts as date) = 60": "FFF-TF",
            "ts - cast(d as timestamp) > interval '29 days'": "FFF-FT",
            "ts - cast(d as timestamp) > interval '12 hours'": "FFT-FT",
        }),
        *conditions("Adding intervals", {
            "d + 1 = '2024-03-01' or d - id = '2021-01-01'": "TTF-FF",
            "d + interval '1 month' = '2024-02-29'": "FFF-FT",
            "ts + interval '1 year' = '2025-02-28 00:00:00.000001'": "FFF-FT",
            "ts + interval '1 second' > '2021-01-03'": "TTF-TT",
            "d + interval '12 hours' < ts": "FFT-FT",
        }),
        *conditions("Time zones other than UTC", {
            "wall = instant": "-TF-FF",
            "hour(instant) = 2": "FTT-FF",
            "cast(instant as date) = '2024-07-01'": "FFF-TF",
            "wall = '2024-06-30T22:30Z'": "-FT-FF",
        }),
        *conditions("Times of day", {"minute(clock) = 30": "FTF-FT", "cast(ts as time) = clock": "TFF-FF"}),
        *conditions("Reals and times as text", {"cast(ts as text) = '2024-02-29 00:00:00'": "TFF-FF"}),
    ],
)

READ = "Numbers and dates stored as text"
SPELT = sample(
    {
        "i": ("int", [" 7 ", "007", "1.5", "+1", "-0", "1" * 19, "7", "7\n"]),
        "r": ("real", ["1.50", "1.5", "1e999", "NaN", ".5", "-1.E2", "0x10", "inf"]),
        "d": ({"type": "decimal", "precision": 4, "scale": 2}, ["1.5", "1.505", "99.990", "100", "+.5", "1e1", "-01.", "a"]),
        "b": ("bool", ["true", " FALSE", "True", "1", "yes", "t", None, "false."]),
        "d8": ("date", ["2024-02-29", "2023-02-29", "2024-02-30", "2024-1-5", "2000-02-29", "1900-02-29", " 2024-04-30", "2024-04-31"]),
        "ts": ("datetime", ["2024-01-01T10:00", "2024-01-01 10:00:00Z", "2024-01-01T15:30:00+05:30", "2024-01-01 02:00:00.0000009-08", "2024-01-01", "2024-01-01 24:00:00", "2024-01-01 10:00:00.5", "2024-01-01T09:00-0100"]),
        "wall": (BERLIN, ["2024-03-31 02:30", "2024-10-27 02:30", "2024-10-27 00:30Z", "2024-10-27T02:30+01:00", None, None, None, None]),
        "clock": ("time", ["07:30", "07:30:00.000", "7:30", "23:59:60", "24:00", "00:00:00.25", None, None]),
        "euros": ({"type": "real", "decimal_mark": ",", "thousands": ".", "suffix": "€"}, ["1.234,5 €", "1234,5", "1,2,3", "12.34", "-,5€", None, "€", "1"]),
        "yes": ({"type": "bool", "true_values": ["Y"], "false_values": ["N"], "missing": ["?"]}, ["Y", "y", " N", "?", "true", None, "n", "no"]),
        "german": ({"type": "date", "format": "%d.%m.%Y"}, ["29.02.2024", "30.02.2024", "1.2.2024", "01.02.24", None, None, None, None]),
    },
    [
        *fits(READ, {"i": "TFFFTFTF", "d": "TFTFTFTF", "b": "TTTFFF-F", "d8": "TFFFTFTF", "ts": "TTTTFFTT"}),
        *fits(READ, {"euros": "TTFFT-FT", "yes": "TTT-F-TF"}),
        *fits(None, {"r": "TTFFTTFF", "wall": "FTTT----"}),
        *fits("Times of day", {"clock": "TTFFFT--"}),
        *fits("Dates with a `format`", {"german": "TFTF----"}),
        rule("unique", "T---T-F-", READ, column="i"),
        rule("unique", "TFFF--TF", READ, column="ts"),
        rule("unique", "TF--T--T", READ, column="euros"),
        rule("unique", "TF--TT--", None, column="r"),
        rule("unique", "-TFT----", None, column="wall"),
        rule("unique", "TF---T--", "Times of day", column="clock"),
        rule("range", "T-F-T-F-", READ, column="d", min=0.5, max=1.5),
        statistic("d", "sum", D("100.99"), 4, feature=READ),
        *conditions(READ, {"b = yes": "TFF-----", "month(d8) = 2": "T---T-F-"}),
    ],
)

ODD_NAMES = ["ship.day", "Net Weight", 'size "in"', "select", "*", "^x$", "50%", "a`b'c", "ünï\\", "c0", "k0", "{x}", ":v"]
NAMES = sample(
    {name: ("int", [1, 1, None]) for name in ODD_NAMES},
    [
        *(rule("not_null", "TTF", column=name) for name in ODD_NAMES),
        rule("unique", "TF-", columns=ODD_NAMES),
        *conditions(None, {'ship.day = "Net Weight" + id - 1': "TF-"}),
    ],
)

NOTHING = sample(
    {"n": ("int", pl.Series(dtype=pl.Int64)), "s": ("text", pl.Series(dtype=pl.String)), "d": ("date", pl.Series(dtype=pl.Date))},
    [
        rule("rows", Observed(0, 0, "fail"), min=1),
        rule("distinct", Observed(0, 0), column="s", max=1),
        rule("not_null", "", column="n"),
        rule("unique", "", column="s"),
        rule("mad", "", column="n", max=3),
        rule("increasing", "", column="n", order_by="d"),
        rule("foreign_key", "", column="n", references={"table": "parents"}),
        rule("complete", Observed(None, 0, "skip"), column="n", share=1),
        rule("rows", Observed(None, 0, "skip"), min=1, by="s"),
        rule("aggregate", Observed(None, 0, "skip"), column="n", of="sum", min=1),
        rule("freshness", Observed(None, 0, "fail"), column="d", max_age="1d"),
    ],
)

PARTITION = sample(
    {"part": ("text", ["eu", "eu", "EU", "eu ", None, "eu"]), "n": ("int", [1, 1, 1, None, None, None])},
    [
        rule("rows", Observed(3, 3), "A table's `where`", min=1),
        rule("not_null", "TT---F", "A table's `where`", column="n"),
        rule("unique", "TF----", "A table's `where`", column="n"),
    ],
    where="part = 'eu'",
)

BLANKS = sample(
    {"s": ("text", ["", " ", None, ""]), "n": ("int", ["", "1", None, " "])},
    [
        rule("not_null", "TTFT", column="s"),
        rule("unique", "TT-F", column="s"),
        rule("length", "FT-F", column="s", min=1),
        *fits(None, {"n": "FT-F"}),
    ],
    needs="empty text",
)

INFINITIES = sample(
    {"r": ("real", [2.0, INF, -INF, NAN, 1e308])},
    [
        rule("range", "TFT-F", column="r", max=9),
        statistic("r", "max", INF, 4),
        *conditions(None, {"r - r = 0": "T---T", "r * 10 > 0": "TTF-T", "cast(r as int) = 2": "T----"}),
    ],
    needs="infinity",
)
# fmt: on

SAMPLES = {
    "parents": PARENTS,
    "numbers": NUMBERS,
    "decimals": DECIMALS,
    "words": WORDS,
    "times": TIMES,
    "spelt": SPELT,
    "names": NAMES,
    "nothing": NOTHING,
    "partitioned": PARTITION,
    "blanks": BLANKS,
    "infinities": INFINITIES,
}
