"""Counts and first examples, gathered a batch at a time."""

from collections.abc import Callable
from typing import Any

import polars as pl

from tabvet.engines.local.judging import Verdicts
from tabvet.engines.measures import Example, Failures, Flaws, RowMeasure
from tabvet.sources.table import FILE, LINE, ROW, Batch, Flaw, spelt_rows, with_location

OTHER_ROW = "__tabvet_other_row"

Answers = dict[Any, Any]  # for each measure
OnFailing = Callable[[RowMeasure, pl.DataFrame], None]
NewTally = Callable[[RowMeasure], "Tally"]


class Tally:
    """The failing rows of one measure. `on_failing` is handed all of them, from any thread."""

    def __init__(self, measure: RowMeasure, limit: int, on_failing: OnFailing | None) -> None:
        self.measure, self.on_failing = measure, on_failing
        self.shown = [field.name for field in measure.show]
        self.limit = max(limit, 1)  # the first failure's row is always reported
        self.failed = 0
        self.untested = 0
        self._first: list[dict[str, Any]] = []

    def add_verdicts(self, rows: pl.DataFrame, holds: Verdicts) -> None:
        """Judged rows, which must come in row order."""
        if isinstance(holds, int):
            self.untested += holds
            return
        self.untested += holds.null_count()
        if holds.all():
            return
        self.failed += len(holds) - holds.null_count() - int(holds.sum())
        room = self.limit - len(self._first)
        if not (room or self.on_failing):
            return
        failing = (~holds).arg_true()
        if self.on_failing:
            self.on_failing(self.measure, with_location(rows, self.shown)[failing])
        if room:
            earliest = with_location(rows, self.shown)[failing.head(room)]
            self._first += spelt_rows(earliest, self.shown)

    def add_failing(self, rows: pl.DataFrame, among: int | None = None) -> None:
        """Rows that all fail, in any order. They may be only the first `among` so many."""
        self.failed += among or rows.height
        if self.on_failing:
            self.on_failing(self.measure, rows)
        if len(self._first) == self.limit:
            rows = rows.filter(pl.col(ROW) < self._first[-1][ROW])
        earliest = with_location(rows, [*self.shown, OTHER_ROW])[rows[ROW].arg_sort()[: self.limit]]
        merged = sorted(self._first + spelt_rows(earliest, self.shown), key=lambda row: row[ROW])
        self._first = merged[: self.limit]

    def answer(self, tested: int) -> Failures:
        return Failures(tested, self.failed, tuple(map(self._example, self._first)))

    def _example(self, row: dict[str, Any]) -> Example:
        return Example(
            values={name: row[name] for name in self.shown},
            row=row[ROW],
            line=row.get(LINE),
            file=row.get(FILE),
            other_row=row.get(OTHER_ROW),
        )


class FlawTally:
    def __init__(self, limit: int) -> None:
        self.limit = max(limit, 1)
        self.records = 0
        self.counts = {True: 0, False: 0}
        self._first: list[Flaw] = []

    def add(self, batch: Batch) -> None:
        self.records += batch.records
        for flaw in batch.flaws:
            self.counts[flaw.fatal] += 1
            if self.counts[flaw.fatal] <= self.limit:
                self._first.append(flaw)

    def answer(self) -> Flaws:
        return Flaws(self.records, self.counts[True], self.counts[False], tuple(self._first))
