"""Phrases about results that every format shares."""

import re

from tabvet.model.results import CheckResult, Failure, Outcome, Report, TableReport
from tabvet.model.values import counted, plain, shortened, spell

_LONGEST_VALUE = 60
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b-\u200f\u2028-\u202e\u2066-\u2069\ufeff]")
_SUMMARY: dict[Outcome, tuple[str, str]] = {
    "error": ("could not run", "could not run"),
    "fail": ("failed", "failed"),
    "warn": ("warning", "warnings"),
    "skip": ("skipped", "skipped"),
    "pass": ("passed", "passed"),
}
_UNITS = {"structure": "flaw", "schema": "column"}


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: repr(match[0])[1:-1], text)


def quoted(value: str | None) -> str:
    return "" if value is None else f'"{printable(shortened(value, _LONGEST_VALUE))}"'


def place(table: TableReport, failure: Failure) -> str:
    """`file:line`, else the row, key or group."""
    file = failure.file or table.source
    if failure.line is not None:
        return f"{file}:{failure.line}"
    if named := failure.key or failure.group:
        return ", ".join(f"{name}={quoted(value) or '∅'}" for name, value in named.items())
    if failure.row is not None:
        in_sheet = f" (sheet row {failure.sheet_row})" if failure.sheet_row else ""
        return f"{file} row {failure.row}{in_sheet}"
    return failure.file or ""


def cells(failure: Failure) -> str:
    """`price "-1"`, or each of several columns with its value."""
    return ", ".join(f"{name} {quoted(value)}".rstrip() for name, value in failure.cells.items())


def finding(check: CheckResult) -> str:
    """What was observed, as a phrase."""
    if check.message:
        return check.message
    if check.rule in _UNITS:
        return counted(check.failure_count, _UNITS[check.rule]) if check.failure_count else ""
    if check.observed == check.failure_count and (check.failures or not check.observed):
        if not check.failure_count:
            return ""
        return f"{check.failure_count:,} of {counted(check.rows_tested or 0, 'row')}"
    observed = plain(check.observed)
    if observed is None:
        return ""
    if check.rule == "complete" and isinstance(observed, int | float):
        return f"found {observed * 100:.6g}%"
    return f"found {observed:,}" if isinstance(observed, int) else f"found {spell(observed)}"


def summary(report: Report) -> str:
    counts = report.counts
    return ", ".join(counted(counts[o], *words) for o, words in _SUMMARY.items() if counts[o])


def advice(report: Report) -> list[str]:
    """What to do next, for standard error."""
    steps = dict.fromkeys(check.advice for check in report.checks if check.advice)
    if report.outcome == "fail" and not steps:
        steps["Mend the data or, if the change is intended: tabvet infer FILE --put --widen"] = None
    if any(check.truncated and check.outcome != "pass" for check in report.checks):
        steps["To list more failures, raise --max-failures, or use --failed-rows FILE."] = None
    return list(steps)
