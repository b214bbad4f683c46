"""Sketches: estimates of a column from one pass, in memory that does not grow with the rows.

Each takes batches without nulls. None draws random numbers, so the same batches give the same
estimates.
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabvet.analytics.exact import NUMPY_SORTS, Ranking, as_floats, commonest, detached

Hashes = NDArray[np.uint64]
Keys = NDArray[Any]
_Points = tuple[NDArray[np.float64], NDArray[np.int64]]


# glibc hands each freed megabyte back to the system, and faults it in again for the next batch,
# until it has seen one larger block freed.
np.empty(1 << 24, np.uint8)


class Sketches:
    """The three together, which share one hashing and, for numbers, one sort of each batch."""

    def __init__(self, questions: Collection[str]) -> None:
        self._questions = questions
        self.distinct, self.frequent, self.digest = (
            HyperLogLog(),
            FrequentValues(),
            QuantileDigest(),
        )

    def add(self, values: pl.Series) -> None:
        keys: Keys = values.hash().to_numpy()
        self.distinct.add(keys)
        wants_top, wants_ranks = "top" in self._questions, "ranks" in self._questions
        if is_own_key := values.dtype in NUMPY_SORTS:
            keys = values.to_physical().to_numpy()
        ordered = np.sort(keys) if wants_top or wants_ranks else keys
        if wants_top:
            self.frequent.add(values, keys, ordered)
        if wants_ranks:
            self.digest.add(pl.Series(ordered).cast(values.dtype) if is_own_key else values.sort())


class HyperLogLog:
    """The number of distinct values, with a standard error of 0.4%."""

    _REGISTERS = 1 << 16
    _EMPTY = 2**32 - 1

    def __init__(self) -> None:
        # Each register's least hash. Its leading zeros are counted only once, at the end.
        self._least = np.full(self._REGISTERS, self._EMPTY, np.uint32)

    def add(self, hashes: Hashes) -> None:
        registers, rest = (hashes & 0xFFFF).view(np.int64), (hashes >> 32).astype(np.uint32)
        np.minimum.at(self._least, registers, rest)

    def estimate(self) -> int:
        """Ertl's estimator (arXiv:1702.01284), which needs no table of corrections."""
        size, used = self._REGISTERS, self._least[self._least != self._EMPTY]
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

    def __init__(self) -> None:
        self._watched: pl.DataFrame | None = None

    def add(self, values: pl.Series, keys: Keys, ordered: Keys) -> None:
        """Equal values have equal `keys`, and `ordered` is those keys sorted."""
        reach = max(len(ordered) // self._SHARE, 1)
        common = pl.Series(ordered[reach:][ordered[reach:] == ordered[:-reach]])
        if self._watched is None:  # a flat column has top values too
            common = pl.concat([common, pl.Series(keys[:100])])
        elif len(common):
            common = common.filter(~common.is_in(self._watched["key"].implode()))
        watched = [] if self._watched is None else [self._watched]
        if len(common):
            batch = pl.DataFrame({"value": values, "key": keys})
            new = batch.filter(pl.col("key").is_in(common.implode())).unique("key")
            watched.append(new.with_columns(count=pl.lit(0, pl.Int64)))
        known = pl.concat(watched)
        wanted = known["key"].to_numpy()
        found = ordered.searchsorted(wanted, "right") - ordered.searchsorted(wanted, "left")
        known = known.with_columns(count=known["count"] + pl.Series(found))
        if known.height > 2 * self._SHARE:
            known = commonest(known, self._SHARE)
        self._watched = detached(known) if len(common) else known

    def top(self, limit: int) -> pl.DataFrame:
        assert self._watched is not None
        return commonest(self._watched.drop("key"), limit)


class QuantileDigest:
    """Weighted points that stand for the values, finer towards the ends, where outliers are.

    Digests of equal depth are merged in pairs, and each merge moves a rank by at most 1 in 4,096.
    """

    _STEPS, _EXACT_TAIL = 2048, 256

    def __init__(self) -> None:
        self._levels: dict[int, _Points] = {}

    def add(self, ordered: pl.Series) -> None:
        """A sorted batch. Infinities are left out."""
        if ordered.dtype.is_float() and (ordered[0] == -math.inf or ordered[-1] == math.inf):
            ordered = ordered.filter(ordered.is_finite())
        if ordered.is_empty():
            return
        middles, weights = self._groups(len(ordered))
        points, depth = (as_floats(ordered[middles]).to_numpy(), weights), 0
        while depth in self._levels:
            both, weights = _in_order([points, self._levels.pop(depth)])
            ends = weights.cumsum()
            middles, weights = self._groups(int(ends[-1]))
            points, depth = (both[ends.searchsorted(middles, "right")], weights), depth + 1
        self._levels[depth] = points

    def ranking(self) -> Ranking:
        """Of the values' places on the number line."""
        empty = (np.empty(0), np.empty(0, np.int64))
        values, weights = _in_order([empty, *self._levels.values()])
        return Ranking.of(pl.DataFrame({"value": values, "count": weights}))

    def _groups(self, rows: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The middle rank and the size of each group of neighbours."""
        tail = np.append(np.arange(self._EXACT_TAIL), np.geomspace(self._EXACT_TAIL, rows, 256))
        edges = np.concatenate([np.linspace(0, rows, self._STEPS + 1), tail, rows - tail])
        ranks = np.sort(edges.round().clip(0, rows).astype(np.int64))
        sizes = np.diff(ranks)
        return (ranks[:-1] + sizes // 2)[sizes > 0], sizes[sizes > 0]


def _in_order(digests: list[_Points]) -> _Points:
    values, weights = (np.concatenate(part) for part in zip(*digests, strict=True))
    order = values.argsort(kind="stable")
    return values[order], weights[order]
