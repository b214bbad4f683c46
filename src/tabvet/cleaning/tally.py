"""A column as its distinct values and their counts, which is what most detectors look at."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import polars as pl

from tabvet.cleaning.counting import Hashes, occurrences
from tabvet.cleaning.grid import Cells
from tabvet.cleaning.notation import NUMBER, number_in
from tabvet.cleaning.options import MISSING_TOKENS
from tabvet.cleaning.texts import BARE, BLANK, FOLDED, VALUE, among, computed, copied, where
from tabvet.contract.model import ColumnSpec
from tabvet.model.types import TEXT, Type
from tabvet.model.values import spell

COUNT = pl.col("count")
# Checks that cost much for each value are not made of columns with more distinct values.
MANY_VALUES = 50_000
UNKNOWN_WORDS = (
    *("unknown", "missing", "undefined", "not available", "not known", "tbd", "tba"),
    *("?", "??", "???", "-", "--", "---", ".", "***", "#value!", "#ref!", "#div/0!"),
)
_HAS_DIGIT = VALUE.str.contains("[0-9]")
_IS_REAL = ~among([*MISSING_TOKENS, *UNKNOWN_WORDS, ""], FOLDED)
_NO_NUMBERS = pl.DataFrame(schema={"value": pl.String, "count": pl.Int64, "number": pl.Float64})
_NO_MENDS = pl.DataFrame(schema={"value": pl.String, "proposed": pl.String})
_SAMPLE = 2_000
_RUN = 10_000
_FEWEST_HASHED = 50_000
_MOSTLY = 0.8
_PADDING = 8
# Every space, in UTF-8, begins and ends with a byte that is no visible ASCII character.
_MAY_BE_PADDED = pl.any_horizontal(
    ~VALUE.cast(pl.Binary).bin.get(end, null_on_oob=True).is_between(33, 126) for end in (0, -1)
)
Holds = Literal["number", "date", "bool", "text"]
_LOOKS_LIKE_DATE = BARE.str.contains(
    r"^(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{1,2}:[0-9]{2})"
)
_LOOKS_LIKE_NUMBER = BARE.str.contains(
    r"^[+-]?\p{Sc}?[+-]?(?:[0-9][0-9,.]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)? ?[%\p{Sc}]?$"
)
_IS_BOOL = among(["true", "false"], FOLDED)
_LABELLING = {"id", "key", "no", "number", "code", "zip", "zipcode", "phone", "uuid"}


class Tally:
    """`counts` has each `value` that is present, and `open` those that no finding has taken."""

    def __init__(self, name: str, cells: Cells, stored: Type, spec: ColumnSpec) -> None:
        self.name, self.stored, self.spec = name, stored, spec
        self.some_cells = _some(cells)
        # In a long column that is nearly unique: whether each row's value is another's too.
        counts, self.is_shared = _counted(cells)
        blank = counts["value"].is_null() | (counts["value"] == "")
        self.blanks = int(counts["count"].filter(blank).sum())
        self.is_blank = cells.each(BLANK) if self.blanks else None
        if self.blanks or spec.missing:
            counts = where(counts, ~BLANK & ~self.is_declared_missing())
        self.counts = self.open = counts
        self.distinct, self.present = counts.height, total(counts)
        self.padded = where(counts, _MAY_BE_PADDED)
        if self.padded.height:
            padded = self.padded.filter(VALUE.str.len_bytes() != BARE.str.len_bytes())
            self.padded = padded.with_columns(copied(padded["value"]))
        self._parsed: tuple[pl.DataFrame, pl.DataFrame] | None = None
        self.mends = _NO_MENDS  # what the findings so far would make of values

    def take(self, values: pl.Series) -> None:
        if len(values):
            self.open, self._parsed = where(self.open, ~among(values)), None

    def mend(self, cells: pl.DataFrame) -> None:
        """Note what a fix has `proposed` for each `value`."""
        mends = cells[["value", "proposed"]].drop_nulls().unique("value")
        self.take(mends["value"])
        self.mends = (
            pl.concat([self.mends, mends]).unique("value", keep="last")
            if self.mends.height
            else mends
        )

    def mended(self) -> pl.Expr:
        """`VALUE` as it would be with all the fixes so far, and null where missing."""
        old, new = self.mends
        text = VALUE.replace(old, new) if len(old) else VALUE
        bare = text.str.strip_chars() if len(old) or self.padded.height else text
        is_present = bare != ""
        if self.spec.missing:
            is_present &= ~self.is_declared_missing(text)
        return pl.when(is_present).then(bare)

    def is_declared_missing(self, text: pl.Expr = VALUE) -> pl.Expr:
        codes = [spell(code) for code in self.spec.missing]
        return among(codes, text.str.strip_chars()) if codes else pl.lit(False)

    def spelt(self, words: Sequence[str]) -> pl.DataFrame:
        """The open values that are one of these, whatever their case and outer spaces."""
        pattern = "|".join(map(pl.escape_regex, words))
        found = self.open
        if found.height > _RUN:  # cheap ways to leave most out
            padding = _PADDING if self.padded.height else 0
            longest = max(len(word.encode()) for word in words) + padding
            found = where(found, VALUE.str.len_bytes() <= longest)
            if not any(word[:1].isdigit() for word in words):
                found = where(found, ~VALUE.is_between(pl.lit("0"), pl.lit(":"), "left"))
        return where(found, VALUE.str.contains(rf"(?i)^\s*(?:{pattern})\s*$"))

    def unlisted(self, counts: pl.DataFrame) -> pl.DataFrame:
        return counts.filter(~self.is_listed()) if self.spec.set else counts

    def forget_values(self) -> None:
        """Free what only the detectors of single columns need."""
        self._parsed = None
        if self.distinct > MANY_VALUES:
            repeated = where(self.counts, COUNT > 1)
            self.counts = self.open = repeated.with_columns(copied(repeated["value"]))

    @cached_property
    def sample(self) -> pl.DataFrame:
        """Some of the real values, the same ones in whatever order they were counted."""
        step = self.distinct // _SAMPLE
        if step <= 1:
            return where(self.counts, _IS_REAL)
        some = where(self.counts, VALUE.hash() < pl.lit(2**64 // step, pl.UInt64))
        return some.filter(_IS_REAL).with_columns(copied(VALUE))

    def share(self, test: pl.Expr) -> float:
        """About how many of the cells with a real value pass the test, from 0 to 1."""
        counts = self.sample["count"]
        passing = counts.filter(self.sample.select(test).to_series())
        return int(passing.sum()) / max(int(counts.sum()), 1)

    @cached_property
    def digit_share(self) -> float:
        return self.share(_HAS_DIGIT)

    @cached_property
    def number_share(self) -> float:
        return self.digit_share and self.share(NUMBER.is_not_null())

    @cached_property
    def holds(self) -> Holds:
        kind = self.spec.type or (None if self.stored == TEXT else self.stored.kind)
        if kind in ("int", "real", "decimal"):
            return "number"
        if kind in ("date", "datetime", "time"):
            return "date"
        if kind:
            return "bool" if kind == "bool" else "text"
        if self.digit_share < _MOSTLY:
            return "bool" if self.share(_IS_BOOL) >= _MOSTLY else "text"
        if self.number_share < 1 and self.share(_LOOKS_LIKE_DATE) >= _MOSTLY:
            return "date"
        return "number" if self.share(_LOOKS_LIKE_NUMBER) >= _MOSTLY else "text"

    @property
    def is_categorical(self) -> bool:
        return self.distinct * 2 <= self.present

    @property
    def words(self) -> list[str]:
        """The words of its name, in lower case: `userId` and `user.id` both end in `id`."""
        return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", self.name)]

    @property
    def is_identifier(self) -> bool:
        """Whether its name says that it labels things rather than measures them."""
        return bool(_LABELLING.intersection(self.words[-1:]))

    def numbers(self) -> pl.DataFrame:
        """The open values that are plain numbers, with each as `number`."""
        if self.spec.type == "text" or self.spec.decimal_mark == "," or not self.number_share:
            return _NO_NUMBERS
        return self._by_kind()[0]

    def not_numbers(self) -> pl.DataFrame:
        return self._by_kind()[1]

    def _by_kind(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        if self._parsed is None:
            number = NUMBER if self.padded.height else number_in(VALUE)
            parsed = self.open.hstack([computed(self.open, number.alias("number"))])
            if parsed["number"].has_nulls():
                self._parsed = (
                    parsed.drop_nulls("number"),
                    self.open.filter(parsed["number"].is_null()),
                )
            else:
                self._parsed = parsed, self.open.clear()
        return self._parsed

    def is_listed(self) -> pl.Expr:
        """Whether the contract's `set` has the value, which makes it right however it looks."""
        return among([spell(value) for value in self.spec.set or ()])


def _some(cells: Cells) -> pl.Series:
    """The same rows in every column: a run of them, and some from all over."""
    height = len(cells.values if cells.codes is None else cells.codes)
    if height <= _RUN:
        return cells.texts()
    rest = range(_RUN, height, (height - _RUN) // _RUN + 1)
    return copied(cells.texts(pl.concat([pl.Series(range(_RUN)), pl.Series(rest)])))


def _counted(cells: Cells) -> tuple[pl.DataFrame, pl.Series | None]:
    values = cells.values
    if cells.codes is not None:
        counts = _counts(values, occurrences(cells.codes, len(values)))
        return counts.filter(COUNT > 0), None
    if len(values) < _FEWEST_HASHED:
        return _counts(*values.value_counts()), None
    hashes = Hashes(cells.each(VALUE.hash()))
    if not hashes.are_nearly_unique:
        groups = hashes.groups()
        return _counts(copied(values[groups["at"]]), groups["count"]), None
    is_shared = hashes.is_shared()
    del hashes
    rows, shared = pl.DataFrame({"value": values, "shared": is_shared}), pl.col("shared")
    lone = where(rows, ~shared).select(VALUE, count=pl.lit(1, pl.Int64))
    return pl.concat([lone, _counts(*where(rows, shared)["value"].value_counts())]), is_shared


def _counts(values: pl.Series, counts: pl.Series) -> pl.DataFrame:
    return pl.DataFrame([values, counts.cast(pl.Int64).alias("count")])


def total(counts: pl.DataFrame) -> int:
    return int(counts["count"].sum())


def commonest(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.sort("count", "value", descending=[True, False])
