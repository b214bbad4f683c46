"""Counting values exactly, in a third of the time that grouping them takes."""

import numpy as np
import polars as pl

from tabvet.analytics.arrays import Numbers
from tabvet.analytics.streaming import detached

_SLOTS_EACH = 4


class Codebook:
    """A value's hash picks a slot, which belongs to the first value that came there.

    A comparison then decides whether it is that value. The few that find their slot taken by
    another are the *strays*, and are left to the caller.
    """

    def __init__(self, dtype: pl.DataType, distinct: int) -> None:
        """It has room for about so many `distinct` values."""
        self._codes = np.zeros(1 << (_SLOTS_EACH * distinct).bit_length(), np.int32)
        self._known = pl.Series("value", dtype=dtype)  # a slot holds a position here, plus one
        self._counts = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return len(self._known)

    def count(self, values: pl.Series) -> pl.Series:
        """Count these values, none of which is null, and give the strays."""
        slots = values.hash().to_numpy().view(np.int64) & (len(self._codes) - 1)
        codes = self._codes.take(slots)
        if not codes.all():
            free = np.flatnonzero(codes == 0)
            self._learn(values, free, slots[free])
            codes[free] = self._codes.take(slots[free])
        codes -= 1
        np.add.at(self._counts, codes, 1)
        differs = self._known[pl.Series(codes.view(np.uint32))] != values
        if not differs.any():
            return values.clear()
        strays = differs.arg_true()
        np.subtract.at(self._counts, codes[strays.to_numpy()], 1)
        return detached(values[strays])

    def tally(self) -> pl.DataFrame:
        return pl.DataFrame([self._known, pl.Series("count", self._counts.copy())])

    def _learn(self, values: pl.Series, rows: Numbers, slots: Numbers) -> None:
        """Give each of these free slots to one of the rows that came there."""
        self._codes[slots] = rows
        won = self._codes.take(slots) == rows
        new = detached(values[pl.Series(rows[won].astype(np.uint32))])
        self._codes[slots[won]] = np.arange(len(new)) + len(self._known) + 1
        self._known = pl.concat([self._known, new], rechunk=True)
        self._counts = np.append(self._counts, np.zeros(len(new), np.int64))
