"""One module for each detector, named after it.

A module has `in_column(tally, options)`, which sees one column's distinct values, or
`in_table(survey)`, which runs once all the columns are done, or both. Each yields `Suspicion`s.
"""

from dataclasses import dataclass

import polars as pl

from tabvet.checking.targets import Target
from tabvet.cleaning.findings import Finding
from tabvet.cleaning.grid import Grid
from tabvet.cleaning.options import ScanOptions
from tabvet.cleaning.tally import Tally


@dataclass
class Survey:
    """A table, and what has been learnt of it so far."""

    grid: Grid
    options: ScanOptions
    target: Target | None  # its contract, if it has one
    can_rename: bool  # its format has a header to rename a column in
    tallies: dict[str, Tally]
    findings: list[Finding]

    def mended_rows(self, column: str) -> pl.Series:
        """The rows whose cell in this column already has a fix."""
        cells = [each.cells for each in self.findings if each.column == column]
        rows = [each.drop_nulls("proposed")["row"] for each in cells]
        return pl.concat([self.grid.places["row"].clear(), *rows])
