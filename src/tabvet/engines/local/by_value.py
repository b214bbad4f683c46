"""Driving the folds of single columns: side by side on threads, and once for each distinct value.

While a column has few distinct values it is only tallied. Those are then parsed and judged once,
however many rows hold them.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from itertools import chain, zip_longest
from typing import Any, TypeVar

import polars as pl

from tabvet.analytics.tallying import RunningTally, distinct_limit
from tabvet.engines.local.evaluating import Evaluator
from tabvet.engines.measures import Fold, ValueFold, grouped, only
from tabvet.expr.tree import Expr

R = TypeVar("R")

# Rows are gathered into stretches, since each call into Polars has a fixed cost.
_STRETCH_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1_600_000, 16_000, 90_000
_STRETCH_BYTES, _STRETCH_BYTES_EACH = 24 << 20, 100_000
_COLUMNS_IN_A_PASS, _CELLS_IN_A_PASS = 16, 1_400_000


class ByValue(Fold[dict[ValueFold[Any], Any]]):
    """Each of these folds' answers. They are grouped by their column."""

    columns: tuple[tuple[ValueFold[Any], ...], ...]

    def inputs(self) -> Sequence[Expr]:
        return [folds[0].stored for folds in self.columns]

    def start(self) -> "_Columns":
        return _Columns(self.columns)


def bundled(folds: Sequence[Fold[Any]]) -> list[Fold[Any]]:
    """The folds, with all those of single columns as one."""
    others = [fold for fold in folds if not isinstance(fold, ValueFold)]
    columns = tuple(map(tuple, _by_column(folds)))
    return [*others, ByValue(columns)] if columns else others


def unbundled(answers: dict[Any, Any]) -> dict[Any, Any]:
    for bundle in only(ByValue, answers):
        answers |= answers.pop(bundle)
    return answers


def in_passes(folds: Sequence[Fold[Any]], rows: int) -> list[list[Fold[Any]]]:
    """Where columns can be read apart, a few at a time make for longer stretches."""
    columns = _by_column(folds)
    count = math.ceil(len(columns) / max(_COLUMNS_IN_A_PASS, _CELLS_IN_A_PASS // max(rows, 1)))
    passes: list[list[Fold[Any]]] = [[*chain(*columns[at::count])] for at in range(count)] or [[]]
    passes[0] += [fold for fold in folds if not isinstance(fold, ValueFold)]
    return passes if folds else []


def _by_column(folds: Sequence[Fold[Any]]) -> list[list[ValueFold[Any]]]:
    return grouped(only(ValueFold, folds), lambda fold: fold.stored)


class _Columns:
    def __init__(self, columns: Sequence[Sequence[ValueFold[Any]]]) -> None:
        self._columns = [_Column(folds, len(columns)) for folds in columns]
        self._most_rows = min(max(_STRETCH_CELLS // len(columns), _FEWEST_ROWS), _MOST_ROWS)
        self._most_bytes = max(_STRETCH_BYTES, _STRETCH_BYTES_EACH * len(columns))
        self._waiting: list[Sequence[pl.Series]] = []
        self._rows, self._bytes = 0, 0.0
        self._pool = ThreadPoolExecutor(pl.thread_pool_size())
        self._running: list[Future[None]] = []

    def add(self, columns: Sequence[pl.Series]) -> None:
        self._waiting.append(columns)
        self._rows += len(columns[0])
        if self._rows < self._most_rows:
            self._bytes += sum(c.head(64).estimated_size() for c in columns) * len(columns[0]) / 64
        if self._rows >= self._most_rows or self._bytes >= self._most_bytes:
            self._hand_over()

    def result(self) -> dict[ValueFold[Any], Any]:
        try:
            if not self._running:
                self._feed_at_once()
            elif self._waiting:
                self._hand_over()
            found = self._queue(column.finish for column in self._columns)
            return {fold: answer for each in found for fold, answer in each.result().items()}
        finally:
            self._pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C waits for nothing

    def _hand_over(self) -> None:
        stretch = zip(self._columns, self._stretch(), strict=True)
        self._running = self._queue(partial(column.add, pieces) for column, pieces in stretch)

    def _queue(self, steps: Iterable[Callable[[], R]]) -> list[Future[R]]:
        """Start each column's next step after its last. Waiting for those bounds the memory."""
        queued = [
            self._pool.submit(_after, last, step)
            for step, last in zip_longest(steps, self._running)
        ]
        for last in self._running:
            last.result()
        return queued

    def _feed_at_once(self) -> None:
        """A table of one stretch gains more by parsing its columns together than by tallies."""
        evaluator = Evaluator([value for column in self._columns for value in column.inputs])
        stored = zip(self._columns, self._stretch(), strict=True)
        rows = evaluator.evaluate(pl.DataFrame({c.name: pl.concat(pieces) for c, pieces in stored}))
        for column in self._columns:
            column.feed(evaluator, rows)

    def _stretch(self) -> Iterator[tuple[pl.Series, ...]]:
        """Each column's waiting pieces."""
        waiting, self._waiting, self._rows, self._bytes = self._waiting, [], 0, 0
        return zip(*waiting, strict=True)


def _after(last: Future[None] | None, step: Callable[[], R]) -> R:
    if last:
        last.result()
    return step()


class _Column:
    """The folds of one stored column."""

    def __init__(self, folds: Sequence[ValueFold[Any]], width: int) -> None:
        self.name = folds[0].stored.name
        self.inputs = [value for fold in folds for value in fold.inputs()]
        self._accumulators = {fold: fold.start(width) for fold in folds}
        can_be_tallied = folds[0].stored.type.kind not in ("other", "null")
        self._tally = RunningTally(distinct_limit(width)) if can_be_tallied else None
        self._nulls, self._null = 0, pl.Series([None])

    def add(self, pieces: Sequence[pl.Series]) -> None:
        stored = pl.concat(pieces)
        if self._tally and not self._tally.has_room():
            self._stop_tallying()
        if not self._tally:
            self._evaluate(stored, None)
        elif nulls := stored.null_count():
            self._nulls, self._null = self._nulls + nulls, stored.clear(1)
            self._tally.add(stored.drop_nulls())
        else:
            self._tally.add(stored)

    def feed(self, by: Evaluator, rows: pl.DataFrame, counts: pl.Series | None = None) -> None:
        for fold, accumulator in self._accumulators.items():
            accumulator.add(by.columns(rows, fold.inputs()), counts)

    def finish(self) -> dict[ValueFold[Any], Any]:
        self._stop_tallying()
        return {fold: each.result() for fold, each in self._accumulators.items()}

    def _stop_tallying(self) -> None:
        for stored, counts in self._tally.contents() if self._tally else ():
            self._evaluate(stored, counts)
        if self._nulls:
            self._evaluate(self._null, pl.Series([self._nulls]))
        self._tally, self._nulls = None, 0

    def _evaluate(self, stored: pl.Series, counts: pl.Series | None) -> None:
        self.feed(self._evaluator, self._evaluator.evaluate(stored.to_frame(self.name)), counts)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.inputs)
