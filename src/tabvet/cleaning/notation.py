"""Numbers and dates as people write them, and rewriting them in one spelling."""

from decimal import Decimal
from typing import Literal

import polars as pl

from tabvet.cleaning.texts import BARE, VALUE
from tabvet.model import grammar
from tabvet.model.types import Options


def number_in(text: pl.Expr) -> pl.Expr:
    number = text.cast(pl.Float64, strict=False)
    return pl.when(number.is_finite()).then(number)


NUMBER = number_in(BARE)
# Whatever stands before a number's digits, the digits with their marks, and whatever follows.
_QUANTITY = (
    r"^(?<sign>[+-]?)(?<before>[^\d\s.,+-]*)\s?(?<inner_sign>-?)"
    r"(?<digits>[0-9](?:[0-9.,'\u00a0\u202f ]*[0-9])?|[.,][0-9]+)\s*(?<after>[^\d.,]\D*)?$"
)
_FLOAT_NOISE = r"^(-?[0-9]+\.[0-9]*?)(?:0{9,}|9{9,})[0-9]{1,3}$"
_FLOAT_DIGITS = 15


def quantity(text: pl.Expr) -> pl.Expr:
    """A struct of the number as `written`, and its `unit` in lower case without a closing dot."""
    unit = pl.concat_str(pl.field("before"), pl.field("after").fill_null(""))
    return text.str.extract_groups(_QUANTITY).struct.with_fields(
        written=pl.concat_str(pl.field("sign"), pl.field("inner_sign"), pl.field("digits")),
        unit=unit.str.to_lowercase().str.strip_chars_end(". "),
    )


class Numbers(Options, kw_only=True):
    """Numbers that may carry one of `units` and be grouped in thousands."""

    units: tuple[str, ...] = ()
    decimal_mark: Literal[".", ","] = "."

    def describe(self) -> str:
        without = f", without {self.units[0]!r}" if self.units else ""
        return f"write the bare number{without}"

    def rewrite(self, text: pl.Expr) -> pl.Expr:
        written, unit = pl.field("written"), pl.field("unit")
        point, marks = (
            (r"\.", ",' \u00a0\u202f") if self.decimal_mark == "." else (",", ".' \u00a0")
        )
        grouped = f"[1-9][0-9]{{0,2}}(?:[{marks}][0-9]{{3}})+"
        sound = written.str.contains(f"^[+-]?(?:0|[1-9][0-9]*|{grouped})?(?:{point}[0-9]+)?$")
        bare = written.str.replace_all(f"[{marks}+]", "").str.replace(",", ".", literal=True)
        known = (unit == "") | unit.is_in(list(self.units))
        # A field is worked out once, however often the next step uses it.
        parts = quantity(text).struct.with_fields(bare=pl.when(sound & known).then(bare))
        parts = parts.struct.with_fields(bare=shortest(pl.field("bare")))
        return pl.when(NUMBER.is_null()).then(parts.struct.field("bare"))


def shortest(number: pl.Expr) -> pl.Expr:
    """`12.50` is `12.5`, `12.0` is `12`, and `0.07200000000000001` is `0.072`."""
    noisy = number.str.contains(_FLOAT_NOISE) & (number.str.len_bytes() > _FLOAT_DIGITS + 1)
    rounded = number.cast(pl.Float64, strict=False).round_sig_figs(12).cast(pl.String)
    exact = pl.when(noisy & ~rounded.str.contains("e")).then(rounded).otherwise(number)
    return exact.str.replace(r"\.0*$|(\.[0-9]*[1-9])0+$", "$1").str.replace(r"^(-?)\.", "${1}0.")


class Dates(Options, kw_only=True):
    """Dates in any of `formats`, to be written in the format `to`."""

    formats: tuple[str, ...]
    to: str

    def __post_init__(self) -> None:
        for format in (*self.formats, self.to):
            grammar.formatted(format)

    def describe(self) -> str:
        return f"write the date as {self.to}"

    def rewrite(self, text: pl.Expr) -> pl.Expr:
        readings = [read_date(text, format) for format in self.formats] or [pl.lit(None, pl.Date)]
        # Formats that read one text as different days leave it alone.
        first, last = pl.min_horizontal(readings), pl.max_horizontal(readings)
        foreign = read_date(text, self.to).is_null()
        return pl.when(foreign & (first == last)).then(first.dt.to_string(self.to))


def read_date(text: pl.Expr, format: str) -> pl.Expr:
    shaped = pl.when(text.str.contains(f"^{grammar.formatted(format)}$")).then(text)
    return shaped.str.to_date(format, strict=False)


def middle(numbers: pl.Series, counts: pl.Series) -> int:
    """The position of the median, among numbers that each occur so many times."""
    order = numbers.arg_sort()
    so_far = counts[order].cum_sum()
    return int(order[so_far.search_sorted((so_far[-1] + 1) // 2)])


def centre(counts: pl.DataFrame, method: str) -> str:
    """The mean, median or mode of `value`s with `count`s, written as they are. Empty if none."""
    if method == "mode":
        return str(counts.sort("count", "value", descending=True)["value"].first() or "")
    numbers = counts.select("count", value=BARE, number=NUMBER).drop_nulls().sort("value")
    if numbers.is_empty():
        return ""
    if method == "median":
        return str(numbers["value"][middle(numbers["number"], numbers["count"])])
    count = pl.col("count")
    mean, places = numbers.select(
        mean=(pl.col("number") * count).sum() / count.sum(),
        places=VALUE.str.extract(r"\.([0-9]+)").str.len_bytes().max().fill_null(0),
    ).row(0)
    return f"{Decimal(repr(mean)):.{places}f}"
