"""The failures of the table's contract."""

from collections.abc import Iterator

import polars as pl

from tabvet.checking.failures import all_failures
from tabvet.checking.run import Settings, check_targets
from tabvet.cleaning.detectors import Survey, Suspicion
from tabvet.cleaning.fixes import DropRows, Fix, SetMissing
from tabvet.cleaning.texts import BLANK, among
from tabvet.model.results import CheckResult
from tabvet.model.values import counted

# A value fails these wherever it stands, so a fix can go by the value.
_ABOUT_VALUES = ("type", "set", "regex", "kind", "length")


def in_table(survey: Survey) -> Iterator[Suspicion]:
    if survey.target is None:
        return
    (checked,) = check_targets([survey.target], Settings())
    failed = [
        check
        for check in checked.report.checks
        if check.outcome in ("fail", "warn", "error")
        # Records that could not be read are a finding already.
        and not (
            check.rule == "structure" and check.failure_count == survey.grid.malformed.total > 0
        )
    ]
    if not failed:
        return
    failures = pl.concat(all_failures(checked, checked.scope.table if checked.scope else None))
    stored = checked.scope.matched if checked.scope else {}
    conditional = {rule.id for rule in survey.target.terms.rules if rule.where}
    for check in failed:
        rows = failures.filter(check=check.id)["row"].cast(pl.get_index_type())
        rows = rows.filter(rows.is_in(survey.grid.places["row"].implode()))
        names = [stored.get(name, name) for name in check.columns]
        column = next((name for name in names if name in survey.tallies), None)
        filtered = check.id in conditional or survey.target.terms.spec.where
        fixes = _fixes(check, column, rows, survey) if column and not filtered else []
        evidence = _evidence(check, failures, len(rows))
        if column and (mended := len(rows) - survey.unmended(column, rows.to_frame("row")).height):
            evidence += f"; other findings have a fix for {mended:,} of them"
        yield Suspicion(
            kind=check.id,
            column=column,
            risk="high" if fixes else "warning",
            evidence=evidence,
            fix=next(iter(fixes), None),
            rows=rows if len(rows) else None,
            alternatives=tuple(fixes[1:]),
        )


def _evidence(check: CheckResult, failures: pl.DataFrame, rows: int) -> str:
    verb = {"warn": "warns", "error": "could not run"}.get(str(check.outcome), "fails")
    if rows:
        return f"{check.id} {verb} in {counted(rows, 'row')}: expected {check.expected}"
    own = failures.filter(check=check.id)
    if check.message or own.is_empty():
        return f"{check.id} {verb}: {check.message or f'expected {check.expected}'}"
    column, reason = own.select("column", "reason").row(0)
    more = f", and {own.height - 1:,} more" if own.height > 1 else ""
    return f"{check.id} {verb}: {f'{column!r} ' if column else ''}{reason}{more}"


def _fixes(check: CheckResult, column: str, rows: pl.Series, survey: Survey) -> list[Fix]:
    """For the values that no other finding has a better fix for."""
    if check.rule in ("unique", "primary_key") and len(check.columns) == 1:
        drop = DropRows(column=column)
        if any(each.fix == drop for each in survey.findings):
            return []
        return [drop] if drop.rows(survey.grid).equals(rows.unique().sort()) else []
    if check.rule not in _ABOUT_VALUES:
        return []
    cells = survey.grid.cells(column, at=survey.grid.positions(rows)).filter(~BLANK)
    values = tuple(survey.unmended(column, cells)["value"].unique().sort())
    if not values:
        return []
    every = cells.filter(~among(values)).is_empty()
    drops: list[Fix] = [DropRows(column=column, values=values)] if every else []
    return [SetMissing(column=column, values=values), *drops]
