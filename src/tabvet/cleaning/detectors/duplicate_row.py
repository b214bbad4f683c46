"""Rows that repeat an earlier row in every column."""

from collections.abc import Iterator
from math import prod

from tabvet.cleaning.detectors import Survey
from tabvet.cleaning.fixes import DropRows, repeated_rows
from tabvet.cleaning.grid import among
from tabvet.cleaning.tally import COUNT, Suspicion
from tabvet.expr.to_polars import col
from tabvet.model.values import counted


def in_table(survey: Survey) -> Iterator[Suspicion]:
    grid, tallies = survey.grid, list(survey.tallies.values())
    # With few possible rows, repeats are bound to happen.
    possible = prod(each.distinct + bool(each.blanks) for each in tallies)
    if not grid.is_whole or not tallies or possible * 2 < grid.height:
        return
    widest, suspects = max(tallies, key=lambda each: each.distinct), grid.rows
    if widest.present == grid.height and not widest.is_categorical:
        repeated = widest.counts.filter(COUNT > 1)["value"]
        if repeated.is_empty():
            return
        suspects = suspects.filter(among(repeated, col(widest.name)))
    rows = repeated_rows(suspects, list(grid.types), grid.height)
    yield Suspicion(
        kind="rows",
        column=None,
        risk="high",
        evidence=f"{counted(len(rows), 'row')} the same as an earlier one in every column",
        fix=DropRows(),
        rows=rows,
    )
