import json
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest

import tabvet

CONTRACT = Path("tabvet.yaml")


def load_days(watched, counts):
    """Each day's rows arrive half an hour before its run."""
    for rows in counts:
        stamp = watched.now - timedelta(minutes=30)
        watched.run({"t": [stamp] * rows, "price": [10.0, 60.0] + [20.0] * (rows - 2)})


def proposed():
    return {each.id: each.rule for each in tabvet.calibrate().proposals}


def test_proposals_rest_on_the_last_30_days(project):
    load_days(project(), [900] + [100, 110, 105] * 10)
    assert proposed() == {
        "volume": {"rule": "volume", "min": 80, "max": 132},
        "freshness:t": {"rule": "freshness", "column": "t", "max_age": "25h"},
        "range:price": {"rule": "range", "column": "price", "min": 0, "max": 70},
    }


def test_a_weekly_pattern_gets_the_learnt_band(project, cli):
    watched = project()
    days = [watched.now - timedelta(ago) for ago in range(1, 29)]
    watched.load({"t": [day for day in days for _ in range(30 if day.weekday() > 4 else 100)]})
    cli("history", "backfill", "--by", "t")
    assert proposed()["volume"] == {"rule": "volume", "partition": "t"}


@pytest.mark.parametrize(("arguments", "input"), [([], ""), ([], "n\nn\nn\n"), (["--json"], "y\n")])
def test_nothing_is_written_unconfirmed(project, cli, arguments, input):
    load_days(project(), [100] * 7)
    before, result = CONTRACT.read_text(), cli("calibrate", *arguments, input=input)
    assert (result.exit_code, CONTRACT.read_text()) == (0, before)
    assert "range:price" in result.stdout


def test_what_is_confirmed_is_written_with_its_evidence_and_reason(project, cli):
    load_days(project({"rule": "volume", "min": 1, "severity": "warning"}), [100] * 7)
    CONTRACT.write_text("# ours\n" + CONTRACT.read_text())
    cli("calibrate", input="y\nagreed with the shop\nn\nn\n")
    cli("calibrate", "--accept", "freshness:t", "--why", "nightly load")
    volume, freshness = tabvet.Contract.load().tables["t"].rules[2:]
    assert (volume.min, volume.max, volume.severity) == (80, 120, "warning")
    assert volume.why.startswith("agreed with the shop. In 7 runs from 2031-03-03 to 2031-03-09")
    assert freshness.why.startswith("nightly load. ")
    assert CONTRACT.read_text().startswith("# ours\n")


def test_too_little_history_is_said(project, cli):
    project().run(pl.DataFrame({"n": [1]}))
    assert "too little history" in cli("calibrate").stderr


def test_lint_names_what_is_lacking(project, cli):
    project({"rule": "volume", "min": 1}, {"rule": "not_null", "column": "n", "tolerance": "1%"})
    result = cli("lint", "--json")
    gaps = [(gap["lacks"], gap["check"]) for gap in json.loads(result.stdout)["gaps"]]
    assert result.exit_code == 1
    assert gaps == [
        ("schema", None),
        ("freshness", None),
        ("distribution", None),
        ("why", "volume"),
        ("why", "not_null:n"),
    ]


@pytest.mark.parametrize(("history", "last_line"), [(True, "No gaps."), (False, "2 gaps")])
def test_lint_passes_a_watched_table_if_it_has_history(project, cli, history, last_line):
    fresh = {"rule": "freshness", "max_age": "25h", "why": "nightly"}
    project(fresh, {"rule": "volume"}, {"rule": "anomaly"}, columns={"n": {}}, history=history)
    assert cli("lint").stdout.splitlines()[-1] == last_line


def test_a_load_that_failed_does_not_set_the_minimum(project):
    watched = project()
    for rows in [100, 110, 0] + [105] * 7:
        watched.run(rows)
    [volume] = [each for each in tabvet.calibrate().proposals if each.id == "volume"]
    assert volume.rule == {"rule": "volume", "min": 80, "max": 132}
    assert "but for 1 empty run" in volume.evidence
