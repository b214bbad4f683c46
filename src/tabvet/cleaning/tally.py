"""A column as its distinct values and their counts, which is what most detectors look at."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from tabvet.analytics.suspects import shared_hashes
from tabvet.cleaning.fixes import Fix, Risk
from tabvet.cleaning.grid import BARE, BLANK, FOLDED, VALUE, among
from tabvet.cleaning.notation import NUMBER
from tabvet.cleaning.options import MISSING_TOKENS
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
_SAMPLE = 2_000
_RUN = 10_000
_MOSTLY = 0.8
_PADDING = 8
_LOOKS = {
    "number": r"^[+-]?\p{Sc}?[+-]?(?:[0-9][0-9,.]*|\.[0-9]+)(?:e[+-]?[0-9]+)? ?[%\p{Sc}]?$",
    "date": r"^(?:[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{1,2}:[0-9]{2})",
    "bool": "^(?:true|false)$",
}
_LABELLING = {"id", "key", "no", "number", "code", "zip", "zipcode", "phone", "uuid"}
Holds = Literal["number", "date", "bool", "text"]


@dataclass(frozen=True, kw_only=True)
class Suspicion:
    """What a detector reports. Its cells are those with these `values`, or in these `rows`.

    With neither, it is about the column itself.
    """

    kind: str
    column: str | None
    risk: Risk
    evidence: str
    fix: Fix | None
    values: pl.Series | None = None
    rows: pl.Series | None = None
    alternatives: tuple[Fix, ...] = ()
    yields: bool = False  # it gives up the cells that any other finding has a fix for


class Tally:
    """`counts` has each `value` that is present, and `open` those that no finding has taken."""

    def __init__(self, name: str, cells: pl.Series, stored: Type, spec: ColumnSpec) -> None:
        self.name, self.stored, self.spec = name, stored, spec
        # The same rows in every column: a run of them, and some from all over.
        self.spread = copied(spread(cells))
        self.some_cells = copied(pl.concat([cells[:_RUN], spread(cells[_RUN:])]))
        counts = _counted(
            cells, nearly_unique=self.some_cells.n_unique() > 0.9 * len(self.some_cells) > _RUN
        )
        self.blanks = total(counts.filter(BLANK))
        self.is_blank = cells.to_frame("value").select(BLANK).to_series() if self.blanks else None
        if self.blanks or spec.missing:
            counts = counts.filter(~BLANK, ~self.is_declared_missing())
        self.counts = self.open = counts
        self.distinct, self.present = self.counts.height, int(self.counts["count"].sum())
        self._numbers: pl.DataFrame | None = None
        self.mends: dict[str, str] = {}  # what the findings so far would make of values

    def take(self, values: pl.Series) -> None:
        if len(values):
            self.open, self._numbers = self.open.filter(~among(values)), None

    def mended(self, cells: pl.Series) -> pl.Series:
        """Cells as they would be with all the fixes so far, and null where missing."""
        text = VALUE.replace(self.mends) if self.mends else VALUE
        bare = cells.to_frame("value").select(text.str.strip_chars())
        return bare.select(pl.when(~BLANK, ~self.is_declared_missing()).then(VALUE)).to_series()

    def is_declared_missing(self) -> pl.Expr:
        codes = [spell(code) for code in self.spec.missing]
        return among(codes, BARE) if codes else pl.lit(False)

    def spelt(self, words: Sequence[str]) -> pl.DataFrame:
        """The open values that are one of these, whatever their case and outer spaces."""
        pattern = "|".join(map(pl.escape_regex, words))
        longest = max(len(word.encode()) for word in words) + _PADDING
        short = self.open.filter(VALUE.str.len_bytes() <= longest)  # a cheap way to leave most out
        return short.filter(VALUE.str.contains(rf"(?i)^\s*(?:{pattern})\s*$"))

    def unlisted(self, counts: pl.DataFrame) -> pl.DataFrame:
        return counts.filter(~self.is_listed()) if self.spec.set else counts

    def forget_values(self) -> None:
        """Free what only the detectors of single columns need."""
        self._numbers = None
        if self.distinct > MANY_VALUES:
            repeated = self.counts.filter(COUNT > 1)
            self.counts = self.open = repeated.with_columns(copied(repeated["value"]))

    @cached_property
    def sample(self) -> pl.DataFrame:
        """Some of the real values, the same ones in whatever order they were counted."""
        step = self.distinct // _SAMPLE
        some = self.counts.filter(VALUE.hash() % step == 0) if step > 1 else self.counts
        some = some.filter(~among([*MISSING_TOKENS, *UNKNOWN_WORDS, ""], FOLDED))
        return some.with_columns(copied(some["value"]))

    def share(self, test: pl.Expr) -> float:
        """About how many of the cells with a real value pass the test, from 0 to 1."""
        if self.sample.is_empty():
            return 0
        return float(self.sample.select(COUNT.filter(test).sum() / COUNT.sum()).item())

    @cached_property
    def number_share(self) -> float:
        return self.share(NUMBER.is_not_null())

    @cached_property
    def holds(self) -> Holds:
        kind = self.spec.type or (None if self.stored == TEXT else self.stored.kind)
        if kind in ("int", "real", "decimal"):
            return "number"
        if kind in ("date", "datetime", "time"):
            return "date"
        if kind:
            return "bool" if kind == "bool" else "text"
        looks: tuple[Holds, ...] = ("date", "number", "bool")
        fitting = (
            each for each in looks if self.share(FOLDED.str.contains(_LOOKS[each])) >= _MOSTLY
        )
        return next(fitting, "text")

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
            return self.open.clear().with_columns(number=NUMBER)
        return self._parsed().drop_nulls("number")

    def not_numbers(self) -> pl.DataFrame:
        return self._parsed().filter(pl.col("number").is_null()).drop("number")

    def _parsed(self) -> pl.DataFrame:
        if self._numbers is None:
            self._numbers = self.open.lazy().with_columns(number=NUMBER).collect()
        return self._numbers

    def is_listed(self) -> pl.Expr:
        """Whether the contract's `set` has the value, which makes it right however it looks."""
        return among([spell(value) for value in self.spec.set or ()])


def spread(cells: pl.Series) -> pl.Series:
    return cells.gather_every(len(cells) // _RUN + 1)


def _counted(cells: pl.Series, *, nearly_unique: bool) -> pl.DataFrame:
    """Where few values repeat, finding those by sorted hashes is far cheaper than grouping all."""
    rows = cells.to_frame("value")
    shared = shared_hashes(rows.lazy(), VALUE.hash(), rows.height) if nearly_unique else None
    if shared is None:
        # Hashes group more than twice as fast as texts do.
        groups = cells.hash().to_frame("hash").lazy().with_row_index("at").group_by("hash")
        found = groups.agg(pl.col("at").min(), count=pl.len().cast(pl.Int64)).collect()
        return pl.DataFrame({"value": cells.gather(found["at"]), "count": found["count"]})
    repeats = rows.select(VALUE.hash().is_in(shared.implode())).to_series()
    lone = rows.filter(~repeats).with_columns(count=pl.lit(1, pl.Int64))
    return pl.concat([lone, _counted(cells.filter(repeats), nearly_unique=False)])


def copied(texts: pl.Series) -> pl.Series:
    """Texts picked from a column would otherwise keep the whole of it in memory."""
    return texts + ""


def total(counts: pl.DataFrame) -> int:
    return int(counts["count"].sum())


def commonest(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.sort("count", "value", descending=[True, False])
