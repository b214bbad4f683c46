"""Sorting and counting in NumPy, where it beats Polars. Importing it pays only for many values."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Numbers = NDArray[Any]
_STRETCH = 1 << 17
_NOBODY = np.uint32(2**32 - 1)

# glibc hands each freed megabyte back to the system, and faults it in again for the next batch,
# until it has seen one larger block freed.
np.empty(1 << 24, np.uint8)


def numbers_of(values: pl.Series) -> Numbers:
    """Numbers, dates or datetimes as they are stored."""
    numbers = values.to_numpy()
    return numbers.view(np.int64) if numbers.dtype.kind == "M" else numbers


def in_order(numbers: Numbers) -> Numbers:
    """Keys and times often come sorted. Integers that lie close sort twice as fast in 32 bits."""
    if (numbers[1:] >= numbers[:-1]).all():
        return numbers
    least, span = _extent(numbers)
    if span >= 1 << 32:
        return np.sort(numbers)
    offsets = np.subtract(numbers, least, out=np.empty(len(numbers), np.uint32), casting="unsafe")
    offsets.sort()
    return np.add(offsets, least, dtype=np.int64)


def counted(numbers: Numbers) -> tuple[Numbers, Numbers]:
    """The distinct numbers in order, and the count of each."""
    least, span = _extent(numbers)
    if span > len(numbers) // 2:
        return runs(in_order(numbers))
    counts = np.bincount(numbers - least)
    present = np.flatnonzero(counts)
    return present + least, counts[present]


def runs(ordered: Numbers) -> tuple[Numbers, Numbers]:
    """The same, of sorted numbers. All NaNs are one value, as in Polars."""
    is_edge = np.ones(len(ordered) + 1, bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_edge[1:-1])
    if ordered.dtype.kind == "f":
        is_edge[ordered.searchsorted(np.nan) + 1 : -1] = False
    edges = np.flatnonzero(is_edge)
    return ordered if len(edges) > len(ordered) else ordered[edges[:-1]], np.diff(edges)


def counted_by_hash(values: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
    """A tally of most of the values, and the strays: the rows whose value is not in that tally.

    Each row is compared with the one that first took its hash's slot. On a long column that is
    several times as fast as grouping.
    """
    values = values.rechunk()
    owners = np.full(2 << len(values).bit_length(), _NOBODY)
    counts, strays = np.zeros(len(values), np.uint32), [values.clear()]
    for start in range(0, len(values), _STRETCH):
        these = values.slice(start, _STRETCH)
        rows = np.arange(start, start + len(these), dtype=np.uint32)
        slots = slots_of(these, len(owners), seed=len(values))  # the strays get another chance
        found = owners.take(slots)
        free = np.flatnonzero(found == _NOBODY)
        owners[slots[free]] = rows[free]
        found[free] = owners.take(slots[free])
        later = np.flatnonzero(found != rows)
        these = these[pl.Series(later.astype(np.uint32))]
        differs = these != values[pl.Series(found[later])]
        strays.append(these.filter(differs))
        np.add.at(counts, np.delete(found, later[differs.to_numpy()]), np.uint32(1))
    owns = counts > 0
    tally = {"value": values.filter(pl.Series(owns)), "count": counts[owns].astype(np.int64)}
    return pl.DataFrame(tally), pl.concat(strays, rechunk=True)


def slots_of(values: pl.Series, size: int, seed: int = 0) -> Numbers:
    """Each value's place in a table whose size is a power of two."""
    slots: Numbers = values.hash(seed).to_numpy().view(np.int64) & (size - 1)
    return slots


def _extent(numbers: Numbers) -> tuple[int, float]:
    """The least integer, and how far it is to the greatest. Floats never lie close."""
    if numbers.dtype.kind == "f":
        return 0, np.inf
    least = int(numbers.min())
    return least, int(numbers.max()) - least


class Codebook:
    """Counts values that were seen before, exactly, in a third of the time that grouping takes.

    A value's hash picks the one known value that it may be, and a comparison decides.
    """

    _SLOTS_EACH, _MOST_SLOTS = 32, 1 << 19

    def __init__(self, tally: pl.DataFrame) -> None:
        self._known = tally["value"].rechunk()
        self._counts = tally["count"].to_numpy().copy()
        slots = min(1 << (self._SLOTS_EACH * tally.height).bit_length(), self._MOST_SLOTS)
        self._codes = np.zeros(slots, np.uint32)
        # The commoner value keeps a shared slot, in whatever order the tally came.
        rarest_first = np.lexsort((self._known.hash().to_numpy(), self._counts))
        self._codes[slots_of(self._known, slots)[rarest_first]] = rarest_first

    def count(self, values: pl.Series) -> pl.Series:
        """Count the values that it knows, and give the others."""
        codes = self._codes.take(slots_of(values, len(self._codes)))
        self._counts += np.bincount(codes, minlength=len(self._counts))
        differs = self._known[pl.Series(codes)] != values
        if not differs.any():
            return values.clear()
        unknown = differs.arg_true()
        np.subtract.at(self._counts, codes[unknown.to_numpy()], 1)
        return values[unknown]

    def tally(self) -> pl.DataFrame:
        """The tally that it was made from, with all that it has counted since."""
        return pl.DataFrame({"value": self._known, "count": self._counts.copy()})
