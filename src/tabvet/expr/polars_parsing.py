"""Text to values in Polars, exactly by `model.grammar`.

Polars' own casts are lenient: they take `007`, `+5`, `inf`, `26-1-5` and `23:59:60`. A regex on
every cell would be exact but slow, so each parser first tries the plain cast and keeps its result
where a cheap test proves that the text was canonical. Polars evaluates the other branch of
`when` only for the remaining cells.
"""

import polars as pl

from tabvet.model import grammar
from tabvet.model.types import DATE, TIME, UTC, Type


def _conforming(text: pl.Expr, pattern: str) -> pl.Expr:
    bare = text.str.strip_chars(" ")
    return pl.when(bare.str.contains(f"^(?:{pattern})$")).then(bare)


def _either(text: pl.Expr, quick: pl.Expr, exact: pl.Expr) -> pl.Expr:
    return pl.when(text.is_null() | quick.is_not_null()).then(quick).otherwise(exact)


def parse_bool(text: pl.Expr) -> pl.Expr:
    word = text.str.strip_chars(" ").str.to_lowercase()
    exact = pl.when((word == "true") | (word == "false")).then(word == "true")
    true = (text == "true") | (text == "True")
    return pl.when(true | (text == "false") | (text == "False")).then(true).otherwise(exact)


def parse_int(text: pl.Expr) -> pl.Expr:
    cast = text.cast(pl.Int64, strict=False)
    # Text that casts, and sorts from "1" up, has no sign and no leading zero.
    quick = pl.when(((text >= "1") | (text == "0")) & (cast < 10**18)).then(cast)
    return _either(text, quick, _conforming(text, grammar.INT).cast(pl.Int64, strict=False))


def parse_real(text: pl.Expr) -> pl.Expr:
    exact = _conforming(text, grammar.REAL).cast(pl.Float64, strict=False)
    value = _either(text, text.cast(pl.Float64, strict=False), exact)
    return pl.when(value.is_finite()).then(value)


def parse_decimal(text: pl.Expr, precision: int, scale: int) -> pl.Expr:
    fitting = _conforming(text, grammar.decimal(precision, scale))
    return fitting.cast(pl.Decimal(38, scale), strict=False)


def parse_date(text: pl.Expr) -> pl.Expr:
    return _conforming(text, grammar.DATE).str.to_date("%Y-%m-%d", strict=False)


def _with_seconds(clock: pl.Expr) -> pl.Expr:
    return pl.when(clock.str.len_bytes() == len("00:00")).then(clock + ":00").otherwise(clock)


def parse_time(text: pl.Expr) -> pl.Expr:
    return _with_seconds(_conforming(text, grammar.TIME)).str.to_time("%H:%M:%S%.f", strict=False)


def parse_datetime(text: pl.Expr, zone: str) -> pl.Expr:
    whole = _conforming(text, grammar.DATETIME)
    clock_and_offset = whole.str.slice(11)
    clock = _with_seconds(clock_and_offset.str.extract("^([0-9:.]+)"))
    offset = clock_and_offset.str.strip_chars_start("0123456789:.")
    day = whole.str.head(10).str.to_date("%Y-%m-%d", strict=False)
    wall = day.dt.combine(clock.str.to_time("%H:%M:%S%.f", strict=False), time_unit="us")
    exact = pl.when(offset == "").then(to_utc(wall, zone)).otherwise(wall - _duration(offset))

    plain = text.str.contains("^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2} [0-9]{2}:[0-9]{2}:[0-5][0-9]$")
    quick = text.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)
    return pl.when(plain).then(to_utc(quick, zone)).otherwise(exact)


def _duration(offset: pl.Expr) -> pl.Expr:
    hhmm = offset.str.replace("Z", "+00", literal=True).str.replace(":", "", literal=True)
    signed = hhmm.str.pad_end(5, "0").cast(pl.Int64, strict=False)
    minutes = (signed.abs() // 100 * 60 + signed.abs() % 100) * signed.sign()
    return pl.duration(minutes=minutes, time_unit="us")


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
