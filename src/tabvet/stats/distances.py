"""How far apart two distributions are, and whether chance alone could put them there.

Each function takes the two samples' counts over the same bins or categories.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

Counts = Sequence[float]


class Test(NamedTuple):
    """A statistic, and the chance of one as large if both samples had the same source."""

    statistic: float
    p_value: float


def psi(before: Counts, after: Counts) -> float:
    """The population stability index. By custom, 0.1 is a moderate shift and 0.25 a large one.

    Half a row is added to each bin, so an empty one weighs as much as the sample's size warrants.
    """
    ours, theirs = (_shares([n + 0.5 for n in side]) for side in _occupied(before, after))
    return sum((b - a) * math.log(b / a) for a, b in zip(ours, theirs, strict=True))


def total_variation(before: Counts, after: Counts) -> float:
    """The share of rows that would have to move to make the two equal."""
    return sum(abs(a - b) for a, b in zip(_shares(before), _shares(after), strict=True)) / 2


def kolmogorov_smirnov(before: Counts, after: Counts) -> Test:
    """The widest gap between the cumulative shares of ordered bins. Bins can only narrow it."""
    ours, theirs = sum(before), sum(after)
    if not ours or not theirs:
        return Test(0.0, 1.0)
    steps = zip(accumulate(_shares(before)), accumulate(_shares(after)), strict=True)
    gap = max(abs(a - b) for a, b in steps)
    root = math.sqrt(ours * theirs / (ours + theirs))
    scaled = (root + 0.12 + 0.11 / root) * gap  # Stephens' correction for small samples
    if scaled < 0.2:  # the series converges slowly here, to 1
        return Test(gap, 1.0)
    tail = 2 * sum((-1) ** (k - 1) * math.exp(-2 * (k * scaled) ** 2) for k in range(1, 101))
    return Test(gap, min(max(tail, 0.0), 1.0))


def chi_square(before: Counts, after: Counts) -> Test:
    """Pearson's test of homogeneity. Categories too rare to test alone are pooled."""
    ours, theirs = sum(before), sum(after)
    if not ours or not theirs:
        return Test(0.0, 1.0)
    enough = 5 * (ours + theirs) / min(ours, theirs)
    pairs = list(zip(before, after, strict=True))
    rare = [pair for pair in pairs if sum(pair) < enough]
    cells = [pair for pair in pairs if sum(pair) >= enough]
    cells.append((sum(a for a, _ in rare), sum(b for _, b in rare)))
    terms = [(a * theirs - b * ours) ** 2 / (ours * theirs * (a + b)) for a, b in cells if a + b]
    return Test(sum(terms), _chi_square_tail(sum(terms), len(terms) - 1))


def _chi_square_tail(statistic: float, freedom: int) -> float:
    """The closed form for whole degrees of freedom, summed in logarithms against overflow."""
    half = statistic / 2
    if freedom < 1 or half <= 0:
        return 1.0
    odd = freedom % 2
    powers = (k + odd / 2 for k in range(freedom // 2))
    series = sum(math.exp(p * math.log(half) - half - math.lgamma(p + 1)) for p in powers)
    return min(series + odd * math.erfc(math.sqrt(half)), 1.0)


def _shares(counts: Counts) -> list[float]:
    total = sum(counts) or 1
    return [count / total for count in counts]


def _occupied(before: Counts, after: Counts) -> tuple[Counts, Counts]:
    pairs = [pair for pair in zip(before, after, strict=True) if any(pair)]
    return [a for a, _ in pairs], [b for _, b in pairs]
