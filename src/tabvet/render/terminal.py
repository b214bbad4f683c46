"""The check report for a terminal."""

from collections.abc import Iterator

from click import style

from tabvet.model.results import CheckResult, Outcome, Report, TableReport
from tabvet.model.values import counted
from tabvet.render import wording
from tabvet.render.wording import printable

COLOURS: dict[Outcome, str] = {
    "pass": "green",
    "warn": "yellow",
    "fail": "red",
    "skip": "cyan",
    "error": "magenta",
}
_WIDEST_ID = 36


def report(result: Report) -> str:
    lines = [line for table in result.tables for line in (*_table(table), "")]
    verdict = style(result.outcome.upper(), fg=COLOURS[result.outcome], bold=True)
    return "\n".join([*lines, f"{verdict}  {wording.summary(result)}"])


def _table(table: TableReport) -> Iterator[str]:
    size = "" if table.rows is None else f", {counted(table.rows, 'row')}"
    yield style(printable(table.name), bold=True) + _dim(f"  {table.source}{size}")
    yield from (_dim(f"  note   {note}") for note in table.notes)
    folded = [check for check in table.checks if _folds(check)]
    listed = [check for check in table.checks if not _folds(check)]
    width = min(max((len(check.id) for check in listed), default=0), _WIDEST_ID)
    if folded:
        columns = counted(len({check.columns for check in folded}), "column")
        yield f"  {_badge('pass')}  {counted(len(folded), 'check')} on {columns}"
    for check in sorted(listed, key=lambda check: check.outcome != "pass"):
        yield from _check(table, check, width)


def _folds(check: CheckResult) -> bool:
    return check.outcome == "pass" and len(check.columns) == 1 and not check.failure_count


def _check(table: TableReport, check: CheckResult, width: int) -> Iterator[str]:
    found, expected = printable(wording.finding(check)), _dim(f"expected: {check.expected}")
    if check.outcome == "pass" and not found:
        expected = _dim(check.expected)
    if check.outcome == "pass" and check.failure_count:
        found += ", within tolerance"
    details = [found] if check.outcome in ("skip", "error") else filter(None, [found, expected])
    yield f"  {_badge(check.outcome)}  {printable(check.id):<{width}}  {'  '.join(details)}"
    if check.outcome not in ("fail", "warn"):
        return
    indent = " " * 11
    if check.why:
        yield _dim(f"{indent}why: {check.why}")
    places = [printable(wording.place(table, failure)) for failure in check.failures]
    for place, failure in zip(places, check.failures, strict=True):
        # The row above has said what was expected.
        reason = "" if failure.reason == f"expected {check.expected}" else failure.reason
        parts = (
            place and style(place.ljust(max(map(len, places))), fg="blue"),
            printable(wording.cells(failure)),
            printable(reason),
        )
        yield indent + "  ".join(filter(None, parts))
    if check.truncated:
        yield _dim(f"{indent}and {check.failure_count - len(check.failures):,} more")


def _badge(outcome: Outcome) -> str:
    return style(f"{outcome:<5}", fg=COLOURS[outcome], bold=outcome != "pass")


def _dim(text: str) -> str:
    return style(printable(text), dim=True)
