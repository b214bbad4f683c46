"""Counting a column's values exactly, batch by batch, for as long as few are distinct."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import polars as pl

from tabvet.analytics import exact

if TYPE_CHECKING:
    from tabvet.analytics.arrays import Codebook

DISTINCT_IN_MEMORY = 1 << 16
_DISTINCT_CELLS = 4_000_000
_WORTH_A_CODEBOOK = 50_000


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
        self._rows = self._rows_at_merge = 0

    def add(self, values: pl.Series, counts: pl.Series | None = None) -> None:
        """With `counts`, each value stands for so many rows."""
        if counts is not None:
            self._tallies.append(pl.DataFrame({"value": values, "count": counts}))
            return
        self._rows += (rows := len(values))
        if self._book:
            values = exact.detached(self._book.count(values))
            if len(values) > rows // 2:  # the values drift, as sorted ones do
                self._close_book()
        if len(values):
            self._waiting.append(values)

    def has_room(self) -> bool:
        """False only past `limit` distinct values, though not always at once."""
        is_due = self._rows >= max(2 * self._rows_at_merge, _WORTH_A_CODEBOOK)
        if self._waiting and (is_due or sum(map(len, self._waiting)) > self._limit):
            values = pl.concat(self._waiting)
            if not self._rows_at_merge and self._plainly_too_many(values):
                return False
            self._tallies.append(exact.tally(values))
            self._waiting = []
        if not self._tallies or not (is_due or sum(map(len, self._tallies)) > self._limit):
            return True
        whole = self.whole()
        if whole.height > self._limit:
            return False
        if self._rows >= _WORTH_A_CODEBOOK and not _tallies_quickly(whole["value"]):
            from tabvet.analytics.arrays import Codebook

            self._book, self._tallies = Codebook(whole), []
        return True

    def whole(self) -> pl.DataFrame:
        """The tally so far. Something must have been added."""
        self._close_book()
        if self._waiting and not self._tallies:
            whole = exact.tally(pl.concat(self._waiting))
        else:
            whole = exact.merged([*self._tallies, *map(exact.tally, self._waiting)])
        self._tallies, self._waiting, self._rows_at_merge = [whole], [], self._rows
        return whole

    def contents(self) -> Iterator[tuple[pl.Series, pl.Series | None]]:
        """All that was added, in a fixed order: values with their counts, or as they came."""
        if self._tallies or self._book:
            whole = self.whole()
            whole = whole[whole["value"].hash().arg_sort()]
            yield whole["value"], whole["count"]
        yield from ((values, None) for values in self._waiting)

    def _plainly_too_many(self, values: pl.Series) -> bool:
        """An estimate costs a tenth of a tally, and errs by far less than this margin."""
        most = 1.1 * self._limit
        return (
            len(values) > most
            and cast(int, values.head(2 * self._limit).hash().approx_n_unique()) > most
        )

    def _close_book(self) -> None:
        if self._book:
            self._tallies.append(self._book.tally())
        self._book = None


def _tallies_quickly(distinct: pl.Series) -> bool:
    """Whether these are flags, or whole numbers or days that lie close together."""
    if distinct.dtype not in (pl.Int64, pl.Date):
        return distinct.dtype == pl.Boolean
    places = exact.as_floats(distinct)
    return bool((places - places.min() < _WORTH_A_CODEBOOK // 5).all())
