"""Running a LazyFrame without loading it."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl


def collect(frame: pl.LazyFrame) -> pl.DataFrame:
    """Run a plan whose result is small."""
    return frame.collect(engine="streaming")


def batches(frame: pl.LazyFrame, rows: int | None = None) -> Iterator[pl.DataFrame]:
    """The frame's rows in order, a batch at a time."""
    yield from frame.collect_batches(chunk_size=rows, engine="streaming")


def detached(values: pl.Series) -> pl.Series:
    """A copy to keep. A few texts picked from a batch would hold all its characters in memory."""
    return values + "" if values.dtype == pl.String else values


def agg(frame: pl.LazyFrame, aggregates: Mapping[str, pl.Expr]) -> dict[str, Any]:
    """Several aggregates from one pass."""
    named = [aggregate.alias(name) for name, aggregate in aggregates.items()]
    return collect(frame.select(named)).row(0, named=True) if named else {}


def row_count(frame: pl.LazyFrame) -> int:
    """The number of rows, from the files' footers where they have it."""
    return int(agg(frame, {"rows": pl.len()})["rows"])
