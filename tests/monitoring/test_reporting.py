import logging
import pickle
from pathlib import Path

import pytest

import tabvet

PRICE = {"price": {"type": "real", "min": 0, "max": 50, "why": "catalogue | limits"}}


def test_the_markdown_report(project, cli):
    project(columns=PRICE, history=False, source="t.csv").load({"price": ["2.5", "70", "<b>|*"]})
    cli("check", "--at", "2031-03-04T12:00Z", "-o", "docs/dq_report.md")
    lines = Path("docs/dq_report.md").read_text("utf-8").splitlines()
    assert lines[2:6] == [
        "- Run at: 2031-03-04 12:00:00 UTC",
        "- Outcome: **FAIL**",
        "- Passed: 2",
        "- Failed: 2",
    ]
    assert (
        "| range:price | **FAIL** | min 2.5, max 70.0; 1 of 2 rows outside | between 0 and 50 "
        r"| catalogue \| limits |"
    ) in lines
    assert r'| t.csv:4 | price "&lt;b&gt;\|\*" | expected a number |' in lines


def test_a_sensitive_range_shows_no_extremes(project, cli):
    project(columns={"pay": {"max": 5, "sensitive": True}}, history=False).load({"pay": [987654]})
    assert "987654" not in cli("check", "--format", "markdown").stdout


def test_each_result_is_logged_at_its_level(project, caplog, cli):
    rules = [{"rule": "rows", "min": 5}, {"rule": "cols", "min": 2, "severity": "warning"}]
    with caplog.at_level(logging.INFO, "tabvet"):
        project(*rules, history=False).run(3)
    assert [each.levelname for each in caplog.records] == ["INFO", "INFO", "ERROR", "WARNING"]
    line = "t rows fail: observed 3; expected at least 5 rows"
    assert caplog.messages[2] == line
    cli("check", "--log", "checks.log")
    assert f"Z ERROR {line}" in Path("checks.log").read_text("utf-8")


def test_a_report_raises_for_failures_and_gives_its_failing_rows(project):
    watched = project(columns=PRICE, history=False)
    watched.run({"price": [1.0]})
    assert watched.report.raise_for_failures() is watched.report
    watched.run({"price": [99.0] * 25})
    with pytest.raises(AssertionError, match="range:price") as raised:
        watched.report.raise_for_failures()
    assert isinstance(raised.value, tabvet.TabvetError)
    assert watched.report.failing_rows().height == 25
    assert pickle.loads(pickle.dumps(raised.value)).report == watched.report == tabvet.check()
