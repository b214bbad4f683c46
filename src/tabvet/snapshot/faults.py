"""Measuring every source at once.

A policy may ask thousands of checks of tables that are tiny. So all cells go into one table, each
with the number of its column, and the engine answers one measure for each kind of check.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import accumulate
from math import inf
from typing import NamedTuple

import polars as pl

from tabvet.engines.local.engine import LocalEngine
from tabvet.engines.local.tallies import OTHER_ROW
from tabvet.engines.measures import Failing, Repeats, RowMeasure
from tabvet.expr import build, functions
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Field
from tabvet.model import grammar
from tabvet.model.types import INT, REAL, TEXT, Spelling
from tabvet.snapshot.cells import Sheet
from tabvet.snapshot.policy import Policy
from tabvet.sources.frames import from_frame
from tabvet.sources.table import ROW

_COLUMN, _CELL = Field(INT, "column"), Field(TEXT, "cell")
# Unlike a file's, a snapshot's number may have no space around it.
_NUMBER = build.if_(
    functions.shaped(_CELL, grammar.REAL), Column("cell", TEXT, Spelling(type="real")).value
)
_REASON = build.if_(
    build.is_null(_NUMBER),
    "not_numeric",
    build.if_(build.lt(_NUMBER, Field(REAL, "min")), "below_min", "above_max"),
)
_IN_RANGE = Failing(
    build.coalesce(build.between(_NUMBER, Field(REAL, "min"), Field(REAL, "max")), False)
)
_REPEATS = Repeats((_COLUMN, _CELL))


class Fault(NamedTuple):
    row: int | None
    cell: str | None
    reason: str
    first_row: int | None = None


class Faults(NamedTuple):
    """How many a check found. They are made one by one, in row order, as they are asked for."""

    total: int = 0
    each: Iterable[Fault] = ()


class Measured:
    """Columns are numbered on from one source to the next."""

    def __init__(self, sheets: Sequence[Sheet], policy: Policy) -> None:
        starts = accumulate((len(sheet.columns) for sheet in sheets), initial=0)
        placed = list(zip(sheets, starts, strict=False))
        self._numbers = {
            (sheet.id, name): start + at
            for sheet, start in placed
            for at, name in enumerate(sheet.columns)
        }
        self._cells = pl.concat(
            sheet.cells.with_columns(pl.col("column") + start) for sheet, start in placed
        )
        counts = self._cells.group_by("column").agg(pl.len(), pl.col("cell").n_unique())
        self._counts = {number: (present, distinct) for number, present, distinct in counts.rows()}
        self._present = _by_column(self._cells_of(policy.not_null_columns).drop("cell"))
        ranges = {each.column: each.bounds for each in policy.numeric_ranges}
        self._failing = {
            "unique": self._repeats(policy.unique_columns),
            "numeric_range": self._outside(ranges),
        }

    def counts(self, sheet: Sheet, column: str) -> tuple[int, int]:
        """Nulls, and distinct values other than null."""
        present, distinct = self._counts.get(self._numbers[sheet.id, column], (0, 0))
        return sheet.rows - present, distinct

    def faults(self, sheet: Sheet, check: str, column: str) -> Faults:
        if (number := self._numbers.get((sheet.id, column))) is None:
            return Faults(1, [Fault(None, None, "missing_column")])
        if check == "not_null":
            nulls = self.counts(sheet, column)[0]
            return Faults(nulls, _gaps(self._present.get(number), nulls))
        if (found := self._failing.get(check, {}).get(number)) is None:
            return Faults()
        return Faults(found.height, (Fault(*found.row(at)) for at in range(found.height)))

    def _cells_of(self, names: Collection[str]) -> pl.DataFrame:
        wanted = set(names)
        numbers = [number for (_, name), number in self._numbers.items() if name in wanted]
        return self._cells.filter(pl.col("column").is_in(numbers))

    def _repeats(self, names: Collection[str]) -> dict[int, pl.DataFrame]:
        repeating = [number for number, (n, distinct) in self._counts.items() if distinct < n]
        cells = self._cells_of(names).filter(pl.col("column").is_in(repeating))
        if (found := _failing(cells, _REPEATS)) is None:
            return {}
        first = cells["row"].gather(found[OTHER_ROW] - 1)
        repeats = cells[found[ROW] - 1]
        return _by_column(repeats.with_columns(reason=pl.lit("duplicate_value"), first_row=first))

    def _outside(self, ranges: Mapping[str, Mapping[str, float]]) -> dict[int, pl.DataFrame]:
        limits = [ranges.get(name, {}) for _, name in self._numbers]
        cells = self._cells_of(ranges)
        for side, none in (("min", -inf), ("max", inf)):
            bounds = pl.Series(side, [float(each.get(side, none)) for each in limits], pl.Float64)
            cells = cells.with_columns(bounds.gather(cells["column"]))
        found = _failing(cells, _IN_RANGE)
        outside = cells.clear() if found is None else cells[found[ROW] - 1]
        faults = outside.select("column", "row", "cell", reason=to_polars(_REASON))
        return _by_column(pl.concat([faults, *_barely_outside(cells, limits)]).sort("row"))


def _barely_outside(
    cells: pl.DataFrame, limits: Sequence[Mapping[str, float]]
) -> Iterator[pl.DataFrame]:
    """From 2^53 on, a whole number beyond a bound can be the same float. Its digits decide."""
    for side, sign, reason in (("min", -1, "below_min"), ("max", 1, "above_max")):
        large = cells.filter(pl.col(side).is_finite(), pl.col(side).abs() >= 2.0**53)
        if not large.is_empty():
            ties = large.filter(to_polars(_NUMBER) == pl.col(side)).select("column", "row", "cell")
            beyond = [
                Decimal(cell).compare(Decimal(repr(limits[column][side]))) == sign
                for column, _, cell in ties.iter_rows()
            ]
            yield ties.filter(pl.Series(beyond, dtype=pl.Boolean)).with_columns(
                reason=pl.lit(reason)
            )


def _failing(cells: pl.DataFrame, measure: RowMeasure) -> pl.DataFrame | None:
    """The engine's failing rows, in order. Its row numbers are positions in `cells`, from 1."""
    found: list[pl.DataFrame] = []

    def keep(failed: RowMeasure, rows: pl.DataFrame) -> None:
        found.append(rows.select(name for name in (ROW, OTHER_ROW) if name in rows))

    if not cells.is_empty():
        LocalEngine(from_frame(cells), 1, on_failing=keep).measure([measure])
    return pl.concat(found).sort(ROW) if found else None


def _by_column(cells: pl.DataFrame) -> dict[int, pl.DataFrame]:
    parts = cells.partition_by("column", as_dict=True, include_key=False)
    return {number: part for (number,), part in parts.items()}


def _gaps(present: pl.DataFrame | None, count: int) -> Iterator[Fault]:
    """The nth null's row is n, plus the number of present cells with fewer nulls before them."""
    rows = () if present is None else present["row"]
    for nth in range(1, count + 1):
        before = bisect_left(range(len(rows)), nth, key=lambda at: rows[at] - at - 1)
        yield Fault(nth + before, None, "null_value")
