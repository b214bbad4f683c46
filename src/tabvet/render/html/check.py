"""The check report: the verdict, and then each failing row with its bad cell marked."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from markupsafe import Markup

from tabvet.model.errors import SourceError
from tabvet.model.results import WORST_FIRST, CheckResult, Failure, Outcome, Report, TableReport
from tabvet.model.values import counted
from tabvet.render import wording
from tabvet.render.html.charts import chart_of
from tabvet.render.html.shell import fragment

Cells = Mapping[str, str | None]
_VERDICTS: dict[Outcome, str] = {
    "pass": "Passed",
    "warn": "Passed with warnings",
    "fail": "Failed",
    "skip": "Nothing was checked",
    "error": "Could not be checked",
}
_CONTEXT_COLUMNS, _MOST_BARS = 6, 12


class _Row(NamedTuple):
    place: str
    bad: Cells
    reason: str
    cells: Cells


class _Grid(NamedTuple):
    """A check's failures. The `marked` columns come first, so that a phone shows them."""

    rows: list[_Row]
    marked: list[str]
    context: list[str]
    has_places: bool
    has_reasons: bool


def body(report: Report) -> Markup:
    counts, checks = report.counts, len(report.checks)
    return fragment(
        "check.html",
        report=report,
        wording=wording,
        verdict=_VERDICTS[report.outcome],
        scope=_scope(report),
        shares=[(outcome, counts[outcome] / checks) for outcome in WORST_FIRST if counts[outcome]],
        sections=[_section(report, at) for at in range(len(report.tables))],
    )


def compact(report: Report) -> dict[str, Any]:
    rows = [
        (check.outcome, [check.outcome, table.name, check.id, wording.finding(check), first])
        for table in report.tables
        for check in _troubles(table)
        for first in ["".join(_described(table, failure) for failure in check.failures[:1])]
    ]
    return {
        "tone": report.outcome,
        "title": report.outcome.upper(),
        "lead": wording.summary(report),
        "header": ["", "table", "check", "found", "first failure"],
        "rows": rows,
    }


def _scope(report: Report) -> str:
    rows = sum(table.rows or 0 for table in report.tables)
    tables = counted(len(report.tables), "table") if report.tables[1:] else report.tables[0].name
    return f"{counted(len(report.checks), 'check')} on {counted(rows, 'row')} of {tables}"


def _troubles(table: TableReport) -> list[CheckResult]:
    troubles = (check for check in table.checks if check.outcome != "pass")
    return sorted(troubles, key=lambda check: WORST_FIRST.index(check.outcome))


def _section(report: Report, at: int) -> tuple[Any, ...]:
    table = report.tables[at]
    troubles = _troubles(table)
    numbers = {failure.row for check in troubles for failure in check.failures if failure.row}
    whole: Mapping[int, Cells] = {}
    with suppress(SourceError):  # the data has changed or gone, and the report stands without it
        whole = report.find_rows(at, numbers) if report.find_rows else {}
    by_row = (c for c in troubles if any(f.row or f.key for f in c.failures))
    worst = sorted(by_row, key=lambda check: -check.failure_count)[:_MOST_BARS]
    bars = [{"check": check.id, "rows": check.failure_count} for check in worst]
    return (
        table,
        chart_of("Failing rows by check", "breakdown", bars, direction="lower_is_better")
        if bars[1:]
        else None,
        [(check, _grid(table, check, whole)) for check in troubles],
        [check for check in table.checks if check.outcome == "pass"],
    )


def _grid(table: TableReport, check: CheckResult, whole: Mapping[int, Cells]) -> _Grid:
    rows = []
    for failure in check.failures:
        place, bad, reason = _place(table, failure), failure.cells, failure.reason
        if not (failure.row or failure.line or failure.key):  # it is about a column, not a cell
            place, bad = place or ", ".join(bad), {}
        reason = "" if reason == f"expected {check.expected}" else reason
        rows.append(_Row(place, bad, reason, whole.get(failure.row or 0, {})))
    marked = list(dict.fromkeys(name for row in rows for name in row.bad))
    others = dict.fromkeys(name for row in rows for name in row.cells if name not in marked)
    context = list(others)[:_CONTEXT_COLUMNS]
    return _Grid(rows, marked, context, any(r.place for r in rows), any(r.reason for r in rows))


def _place(table: TableReport, failure: Failure) -> str:
    """The file is named only where the table has several."""
    if failure.file is None and failure.line is not None:
        return f"line {failure.line}"
    return wording.place(table, failure).removeprefix(f"{table.source} ")


def _described(table: TableReport, failure: Failure) -> str:
    return ": ".join(filter(None, [_place(table, failure), wording.cells(failure), failure.reason]))
