"""Sorting and counting in NumPy, where it beats Polars. Importing it pays only for many values."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Numbers = NDArray[Any]

# glibc hands each freed megabyte back to the system, and faults it in again for the next batch,
# until it has seen one larger block freed. It heeds none over 32 MB.
np.empty(30 << 20, np.uint8)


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


def _extent(numbers: Numbers) -> tuple[int, float]:
    """The least integer, and how far it is to the greatest. Floats never lie close."""
    if numbers.dtype.kind == "f":
        return 0, np.inf
    least = int(numbers.min())
    return least, int(numbers.max()) - least
