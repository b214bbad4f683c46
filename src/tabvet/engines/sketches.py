"""Estimates as measures, which ride along in a local table's scan.

Each is exact while the column has at most 65,536 distinct values, and its answer names the method.
A database would have to stream its rows: ask it for an `Aggregate` or `Frequencies` instead.
"""

from collections.abc import Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import polars as pl

from tabvet.analytics.census import Census, Question
from tabvet.analytics.exact import Counted, Ranking
from tabvet.engines.measures import Counts, Fold
from tabvet.expr.tree import Expr

T = TypeVar("T")


class Estimate(NamedTuple, Generic[T]):
    """`method` is `exact` or the sketch's name; `rows` counts the present values."""

    value: T
    method: str
    rows: int


class _Sketch(Fold[Estimate[T]]):
    value: Expr

    def inputs(self) -> Sequence[Expr]:
        return (self.value,)


class Distinct(_Sketch[int]):
    """The number of distinct present values, within 2%."""

    def start(self) -> "_Gatherer[int]":
        return _Gatherer("distinct", lambda counted, _: counted.distinct)


class Quantiles(_Sketch[list[float | None]]):
    """Quantiles of the finite numbers, within 1% in rank. Each is None where there are none."""

    fractions: tuple[float, ...]

    def start(self) -> "_Gatherer[list[float | None]]":
        def read(_: Counted, ranking: Any) -> list[float | None]:
            return [v if v is None else float(v) for v in ranking.quantiles(self.fractions)]

        return _Gatherer("ranks", read)


class TopValues(_Sketch[Counts]):
    """The `limit` commonest present values. An estimated count is never too high."""

    limit: int

    def start(self) -> "_Gatherer[Counts]":
        def read(counted: Counted, _: object) -> Counts:
            return Counts(tuple(counted.top.rows()), counted.distinct, counted.rows)

        return _Gatherer("top", read, self.limit)


class _Gatherer(Generic[T]):
    def __init__(
        self, question: Question, read: Callable[[Counted, Ranking | None], T], top: int = 0
    ) -> None:
        self._census, self._question, self._read, self._top = (
            Census([question]),
            question,
            read,
            top,
        )

    def add(self, columns: Sequence[pl.Series]) -> None:
        self._census.add(columns[0].drop_nulls())

    def result(self) -> Estimate[T]:
        with self._census.finished(self._top) as found:
            method = self._census.method(self._question)
            return Estimate(self._read(*found), method, self._census.rows)
