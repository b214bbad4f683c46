"""Rows that repeat an earlier row in every column."""

from collections.abc import Iterator
from math import prod

import polars as pl

from tabvet.cleaning.detectors import Survey
from tabvet.cleaning.fixes import DropRows
from tabvet.cleaning.grid import BLANK, Grid, among
from tabvet.cleaning.tally import COUNT, Suspicion, Tally
from tabvet.model.values import counted

_FEW_SUSPECTS = 100_000


def in_table(survey: Survey) -> Iterator[Suspicion]:
    grid, tallies = survey.grid, list(survey.tallies.values())
    # With few possible rows, repeats are bound to happen.
    possible = prod(each.distinct + bool(each.blanks) for each in tallies)
    if not grid.is_whole or not tallies or possible * 2 < grid.height:
        return
    rows = _repeated(grid, tallies)
    yield Suspicion(
        kind="rows",
        column=None,
        risk="high",
        evidence=f"{counted(len(rows), 'row')} the same as an earlier one in every column",
        fix=DropRows(),
        rows=rows,
    )


def _repeated(grid: Grid, tallies: list[Tally]) -> pl.Series:
    """A column that is nearly unique leaves few suspects, and the next ones mostly clear those."""
    widest, *others = sorted(tallies, key=lambda each: -each.distinct)
    if grid.height - widest.distinct > _FEW_SUSPECTS:
        return DropRows().rows(grid)
    cells = grid.cells(widest.name).with_row_index("at")
    repeated = among(widest.counts.filter(COUNT > 1)["value"])
    suspects = cells.filter(repeated | BLANK | widest.is_declared_missing())
    alike = suspects.select("at", "row", "value")
    for at, tally in enumerate(others):
        alike = alike.filter(pl.struct(alike.columns[2:]).is_duplicated())
        if alike.is_empty():
            break
        alike = alike.with_columns(grid.column(tally.name).gather(alike["at"]).alias(str(at)))
    return alike.filter(~pl.struct(alike.columns[2:]).is_first_distinct())["row"]
