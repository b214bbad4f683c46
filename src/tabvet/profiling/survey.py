"""Profiling local data: all columns in one pass, side by side on threads."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from tabvet.analytics import exact
from tabvet.analytics.census import DISTINCT_IN_MEMORY, Census, Question
from tabvet.analytics.spill import MEMORY_BYTES, Spool
from tabvet.engines import shift
from tabvet.engines.measures import Fold
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Expr
from tabvet.model import progress
from tabvet.model.threads import ahead
from tabvet.model.types import REAL, TEXT, Type
from tabvet.profiling import shapes
from tabvet.profiling.facts import SHAPES, Depth, Facts, Lengths, marks

# Rows are gathered into stretches, since each call into Polars has a fixed cost.
_STRETCH_CELLS, _FEWEST_ROWS, _MOST_ROWS = 1_600_000, 16_000, 90_000
_DISTINCT_CELLS = 4_000_000
_SAMPLED_TEXTS = 4000
_GROUPS, _SLICE_ROWS, _SLICE_CELLS, _SLICE_BYTES = 16, 1 << 20, 1 << 21, 24 << 20
_FIRST_SLICE_ROWS, _PIECE_ROWS = 1 << 17, 1 << 18


class Reading(NamedTuple):
    stored: Expr
    cell: Expr
    value: Expr

    @classmethod
    def of(cls, column: Column) -> "Reading":
        return cls(column.field, column.cell, column.value)


class Survey(Fold[list[Facts]]):
    """The facts of each column."""

    readings: tuple[Reading, ...]
    depth: Depth

    def inputs(self) -> Sequence[Expr]:
        return [value for reading in self.readings for value in reading]

    def start(self) -> "_Surveyor":
        return _Surveyor(self.readings, self.depth)


def survey_by_column(
    frame: pl.LazyFrame, rows: int, readings: Sequence[Reading], depth: Depth, label: str
) -> list[Facts]:
    """For a frame that reads a few columns cheaply. Each cell is still read once."""

    def survey(group: Sequence[Reading]) -> dict[Reading, Facts]:
        surveys = {reading: _ColumnSurvey(reading, depth, len(group)) for reading in group}
        inputs = {value: str(at) for at, value in enumerate(dict.fromkeys(chain(*group)))}
        read = frame.select(to_polars(value).alias(name) for value, name in inputs.items())
        for piece in _pieces(read, rows):
            for reading, column in surveys.items():
                stored, cells, values = (piece[inputs[value]] for value in reading)
                column.note_missing(stored, cells)
                column.add([values])
        return {reading: column.finish() for reading, column in surveys.items()}

    slow_first = sorted(readings, key=lambda reading: reading.value.type != TEXT)
    width = min(math.ceil(len(readings) / _GROUPS), max(_SLICE_CELLS // min(rows, _SLICE_ROWS), 1))
    groups = [slow_first[at : at + width] for at in range(0, len(readings), width)]
    found: dict[Reading, Facts] = {}
    for _, done in ahead(survey, groups, min(pl.thread_pool_size(), 4), held=len(groups)):
        found |= done.result()
        progress.report(label, len(found), len(readings))
    return [found[reading] for reading in readings]


def _pieces(frame: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    """Read in slices of bounded size: a stream costs more, and runs ahead of a slow consumer."""
    start, size = 0, _FIRST_SLICE_ROWS
    while start < rows:
        read = frame.slice(start, size).collect(engine="in-memory")
        yield from read.iter_slices(_PIECE_ROWS)
        start += size
        some = read[::101]
        fitting = int(some.height * _SLICE_BYTES / (some.estimated_size() + 1))
        size = min(max(fitting, _FIRST_SLICE_ROWS), _SLICE_ROWS)


class _Surveyor:
    def __init__(self, readings: Sequence[Reading], depth: Depth) -> None:
        self._columns = [_ColumnSurvey(reading, depth, len(readings)) for reading in readings]
        self._stretch = min(max(_STRETCH_CELLS // len(readings), _FEWEST_ROWS), _MOST_ROWS)
        self._waiting: list[list[pl.Series]] = []
        self._rows = 0
        self._pool = ThreadPoolExecutor(pl.thread_pool_size())
        self._running: Iterator[None] = iter(())

    def add(self, columns: Sequence[pl.Series]) -> None:
        for column, stored, cells in zip(self._columns, columns[::3], columns[1::3], strict=True):
            column.note_missing(stored, cells)
        self._waiting.append(list(columns[2::3]))
        self._rows += len(columns[0])
        if self._rows >= self._stretch:
            self._hand_over()

    def result(self) -> list[Facts]:
        with self._pool:
            self._hand_over()
            list(self._running)
            return list(self._pool.map(_ColumnSurvey.finish, self._columns))

    def _hand_over(self) -> None:
        list(self._running)  # one stretch at a time keeps each column's order, and bounds memory
        self._running = self._pool.map(
            _ColumnSurvey.add, self._columns, zip(*self._waiting, strict=True)
        )
        self._waiting, self._rows = [], 0


class _ColumnSurvey:
    def __init__(self, reading: Reading, depth: Depth, width: int) -> None:
        type = reading.value.type
        self._facts, self._depth = Facts(type), depth
        self._may_be_nan = reading.stored.type == REAL
        self._ordered = shift.is_ordered(type)
        self._spool = Spool(2 * MEMORY_BYTES // width) if depth.exact else None
        self._extent = _Texts(self._facts) if type == TEXT else _Values(self._facts)
        questions: list[Question] = ["distinct", "top"]
        self._census = Census(
            [*questions, "ranks"] if self._ordered else questions,
            limit=max(min(DISTINCT_IN_MEMORY, _DISTINCT_CELLS // width), 2000),
            spool=self._spool,
            observer=self._extent.observe,
        )

    def note_missing(self, stored: pl.Series, cells: pl.Series) -> None:
        self._facts.missing += (missing := cells.null_count())
        if self._may_be_nan and missing > stored.null_count():
            self._facts.nan += int(stored.is_nan().sum())

    def add(self, pieces: Sequence[pl.Series]) -> None:
        values = pl.concat(pieces, rechunk=True) if pieces[1:] else pieces[0]
        self._facts.count += (count := values.count())
        if _is_plain(self._facts.type):
            self._census.add(values if count == len(values) else values.drop_nulls())

    def finish(self) -> Facts:
        facts, census = self._facts, self._census
        if not _is_plain(facts.type):
            return facts
        top = self._depth.top if self._ordered else max(self._depth.top, shift.MOST_CATEGORIES)
        with self._spool or nullcontext(), census.finished(top) as (counted, ranking):
            facts.distinct, facts.top = counted.distinct, counted.top.rows()
            facts.estimated = {q: census.method(q) for q in ("distinct", "top", "ranks")}
            self._extent.finish(census.tally, self._spool)
            if ranking and ranking.rows:
                self._place(ranking)
        return facts

    def _place(self, ranking: exact.Ranking) -> None:
        facts = self._facts
        found = ranking.quantiles(shift.CUT_FRACTIONS)
        facts.quantiles = dict(zip(shift.CUT_FRACTIONS, found, strict=True))
        thresholds, take = marks(facts, self._depth)
        take(ranking.below(thresholds))


def _is_plain(type: Type) -> bool:
    return type.kind != "other"


def _total(values: pl.Series, counts: pl.Series | None) -> Any:
    return (values if counts is None else values * counts).sum()


class _Values:
    """Extremes and, for numbers, moments and signs."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.rows, self._mean, self._squares = 0, 0.0, 0.0

    def observe(self, values: pl.Series, counts: pl.Series | None, /) -> None:
        facts = self.facts
        if values.is_empty():
            return
        least: Any = values.min()
        most: Any = values.max()
        if values.dtype.is_float() and math.inf in (most, -least):
            finite = values.is_finite()
            facts.infinite += _total(~finite, counts)
            self.observe(values.filter(finite), None if counts is None else counts.filter(finite))
            return
        facts.least = least if facts.least is None else min(facts.least, least)
        facts.most = most if facts.most is None else max(facts.most, most)
        rows = len(values) if counts is None else int(counts.sum())
        if facts.type.is_number:
            self._add_numbers(exact.as_floats(values), counts, rows, least)
        self.rows += rows

    def _add_numbers(
        self, line: pl.Series, counts: pl.Series | None, rows: int, least: Any
    ) -> None:
        if least <= 0:
            self.facts.zeros += _total(line == 0, counts)
            self.facts.negatives += _total(line < 0, counts)
        mean = _total(line, counts) / rows
        apart = line - mean
        # Chan's update, which stays accurate where a sum of squares would cancel.
        step, share = mean - self._mean, rows / (self.rows + rows)
        self._squares += _total(apart * apart, counts) + step * (step * self.rows * share)
        self._mean += step * share

    def finish(self, tally: pl.DataFrame | None, spool: Spool | None) -> None:
        facts = self.facts
        if not self.rows or not shift.is_ordered(facts.type):
            return
        if not facts.type.is_number:
            facts.span = tuple(exact.as_floats(pl.Series([facts.least, facts.most])))
            return
        facts.span = low, high = float(facts.least), float(facts.most)
        if math.isfinite(self._mean):
            facts.mean = min(max(self._mean, low), high)
        if self.rows > 1 and math.isfinite(self._squares):
            facts.std = math.sqrt(self._squares / (self.rows - 1)) if low < high else 0.0


class _Texts(_Values):
    """Lengths too, and shapes: from the tally if there is one, else from a sample or the spool."""

    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self._lengths: list[tuple[Any, Any, int, int]] = []
        self._sample, self._rate = pl.Series("value", dtype=pl.String), 1.0

    def observe(self, values: pl.Series, counts: pl.Series | None, /) -> None:
        if values.is_empty():
            return
        super().observe(values, counts)
        lengths = values.str.len_chars().cast(pl.Int64)
        empty = 0 if (least := lengths.min()) else _total(lengths == 0, counts)
        self._lengths.append((least, lengths.max(), _total(lengths, counts), empty))
        if counts is not None:
            return
        if self.rows * self._rate > 2 * _SAMPLED_TEXTS:
            rate = _SAMPLED_TEXTS / self.rows
            self._sample = self._sample.sample(fraction=rate / self._rate, seed=0)
            self._rate = rate
        drawn = values.sample(fraction=self._rate, seed=self.rows).to_frame("value")
        self._sample.append(exact.detached(drawn)["value"])

    def finish(self, tally: pl.DataFrame | None, spool: Spool | None) -> None:
        if not self.rows:
            return
        facts = self.facts
        least, most, total, empty = zip(*self._lengths, strict=True)
        facts.lengths = Lengths(min(least), sum(total) / self.rows, max(most), sum(empty))
        runs = facts.lengths.vary
        if tally is not None:
            facts.shapes = shapes.commonest_shapes(tally, SHAPES, runs=runs)
        elif spool:
            facts.shapes = shapes.commonest_of_many(spool.scan(), self._sample, SHAPES, runs=runs)
        else:
            sampled = shapes.commonest_shapes(exact.tally(self._sample), SHAPES, runs=runs)
            facts.shapes = [(s, round(n * self.rows / len(self._sample))) for s, n in sampled]
            facts.estimated["shapes"] = "sample"
