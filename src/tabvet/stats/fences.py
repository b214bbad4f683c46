"""The one outlier test: a value is an outlier if it lies outside the fences of its whole column."""

from typing import Literal, NamedTuple

Method = Literal["iqr", "zscore", "robust"]

# Scales a median absolute deviation to the standard deviation of normal data.
NORMAL_SCALE = 1.4826
DEFAULT_THRESHOLDS: dict[Method, float] = {"iqr": 1.5, "zscore": 3.0, "robust": 3.5}


class Fences(NamedTuple):
    """The least and the greatest value that is no outlier."""

    low: float
    high: float

    def excludes(self, value: float) -> bool:
        return value < self.low or value > self.high


def iqr_fences(q1: float, q3: float, threshold: float = DEFAULT_THRESHOLDS["iqr"]) -> Fences:
    """Tukey's: `threshold` interquartile ranges beyond the quartiles."""
    reach = threshold * (q3 - q1)
    return Fences(q1 - reach, q3 + reach)


def zscore_fences(
    mean: float, std: float, threshold: float = DEFAULT_THRESHOLDS["zscore"]
) -> Fences:
    """`threshold` standard deviations about the mean."""
    return Fences(mean - threshold * std, mean + threshold * std)


def robust_fences(
    median: float, mad: float, threshold: float = DEFAULT_THRESHOLDS["robust"]
) -> Fences | None:
    """As `zscore_fences`, from the median and the MAD, which outliers cannot widen.

    None where the MAD is 0: half the values are then equal, and say nothing of the spread.
    """
    return zscore_fences(median, NORMAL_SCALE * mad, threshold) if mad else None
