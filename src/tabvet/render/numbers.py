"""Values and shares as a reader wants them, in the profile, the diff and their reports."""

from datetime import datetime, time
from fractions import Fraction

from tabvet.model.values import brief, spell

ABOUT, AT_LEAST = "≈", "≥"


def rounded(value: object) -> str:
    """A statistic, whose last digits say nothing."""
    if isinstance(value, datetime | time):
        return spell(value.replace(microsecond=0))
    if isinstance(value, Fraction | float) and abs(float(value)) < 1000:
        return brief(float(f"{float(value):.4g}"))
    return brief(value)


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"
