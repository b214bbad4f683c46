"""A recipe's steps, worked out on other data: by value, and never by row number."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl
from msgspec import structs

from tabvet.cleaning import gate
from tabvet.cleaning.fixes import (
    DropRows,
    Edit,
    Fix,
    Impute,
    RenameColumn,
    Replace,
    Risk,
    Trim,
    key_of,
)
from tabvet.cleaning.grid import Grid, read_grid
from tabvet.cleaning.patch import Patch
from tabvet.cleaning.recipe import Recipe, Step
from tabvet.cleaning.texts import BLANK, VALUE, among
from tabvet.model.errors import UsageError, did_you_mean
from tabvet.model.names import match_names
from tabvet.sources.table import Table


class Outcome(NamedTuple):
    """What a step changed or, if it was not `applied`, would have."""

    id: str
    op: str
    column: str | None
    risk: Risk
    applied: bool
    cells: int

    def to_dict(self) -> dict[str, Any]:
        fields = self._asdict()
        return fields | {"count": fields.pop("cells")}


def plan(recipe: Recipe, table: Table, allow: Collection[str]) -> tuple[Patch, list[Outcome]]:
    admitted = gate.admitted_steps(recipe.steps, allow)
    whole, outcomes = Patch(), []
    with read_grid(table) as original:
        for steps in _rounds(recipe.steps):
            grid, fixes = whole.over(original), list[tuple[Fix, pl.DataFrame]]()
            fitted = [_fitted(step, grid, table.label) for step in steps]
            for step, written in zip(steps, fitted, strict=True):
                fix = _refilled(written, fitted, grid) if isinstance(written, Impute) else written
                cells = _cells(fix, grid)
                if isinstance(fix, DropRows) and fix.values == ("",):
                    cells = _unfilled(cells, fix.column, fixes)
                applied, count = step.id in admitted, cells.height
                if isinstance(fix, RenameColumn):
                    count = int(fix.column != fix.to)
                outcomes.append(
                    Outcome(step.id, fix.op, fix.column, step.real_risk, applied, count)
                )
                if applied:
                    fixes.append((fix, cells))
            whole = whole.then(Patch.of(fixes))
    return whole, outcomes


def _rounds(steps: Sequence[Step]) -> Iterator[list[Step]]:
    return (list(group) for _, group in groupby(steps, lambda step: step.round or step.id))


def _fitted(step: Step, grid: Grid, label: str) -> Fix:
    """The step's fix under this table's names for its columns."""
    fix = step.fix
    if isinstance(fix, RenameColumn) and fix.to in grid.types:
        if fix.column in grid.types and fix.column != fix.to:
            raise UsageError(f"step {step.id} would make two columns {fix.to!r}", where=label)
        return structs.replace(fix, column=fix.to)
    wanted = {"column": fix.column, "key": key_of(fix)}
    names = {field: name for field, name in wanted.items() if name is not None}
    is_exact = all(name in grid.types for name in names.values())
    matched = match_names(names.values(), names.values() if is_exact else grid.types)
    for name in names.values():
        if name not in matched:
            raise UsageError(
                f"the recipe does not fit: step {step.id} needs the column {name!r}."
                f"{did_you_mean(name, grid.types)}",
                where=label,
            )
    if isinstance(fix, DropRows) and fix.column is None and not grid.is_whole:
        raise UsageError(f"step {step.id} cannot compare rows with nested columns", where=label)
    return structs.replace(fix, **{field: matched[name] for field, name in names.items()})


def _refilled(fill: Impute, others: Sequence[Fix], grid: Grid) -> Impute:
    """As in a scan, what the round's other steps mend, such as 999, is no part of a mean."""
    counts = grid.cells(fill.column).filter(~BLANK).group_by("value").len("count")
    for other in others:
        if isinstance(other, Trim) or key_of(other) or other.column != fill.column:
            continue
        if isinstance(other, Edit):
            counts = other.proposals(counts).filter(pl.col("proposed").is_null())
    return fill.fitted(counts)


def _unfilled(
    blanks: pl.DataFrame, column: str | None, earlier: Sequence[tuple[Fix, pl.DataFrame]]
) -> pl.DataFrame:
    """As in a scan, a row is not dropped for a blank that its round has filled."""
    for fix, cells in earlier:
        if isinstance(fix, Edit) and fix.column == column:
            blanks = blanks.join(cells, on="row", how="anti")
    return blanks


def _cells(fix: Fix, grid: Grid) -> pl.DataFrame:
    if isinstance(fix, RenameColumn):
        return grid.places.clear()
    if isinstance(fix, DropRows):
        return fix.rows(grid).to_frame("row")
    if isinstance(fix, Replace) and fix.key is not None:
        at = grid.each(fix.key, among(list(fix.by_key))).arg_true()
        return fix.proposals(grid.cells(fix.column, fix.key, at)).drop_nulls("proposed")
    at = grid.each(fix.column, fix.text() != VALUE.fill_null("")).arg_true()
    return fix.proposals(grid.cells(fix.column, at=at))
