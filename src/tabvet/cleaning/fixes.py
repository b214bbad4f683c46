"""Fixes as typed data. Each says what it does in terms of values, so it can be replayed."""

from typing import Any, Literal, get_args

import msgspec
import polars as pl

from tabvet.analytics.keys import repeats
from tabvet.cleaning import notation
from tabvet.cleaning.grid import Grid
from tabvet.cleaning.texts import BARE, BLANK, FOLDED, KEY, VALUE, among
from tabvet.expr.to_polars import col
from tabvet.model.types import Options
from tabvet.model.values import counted
from tabvet.sources.table import ROW

Risk = Literal["low", "medium", "high", "warning"]
RISKS: tuple[Risk, ...] = get_args(Risk)
_LISTED = 3
_FEW_CELLS = 1_000


def graver(*risks: Risk) -> Risk:
    return max(risks, key=RISKS.index)


class _Fix(Options, tag_field="op", kw_only=True):
    def describe(self) -> str:
        raise NotImplementedError

    def describe_discreetly(self) -> str:
        """Without any value of its column."""
        return self.describe()

    def least_risk(self) -> Risk:
        """What no detector, model or recipe can talk this fix's risk below."""
        return "medium"

    @property
    def op(self) -> str:
        return str(self.__struct_config__.tag)

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.to_builtins(self))


class Edit(_Fix, kw_only=True):
    """A fix that changes cells of one column."""

    column: str

    def text(self) -> pl.Expr:
        """The new text for `VALUE`: empty for missing, and null to leave the cell alone."""
        raise NotImplementedError

    def proposals(self, cells: pl.DataFrame) -> pl.DataFrame:
        """With `proposed`: like `text`, and null too where that would change nothing."""
        if cells.height <= _FEW_CELLS:
            changed = pl.col("proposed") != VALUE.fill_null("")
            texts = cells.with_columns(proposed=self.text())
            return texts.with_columns(pl.when(changed).then("proposed"))
        # Worked out once for each distinct value.
        read = ["value"] if key_of(self) is None else ["value", "key"]
        texts = cells.select(read).unique().lazy().with_columns(proposed=self.text()).collect()
        changes = texts.lazy().filter(pl.col("proposed") != VALUE.fill_null(""))
        known = cells.lazy().drop("proposed", strict=False)
        return known.join(changes, read, "left", nulls_equal=True, maintain_order="left").collect()


class Replace(Edit, tag="replace", kw_only=True):
    """Old values to new ones. With `key`, `by_key` has a mapping for each value of that column."""

    values: dict[str, str] = {}
    key: str | None = None
    by_key: dict[str, dict[str, str]] = {}

    def describe(self) -> str:
        if self.key is not None:
            return f"use the value that other rows with the same {self.key!r} have"
        pairs = [f"{old!r} with {new!r}" for old, new in self.values.items()]
        return f"replace {listed(pairs)}"

    def describe_discreetly(self) -> str:
        return "replace these values with the usual ones" if self.key is None else self.describe()

    def least_risk(self) -> Risk:
        return "medium" if self.key is None else "high"

    def text(self) -> pl.Expr:
        if self.key is None:
            return _looked_up(VALUE, self.values)
        # The key's length comes first, so that no two pairs spell the same text.
        pairs = {
            f"{len(key)}:{key}{old}": new
            for key, values in self.by_key.items()
            for old, new in values.items()
        }
        pair = pl.concat_str(KEY.str.len_chars(), pl.lit(":"), KEY, VALUE.fill_null(""))
        return _looked_up(pair, pairs)


class Standardise(Edit, tag="standardise", kw_only=True):
    """One spelling: of `labels` whatever their case, of `numbers`, or of `dates`."""

    labels: tuple[str, ...] = ()
    numbers: notation.Numbers | None = None
    dates: notation.Dates | None = None

    def describe(self) -> str:
        if spelling := self.numbers or self.dates:
            return spelling.describe()
        return f"spell each as {listed(list(map(repr, self.labels)))}"

    def describe_discreetly(self) -> str:
        return "give each label one spelling" if self.labels else self.describe()

    def text(self) -> pl.Expr:
        if spelling := self.numbers or self.dates:
            return spelling.rewrite(BARE)
        folded = pl.DataFrame({"value": self.labels}, {"value": pl.String}).select(FOLDED)
        return _looked_up(FOLDED, dict(zip(folded.to_series(), self.labels, strict=True)))


class Trim(Edit, tag="trim", kw_only=True):
    """No spaces around a value. With `inner`, runs of them inside it become one too."""

    inner: bool = False

    def describe(self) -> str:
        return "make each run of spaces one space" if self.inner else "remove the outer spaces"

    def least_risk(self) -> Risk:
        return "medium" if self.inner else "low"

    def text(self) -> pl.Expr:
        return BARE.str.replace_all(r"[ \u00a0]+", " ") if self.inner else BARE


class SetMissing(Edit, tag="set_missing", kw_only=True):
    """`tokens` match whatever their case and outer spaces; `values` match exactly."""

    tokens: tuple[str, ...] = ()
    values: tuple[str, ...] = ()

    def describe(self) -> str:
        if self.tokens:
            return "make tokens such as 'N/A' missing"
        return f"make {listed(list(map(repr, self.values)))} missing"

    def describe_discreetly(self) -> str:
        return self.describe() if self.tokens else "make these values missing"

    def least_risk(self) -> Risk:
        return "medium" if self.values else "low"

    def text(self) -> pl.Expr:
        tokens = [token.strip().lower() for token in self.tokens]
        return pl.when(among(tokens, FOLDED) | among(self.values)).then(pl.lit(""))


class Impute(Edit, tag="impute", kw_only=True):
    """Fill missing cells with `value`. All but a constant are worked out anew on replay."""

    method: Literal["mean", "median", "mode", "constant"]
    value: str = ""

    def describe(self) -> str:
        source = "" if self.method == "constant" else f"the {self.method}, "
        return f"fill with {source}{self.value!r}"

    def describe_discreetly(self) -> str:
        return f"fill with {'a' if self.method == 'constant' else 'the'} {self.method}"

    def least_risk(self) -> Risk:
        return "high"

    def text(self) -> pl.Expr:
        return pl.when(BLANK).then(pl.lit(self.value))

    def fitted(self, counts: pl.DataFrame) -> "Impute":
        """The same fix for a column with these `value`s and `count`s."""
        if self.method == "constant":
            return self
        return msgspec.structs.replace(self, value=notation.centre(counts, self.method))


class Clamp(Edit, tag="clamp", kw_only=True):
    """Numbers beyond a bound become that bound."""

    min: str | None = None
    max: str | None = None

    def __post_init__(self) -> None:
        for bound in filter(None, (self.min, self.max)):
            float(bound)

    def describe(self) -> str:
        return f"clamp to {self.min or ''}..{self.max or ''}"

    def describe_discreetly(self) -> str:
        return "clamp to the range"

    def least_risk(self) -> Risk:
        return "warning"

    def text(self) -> pl.Expr:
        number = notation.NUMBER
        below = pl.when(number < float(self.min or "-inf")).then(pl.lit(self.min, pl.String))
        return below.when(number > float(self.max or "inf")).then(pl.lit(self.max, pl.String))


class DropRows(_Fix, tag="drop_rows", kw_only=True):
    """Rows whose `column` has one of `values`; else those that repeat it, or a whole row."""

    column: str | None = None
    values: tuple[str, ...] = ()
    sparing: tuple[str, ...] = ()  # values such as N/A, which may repeat

    def describe(self) -> str:
        if self.values:
            return "drop these rows"
        if self.column is None:
            return "keep only the first of rows that are the same"
        return f"keep the first row of each {self.column!r}"

    def least_risk(self) -> Risk:
        return "high"

    def rows(self, grid: Grid) -> pl.Series:
        if self.column is None:
            return _repeated_rows(grid.rows, list(grid.types), grid.height)
        if self.values:
            is_named = grid.each(self.column, among(self.values, VALUE.fill_null("")))
            return grid.places["row"].filter(is_named)
        present = grid.cells(self.column).lazy().filter(~BLANK, ~among(self.sparing))
        present = present.rename({"row": ROW})
        return _repeated_rows(present, ["value"], grid.height)


class RenameColumn(_Fix, tag="rename_column", kw_only=True):
    column: str
    to: str

    def describe(self) -> str:
        return f"rename the column to {self.to!r}"


Fix = Replace | Standardise | Trim | SetMissing | Impute | Clamp | DropRows | RenameColumn


def is_by_value(fix: Fix) -> bool:
    """Whether it spells out values of its column."""
    return any(
        getattr(fix, key, None)
        for key in ("values", "by_key", "sparing", "labels", "value", "min", "max")
    )


def key_of(fix: _Fix | None) -> str | None:
    return fix.key if isinstance(fix, Replace) else None


def _repeated_rows(rows: pl.LazyFrame, columns: list[str], height: int) -> pl.Series:
    """The numbers of the rows whose values in these columns have occurred before."""
    keys = {str(at): col(name) for at, name in enumerate(columns)}
    found = repeats(rows.select(ROW, **keys), list(keys), rows=height, index=ROW, first="first")
    return pl.concat([pl.Series(ROW, [], pl.get_index_type()), *(f[ROW] for f in found)]).sort()


def listed(phrases: list[str]) -> str:
    rest = len(phrases) - _LISTED
    return ", ".join(phrases[:_LISTED]) + (f" and {counted(rest, 'other')}" if rest > 0 else "")


def _looked_up(text: pl.Expr, mapping: dict[str, str]) -> pl.Expr:
    if not mapping:
        return pl.lit(None, pl.String)
    return text.replace_strict(mapping, default=None, return_dtype=pl.String)
