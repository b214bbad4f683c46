"""Repeated and unmatched keys, exactly and in bounded memory, however many keys there are."""

from collections.abc import Iterator, Sequence
from math import ceil

import polars as pl

from tabvet.analytics.spill import partitioned
from tabvet.analytics.streaming import batches, collect

HASHES_IN_MEMORY = 8_000_000
KEYS_IN_MEMORY = 2_000_000
_WORTH_IMPORTING_NUMPY = 500_000


def fingerprint(keys: Sequence[str]) -> pl.Expr:
    """A 64-bit hash of the key columns. Equal keys have equal hashes."""
    return pl.col(keys[0]).hash() if len(keys) == 1 else pl.struct(keys).hash()


def repeats(
    frame: pl.LazyFrame, keys: Sequence[str], *, rows: int, index: str, first: str
) -> Iterator[pl.DataFrame]:
    """Each row whose key occurred before, with that first row's `index` in the column `first`.

    Sorting hashes costs a fraction of grouping by the keys themselves. Only rows that share a hash
    are then compared by value, so a collision decides nothing. `rows` bounds the frame's height.
    """
    hashed = fingerprint(keys)
    suspects = _shared_hashes(frame.select(hashed.alias("hash")), rows)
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


def _shared_hashes(hashes: pl.LazyFrame, rows: int) -> pl.Series | None:
    """Hashes that occur more than once, or None where their rows are too many to hold."""
    shared: list[pl.Series] = []
    with partitioned(hashes, pl.col("hash"), ceil(rows / HASHES_IN_MEMORY)) as pieces:
        for piece in pieces:
            # One common key can overfill a part, and then there is no need to read it all.
            values = collect(piece.head(2 * HASHES_IN_MEMORY)).to_series()
            if len(values) == 2 * HASHES_IN_MEMORY:
                return None
            ordered = _sorted(values)
            later = ordered.slice(1)
            shared.append(later.filter(later == ordered.slice(0, len(later))))
            if sum(map(len, shared)) > KEYS_IN_MEMORY // 4:
                return None
    return pl.concat(shared).unique()


def _sorted(values: pl.Series) -> pl.Series:
    if len(values) < _WORTH_IMPORTING_NUMPY:
        return values.sort()
    array = values.to_numpy(writable=True)
    array.sort()  # vectorised, in place, and about four times as fast
    return pl.Series(array)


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
