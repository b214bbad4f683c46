"""Text to values in Polars, exactly by `model.grammar`.

Polars' own casts are lenient: they take `007`, `+5`, `inf`, `26-1-5` and `23:59:60`. Trimming and
matching every cell would be exact but slow. So each parser has a quick form, which gives a value
only where a cheap test proves that the text was canonical, and an exact form for the other cells.
"""

import math
import re
import sys
from collections.abc import Callable
from datetime import time
from functools import partial
from typing import NamedTuple

import polars as pl

from tabvet.expr.patterns import Mask, as_mask
from tabvet.expr.tree import Call
from tabvet.model import grammar
from tabvet.model.types import DATE, MAX_DIGITS, TIME, UTC, Type

_CELL = pl.col("cell")
_WORTH_IMPORTING_NUMPY = 50_000
_WORTH_CALLING_NUMPY = 2_000
_DAY = "####-##-##"
_MICROS = pl.Datetime("us")


class Parser(NamedTuple):
    dtype: pl.DataType
    quick: Callable[[pl.Series], pl.Series | None]  # None leaves every cell to the exact form
    exact: Callable[[], pl.Expr]

    def __call__(self, text: pl.Expr) -> pl.Expr:
        return text.map_batches(self.parse, self.dtype, is_elementwise=True)

    def parse(self, cells: pl.Series) -> pl.Series:
        """Quicker than the expression, which Polars calls anew for each chunk of a column."""
        cells = cells.alias("cell")  # a series looks its own name up, and `*` would be a pattern
        if (values := self.quick(cells)) is None:
            return cells.to_frame().select(self.exact()).to_series()
        if values.null_count() == cells.null_count():
            return values
        unsure = (values.is_null() & cells.is_not_null()).arg_true()
        return values.scatter(unsure, cells[unsure].to_frame().select(self.exact()).to_series())


def _worth_numpy(cells: pl.Series) -> bool:
    loaded = "numpy" in sys.modules
    return len(cells) >= (_WORTH_CALLING_NUMPY if loaded else _WORTH_IMPORTING_NUMPY)


def _first(cells: pl.Series) -> str:
    at = cells.is_not_null().arg_max() if cells.has_nulls() else 0
    return (cells[at or 0] if len(cells) else None) or ""


def _kept(values: pl.Series, proven: pl.Series) -> pl.Series:
    return values if proven.all() else values.set(proven.eq_missing(False), None)


def _conforming(text: pl.Expr, pattern: str) -> pl.Expr:
    bare = text.str.strip_chars(" ")
    return pl.when(bare.str.contains(f"^(?:{pattern})$")).then(bare)


def _quick_bool(cells: pl.Series) -> pl.Series:
    first = _first(cells)
    case = str.upper if first.isupper() else str.title if first.istitle() else str.lower
    true = cells == case("true")
    return _kept(true, true | (cells == case("false")))


def _exact_bool() -> pl.Expr:
    word = _CELL.str.strip_chars(" ").str.to_lowercase()
    return pl.when((word == "true") | (word == "false")).then(word == "true")


def _quick_int(cells: pl.Series) -> pl.Series:
    values = cells.cast(pl.Int64, strict=False)
    # Text that casts, and sorts from "1" or "-1" up, has no plus and no leading zero.
    canonical = cells >= "1"
    if not canonical.all():
        canonical |= (cells == "0") | ((cells >= "-1") & (values < 0) & (values > -(10**18)))
    return _kept(values, canonical & (values < 10**18))


def _exact_int() -> pl.Expr:
    return _conforming(_CELL, grammar.INT).cast(pl.Int64, strict=False)


def _quick_real(cells: pl.Series) -> pl.Series:
    values = cells.cast(pl.Float64, strict=False)
    return values if math.isfinite(values.sum()) else _kept(values, values.is_finite())


def _exact_real() -> pl.Expr:
    value = _conforming(_CELL, grammar.REAL).cast(pl.Float64, strict=False)
    return pl.when(value.is_finite()).then(value)


def _quick_date(cells: pl.Series) -> pl.Series | None:
    if not _worth_numpy(cells):
        return None
    from tabvet.expr import fixed_width

    return fixed_width.calendar(cells, _DAY)


def _exact_date() -> pl.Expr:
    return _conforming(_CELL, grammar.DATE).str.to_date("%Y-%m-%d", strict=False)


_PARSERS = {
    "parse_bool": Parser(pl.Boolean(), _quick_bool, _exact_bool),
    "parse_int": Parser(pl.Int64(), _quick_int, _exact_int),
    "parse_real": Parser(pl.Float64(), _quick_real, _exact_real),
    "parse_date": Parser(pl.Date(), _quick_date, _exact_date),
}


def parser_for(node: Call) -> Parser | None:
    """The parser that does this operation, if it has a quick form."""
    if node.op != "parse_datetime":
        return _PARSERS.get(node.op)
    zone = node.type.zone or UTC
    return Parser(_MICROS, partial(_quick_datetime, zone=zone), partial(_exact_datetime, zone))


def matcher(pattern: str) -> Parser:
    """Whether each cell matches as a whole."""
    quick = partial(_quick_match, as_mask(pattern))
    return Parser(pl.Boolean(), quick, partial(matches, _CELL, pattern))


def _quick_match(mask: Mask | None, cells: pl.Series) -> pl.Series | None:
    if not (mask and _worth_numpy(cells)):
        return None
    from tabvet.expr import fixed_width

    return fixed_width.fitting(cells, mask)


def matches(text: pl.Expr, pattern: str) -> pl.Expr:
    ascii_edges = re.sub(r"\\.", lambda m: f"(?-u:{m[0]})" if m[0] == r"\b" else m[0], pattern)
    return text.str.contains(f"^(?:{ascii_edges})$")


def parse_decimal(text: pl.Expr, precision: int, scale: int) -> pl.Expr:
    fitting = _conforming(text, grammar.decimal(precision, scale))
    return fitting.cast(pl.Decimal(MAX_DIGITS, scale), strict=False)


def parse_time(text: pl.Expr) -> pl.Expr:
    return _clock(_conforming(text, grammar.TIME))


def _clock(text: pl.Expr) -> pl.Expr:
    # One width for all, which Polars parses several times as fast as an optional fraction.
    padded = text + pl.lit("00:00:00.000000000").str.slice(text.str.len_bytes())
    return padded.str.to_time("%H:%M:%S.%9f", strict=False)


def _quick_datetime(cells: pl.Series, zone: str) -> pl.Series | None:
    """Those cells that are laid out exactly like the first."""
    usual = rf".{{10}}([T ]).{{8}}(\.[0-9]{{1,6}})?({grammar.OFFSET})?"
    if not (_worth_numpy(cells) and (form := re.fullmatch(usual, _first(cells)))):
        return None
    from tabvet.expr import fixed_width

    between, fraction, offset = form.groups("")
    layout = f"{_DAY}{between}##:##:##{re.sub('[0-9]', '#', fraction)}{offset}"
    wall = fixed_width.calendar(cells, layout)
    if offset:
        return wall - time.fromisoformat(f"00:00{offset}").utcoffset()
    return wall if zone == UTC else pl.select(to_utc(pl.lit(wall), zone)).to_series()


def _exact_datetime(zone: str) -> pl.Expr:
    whole = _conforming(_CELL, grammar.DATETIME)
    offset = whole.str.slice(11).str.strip_chars_start("0123456789:.")
    clock = _clock(whole.str.slice(11).str.strip_suffix(offset))
    day = whole.str.head(10).str.to_date("%Y-%m-%d", strict=False)
    wall = day.dt.combine(clock, time_unit="us")
    hhmm = offset.str.replace("Z", "+00", literal=True).str.replace(":", "", literal=True)
    signed = hhmm.str.pad_end(5, "0").cast(pl.Int64, strict=False)
    minutes = (signed.abs() // 100 * 60 + signed.abs() % 100) * signed.sign()
    shifted = wall - pl.duration(minutes=minutes, time_unit="us")
    return pl.when(offset == "").then(to_utc(wall, zone)).otherwise(shifted)


def parse_format(text: pl.Expr, format: str, type: Type) -> pl.Expr:
    chrono = format.replace(".%f", "%.f").replace("%z", "%#z")
    if type == TIME:
        return text.str.to_time(chrono, strict=False)
    if not any(day in format for day in ("%d", "%-d", "%j")):
        text, chrono = text + " 1", chrono + " %d"  # a month stands for its first day
    if type == DATE:
        return text.str.to_date(chrono, strict=False)
    parsed = text.str.to_datetime(chrono, time_unit="us", strict=False)
    return parsed.dt.replace_time_zone(None) if "%z" in format else to_utc(parsed, type.zone or UTC)


def to_utc(wall: pl.Expr, zone: str) -> pl.Expr:
    """A repeated hour is its first occurrence; a time that the clocks skipped does not exist."""
    if zone == UTC:
        return wall
    zoned = wall.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
    return zoned.dt.convert_time_zone(UTC).dt.replace_time_zone(None)
