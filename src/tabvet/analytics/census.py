"""A column's values from one pass: counted exactly while few are distinct, and then sketched."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Literal, Protocol, TypeVar

import polars as pl

from tabvet.analytics import exact
from tabvet.analytics.exact import Counted, Ranking
from tabvet.analytics.spill import Spool

Question = Literal["distinct", "top", "ranks"]
METHODS: dict[Question, str] = {
    "distinct": "hyperloglog",
    "top": "lossy_counting",
    "ranks": "quantile_digest",
}
F = TypeVar("F", pl.DataFrame, pl.LazyFrame)
EXACT = "exact"
DISTINCT_IN_MEMORY = 1 << 16
_REPLAYED = 1 << 17


class Observer(Protocol):
    """Sees each value once: singly, or in a tally with its `counts`."""

    def __call__(self, values: pl.Series, counts: pl.Series | None, /) -> None: ...


class Census:
    """Give it batches without nulls, and then ask the `questions`.

    Past `limit` distinct values the answers are estimates, unless there is a `spool` to keep the
    values in. Infinities are counted as values, and left out of the ranks.
    """

    def __init__(
        self,
        questions: Collection[Question],
        *,
        limit: int = DISTINCT_IN_MEMORY,
        spool: Spool | None = None,
        observer: Observer = lambda values, counts: None,
    ) -> None:
        self.rows = 0
        self._questions, self._limit, self._spool = questions, limit, spool
        self._observer = observer
        self.tally: pl.DataFrame | None = None  # of all the values, if finishing made one
        self._tallies: list[pl.DataFrame] | None = []
        self._dtype: pl.DataType = pl.Null()

    def add(self, values: pl.Series) -> None:
        self._dtype = values.dtype
        if values.is_empty():
            return
        if not self.rows and len(values) > 1.5 * self._limit:  # a part shows if counting will pay
            self.add(values.head(trial := int(1.25 * self._limit)))
            values = values.slice(trial)
        self.rows += len(values)
        if self._tallies is not None and sum(map(len, self._tallies)) > self._limit:
            self._tallies = [exact.merged(self._tallies)] if self._tallies[1:] else self._tallies
            if self._tallies[0].height > self._limit:
                self._give_up_counting(self._tallies[0])
        if self._tallies is None:
            self._stream(values)
        else:
            self._tallies.append(exact.detached(exact.tally(values)))

    def method(self, question: Question) -> str:
        return EXACT if self._tallies is not None or self._spool else METHODS[question]

    @contextmanager
    def finished(self, top: int = 0) -> Iterator[tuple[Counted, Ranking | None]]:
        """The counts, with the `top` commonest values, and the ranking if it was asked for."""
        wants_ranks = "ranks" in self._questions
        if self._tallies is not None:
            none = [exact.tally(pl.Series(dtype=self._dtype))]
            whole = exact.merged(self._tallies) if self._tallies[1:] else (self._tallies or none)[0]
            self._observer(whole["value"], whole["count"])
            self._keep(whole)
            yield exact.summed([whole], top), Ranking.of(_finite(whole)) if wants_ranks else None
        elif self._spool is None:
            yield self._estimates(top), self._sketches.digest.ranking() if wants_ranks else None
        elif not wants_ranks:
            yield exact.count_values(self._spool.scan(), top, self._keep), None
        else:
            values = self._spool.scan()
            with exact.ranked(_finite(values)) as ranking:
                if ranking.rows == self.rows:
                    yield exact.summed(ranking.tallies(), top), ranking
                else:
                    yield exact.count_values(values, top), ranking

    def _keep(self, whole: pl.DataFrame) -> None:
        self.tally = whole

    def _give_up_counting(self, counts: pl.DataFrame) -> None:
        from tabvet.analytics.sketches import Sketches  # few columns need NumPy

        self._tallies = None
        self._sketches = Sketches(self._questions)
        counts = counts[counts["value"].hash().arg_sort()]  # a tally comes in no fixed order
        ends = counts["count"].cum_sum()
        for start in range(0, ends[-1], _REPLAYED):
            ranks = pl.int_range(start, min(start + _REPLAYED, ends[-1]), eager=True)
            self._stream(counts["value"][ends.search_sorted(ranks, "right")])

    def _stream(self, values: pl.Series) -> None:
        self._observer(values, None)
        if self._spool:
            self._spool.append(values.to_frame("value"))
        else:
            self._sketches.add(values)

    def _estimates(self, top: int) -> Counted:
        none = exact.tally(pl.Series(dtype=self._dtype))
        commonest = self._sketches.frequent.top(top) if "top" in self._questions else none
        return Counted(commonest, min(self._sketches.distinct.estimate(), self.rows), self.rows)


def _finite(frame: F) -> F:
    is_float = frame.collect_schema()["value"].is_float()
    return frame.filter(pl.col("value").is_finite()) if is_float else frame
