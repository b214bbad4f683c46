"""Values and shares as a reader wants them, in the profile, the diff and their reports."""

from datetime import datetime, time
from decimal import Decimal
from fractions import Fraction

from tabvet.model.values import spell

ABOUT, AT_LEAST = "≈", "≥"


def brief(value: object) -> str:
    """Whole numbers in full, and others to six digits. Years and the like are not grouped."""
    if value is None:
        return ""
    if isinstance(value, Fraction | float):
        real = float(value)
        if real.is_integer() and abs(real) < 1e15:
            return brief(int(real))
        comma = "," * (abs(real) >= 1e4)
        return format(real, comma + (".0f" if 1e5 <= abs(real) < 1e15 else ".6g"))
    if isinstance(value, int | Decimal) and abs(Decimal(value)) >= 10_000:
        return f"{Decimal(value):,f}"
    return spell(value)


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
