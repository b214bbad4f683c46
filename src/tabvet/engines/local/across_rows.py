"""Measures that compare a row with other rows: repeats, unmatched keys and descents."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from tabvet import analytics
from tabvet.analytics import keys as key_analytics
from tabvet.analytics.streaming import row_count
from tabvet.engines.local.tallies import OTHER_ROW, Tally
from tabvet.engines.measures import Descents, Repeats, RowMeasure, Unmatched
from tabvet.expr.to_polars import col, to_polars
from tabvet.expr.tree import Expr
from tabvet.model.types import INT
from tabvet.sources.table import LOCATION, ROW

AcrossRows = Repeats | Unmatched | Descents


def operands(measure: AcrossRows) -> tuple[Expr, ...]:
    if isinstance(measure, Descents):
        return (measure.value, *measure.order_by, *measure.by)
    return measure.keys


def narrowed(
    frame: pl.LazyFrame, measure: AcrossRows, computed: Mapping[Expr, str]
) -> tuple[pl.LazyFrame, list[str]]:
    """The rows under test, with location, shown cells and operands; and the operands' names."""
    rows, names = with_keys(frame, operands(measure), computed)
    return _trimmed(rows.filter(to_polars(measure.where, computed)), measure, names), names


def with_keys(
    frame: pl.LazyFrame, keys: Sequence[Expr], computed: Mapping[Expr, str]
) -> tuple[pl.LazyFrame, list[str]]:
    named = {f"__tabvet_key{at}": to_polars(key, computed) for at, key in enumerate(keys)}
    return frame.with_columns(**named), list(named)


def _trimmed(frame: pl.LazyFrame, measure: RowMeasure, names: Sequence[str]) -> pl.LazyFrame:
    located = [name for name in LOCATION if name in frame.collect_schema()]
    return frame.select(*located, *(col(field.name) for field in measure.show), *names)


def tally_repeats(frame: pl.LazyFrame, keys: Sequence[str], rows: int, tally: Tally) -> None:
    naming: dict[str, Any] = {"rows": rows, "index": ROW, "first": OTHER_ROW}
    if tally.on_failing:
        for failing in key_analytics.repeats(frame, keys, **naming):
            tally.add_failing(failing)
    else:
        for count, first in key_analytics.first_repeats(frame, keys, limit=tally.limit, **naming):
            tally.add_failing(first, count)


def unmatched(
    frame: pl.LazyFrame, known: pl.LazyFrame, keys: Sequence[str], measure: Unmatched
) -> Iterator[pl.DataFrame]:
    # One kind can have two widths, and only equal types hash alike.
    ours, theirs = frame.collect_schema(), known.collect_schema()
    widened = [
        pl.col(name).cast(pl.Int128 if key.type == INT else _wider(ours[name], theirs[name]))
        for name, key in zip(keys, measure.keys, strict=True)
        if ours[name] != theirs[name]
    ]
    return key_analytics.unmatched(
        frame.with_columns(widened),
        known.with_columns(widened),
        keys,
        known_rows=row_count(known),
    )


def _wider(ours: pl.DataType, theirs: pl.DataType) -> pl.DataType:
    if isinstance(ours, pl.Datetime):
        return pl.Datetime("us")
    return pl.Decimal(38, ours.scale) if isinstance(ours, pl.Decimal) else ours


def descents(
    frame: pl.LazyFrame, names: Sequence[str], measure: Descents
) -> Iterator[pl.DataFrame]:
    value, order, groups = (
        names[0],
        names[1 : 1 + len(measure.order_by)],
        names[1 + len(measure.order_by) :],
    )
    if groups or order:
        frame = frame.sort(*groups, *order, *([value] if order else []), ROW, nulls_last=True)
    now, before = pl.col(value), pl.col(value).shift()
    falls = now <= before if measure.strict else now < before
    same_group = [pl.col(name).eq_missing(pl.col(name).shift()) for name in groups]
    marked = frame.with_columns(pl.col(ROW).shift().alias(OTHER_ROW))
    return analytics.batches(marked.filter(pl.all_horizontal(falls, *same_group)))
