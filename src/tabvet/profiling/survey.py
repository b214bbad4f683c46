"""Profiling a column of local data, in one pass."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import polars as pl

from tabvet.analytics import exact
from tabvet.analytics.census import Census, Question
from tabvet.analytics.exact import count_present, total
from tabvet.analytics.hoard import Allowance, Hoard
from tabvet.analytics.streaming import detached
from tabvet.analytics.tallying import distinct_limit
from tabvet.engines import shift
from tabvet.engines.measures import ValueFold
from tabvet.expr.columns import Column
from tabvet.expr.tree import Expr
from tabvet.model.types import OTHER, REAL, TEXT
from tabvet.profiling import shapes
from tabvet.profiling.facts import SHAPES, Depth, Facts, Lengths, marks

_SAMPLED_TEXTS = 4000
_NARROW = 10_000


class Survey(ValueFold[Facts]):
    """The facts of a column."""

    cell: Expr
    value: Expr
    depth: Depth
    allowance: Allowance

    @classmethod
    def of(cls, column: Column, depth: Depth, allowance: Allowance) -> "Survey":
        return cls(column.field, column.cell, column.value, depth, allowance)

    def inputs(self) -> Sequence[Expr]:
        return self.stored, self.cell, self.value

    def start(self, columns: int = 1) -> "_Surveyor":
        return _Surveyor(self, columns)


class _Surveyor:
    def __init__(self, survey: Survey, columns: int) -> None:
        type = survey.value.type
        self._facts, self._depth = Facts(type), survey.depth
        self._may_be_nan = survey.stored.type == REAL
        self._ordered = shift.is_ordered(type)
        self._hoard = Hoard(survey.allowance, columns) if survey.depth.exact else None
        self._extent = _Texts(self._facts) if type == TEXT else _Values(self._facts)
        questions: list[Question] = ["distinct", "top"]
        self._census = Census(
            [*questions, "ranks"] if self._ordered else questions,
            limit=distinct_limit(columns),
            hoard=self._hoard,
            observer=self._extent.observe,
        )

    def add(self, columns: Sequence[pl.Series], counts: pl.Series | None = None) -> None:
        facts, (stored, cells, values) = self._facts, columns
        values = exact.on_calendar(values)
        if cells.has_nulls():
            facts.missing += total(cells.is_null(), counts)
        if self._may_be_nan and cells.null_count() > stored.null_count():
            facts.nan += total(stored.is_nan(), counts)
        facts.count += count_present(values, counts)
        if facts.type == OTHER:
            return
        if values.has_nulls():
            counts = None if counts is None else counts.filter(values.is_not_null())
            values = values.drop_nulls()
        self._census.add(values, counts)

    def result(self) -> Facts:
        facts, census = self._facts, self._census
        if facts.type == OTHER:
            return facts
        top = self._depth.top if self._ordered else max(self._depth.top, shift.MOST_CATEGORIES)
        with self._hoard or nullcontext(), census.finished(top) as (counted, ranking):
            facts.distinct, facts.top = counted.distinct, counted.top.rows()
            facts.estimated = {q: census.method(q) for q in ("distinct", "top", "ranks")}
            self._extent.finish(census.tally, self._hoard)
            if ranking and ranking.rows:
                self._place(ranking)
        return facts

    def _place(self, ranking: exact.Ranking) -> None:
        facts = self._facts
        found = ranking.quantiles(shift.CUT_FRACTIONS)
        facts.quantiles = dict(zip(shift.CUT_FRACTIONS, found, strict=True))
        thresholds, take = marks(facts, self._depth)
        take(ranking.below(thresholds))


class _Values:
    """Extremes and, for numbers, moments and signs."""

    def __init__(self, facts: Facts) -> None:
        self.facts = facts
        self.rows, self._mean, self._squares = 0, 0.0, 0.0
        self._origin: Any = 0  # the mean is measured from here

    def observe(self, values: pl.Series, counts: pl.Series | None, /) -> None:
        facts = self.facts
        if values.is_empty():
            return
        least: Any = values.min()
        most: Any = values.max()
        if values.dtype.is_float() and math.inf in (most, -least):
            finite = values.is_finite()
            facts.infinite += total(~finite, counts)
            self.observe(values.filter(finite), None if counts is None else counts.filter(finite))
            return
        facts.least = least if facts.least is None else min(facts.least, least)
        facts.most = most if facts.most is None else max(facts.most, most)
        rows = len(values) if counts is None else int(counts.sum())
        if facts.type.is_number:
            self._add_numbers(values, counts, rows, least, most)
        self.rows += rows

    def _add_numbers(
        self, values: pl.Series, counts: pl.Series | None, rows: int, least: Any, most: Any
    ) -> None:
        line, origin = exact.as_floats(values), 0
        if least <= 0:
            self.facts.zeros += total(line == 0, counts)
            self.facts.negatives += total(line < 0, counts)
        if abs(least) > (most - least) * _NARROW:  # floats would round away how they differ
            line, origin = exact.as_floats(values - pl.Series([least], dtype=values.dtype)), least
        if not self.rows:
            self._origin = origin
        mean = total(line, counts) / rows
        apart = line - mean
        # Chan's update, which stays accurate where a sum of squares would cancel.
        step, share = float(origin - self._origin) + mean - self._mean, rows / (self.rows + rows)
        self._squares += total(apart * apart, counts) + step * (step * self.rows * share)
        self._mean += step * share

    def finish(self, tally: pl.DataFrame | None, hoard: Hoard | None) -> None:
        facts = self.facts
        if not self.rows or not shift.is_ordered(facts.type):
            return
        if not facts.type.is_number:
            facts.span = tuple(exact.as_floats(pl.Series([facts.least, facts.most])))
            return
        facts.span = low, high = float(facts.least), float(facts.most)
        if math.isfinite(self._mean):
            facts.mean = min(max(float(self._origin) + self._mean, low), high)
        if self.rows > 1 and math.isfinite(self._squares):
            facts.std = math.sqrt(self._squares / (self.rows - 1))


class _Texts(_Values):
    """Lengths too, and shapes: from the tally if there is one, else from a sample or the hoard."""

    def __init__(self, facts: Facts) -> None:
        super().__init__(facts)
        self._lengths: list[tuple[Any, Any, int, int]] = []
        self._sample, self._rate = pl.Series("value", dtype=pl.String), 1.0

    def observe(self, values: pl.Series, counts: pl.Series | None, /) -> None:
        if values.is_empty():
            return
        super().observe(values, counts)
        lengths = values.str.len_chars().cast(pl.Int64)
        empty = 0 if (least := lengths.min()) else total(lengths == 0, counts)
        self._lengths.append((least, lengths.max(), total(lengths, counts), empty))
        if counts is not None:
            return
        if self.rows * self._rate > 2 * _SAMPLED_TEXTS:
            rate = _SAMPLED_TEXTS / self.rows
            self._sample = self._sample.sample(fraction=rate / self._rate, seed=0)
            self._rate = rate
        drawn = values.sample(fraction=self._rate, seed=self.rows)
        self._sample.append(detached(drawn))

    def finish(self, tally: pl.DataFrame | None, hoard: Hoard | None) -> None:
        if not self.rows:
            return
        facts = self.facts
        least, most, characters, empty = zip(*self._lengths, strict=True)
        facts.lengths = Lengths(min(least), sum(characters) / self.rows, max(most), sum(empty))
        runs = facts.lengths.vary
        if tally is not None:
            facts.shapes = shapes.commonest_shapes(tally, SHAPES, runs=runs)
        elif hoard:
            facts.shapes = shapes.commonest_of_many(hoard.scan(), self._sample, SHAPES, runs=runs)
        else:
            sampled = shapes.commonest_shapes(exact.tally(self._sample), SHAPES, runs=runs)
            facts.shapes = [(s, round(n * self.rows / len(self._sample))) for s, n in sampled]
            facts.estimated["shapes"] = "sample"
