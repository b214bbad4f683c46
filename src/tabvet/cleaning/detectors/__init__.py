"""One module for each detector, named after it.

A module has `in_column(tally, options)`, which sees one column's distinct values, or
`in_table(survey)`, which runs once all the columns are done, or both. Each yields `Suspicion`s.
"""

from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from tabvet.checking.targets import Target
from tabvet.cleaning.findings import Finding
from tabvet.cleaning.fixes import Fix, Risk
from tabvet.cleaning.grid import Grid
from tabvet.cleaning.options import ScanOptions
from tabvet.cleaning.tally import Tally


@dataclass(frozen=True, kw_only=True)
class Suspicion:
    """What a detector reports. Its cells are those with these `values`, or in these `rows`.

    With neither, it is about the column itself.
    """

    kind: str
    column: str | None
    risk: Risk
    evidence: str
    fix: Fix | None
    values: pl.Series | None = None
    rows: pl.Series | None = None
    alternatives: tuple[Fix, ...] = ()
    yields: bool = False  # it gives up the cells that any other finding has a fix for


@dataclass
class Survey:
    """A table, and what has been learnt of it so far."""

    grid: Grid
    options: ScanOptions
    target: Target | None  # its contract, if it has one
    can_rename: bool  # its format has a header to rename a column in
    tallies: dict[str, Tally] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    _mended: defaultdict[str | None, list[pl.Series]] = field(
        default_factory=lambda: defaultdict(list)
    )

    def add(self, finding: Finding) -> None:
        self.findings.append(finding)
        mended = finding.rows.filter(finding.cells["proposed"].is_not_null())
        self._mended[finding.column].append(mended)

    def unmended(self, column: str, cells: pl.DataFrame) -> pl.DataFrame:
        """Those of a column's cells for which no finding has a fix yet."""
        if not self._mended[column]:
            return cells
        return cells.filter(~pl.col("row").is_in(pl.concat(self._mended[column]).implode()))
