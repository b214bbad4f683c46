"""Rows that repeat an earlier row in every column."""

import operator
from collections.abc import Iterator
from functools import reduce
from math import prod

from tabvet.cleaning.detectors import Survey, Suspicion
from tabvet.cleaning.fixes import DropRows
from tabvet.model.values import counted


def in_table(survey: Survey) -> Iterator[Suspicion]:
    grid, tallies = survey.grid, list(survey.tallies.values())
    # With few possible rows, repeats are bound to happen.
    possible = prod(each.distinct + bool(each.blanks) for each in tallies)
    if not grid.is_whole or not tallies or possible * 2 < grid.height:
        return
    # A repeated row repeats in each column, which those that are nearly unique mostly rule out.
    shared = [each.is_shared for each in tallies if each.is_shared is not None]
    if shared and not reduce(operator.and_, shared).any():
        return
    if any(each.distinct == grid.height for each in tallies):
        return
    rows = DropRows().rows(grid)
    yield Suspicion(
        kind="rows",
        column=None,
        risk="high",
        evidence=f"{counted(len(rows), 'row')} the same as an earlier one in every column",
        fix=DropRows(),
        rows=rows,
    )
