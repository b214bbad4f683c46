"""Keeping all of a column's values, for exact answers: in memory while there is room for them."""

import threading
from typing import Self

import polars as pl

from tabvet.analytics.spill import MEMORY_BYTES, Spool

HOARDED_BYTES = 600 << 20


class Allowance:
    """Memory that several columns share. Few of them need any, and which is not known before."""

    def __init__(self) -> None:
        self._left, self._lock = HOARDED_BYTES, threading.Lock()

    def take(self, size: int) -> bool:
        with self._lock:
            granted = size <= self._left
            self._left -= size * granted
        return granted

    def give_back(self, size: int) -> None:
        with self._lock:
            self._left += size


class Hoard:
    """One of so many `columns`. Once the allowance runs out, its values move to temporary files."""

    def __init__(self, allowance: Allowance, columns: int) -> None:
        self._allowance, self._taken = allowance, 0
        self._held: list[pl.Series] | None = []
        self._spool = Spool(MEMORY_BYTES // columns)

    def append(self, values: pl.Series) -> None:
        views = 16 * len(values) if values.dtype == pl.String else 0  # the estimate leaves them out
        if self._held is not None and self._allowance.take(
            size := int(values.estimated_size()) + views
        ):
            self._held.append(values.alias("value"))
            self._taken += size
            return
        for each in (*(self._held or ()), values):
            self._spool.append(each.to_frame("value"))
        self._let_go()

    def scan(self) -> pl.LazyFrame:
        """All the values, in the column `value`. Some must have been appended."""
        return pl.concat(self._held).to_frame().lazy() if self._held else self._spool.scan()

    def _let_go(self) -> None:
        self._allowance.give_back(self._taken)
        self._held, self._taken = None, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._let_go()
        self._spool.__exit__(*error)
