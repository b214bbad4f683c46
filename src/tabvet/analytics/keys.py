"""Repeated and unmatched keys, exactly and in bounded memory, however many keys there are."""

from collections.abc import Iterator, Sequence
from math import ceil

import polars as pl

from tabvet.analytics.spill import partitioned
from tabvet.analytics.streaming import batches, collect

HASHES_IN_MEMORY = 8_000_000
KEYS_IN_MEMORY = 2_000_000
_WORTH_IMPORTING_NUMPY = 500_000


def fingerprint(keys: Sequence[str] | Sequence[pl.Expr]) -> pl.Expr:
    """A 64-bit hash of the key columns. Equal keys have equal hashes."""
    parts = [pl.col(key) if isinstance(key, str) else key for key in keys]
    if len(parts) == 1:
        return parts[0].hash()
    return pl.struct(part.alias(str(at)) for at, part in enumerate(parts)).hash()


def repeats(
    frame: pl.LazyFrame, keys: Sequence[str], *, rows: int, index: str, first: str
) -> Iterator[pl.DataFrame]:
    """Each row whose key occurred before, with that first row's `index` in the column `first`.

    Sorting hashes costs a fraction of grouping by the keys themselves. Only rows that share a hash
    are then compared by value, so a collision decides nothing. `rows` bounds the frame's height.
    """
    hashed = fingerprint(keys)
    suspects = shared_hashes(frame, hashed, rows)
    if suspects is None:
        parts = ceil(rows / KEYS_IN_MEMORY)
    elif suspects.is_empty():
        return
    else:
        frame, parts = collect(frame.filter(hashed.is_in(suspects.implode()))).lazy(), 1
    with partitioned(frame, hashed, parts) as pieces:
        for piece in pieces:
            groups = piece.group_by(keys).agg(pl.col(index).min().alias(first), pl.len())
            repeated = collect(groups.filter(pl.col("len") > 1).drop("len")).lazy()
            joined = piece.join(repeated, on=keys, nulls_equal=True)
            yield from batches(joined.filter(pl.col(index) != pl.col(first)))


def shared_hashes(frame: pl.LazyFrame, hashed: pl.Expr, rows: int) -> pl.Series | None:
    """Hashes that occur more than once, or None where their rows are too many to hold."""
    hashes = frame.select(hashed.alias("hash"))
    shared: list[pl.Series] = []
    with partitioned(hashes, pl.col("hash"), ceil(rows / HASHES_IN_MEMORY)) as pieces:
        for piece in pieces:
            if (ordered := _sorted(piece, min(rows, 2 * HASHES_IN_MEMORY))) is None:
                return None
            later = ordered.slice(1)
            shared.append(later.filter(later == ordered.slice(0, len(later))))
            if sum(map(len, shared)) > KEYS_IN_MEMORY // 4:
                return None
    return pl.concat(shared).unique()


def _sorted(hashes: pl.LazyFrame, room: int) -> pl.Series | None:
    """None if there are more than `room`, as when one common key overfills a part."""
    if room < _WORTH_IMPORTING_NUMPY:
        return collect(hashes).to_series().sort()
    import numpy as np

    # NumPy sorts in place, and about four times as fast.
    array, filled = np.empty(room, np.uint64), 0
    for batch in batches(hashes):
        if filled + batch.height > room:
            return None
        array[filled : filled + batch.height] = batch.to_series().to_numpy()
        filled += batch.height
    array[:filled].sort()
    return pl.Series(array[:filled])


def unmatched(
    frame: pl.LazyFrame, known: pl.LazyFrame, keys: Sequence[str], *, known_rows: int
) -> Iterator[pl.DataFrame]:
    """The rows of `frame` whose key is not in `known`. The key columns must have equal types."""
    parts, hashed = ceil(known_rows / KEYS_IN_MEMORY), fingerprint(keys)
    with (
        partitioned(frame, hashed, parts) as pieces,
        partitioned(known.select(keys), hashed, parts) as known_pieces,
    ):
        for piece, known_piece in zip(pieces, known_pieces, strict=True):
            yield from batches(piece.join(collect(known_piece).lazy(), on=keys, how="anti"))
