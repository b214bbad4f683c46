"""A column's values from one pass: counted exactly while few are distinct, and then sketched."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from math import inf
from typing import Literal, Protocol

import polars as pl

from tabvet.analytics import exact
from tabvet.analytics.exact import Counted, Ranking
from tabvet.analytics.hoard import Hoard
from tabvet.analytics.tallying import DISTINCT_IN_MEMORY, RunningTally

Question = Literal["distinct", "top", "ranks"]
METHODS: dict[Question, str] = {
    "distinct": "hyperloglog",
    "top": "lossy_counting",
    "ranks": "quantile_digest",
}
EXACT = "exact"
_REPLAYED = 1 << 17


class Observer(Protocol):
    """Sees each value once: singly, or in a tally with its `counts`."""

    def __call__(self, values: pl.Series, counts: pl.Series | None, /) -> None: ...


class Census:
    """Give it batches without nulls, and then ask the `questions`.

    Past `limit` distinct values the answers are estimates, unless there is a `hoard` to keep the
    values in. Infinities are counted as values, and left out of the ranks.
    """

    def __init__(
        self,
        questions: Collection[Question],
        *,
        limit: int = DISTINCT_IN_MEMORY,
        hoard: Hoard | None = None,
        observer: Observer = lambda values, counts: None,
    ) -> None:
        self.rows = 0
        self._questions, self._limit, self._hoard = questions, limit, hoard
        self._observer = observer
        self.tally: pl.DataFrame | None = None  # of all the values, if finishing made one
        self._counting: RunningTally | None = RunningTally(limit)
        self._dtype: pl.DataType = pl.Null()

    def add(self, values: pl.Series, counts: pl.Series | None = None) -> None:
        """With `counts`, each value stands for so many rows."""
        self._dtype = values.dtype
        if values.is_empty():
            return
        self.rows += len(values) if counts is None else int(counts.sum())
        if self._counting and not self._counting.has_room():
            self._give_up(self._counting)
        if self._counting:
            self._counting.add(values, counts)
        else:
            self._stream(values, counts)

    def method(self, question: Question) -> str:
        return EXACT if self._counting or self._hoard else METHODS[question]

    @contextmanager
    def finished(self, top: int = 0) -> Iterator[tuple[Counted, Ranking | None]]:
        """The counts, with the `top` commonest values, and the ranking if it was asked for."""
        wants_ranks = "ranks" in self._questions
        if self._counting:
            whole = self._counting.whole() if self.rows else self._nothing()
            if wants_ranks:  # which also fixes the order in which floats are summed
                whole = exact.in_order(whole)
            self._observer(whole["value"], whole["count"])
            self._keep(whole)
            ranking = Ranking.of(_less_infinities(whole)) if wants_ranks else None
            yield exact.summed([whole], top), ranking
        elif self._hoard is None:
            yield self._estimates(top), self._sketches.digest.ranking() if wants_ranks else None
        elif not wants_ranks:
            yield exact.count_values(self._hoard.scan(), top, self._keep), None
        else:
            values = self._hoard.scan()
            with exact.ranked(_finite(values)) as ranking:
                if ranking.rows == self.rows:
                    yield exact.summed(ranking.tallies(), top), ranking
                else:
                    yield exact.count_values(values, top), ranking

    def _keep(self, whole: pl.DataFrame) -> None:
        self.tally = whole

    def _nothing(self) -> pl.DataFrame:
        return exact.tally(pl.Series(dtype=self._dtype))

    def _give_up(self, counting: RunningTally) -> None:
        from tabvet.analytics.sketches import Sketches  # few columns need NumPy

        self._counting, self._sketches = None, Sketches(self._questions)
        for values, counts in counting.contents():
            self._stream(values, counts)

    def _stream(self, values: pl.Series, counts: pl.Series | None) -> None:
        for rows in [values] if counts is None else _one_by_one(values, counts):
            self._observer(rows, None)
            if self._hoard:
                self._hoard.append(rows)
            else:
                self._sketches.add(rows)

    def _estimates(self, top: int) -> Counted:
        wanted = "top" in self._questions
        commonest = self._sketches.frequent.top(top) if wanted else self._nothing()
        return Counted(commonest, min(self._sketches.distinct.estimate(), self.rows), self.rows)


def _one_by_one(values: pl.Series, counts: pl.Series) -> Iterator[pl.Series]:
    """Each value as often as it was counted, in batches."""
    ends = counts.cum_sum()
    for start in range(0, ends[-1], _REPLAYED):
        ranks = pl.int_range(start, min(start + _REPLAYED, ends[-1]), eager=True)
        yield values[ends.search_sorted(ranks, "right")]


def _less_infinities(ordered: pl.DataFrame) -> pl.DataFrame:
    values = ordered["value"]
    if not (len(values) and values.dtype.is_float()):
        return ordered
    return ordered[int(values[0] == -inf) : len(values) - (values[-1] == inf)]


def _finite(frame: pl.LazyFrame) -> pl.LazyFrame:
    is_float = frame.collect_schema()["value"].is_float()
    return frame.filter(pl.col("value").is_finite()) if is_float else frame
