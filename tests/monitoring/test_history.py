import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import tabvet
from tabvet.sources.delimited.table import DelimitedTable

FILE = Path(".tabvet/history.sqlite")
SAMPLE = Path(__file__).with_name("history-v1.sqlite")


def test_a_plain_check_writes_nothing_and_imports_no_monitoring(project):
    project(history=False).load(3)
    code = "import sys, tabvet; tabvet.check(); print([m for m in sys.modules if 't.monitor' in m])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
    assert sorted(path.name for path in Path().iterdir()) == ["t.parquet", "tabvet.yaml"]


def test_a_run_stores_results_schema_and_statistics_from_one_scan(project, monkeypatch):
    watched = project({"rule": "anomaly"}, columns={"n": {"type": "int", "max": 2}}, source="t.csv")
    scans, worked = [], DelimitedTable.worked
    monkeypatch.setattr(DelimitedTable, "worked", lambda *a: scans.append(a) or worked(*a))
    watched.run({"n": [1, 2, 6, None], "word": list("aabb")})
    [run] = watched.runs()
    assert (len(scans), run.rows, run.outcome) == (1, 4, "fail")
    assert run.schema == {"n": "text", "word": "text"}
    assert {check.id: check.failure_count for check in run.checks}["range:n"] == 1
    expected = {"missing": 0.25, "min": 1, "max": 6, "sum": 9, "mean": 3, "distinct": 3}
    assert expected.items() <= run.columns["n"].items()


def test_a_large_columnar_table_has_exact_totals_and_a_sampled_spread(project):
    watched = project()
    watched.run(300_000)
    numbers = watched.runs()[0].columns["n"]
    assert (numbers["max"], numbers["mean"], "distinct" in numbers) == (299_999, 149_999.5, False)
    assert numbers["std"] == pytest.approx(86_600, rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "recorded"),
    [
        ([], True),
        (["t.parquet"], True),
        (["--no-record"], False),
        (["other.parquet"], False),
        (["other.parquet", "--record"], True),
        (["--select", "rows"], False),
    ],
)
def test_only_a_full_check_of_its_own_source_records(project, cli, arguments, recorded):
    project({"rule": "rows", "min": 1}).load(3)
    shutil.copy("t.parquet", "other.parquet")
    assert cli("check", *arguments).exit_code == 0
    assert FILE.exists() == recorded


def test_recording_needs_a_history(project, cli):
    project(history=False).load(3)
    for arguments in (["check", "--record"], ["history"], ["calibrate"]):
        result = cli(*arguments)
        assert (result.exit_code, "history: true" in result.stderr) == (2, True)


def test_a_rerun_for_the_same_time_replaces_the_run(project):
    watched = project(history="state/runs.db")
    watched.run(5)
    watched.load(7)
    tabvet.check(at="2031-03-03T07:00+01:00")
    assert [run.rows for run in watched.runs()] == [7]
    assert Path("state/runs.db").exists()


def test_a_source_that_cannot_be_read_is_a_run_too(project, cli):
    watched = project()
    assert cli("check").exit_code == 2
    assert [(run.outcome, run.rows) for run in watched.runs()] == [("error", None)]
    assert "error" in cli("history").stdout


def test_sensitive_values_are_never_stored_and_are_erased_once_marked(project):
    data = {"plan": ["secret-plan"] * 4, "pay": [987654] * 4}
    rule = {"rule": "aggregate", "column": "pay", "of": "max", "max": 10**7}
    project(rule).run(data)
    assert b"secret-plan" in FILE.read_bytes()
    watched = project(rule, columns={name: {"sensitive": True} for name in data})
    assert "987654" not in json.dumps(tabvet.history().to_dict())
    watched.day = 1
    watched.run(data)
    assert len(watched.runs()) == 2
    assert not [word for word in (b"secret-plan", b"987654") if word in FILE.read_bytes()]


def test_a_sensitive_column_under_a_new_name_is_not_stored(project):
    project(columns={"plan": {"sensitive": True}}).run({"tariff": ["secret-plan"] * 4})
    assert b"secret-plan" not in FILE.read_bytes()


def test_history_shows_runs_and_their_band_in_each_format(project, cli):
    watched = project({"rule": "volume", "name": "<b>size"})
    for rows in [100] * 8 + [10]:
        watched.run(rows)
    assert "2031-03-11 06:00  fail       10  85 to 117  <b>size" in cli("history").stdout
    [table] = json.loads(cli("history", "--json", "--last", 1).stdout)["tables"]
    assert table["total"] == 9
    assert [run["band"] for run in table["runs"]] == [{"low": 85, "expected": 100, "high": 117}]
    cli("history", "-o", "history.html")
    page = Path("history.html").read_text("utf-8")
    assert "85 to 117" in page
    assert "<b>size" not in page


@pytest.mark.parametrize(
    ("arguments", "left"),
    [(["--keep", 2], [4, 5]), (["--older-than", "3d", "--at", "2031-03-08"], [3, 4, 5])],
)
def test_pruning(project, cli, arguments, left):
    watched = project()
    for rows in range(1, 6):
        watched.run(rows)
    assert cli("history", "prune").exit_code == 2
    assert cli("history", "prune", *arguments).stdout == f"t: {5 - len(left)} runs pruned\n"
    assert [run.rows for run in watched.runs()] == left


def test_the_first_format_opens(project):
    shutil.copy(SAMPLE, "old.sqlite")
    [run] = project(history="old.sqlite").runs()
    assert (run.rows, run.columns["n"]["sum"]) == (3, 3)


@pytest.mark.parametrize(
    ("change", "said"),
    [("user_version = 2", "newer tabvet"), ("application_id = 0", "not a tabvet history")],
)
def test_another_format_is_refused_and_left_alone(project, cli, change, said):
    project().run(1)
    with closing(sqlite3.connect(FILE)) as database:
        database.execute(f"pragma {change}")
    before, result = FILE.read_bytes(), cli("check")
    assert (result.exit_code, said in result.stderr, FILE.read_bytes()) == (2, True, before)


def reasons(check):
    return {failure.column: failure.reason for failure in check.failures}


def test_schema_drift_since_the_last_run(project):
    watched = project()
    watched.run({"id": [1], "qty": [1], "price": [1.5], "gone": [True]})
    after = {"fresh": ["x"], "id": ["1"], "quantity": [1], "price": [1.5]}
    found = watched.run(after)["schema"]
    assert found.outcome == "warn"
    assert reasons(found) == {
        "fresh": "was added since the last run",
        "id": "was retyped from int to text since the last run",
        "qty": "was probably renamed to 'quantity' since the last run",
        "gone": "was removed since the last run",
    }
    assert watched.run(after)["schema"].outcome == "pass"


def test_schema_drift_from_the_contract(project):
    watched = project(columns={"id": {"type": "int"}, "qty": {"type": "int"}}, history=False)
    found = watched.run(pl.DataFrame({"id": list("abc"), "quantity": [1, 2, 3]}))["schema"]
    assert reasons(found) == {"qty": "is missing, probably renamed to 'quantity'."}
    assert "'id' is retyped: it is text, and none fits int" in found.message
