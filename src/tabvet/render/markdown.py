"""The check report as Markdown, to keep beside a project's docs or post to a pull request."""

import re
from collections.abc import Iterator

from tabvet.model.results import CheckResult, Report, TableReport
from tabvet.model.values import counted, plain, spell
from tabvet.render import wording

# An underscore within a word is no markup, and is common in names.
_MARKUP = re.compile(r"[\\`*\[\]|~$@]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def report(result: Report) -> str:
    counts = result.counts
    lines = ["# Data quality report", ""]
    lines += [f"- Run at: {result.at:%F %H:%M:%S %Z}"] if result.at else []
    lines += [f"- Outcome: **{result.outcome.upper()}**"]
    lines += [f"- Passed: {counts['pass']:,}", f"- Failed: {counts['fail']:,}"]
    others = {
        "Warnings": counts["warn"],
        "Skipped": counts["skip"],
        "Could not run": counts["error"],
    }
    lines += [f"- {label}: {count:,}" for label, count in others.items() if count]
    return "\n".join([*lines, *(line for table in result.tables for line in _table(table))])


def _table(table: TableReport) -> Iterator[str]:
    size = "" if table.rows is None else f", {counted(table.rows, 'row')}"
    yield from ("", f"## {_text(table.name)}", "", f"Source: {_text(table.source)}{size}.", "")
    for note in table.notes:
        yield from (f"Note: {_text(note)}", "")
    yield "| Check | Outcome | Observed | Expected | Why |"
    yield "|---|---|---|---|---|"
    for check in table.checks:
        outcome = "pass" if check.outcome == "pass" else f"**{check.outcome.upper()}**"
        cells = map(_text, (_observed(check), check.expected, check.why or ""))
        yield f"| {' | '.join([_text(check.id), outcome, *cells])} |"
    for check in table.checks:
        if check.failures and check.outcome != "pass":
            yield from ("", f"### {_text(check.id)}", "")
            yield from _failures(table, check)


def _observed(check: CheckResult) -> str:
    found = wording.finding(check)
    if check.extremes:
        low, high = (spell(plain(each)) for each in check.extremes)
        return f"min {low}, max {high}" + (found and f"; {found} outside")
    if found or not check.rows_tested:
        return found or "no failures"
    return f"0 of {counted(check.rows_tested, 'row')} fail"


def _failures(table: TableReport, check: CheckResult) -> Iterator[str]:
    yield from ("| Where | Found | Reason |", "|---|---|---|")
    for failure in check.failures:
        parts = (wording.place(table, failure), wording.cells(failure), failure.reason)
        yield f"| {' | '.join(map(_text, parts))} |"
    if check.truncated:
        yield from ("", f"And {check.failure_count - len(check.failures):,} more.")


def _text(text: str) -> str:
    """Users' text, which must stay text, and in its cell."""
    return _MARKUP.sub(r"\\\g<0>", wording.printable(text)).translate(_ENTITIES)
