"""Values and shares as a reader wants them, in the profile, the diff and their reports."""

from datetime import datetime, time
from decimal import Decimal
from fractions import Fraction

from tabvet.model.values import spell

ABOUT, AT_LEAST = "≈", "≥"


def brief(value: object, *, grouped: bool = True) -> str:
    """Whole numbers in full, and others to six digits. Years and the like are not grouped."""
    if value is None:
        return ""
    if isinstance(value, Fraction | float) and value % 1 == 0 and abs(value) < 1e15:
        value = int(value)
    if isinstance(value, Fraction | float):
        digits = ",.0f" if 1e5 <= abs(value) < 1e15 else ",.6g" if abs(value) >= 1e4 else ".6g"
        return format(float(value), digits if grouped else digits[digits.index(".") :])
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return f"{Decimal(value):,f}" if grouped and abs(value) >= 10_000 else spell(value)
    return spell(value)


def rounded(value: object) -> str:
    """A statistic, whose last digits say nothing."""
    if isinstance(value, datetime | time):
        return spell(value.replace(microsecond=0))
    if isinstance(value, Fraction | float) and abs(value) < 1000:
        return brief(float(f"{float(value):.4g}"))
    return brief(value)


def percent(share: float) -> str:
    """Never 0% or 100% unless it is exactly that."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share * 100:.1f}".removesuffix(".0") + "%"
