"""Sketches: estimates of a column from one pass, in memory that does not grow with the rows.

Each takes batches without nulls. None draws random numbers, so the same batches give the same
estimates.
"""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabvet.analytics.exact import Ranking, as_floats, commonest, detached

Hashes = NDArray[np.uint64]
_Points = tuple[NDArray[np.float64], NDArray[np.int64]]


class HyperLogLog:
    """The number of distinct values, with a standard error of 0.4%."""

    _REGISTERS = 1 << 16
    _EMPTY = 2**32 - 1

    def __init__(self) -> None:
        # Each register's least hash. Its leading zeros are counted only once, at the end.
        self._least = np.full(self._REGISTERS, self._EMPTY, np.uint32)

    def add(self, hashes: Hashes) -> None:
        hashes = hashes[hashes < np.uint64(int(self._least.max()) << 32)]
        np.minimum.at(self._least, hashes.astype(np.uint16), (hashes >> 32).astype(np.uint32))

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

    def add(self, values: pl.Series, hashes: Hashes) -> None:
        ordered = np.sort(hashes)
        reach = max(len(ordered) // self._SHARE, 1)
        common = _distinct(ordered[reach:][ordered[reach:] == ordered[:-reach]])
        if self._watched is None:  # a flat column has top values too
            common = np.append(common, hashes[:100])
        else:
            common = common[~pl.Series(common).is_in(self._watched["hash"].implode()).to_numpy()]
        watched = [] if self._watched is None else [self._watched]
        if len(common):
            batch = pl.DataFrame({"value": values, "hash": hashes})
            new = batch.filter(pl.col("hash").is_in(pl.Series(common).implode())).unique("hash")
            watched.append(new.with_columns(count=pl.lit(0, pl.Int64)))
        known = pl.concat(watched)
        wanted = known["hash"].to_numpy()
        found = ordered.searchsorted(wanted, "right") - ordered.searchsorted(wanted, "left")
        known = known.with_columns(count=known["count"] + pl.Series(found))
        if known.height > 2 * self._SHARE:
            known = commonest(known, self._SHARE)
        self._watched = detached(known) if len(common) else known

    def top(self, limit: int) -> pl.DataFrame:
        assert self._watched is not None
        return commonest(self._watched.drop("hash"), limit)


def _distinct(ordered: Hashes) -> Hashes:
    return ordered[np.diff(ordered, prepend=~ordered[:1]) != 0]


class QuantileDigest:
    """Weighted points that stand for the values, finer towards the ends, where outliers are.

    Digests of equal depth are merged in pairs, and each merge moves a rank by at most 1 in 4,096.
    """

    _STEPS, _EXACT_TAIL = 2048, 256

    def __init__(self) -> None:
        self._levels: dict[int, _Points] = {}

    def add(self, values: pl.Series) -> None:
        if values.is_empty():
            return
        ordered = np.sort(as_floats(values).to_numpy())
        middles, weights = self._groups(len(ordered))
        points, depth = (ordered[middles], weights), 0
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
