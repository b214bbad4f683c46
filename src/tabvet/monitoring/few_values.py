"""Counting a column's categories in the check's own pass."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import polars as pl

from tabvet.engines.measures import Counts, Fold
from tabvet.expr.tree import Expr


class FewValues(Fold[Counts]):
    """As `Frequencies`, if there are at most `limit` values. Past that, it counts none."""

    value: Expr
    limit: int
    where: Expr

    def inputs(self) -> Sequence[Expr]:
        return self.value, self.where

    def start(self) -> "_Counter":
        return _Counter(self.limit)


class _Counter:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._counts: Counter[Any] | None = Counter()

    def add(self, columns: Sequence[pl.Series]) -> None:
        if self._counts is None:
            return
        values, where = columns
        found = values.filter(where).alias("value").value_counts().drop_nulls()
        self._counts.update(dict(found.head(self._limit + 1).iter_rows()))
        if len(self._counts) > self._limit:
            self._counts = None

    def result(self) -> Counts:
        counts = self._counts or Counter()
        top = sorted(counts.items(), key=lambda each: (-each[1], each[0]))
        return Counts(tuple(top), len(counts), counts.total())
