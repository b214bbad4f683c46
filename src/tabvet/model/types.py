"""Types, and the ways a column may declare that its values are spelt."""

from typing import Annotated, Literal, dataclass_transform

from msgspec import Meta, Struct

from tabvet.model.errors import did_you_mean

TypeName = Literal["bool", "int", "real", "decimal", "date", "datetime", "time", "text"]
# `null` is a column with no values, `other` one that is nested or binary. Intervals (counted in
# microseconds) and months occur only inside conditions.
Kind = TypeName | Literal["null", "other", "interval", "months"]
# What a contract may hold where a cell value is meant. The loader keeps each as written.
Scalar = str | int | float | bool

MAX_DIGITS = 38
UTC = "UTC"


@dataclass_transform(frozen_default=True)
class Options(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A mapping in a contract. A `ValueError` from `__post_init__` is reported with its line."""


class Type(Struct, frozen=True):
    """The type of a value.

    A datetime with a `zone` is an instant, held in UTC, whose calendar is that zone's. Without
    one it is a bare wall-clock reading.
    """

    kind: Kind
    scale: int = 0
    zone: str | None = None

    @property
    def is_number(self) -> bool:
        return self.kind in ("int", "real", "decimal")

    @property
    def is_exact(self) -> bool:
        return self.kind in ("int", "decimal")

    @property
    def has_date(self) -> bool:
        return self.kind in ("date", "datetime")

    def __str__(self) -> str:
        return self.kind


BOOL, INT, REAL, TEXT = Type("bool"), Type("int"), Type("real"), Type("text")
DATE, TIME, WALL_CLOCK = Type("date"), Type("time"), Type("datetime")
INSTANT = Type("datetime", zone=UTC)
NULL, OTHER, INTERVAL, MONTHS = Type("null"), Type("other"), Type("interval"), Type("months")

_NUMBERS = ("int", "real", "decimal")
_TYPES_TAKING = {
    "format": ("date", "datetime", "time"),
    "decimal_mark": _NUMBERS,
    "thousands": _NUMBERS,
    "prefix": _NUMBERS,
    "suffix": _NUMBERS,
    "leading_zeros": ("int",),
    "true_values": ("bool",),
    "false_values": ("bool",),
    "precision": ("decimal",),
    "scale": ("decimal",),
}


class Spelling(Options, kw_only=True):
    """What a column holds and how it is written."""

    type: TypeName | None = None
    format: str | None = None
    decimal_mark: Literal[".", ","] | None = None
    thousands: Annotated[str, Meta(min_length=1, max_length=1)] | None = None
    prefix: str | None = None
    suffix: str | None = None
    leading_zeros: bool | None = None  # so that 007 and +7 are ints too
    true_values: tuple[Scalar, ...] | None = None
    false_values: tuple[Scalar, ...] | None = None
    precision: Annotated[int, Meta(ge=1, le=MAX_DIGITS)] | None = None
    scale: Annotated[int, Meta(ge=0, le=MAX_DIGITS)] | None = None
    timezone: str = UTC
    missing: tuple[Scalar, ...] = ()
    sensitive: bool = False

    def __post_init__(self) -> None:
        for option, types in _TYPES_TAKING.items():
            if getattr(self, option) is not None and self.type not in types:
                raise ValueError(f"'{option}' needs type {' or '.join(types)}")
        if self.thousands == (self.decimal_mark or "."):
            raise ValueError("'thousands' and 'decimal_mark' must differ")
        if self.precision is not None and (self.scale or 0) > self.precision:
            raise ValueError("'scale' cannot exceed 'precision'")
        if set(self.true_values or ()) & set(self.false_values or ()):
            raise ValueError("'true_values' and 'false_values' share a value")
        if self.timezone != UTC:
            _require_zone(self.timezone)

    @property
    def decimal_digits(self) -> tuple[int, int]:
        """Precision and scale. As in SQL, a precision alone means whole numbers."""
        if self.scale is None:
            return self.precision or MAX_DIGITS, 0 if self.precision else 18
        return self.precision or MAX_DIGITS, self.scale


def _require_zone(name: str) -> None:
    import zoneinfo

    try:
        zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, zoneinfo.available_timezones())
        raise ValueError(
            f"unknown timezone {name!r}.{hint or ' Use a name such as Europe/Berlin.'}"
        ) from None
