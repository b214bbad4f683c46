import json
import shutil
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import tabvet

SAVED = Path(__file__).with_name("saved_profile_v1.json")


def judged(data, rule, other=None, columns=None):
    tables = {"t": {"columns": columns or {}, "rules": [{"name": "it", **rule}]}}
    tables |= {"other": {"source": other, "columns": columns or {}}} if other else {}
    report = tabvet.check(data, {"tables": tables}, table="t")
    return next(check for check in report.checks if check.id == "it")


@pytest.fixture
def ledger():
    pl.DataFrame({"id": [1, 2, 3], "fee": [1.0, 2.0, 3.0]}).write_parquet("ledger.parquet")
    return "ledger.parquet"


RECONCILE = {"rule": "reconcile", "against": "other"}


def test_reconcile_finds_changed_added_and_removed_rows(stored, ledger):
    data = stored(pl.DataFrame({"id": [1, 2, 4], "fee": [1.004, 2.5, 3.0]}))
    check = judged(data, RECONCILE | {"key": "id", "within": 0.005}, ledger)
    assert (check.outcome, check.failure_count, check.rows_tested) == ("fail", 3, 4)
    assert {failure.key["id"]: failure.reason for failure in check.failures} == {
        "2": "differs from other: fee '2.0'",
        "3": "is only in other",
        "4": "is not in other",
    }
    lenient = RECONCILE | {"key": "id", "within": 0.5}
    assert judged(data, lenient | {"tolerance": "50%"}, ledger).outcome == "pass"
    assert (
        judged(data, lenient | {"where": "id < 3"}, ledger, {"id": {"type": "int"}}).outcome
        == "pass"
    )


def test_reconcile_without_a_key_pairs_whole_rows(ledger):
    rows = pl.read_parquet(ledger)
    assert judged(rows.reverse(), RECONCILE, ledger).outcome == "pass"
    assert judged(pl.concat([rows, rows.head(1)]), RECONCILE, ledger).failure_count == 1


def test_sums_are_reconciled_exactly(write):
    data, other = write("a.csv", "fee\n70000000000000000.02\n"), "b.csv"
    write(other, "fee\n70000000000000000.01\n")
    rule, columns = (
        RECONCILE | {"column": "fee", "of": "sum"},
        {"fee": {"type": "decimal", "scale": 2}},
    )
    check = judged(data, rule, other, columns)
    assert (check.outcome, check.observed) == ("fail", Decimal("0.01"))
    assert judged(data, rule | {"within": 0.01}, other, columns).outcome == "pass"
    assert judged(data, RECONCILE | {"of": "count"}, other).outcome == "pass"


def test_reconcile_withholds_sensitive_values(ledger):
    data, columns = pl.DataFrame({"id": [1], "fee": [777.5]}), {"fee": {"sensitive": True}}
    for options in ({"key": "id"}, {}, {"column": "fee", "of": "max"}):
        check = judged(data, RECONCILE | options, ledger, columns)
        assert check.outcome == "fail"
        assert not any(s in json.dumps(check.to_dict()) for s in ("777", "774", "1.0", "3.0"))


def test_an_unreadable_other_table_is_an_error(ledger):
    for rule in (RECONCILE, {"rule": "drift", "against": "other"}):
        assert judged(ledger, rule, "absent.csv").outcome == "error"


def sampled(seed, mean=50):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({"x": rng.normal(mean, 10, 800), "c": rng.choice([*"abc"], 800)})


@pytest.mark.parametrize("against", ["other", "base.json"])
def test_drift_against_a_table_and_a_saved_profile(cli, stored, against):
    sampled(1).write_csv("base.csv")
    cli("profile", "base.csv", "-o", "base.json")
    rule = {"rule": "drift", "against": against}
    assert judged(stored(sampled(2)), rule, "base.csv").outcome == "pass"
    moved = stored(sampled(2, mean=60), "moved")
    check = judged(moved, rule, "base.csv")
    assert [failure.column for failure in check.failures] == ["x"]
    assert check.observed == pytest.approx(tabvet.diff("base.csv", moved).columns[0].psi, abs=1e-6)
    assert judged(moved, rule | {"max": 5}, "base.csv").outcome == "pass"
    assert judged(moved, rule | {"column": "c"}, "base.csv").outcome == "pass"


def test_a_profile_saved_by_version_1_is_found_beside_the_contract(write):
    write("project/tabvet.yaml", "tables: {t: {rules: [{rule: drift, against: base.json}]}}")
    shutil.copy(SAVED, "project/base.json")
    assert tabvet.check(pl.DataFrame({"size": ["S", "M", "M", "L"] * 20}), "project").passed
    assert tabvet.check(pl.DataFrame({"size": ["XL"] * 80}), "project").outcome == "fail"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "Save one with"),
        ("[1]", "not a profile"),
        ('{"version": 2}', "newer tabvet"),
        (SAVED.read_text(), "no such column"),
    ],
)
def test_an_unusable_profile_is_an_error(write, content, message):
    if content:
        write("base.json", content)
    check = judged(sampled(1), {"rule": "drift", "against": "base.json", "column": "x"})
    assert (check.outcome, message in check.message) == ("error", True)
