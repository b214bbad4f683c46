"""Questions about a LazyFrame whose answers are small, and writing one out."""

import io
import os
import random
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from threading import Lock
from typing import Any, Literal, NamedTuple

import polars as pl

from tabvet.analytics import streaming
from tabvet.analytics.guard import Frame, streamable
from tabvet.expr.to_polars import col
from tabvet.model.files import replacing, replacing_together

_POSITION = "__tabvet_position"
_PART = re.compile(r"part_[0-9]{5,}\.parquet")


def row_count(lf: Frame) -> int:
    """The number of rows, from the files' footers where they have it."""
    return int(agg(lf, {"rows": pl.len()})["rows"])


def agg(lf: Frame, aggregates: Mapping[str, pl.Expr]) -> dict[str, Any]:
    """Several aggregates from one pass, by name."""
    if not aggregates:
        return {}
    plan = lf.lazy().select(aggregate.alias(name) for name, aggregate in aggregates.items())
    found = streaming.collect(streamable(plan).head(2))
    if found.height != 1:
        raise ValueError("each expression must give one value, as pl.col('x').sum() does")
    return found.row(0, named=True)


def sample(
    lf: Frame, n: int, *, seed: int = 0, method: Literal["random", "systematic", "head"] = "random"
) -> pl.DataFrame:
    """`n` rows in the table's order, or all if there are fewer. A seed always gives the same.

    `random` gives each row an equal chance, `systematic` spaces them evenly from a random start,
    and `head` takes the first, which says little about a sorted table.
    """
    if method not in ("random", "systematic", "head"):
        raise ValueError(f"unknown method {method!r}. Use random, systematic or head.")
    require_count(n, "n")
    frame = streamable(lf)
    if method == "head" or not n or n >= (rows := streaming.row_count(frame)):
        return streaming.collect(frame.head(n))
    chance = random.Random(seed)
    if method == "random":
        positions = chance.sample(range(rows), n)
    else:
        start = chance.randrange(rows)
        positions = [(start + step * rows) // n for step in range(n)]
    chosen = pl.col(_POSITION).is_in(pl.Series(positions, dtype=pl.get_index_type()).implode())
    return streaming.collect(frame.with_row_index(_POSITION).filter(chosen).drop(_POSITION))


def top_k(
    lf: Frame, by: str | Sequence[str], k: int = 10, *, descending: bool = True
) -> pl.DataFrame:
    """The `k` rows with the greatest `by`, or the least, in that order. Nulls come last."""
    require_count(k, "k")
    keys = [col(name) for name in ([by] if isinstance(by, str) else by)]
    best = streaming.collect(streamable(lf.lazy().top_k(k, by=keys, reverse=not descending)))
    return best.sort(keys, descending=descending, nulls_last=True)


class Failed(NamedTuple):
    """How many rows failed, and the first of them."""

    count: int  # type: ignore[assignment]  # a tuple's `count` method is of no use here
    rows: pl.DataFrame


def failures(lf: Frame, predicate: pl.Expr, *, limit: int = 1000) -> Failed:
    """The exact number of rows where `predicate` is true, and the first `limit`, in one pass."""
    require_count(limit, "limit")
    failing = streamable(lf.lazy().filter(predicate))
    total, first = 0, [pl.DataFrame(schema=failing.collect_schema())]
    for batch in streaming.batches(failing):
        if total < limit:
            first.append(batch.head(limit - total))
        total += batch.height
    return Failed(total, pl.concat(first))


class _Part(io.FileIO):
    def __del__(self) -> None:
        self.close()  # Polars lets go of a file that it has finished, and closes none


def sink(
    lf: Frame, path: str | os.PathLike[str], *, max_rows_per_file: int | None = None
) -> list[Path]:
    """Write Parquet and give the files. Nothing is replaced until all is written.

    With `max_rows_per_file`, `path` is a folder of `part_00001.parquet` and so on, and parts that
    an earlier, longer run left there are removed.
    """
    frame, target = streamable(lf), Path(path)
    if max_rows_per_file is None:
        with replacing(target) as draft:
            frame.sink_parquet(draft)
        return [target]
    require_count(max_rows_per_file, "max_rows_per_file", least=1)
    parts: list[Path] = []
    with replacing_together(target) as drafts:
        turn, is_over = Lock(), False

        # After an error, Polars' other threads go on. Given a path, one would make it anew.
        def draft_of(number: int) -> _Part:
            with turn:
                if is_over:
                    raise InterruptedError
                parts.append(part := target / f"part_{number + 1:05}.parquet")
                return _Part(drafts.draft(part), "w")

        files = pl.PartitionBy(
            target.resolve(),
            file_path_provider=lambda file: draft_of(file.index_in_partition),
            max_rows_per_file=max_rows_per_file,
            approximate_bytes_per_file=None,
        )
        try:
            frame.sink_parquet(files)
        finally:
            with turn:
                is_over = True
        if not parts:
            parts.append(target / "part_00001.parquet")
            pl.DataFrame(schema=frame.collect_schema()).write_parquet(drafts.draft(parts[0]))
        earlier = set(target.iterdir()).difference(parts)
        drafts.outdated += [path for path in earlier if _PART.fullmatch(path.name)]
    return sorted(parts)


Columns = Frame | Mapping[str, pl.DataType]


def numeric_columns(lf: Columns) -> list[str]:
    """The integer, float and decimal columns of a frame or a schema."""
    return _columns(lf, lambda dtype: dtype.is_numeric())


def string_columns(lf: Columns) -> list[str]:
    """The text columns of a frame or a schema, categorical ones included."""
    return _columns(lf, lambda dtype: dtype in (pl.String, pl.Categorical, pl.Enum))


def temporal_columns(lf: Columns) -> list[str]:
    """The date, datetime, time and duration columns of a frame or a schema."""
    return _columns(lf, lambda dtype: dtype.is_temporal())


def _columns(lf: Columns, wanted: Callable[[pl.DataType], bool]) -> list[str]:
    schema = lf if isinstance(lf, Mapping) else lf.collect_schema()
    return [name for name, dtype in schema.items() if wanted(dtype)]


def require_count(number: int, name: str, least: int = 0) -> None:
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
