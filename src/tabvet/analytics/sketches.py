"""Sketches: estimates of a column from one pass, in memory that does not grow with the rows.

Each takes batches without nulls. None draws random numbers, so the same batches give the same
estimates.
"""

import math
from collections.abc import Collection
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabvet.analytics.arrays import Numbers, in_order, numbers_of, runs
from tabvet.analytics.exact import NUMPY_SORTS, Ranking, as_floats, commonest
from tabvet.analytics.streaming import detached

Hashes = NDArray[np.uint64]
_Points = tuple[Numbers, NDArray[np.int64]]
_SLOTS = 1 << 16  # the low bits of a hash pick one
_HIGH_HALF = int(np.little_endian)
_STEPS, _EXACT_TAIL = 2048, 256


class Sketches:
    """The three together, which share one hashing and, for numbers, one sort of each batch."""

    def __init__(self, questions: Collection[str]) -> None:
        self._wants_top, self._wants_ranks = "top" in questions, "ranks" in questions
        self.distinct = HyperLogLog()
        self.frequent = FrequentValues()
        self.digest = QuantileDigest()

    def add(self, values: pl.Series) -> None:
        hashes: Hashes = values.hash().to_numpy()
        slots = hashes.view(np.int64) & (_SLOTS - 1)
        self.distinct.add(hashes, slots)
        if self._wants_ranks and values.dtype in NUMPY_SORTS:
            numbers = numbers_of(values)
            ordered = in_order(numbers)
            self.digest.add(ordered, values.dtype)
            if self._wants_top:
                self.frequent.add(values, numbers, ordered)
            return
        if self._wants_ranks:
            self.digest.add(as_floats(values.sort()).to_numpy(), pl.Float64())
        if self._wants_top:
            self.frequent.add_hashed(values, hashes, slots)


class HyperLogLog:
    """The number of distinct values, with a standard error of 0.4%."""

    _EMPTY = 2**32 - 1

    def __init__(self) -> None:
        # Each register's least hash. Its leading zeros are counted only once, at the end.
        self._least = np.full(_SLOTS, self._EMPTY, np.uint32)

    def add(self, hashes: Hashes, slots: Numbers) -> None:
        np.minimum.at(self._least, slots, hashes.view(np.uint32)[_HIGH_HALF::2])

    def estimate(self) -> int:
        """Ertl's estimator (arXiv:1702.01284), which needs no table of corrections."""
        size, used = _SLOTS, self._least[self._least != self._EMPTY]
        if not len(used):
            return 0
        power = sigma = 1 - len(used) / size
        for step in range(40):
            power *= power
            sigma += power * 2**step
        ranks = 33 - np.frexp(used.astype(np.float64))[1]
        return round(size**2 / (2 * math.log(2)) / (size * sigma + float(np.exp2(-ranks).sum())))


class FrequentValues:
    """The commonest values. No count is too high.

    A value is counted from the first batch of which it makes up one part in 5,000. So one that
    stays among the commonest is short by at most that share of the rows.
    """

    _SHARE = 5000
    _FIRST = 100  # are watched however rare, so that a flat column has top values too

    def __init__(self) -> None:
        self._values: pl.Series | None = None
        self._keys: Numbers = np.empty(0, np.uint64)
        self._counts: Numbers = np.empty(0, np.int64)

    def add(self, values: pl.Series, keys: Numbers, ordered: Numbers) -> None:
        """Equal values have equal `keys`. `ordered` is those keys sorted, or those that matter."""
        reach = self._reach(keys)
        common = ordered[reach:][ordered[reach:] == ordered[:-reach]]
        if self._values is None:
            self._values, self._keys = values.clear(), keys[:0]
            common = np.sort(np.append(common, keys[: self._FIRST]))
        if len(common):
            self._watch(values, keys, pl.Series(runs(common)[0]))
        self._counts += ordered.searchsorted(self._keys, "right") - ordered.searchsorted(self._keys)
        if len(self._keys) > 2 * self._SHARE:
            kept = np.argsort(-self._counts, kind="stable")[: self._SHARE]
            self._values = detached(self._values[kept])
            self._keys, self._counts = self._keys[kept], self._counts[kept]

    def add_hashed(self, values: pl.Series, hashes: Hashes, slots: Numbers) -> None:
        """Only the hashes in a crowded slot, or in that of a watched value, need sorting."""
        matters = np.bincount(slots, minlength=_SLOTS) > self._reach(hashes)
        watched = hashes[: self._FIRST] if self._values is None else self._keys
        matters[watched & (_SLOTS - 1)] = True
        self.add(values, hashes, np.sort(hashes.compress(matters.take(slots))))

    def top(self, limit: int) -> pl.DataFrame:
        return commonest(pl.DataFrame({"value": self._values, "count": self._counts}), limit)

    def _reach(self, keys: Numbers) -> int:
        """A value that occurs more often than this in the batch is common."""
        return max(len(keys) // self._SHARE, 1)

    def _watch(self, values: pl.Series, keys: Numbers, common: pl.Series) -> None:
        assert self._values is not None
        if (new := common.filter(~common.is_in(pl.Series(self._keys).implode()))).is_empty():
            return
        rows = pl.Series(keys).is_in(new.implode()).arg_true().to_numpy()
        found, first = np.unique(keys[rows], return_index=True)
        self._values = pl.concat([self._values, detached(values[rows[first]])], rechunk=True)
        self._keys = np.append(self._keys, found)
        self._counts = np.append(self._counts, np.zeros(len(found), np.int64))


class QuantileDigest:
    """Weighted points that stand for the values, finer towards the ends, where outliers are.

    Digests of equal depth are merged in pairs, and each merge moves a rank by at most 1 in 4,096.
    """

    def __init__(self) -> None:
        self._levels: dict[int, _Points] = {}
        self._dtype: pl.DataType = pl.Float64()

    def add(self, ordered: Numbers, dtype: pl.DataType) -> None:
        """A sorted batch of the numbers that values of this type are stored as. Less infinities."""
        self._dtype = dtype
        if ordered[0] == -math.inf or ordered[-1] == math.inf:
            ordered = ordered[np.isfinite(ordered)]
        if not len(ordered):
            return
        middles, weights = _groups(len(ordered))
        points, depth = (ordered[middles], weights), 0
        while depth in self._levels:
            both, weights = _merged([points, self._levels.pop(depth)])
            ends = weights.cumsum()
            middles, weights = _groups(int(ends[-1]))
            points, depth = (both[ends.searchsorted(middles, "right")], weights), depth + 1
        self._levels[depth] = points

    def ranking(self) -> Ranking:
        nothing = [(np.empty(0), np.empty(0, np.int64))]
        numbers, weights = _merged([*self._levels.values()] or nothing)
        values = pl.Series(numbers).cast(self._dtype)
        return Ranking.of(pl.DataFrame({"value": values, "count": weights}))


@lru_cache(64)
def _groups(rows: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The middle rank and the size of each group of neighbours."""
    tail = np.append(np.arange(_EXACT_TAIL), np.geomspace(_EXACT_TAIL, rows, 256))
    edges = np.concatenate([np.linspace(0, rows, _STEPS + 1), tail, rows - tail])
    ranks = np.sort(edges.round().clip(0, rows).astype(np.int64))
    sizes = np.diff(ranks)
    return (ranks[:-1] + sizes // 2)[sizes > 0], sizes[sizes > 0]


def _merged(digests: list[_Points]) -> _Points:
    values, weights = (np.concatenate(part) for part in zip(*digests, strict=True))
    order = values.argsort(kind="stable")
    return values[order], weights[order]
