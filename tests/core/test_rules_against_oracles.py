"""Each rule against a few lines of plain Python, on CSV and on a frame, under every plan."""

import csv
import ipaddress
import json
import re
import statistics
from fractions import Fraction
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import checks, contract, failing_rows

import tabvet

pytestmark = pytest.mark.usefixtures("plan")
quick = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])

COLUMNS = {"n": {"type": "int"}, "m": {"type": "int"}, "s": {"type": "text"}}
EVERY = {"max_failures": 100}
numbers = st.none() | st.integers(-4, 4)
texts = st.none() | st.text("abé ,\n", min_size=1, max_size=3)
tables = st.lists(st.tuples(numbers, numbers, texts), max_size=14)


def sources(rows):
    with open("t.csv", "w", newline="", encoding="utf-8") as file:
        # Numbered, since bare separators at the end of a file are not rows.
        csv.writer(file).writerows([["row", *COLUMNS], *((1, *row) for row in rows)])
    schema = {"n": pl.Int32, "m": pl.Int64, "s": pl.String}
    return ["t.csv", pl.DataFrame(rows, schema=schema, orient="row")]


def results(rows, rule):
    named = [{**rule, "name": "it"}]
    return [checks(source, COLUMNS, named, options=EVERY)["it"] for source in sources(rows)]


def assert_verdicts(rows, rule, verdicts):
    """`verdicts` has True, False or None (not tested) for each row."""
    failing = [row for row, holds in enumerate(verdicts, 1) if holds is False]
    tested = sum(holds is not None for holds in verdicts)
    for check in results(rows, rule):
        assert (failing_rows(check), check.failure_count) == (failing, len(failing))
        assert check.rows_tested == tested
        assert check.outcome == ("fail" if failing else "pass" if tested else "skip")


def known(test, *values):
    return None if None in values else bool(test(*values))


ROW_RULES = [
    ({"rule": "not_null", "column": "s"}, lambda n, m, s: s is not None),
    (
        {"rule": "range", "column": "n", "min": -1.5, "max": 2},
        lambda n, m, s: known(lambda n: -1 <= n <= 2, n),
    ),
    (
        {"rule": "length", "column": "s", "min": 2, "max": 2},
        lambda n, m, s: known(lambda s: len(s) == 2, s),
    ),
    (
        {"rule": "set", "column": "s", "values": ["a", "é", "a "]},
        lambda n, m, s: known(lambda s: s in ("a", "é", "a "), s),
    ),
    (
        {"rule": "regex", "column": "s", "pattern": r"a|\w\s"},
        lambda n, m, s: known(lambda s: re.fullmatch(r"a|\w\s", s, re.A), s),
    ),
    (
        {"rule": "assert", "condition": "n * 2 > m - 1"},
        lambda n, m, s: known(lambda n, m: n * 2 > m - 1, n, m),
    ),
    (
        {"rule": "assert", "condition": "n / m >= 0.5"},
        lambda n, m, s: known(lambda n, m: Fraction(n, m) >= 0.5, n, m or None),
    ),
    (
        {"rule": "not_null", "column": "n", "where": "m > 0"},
        lambda n, m, s: n is not None if (m or 0) > 0 else None,
    ),
]


@pytest.mark.parametrize(
    ("rule", "oracle"), ROW_RULES, ids=lambda x: x["rule"] if isinstance(x, dict) else ""
)
@quick
@given(tables)
def test_row_rules(rule, oracle, rows):
    assert_verdicts(rows, rule, [oracle(*row) for row in rows])


@quick
@given(tables)
def test_unique(rows):
    keys = [(n, s) for n, _, s in rows]
    verdicts = [None if k == (None, None) else k not in keys[:at] for at, k in enumerate(keys)]
    rule = {"rule": "unique", "columns": ["n", "s"]}
    assert_verdicts(rows, rule, verdicts)
    for failure in results(rows, rule)[0].failures:
        assert failure.first_row == keys.index(keys[failure.row - 1]) + 1


@quick
@given(tables)
def test_primary_key(rows):
    keys = [(n, m) for n, m, _ in rows]
    verdicts = [None not in key and key not in keys[:at] for at, key in enumerate(keys)]
    assert_verdicts(rows, {"rule": "primary_key", "columns": ["n", "m"]}, verdicts)


@quick
@given(tables, st.booleans(), st.booleans())
def test_increasing(rows, strict, grouped):
    verdicts = [None if n is None else True for n, _, _ in rows]
    for group in {m for _, m, _ in rows} if grouped else [None]:
        series = [
            (at, n)
            for at, (n, m, _) in enumerate(rows)
            if n is not None and (m == group or not grouped)
        ]
        for (_, before), (at, now) in pairwise(series):
            verdicts[at] = now > before if strict else now >= before
    rule = {"rule": "increasing", "column": "n", "strict": strict, "by": ["m"] if grouped else []}
    assert_verdicts(rows, rule, verdicts)


@quick
@given(tables)
def test_foreign_key(rows):
    verdicts = [known(lambda n: n in [m for _, m, _ in rows], n) for n, _, _ in rows]
    rule = {"rule": "foreign_key", "column": "n", "references": {"table": "t", "columns": ["m"]}}
    assert_verdicts(rows, rule, verdicts)


@quick
@given(tables)
def test_mad(rows):
    present = [Fraction(n) for n, _, _ in rows if n is not None]
    median = statistics.median(present or [0])
    mad = statistics.median([abs(n - median) for n in present] or [0])
    near = [known(lambda n: abs(n - median) <= Fraction("1.4826") * mad, n) for n, _, _ in rows]
    assert_verdicts(rows, {"rule": "mad", "column": "n", "max": 1}, near if mad else [])


def test_mad_fences_each_of_many_groups_by_itself():
    groups = [None, *map(str, range(99))]
    cells = [(g, 1000 * at + n) for at, g in enumerate(groups) for n in (0, 1, 2, 3, 400)]
    frame = pl.DataFrame([*cells, ("flat", 5), ("flat", 5), ("flat", 9)], ["g", "n"], orient="row")
    found = checks(frame, rules=[{"rule": "mad", "column": "n", "max": 3, "by": "g"}])["mad:n"]
    assert (found.rows_tested, found.failure_count) == (500, 100)
    assert [failure.row for failure in found.failures] == list(range(5, 55, 5))


def percentile(values, share):
    ordered, (whole, part) = sorted(values), divmod(share * (len(values) - 1), 1)
    return ordered[whole] * (1 - part) + ordered[min(whole + 1, len(values) - 1)] * part


STATISTICS = {
    "sum": sum,
    "mean": lambda values: Fraction(sum(values), len(values)),
    "min": min,
    "max": max,
    "median": statistics.median,
    "p95": lambda values: percentile(values, Fraction(95, 100)),
    "std": lambda values: pytest.approx(statistics.stdev(values)) if len(values) > 1 else None,
}


@quick
@given(tables, st.sampled_from(list(STATISTICS)))
def test_aggregate(rows, of):
    values = [n for n, m, _ in rows if n is not None and m != 0]
    rule = {"rule": "aggregate", "column": "n", "of": of, "min": 0, "where": "m is distinct from 0"}
    for check in results(rows, rule):
        assert check.observed == (STATISTICS[of](values) if values else None)
        assert check.outcome == (
            "skip" if check.observed is None else "pass" if check.observed >= 0 else "fail"
        )


@pytest.mark.parametrize("held", [2, 100])
def test_a_sum_shares_a_scan_with_a_range_however_many_rows_fail(held, monkeypatch):
    monkeypatch.setattr("tabvet.engines.local.sifting.MOST_DOUBTFUL_HELD", held)
    total = {"rule": "aggregate", "column": "n", "of": "sum", "min": 0}
    found = checks(pl.DataFrame({"n": [5, -1, None, -2, 7, -3]}), {"n": {"min": 0}}, [total])
    assert (failing_rows(found["range:n"]), found["range:n"].rows_tested) == ([2, 4, 6], 5)
    assert found["aggregate:n:sum"].observed == 6


GROUPED_RULES = [
    ({"rule": "rows", "max": 1}, lambda ns: len(ns) <= 1),
    ({"rule": "complete", "column": "n", "share": "50%"}, lambda ns: ns.count(None) * 2 <= len(ns)),
    (
        {"rule": "distinct", "column": "n", "min": 1, "max": 1},
        lambda ns: len(set(ns) - {None}) == 1,
    ),
    (
        {"rule": "aggregate", "column": "n", "of": "median", "max": 0},
        lambda ns: statistics.median([n for n in ns if n is not None] or [0]) <= 0,
    ),
]


@quick
@given(tables, st.sampled_from(GROUPED_RULES))
def test_rules_by_group(rows, case):
    rule, holds = case
    groups = {m: [n for n, other, _ in rows if other == m] for _, m, _ in rows}
    failing = {None if m is None else str(m) for m, ns in groups.items() if not holds(ns)}
    for check in results(rows, {**rule, "by": "m"}):
        assert {failure.group["m"] for failure in check.failures} == failing
    if rows:
        for check in results(rows, rule):
            assert (check.outcome != "fail") == holds([n for n, _, _ in rows])


def parses(parse):
    def holds(text):
        try:
            parse(text)
        except ValueError:
            return False
        return True

    return holds


def spliced(*pieces):
    return st.lists(
        st.lists(st.sampled_from(pieces), min_size=1, max_size=16).map("".join),
        min_size=1,
        max_size=60,
    )


KINDS = {
    "ipv4": (spliced("1.", "255.", "256", "0", "9", "."), parses(ipaddress.IPv4Address)),
    "ipv6": (spliced("a:", "0db8:", ":", "::", "1", "g", "1.2.3.4"), parses(ipaddress.IPv6Address)),
    "json": (
        spliced("{", "}", "[", "]", '"a"', ":", ",", "1", "null", " ", "0", "-", "."),
        parses(json.loads),
    ),
}


@pytest.mark.parametrize("of", KINDS)
@quick
@given(st.data())
def test_kind(of, data):
    values, holds = KINDS[of]
    texts = [*data.draw(values), "1.2.3.4", "::1", "null", '{"a": [1]}', "1 2", "[1,]"]
    rules = [{"rule": "kind", "column": "s", "of": of}]
    report = tabvet.check(pl.DataFrame({"s": texts}), contract(rules=rules), max_failures=100)
    assert [f.value for f in report.checks[-1].failures] == [t for t in texts if not holds(t)]
