"""Counting a column's values exactly, batch by batch, for as long as few are distinct."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, cast

import polars as pl

from tabvet.analytics import exact

if TYPE_CHECKING:
    from tabvet.analytics.codebook import Codebook

DISTINCT_IN_MEMORY = 1 << 16
_DISTINCT_CELLS = 4_000_000
_CLOSE = 10_000


def distinct_limit(columns: int) -> int:
    """How many distinct values to count in each of so many columns at once."""
    return max(min(DISTINCT_IN_MEMORY, _DISTINCT_CELLS // columns), 2000)


class RunningTally:
    """Takes batches without nulls. Ask whether it `has_room` before each."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._waiting: list[pl.Series] = []
        self._tallies: list[pl.DataFrame] = []
        self._book: Codebook | None = None

    def add(self, values: pl.Series, counts: pl.Series | None = None) -> None:
        """With `counts`, each value stands for so many rows."""
        if counts is not None:
            self._tallies.append(pl.DataFrame({"value": values, "count": counts}))
        elif self._book is None:
            self._waiting.append(values)
        elif len(strays := self._book.count(values)):
            self._waiting.append(strays)

    def has_room(self) -> bool:
        """False only past `limit` distinct values, though not always at once."""
        if sum(map(len, self._waiting)) > 1.2 * self._limit:  # enough to be plainly too many
            values = pl.concat(self._waiting)
            if not self._tallies and self._book is None:
                if self._plainly_too_many(values):
                    return False
                values = self._less_the_known(values)
            self._tallies.append(exact.tally(values))
            self._waiting = []
        if self._tallies and self._size() > self._limit:
            self._tallies = [exact.merged(self._tallies)]
        return self._size() <= self._limit

    def whole(self) -> pl.DataFrame:
        """The tally of all that was added, which must be something."""
        parts = [*self._tallies, *([self._book.tally()] if self._book else ())]
        if not self._waiting:
            return exact.merged(parts)
        rest = exact.tally(pl.concat(self._waiting))
        return exact.merged([*parts, rest]) if parts else rest

    def contents(self) -> Iterator[tuple[pl.Series, pl.Series | None]]:
        """All that was added, in a fixed order: values with their counts, or as they came."""
        if self._tallies:
            whole = self.whole()
            whole = whole[whole["value"].hash().arg_sort()]
            yield whole["value"], whole["count"]
        else:
            yield from ((values, None) for values in self._waiting)

    def _size(self) -> int:
        return sum(map(len, self._tallies)) + len(self._book or ())

    def _plainly_too_many(self, values: pl.Series) -> bool:
        """An estimate costs a tenth of a tally, and errs by far less than this margin."""
        most, some = 1.1 * self._limit, values.head(2 * self._limit)
        return len(some) > most and cast(int, some.hash().approx_n_unique()) > most

    def _less_the_known(self, values: pl.Series) -> pl.Series:
        """Open a codebook with these first values, unless their like are tallied as quickly."""
        if values.dtype == pl.Boolean:
            return values
        if values.dtype in (pl.Int64, pl.Date):
            numbers: Any = values.to_physical()
            if numbers.max() - numbers.min() < _CLOSE:
                return values
        from tabvet.analytics.codebook import Codebook

        self._book = Codebook(values.dtype, self._limit)
        return self._book.count(values)
