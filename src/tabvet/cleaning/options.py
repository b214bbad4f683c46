"""What a scan looks for."""

import pkgutil
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tabvet.model import grammar
from tabvet.model.errors import UsageError, did_you_mean

# A value that one detector has a fix for is left alone by those after it. Any others run last.
_PRECEDENCE = (
    "missing",
    "placeholder",
    "format",
    "label",
    "typo",
    "outlier",
    "dependency",
    "duplicate_row",
    "duplicate_id",
    "contract",
)
_MODULES = pkgutil.iter_modules([str(Path(__file__).with_name("detectors"))])
DETECTORS = tuple(dict.fromkeys([*_PRECEDENCE, *(module.name for module in _MODULES)]))
MISSING_TOKENS = ("na", "n/a", "#n/a", "null", "none", "nan", "\\n")
Bounds = str | tuple[float | None, float | None]


@dataclass(frozen=True, kw_only=True)
class ScanOptions:
    """Tokens and placeholders add to the usual ones. A range is `MIN..MAX`, or a pair."""

    detectors: Sequence[str] = DETECTORS
    missing_tokens: Sequence[str] = ()
    placeholders: Sequence[str] = ()
    ids: Sequence[str] = ()
    valid_ranges: Mapping[str, Bounds] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("detectors", "missing_tokens", "placeholders", "ids"):
            object.__setattr__(self, name, texts(getattr(self, name)))
        for name in self.detectors:
            require_detector(name)
        for column in self.valid_ranges:
            self.bounds(column)

    @property
    def tokens(self) -> list[str]:
        given = (token.strip().lower() for token in self.missing_tokens)
        return list(dict.fromkeys([*MISSING_TOKENS, *filter(None, given)]))

    def bounds(self, column: str) -> tuple[str | None, str | None]:
        written = self.valid_ranges.get(column)
        if written is None:
            return None, None
        if isinstance(written, tuple | list):
            written = "..".join("" if bound is None else str(bound) for bound in written)
        number = rf"\s*({grammar.REAL})?\s*"
        found = re.fullmatch(rf"{number}\.\.{number}", str(written))
        low, high = found.groups() if found else (None, None)
        if not (low or high) or float(low or "-inf") > float(high or "inf"):
            raise UsageError(
                f"the range of {column!r} must be like 0..120, 0.. or ..120, not {written!r}"
            )
        return low, high


def texts(given: object) -> tuple[str, ...]:
    """One value or several. A lone text is not a list of its letters."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(str, given))
    return () if given is None else (str(given),)


def require_detector(name: str) -> None:
    if name not in DETECTORS:
        hint = did_you_mean(name, DETECTORS, otherwise="There are:")
        raise UsageError(f"there is no detector {name!r}.{hint}")
