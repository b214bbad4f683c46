"""Single values: reading one from a contract, and writing one into a report."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from fractions import Fraction

from tabvet.model import grammar
from tabvet.model.types import Kind

Value = bool | int | float | Decimal | str | date | datetime | time | None


def read_value(text: str, kind: Kind) -> Value:
    """The value that canonical text spells. Numbers stay exact. Raises `ValueError`."""
    bare = text.strip(" ")
    if kind == "text":
        return text
    if kind == "bool" and bare.lower() in ("true", "false"):
        return bare.lower() == "true"
    if kind in ("int", "real", "decimal") and re.fullmatch(grammar.REAL, bare):
        return int(bare) if bare.lstrip("+-").isdigit() else Decimal(bare)
    if kind in ("date", "datetime") and re.fullmatch(grammar.DATE, bare):
        return date.fromisoformat(bare)
    if kind in ("date", "datetime") and re.fullmatch(grammar.DATETIME, bare):
        return datetime.fromisoformat(bare)
    if kind == "time" and re.fullmatch(grammar.TIME, bare):
        return time.fromisoformat(bare)
    raise ValueError(f"{text!r} is not {DESCRIPTIONS.get(kind, kind)}")


DESCRIPTIONS: dict[str, str] = {
    "bool": "true or false",
    "int": "a whole number",
    "real": "a number",
    "decimal": "a decimal number",
    "date": "a date (YYYY-MM-DD)",
    "datetime": "a date and time (ISO 8601)",
    "time": "a time (HH:MM:SS)",
    "text": "text",
}


def spell(value: object) -> str:
    """The canonical text of a value, which `read_value` reads back."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, Decimal):
        return format(value, "f")
    if isinstance(value, float) and math.isnan(value):
        return "NaN"
    return str(value)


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


def plain(value: object) -> object:
    """A value as strict JSON can hold it: a number where that loses nothing, else text."""
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Fraction):
        return plain(value.numerator if value.denominator == 1 else float(value))
    if isinstance(value, Decimal) and value.is_finite():
        if value == value.to_integral_value():
            return int(value)
        return float(value) if Decimal(repr(float(value))) == value else spell(value)
    if isinstance(value, float) and math.isfinite(value):
        return value
    return spell(value)


def instant(moment: datetime | date | str | None) -> datetime:
    """A moment as an aware datetime: now by default, and UTC where no offset is given."""
    if moment is None:
        return datetime.now(UTC)
    if not isinstance(moment, datetime):
        moment = datetime.fromisoformat(str(moment))
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int) -> str:
    """`a, b, c and 12 more`."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def shortened(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
