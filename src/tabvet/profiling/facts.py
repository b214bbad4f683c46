"""What is found out about a column, by either engine, and where its bins and fences go."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from msgspec import Struct

from tabvet.analytics.census import EXACT
from tabvet.analytics.exact import Threshold
from tabvet.engines import shift
from tabvet.model.errors import UsageError
from tabvet.model.types import DATE, INT, Type
from tabvet.stats import fences
from tabvet.stats.fences import Fences

BINS = 20
SHAPES = 5
_DAY = 86_400_000_000
# Round widths for bins of time, in seconds.
_CLOCK_STEPS = (1, 5, 15, 30, 60, 300, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)


class Depth(Struct, frozen=True):
    """How closely to look."""

    exact: bool = False
    top: int = 10
    outliers: fences.Method = "iqr"
    threshold: float | None = None

    def __post_init__(self) -> None:
        if self.outliers not in ("iqr", "zscore"):
            raise UsageError(f"unknown outlier method {self.outliers!r}. Use iqr or zscore.")
        if self.top < 0 or (self.threshold is not None and not self.threshold > 0):
            raise UsageError("top cannot be negative, and threshold must be above 0")


class Lengths(NamedTuple):
    least: int
    mean: float
    most: int
    empty: int

    @property
    def vary(self) -> bool:
        """Whether this is prose rather than codes, so that shapes should collapse their runs."""
        return self.most - self.least > 2


@dataclass
class Facts:
    """`count` is of the values that fit the type. Extremes and moments are of the finite ones."""

    type: Type
    missing: int = 0
    count: int = 0
    nan: int = 0
    infinite: int = 0
    zeros: int = 0
    negatives: int = 0
    distinct: int | None = None
    top: Sequence[tuple[Any, int]] = ()
    least: Any = None
    most: Any = None
    mean: float | None = None
    std: float | None = None
    lengths: Lengths | None = None
    shapes: Sequence[tuple[str, int]] = ()
    # From here on, dates and times are places on the number line.
    span: tuple[float, float] | None = None
    quantiles: dict[float, Any] = field(default_factory=dict)
    histogram: Sequence[tuple[float, float, int]] = ()
    fences: Fences | None = None
    outliers: int | None = None
    bins: shift.Bins | None = None
    estimated: dict[str, str] = field(default_factory=dict)

    def method(self, of: str) -> str:
        return self.estimated.get(of, EXACT)


def marks(facts: Facts, depth: Depth) -> tuple[list[Threshold], Callable[[Sequence[int]], None]]:
    """Where to count the values below, and a function that takes those counts into the facts."""
    edges = _edges(facts)
    cuts = shift.cuts_of(facts.quantiles.values())
    facts.fences = fence = _fences(facts, depth) if facts.type.is_number else None
    thresholds = [Threshold(edge, False) for edge in edges[1:-1]]
    thresholds += [Threshold(cut, True) for cut in cuts]
    thresholds += [Threshold(fence.low, False), Threshold(fence.high, True)] if fence else []

    def take(below: Sequence[int]) -> None:
        rows, inner = facts.count - facts.infinite, len(edges) - 2
        ends = [0, *below[:inner], rows]
        facts.histogram = [
            (edges[at], edges[at + 1], ends[at + 1] - ends[at]) for at in range(inner + 1)
        ]
        facts.bins = shift.ordered_bins(cuts, below[inner : inner + len(cuts)], rows)
        if fence:
            facts.outliers = below[-2] + rows - below[-1]

    return thresholds, take


def _fences(facts: Facts, depth: Depth) -> Fences | None:
    threshold = depth.threshold or fences.DEFAULT_THRESHOLDS[depth.outliers]
    if depth.outliers == "iqr":
        found = fences.iqr_fences(
            float(facts.quantiles[0.25]), float(facts.quantiles[0.75]), threshold
        )
    elif facts.mean is None or facts.std is None:
        return None
    else:
        found = fences.zscore_fences(facts.mean, facts.std, threshold)
    is_flag = facts.type == INT and facts.span == (0, 1)
    return found if all(map(math.isfinite, found)) and not is_flag else None


def _edges(facts: Facts) -> list[float]:
    """Round edges over the bulk of the values. A far tail gets one wide bin, not all the room."""
    assert facts.span
    least, most = low, high = facts.span
    # The quartiles are for small tables, where one wild value drags the 99th percentile along.
    for first, last, far, margin in ((0.01, 0.99, 1, 0), (0.25, 0.75, 50, 3)):
        start, end = float(facts.quantiles[first]), float(facts.quantiles[last])
        if width := end - start:
            low = start - margin * width if low < start - far * width else low
            high = end + margin * width if high > end + far * width else high
    step = _round_step(high / BINS - low / BINS, facts.type)
    if not step > (size := max(abs(low), abs(high))) * 1e-14 or size > 1e307:
        return [least, most]
    # Days are counted from the first, since no round number of them means anything.
    unit = {"date": 1, "datetime": min(step, _DAY)}.get(facts.type.kind, step)
    start = math.floor(low / unit) * unit
    places = max(-math.floor(math.log10(step)), 0)
    edges = [
        float(round(start + n * step, places)) for n in range(int(high / step - start / step) + 2)
    ]
    if facts.type.kind in ("real", "decimal") and edges[-2] >= most:
        edges.pop()
    return [least] * (least < edges[0]) + edges + [most] * (most > edges[-1])


def _round_step(width: float, type: Type) -> float:
    if type.kind == "time":
        return next(step for step in _CLOCK_STEPS if step >= width)
    if type.kind == "datetime":
        steps = (seconds * 1_000_000 for seconds in _CLOCK_STEPS)
        return next((step for step in steps if step >= width), math.ceil(width / _DAY) * _DAY)
    if type == DATE:
        return math.floor(width) + 1
    if width < 1e-300:
        return type == INT
    power = 10.0 ** math.floor(math.log10(width))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= width * 0.7)
    return max(step, 1) if type == INT else step
