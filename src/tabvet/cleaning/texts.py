"""Expressions for a column's text, which goes by the name `value`, and quick ways to run them."""

from collections.abc import Sequence
from typing import TypeVar

import polars as pl

from tabvet.analytics.streaming import collect
from tabvet.expr import functions
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import col, to_polars
from tabvet.model.types import TEXT, Type

Texts = TypeVar("Texts", pl.Series, pl.Expr)
_WORTH_STREAMING = 100_000  # rows

# The names that a column's text, and that of the column which a fix looks it up by, go under.
VALUE, KEY = pl.col("value"), pl.col("key")
BLANK = VALUE.is_null() | (VALUE == "")
BARE = VALUE.str.strip_chars()
FOLDED = BARE.str.to_lowercase()


def computed(rows: pl.DataFrame, expression: pl.Expr) -> pl.Series:
    """Only the streaming engine spreads one expression over the cores, but it is slow to start."""
    if rows.height < _WORTH_STREAMING:
        return rows.select(expression).to_series()
    return collect(rows.lazy().select(expression)).to_series()


def where(rows: pl.DataFrame, test: pl.Expr) -> pl.DataFrame:
    """Like `filter`, and quicker on very few rows and on very many."""
    if rows.height >= _WORTH_STREAMING:
        return collect(rows.lazy().filter(test))
    if rows.is_empty() or (passes := rows.select(test).to_series()).all(ignore_nulls=False):
        return rows
    return (
        pl.DataFrame([column.filter(passes) for column in rows]) if passes.any() else rows.clear()
    )


def copied(texts: Texts) -> Texts:
    """Texts picked from a column would otherwise keep the whole of it in memory."""
    return texts + ""


def as_text(name: str, type: Type) -> pl.Expr:
    if type == TEXT:
        return col(name)
    return to_polars(functions.text(Column(name, type).cell)).cast(pl.String).alias(name)


def among(values: pl.Series | Sequence[str], text: pl.Expr = VALUE) -> pl.Expr:
    return text.is_in(pl.lit(pl.Series(values, dtype=pl.String)).implode())
