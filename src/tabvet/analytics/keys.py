"""Repeated and unmatched keys, exactly and in bounded memory, however many keys there are."""

from collections.abc import Iterator, Sequence
from math import ceil

import polars as pl

from tabvet.analytics.spill import partitioned
from tabvet.analytics.streaming import batches, collect

HASHES_IN_MEMORY = 8_000_000
KEYS_IN_MEMORY = 2_000_000
_WORTH_IMPORTING_NUMPY = 500_000
_FEW_ROWS = 20_000
_SIZE, _LAST = "__tabvet_size", "__tabvet_last"


def fingerprint(keys: Sequence[str] | Sequence[pl.Expr]) -> pl.Expr:
    """A 64-bit hash of the key columns. Equal keys have equal hashes."""
    parts = [pl.col(key) if isinstance(key, str) else key for key in keys]
    if len(parts) == 1:
        return parts[0].hash()
    # Each part has its own seed, so that their order counts. The sum wraps.
    return pl.sum_horizontal(part.hash(seed) for seed, part in enumerate(parts))


def repeats(
    frame: pl.LazyFrame, keys: Sequence[str], *, rows: int, index: str, first: str
) -> Iterator[pl.DataFrame]:
    """Each row whose key occurred before, with that first row's `index` in the column `first`.

    `index` numbers the rows in order, and `rows` bounds the frame's height.
    """
    for piece, repeated in _repeated_keys(frame, keys, rows, index, first):
        yield from batches(_later_rows(piece, repeated, keys, index, first))


def first_repeats(
    frame: pl.LazyFrame, keys: Sequence[str], *, rows: int, index: str, first: str, limit: int
) -> Iterator[tuple[int, pl.DataFrame]]:
    """Like `repeats`, but for each part of the keys just their count, and the first `limit`."""
    for piece, repeated in _repeated_keys(frame, keys, rows, index, first):
        count = int(repeated[_SIZE].sum()) - repeated.height
        if repeated.height > limit:
            # A key's last row is a repeat, so enough of them lie at or before this row.
            far_enough = repeated[_LAST].bottom_k(limit).max()
            repeats_by_then = (pl.col(_SIZE) > 2) | (pl.col(_LAST) <= far_enough)
            repeated = repeated.filter(repeats_by_then, pl.col(first) < far_enough)
            piece = piece.filter(pl.col(index) <= far_enough)
        yield count, collect(_later_rows(piece, repeated, keys, index, first).head(limit))


def _repeated_keys(
    frame: pl.LazyFrame, keys: Sequence[str], rows: int, index: str, first: str
) -> Iterator[tuple[pl.LazyFrame, pl.DataFrame]]:
    """Parts of the frame, each with the keys that repeat in it.

    Sorting hashes costs a fraction of grouping by the keys themselves. Only rows that share a hash
    are then compared by value, so a collision decides nothing.
    """
    hashed, parts = fingerprint(keys), 1
    suspects = shared_hashes(frame, hashed, rows) if rows > _FEW_ROWS else None
    if suspects is not None and suspects.is_empty():
        return
    if suspects is not None:
        frame = collect(frame.filter(hashed.is_in(suspects.implode()))).lazy()
    elif rows > (room := _keys_in_memory(frame, keys)):
        parts = ceil(collect(frame.select(hashed.approx_n_unique())).item() / room)
    number = pl.col(index)
    spread = {first: number.min(), _LAST: number.max(), _SIZE: pl.len()}
    with partitioned(frame, hashed, parts) as pieces:
        for piece in pieces:
            yield piece, collect(piece.group_by(keys).agg(**spread).filter(pl.col(_SIZE) > 1))


def _later_rows(
    piece: pl.LazyFrame, repeated: pl.DataFrame, keys: Sequence[str], index: str, first: str
) -> pl.LazyFrame:
    firsts = repeated.lazy().select(*keys, first)
    joined = piece.join(firsts, on=keys, nulls_equal=True, maintain_order="left")
    return joined.filter(pl.col(index) != pl.col(first))


def _keys_in_memory(frame: pl.LazyFrame, keys: Sequence[str]) -> int:
    """A single key of fixed width takes a third of the room of a text or a combination."""
    narrow = len(keys) == 1 and frame.collect_schema()[keys[0]] != pl.String
    return KEYS_IN_MEMORY * (3 if narrow else 1)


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
    """None if they are plainly crowded, or more than `room`: one common key can overfill a part."""
    if room < _WORTH_IMPORTING_NUMPY:
        return collect(hashes).to_series().sort()
    import numpy as np

    # NumPy sorts in place, and about four times as fast.
    array, filled = np.empty(room, np.uint64), 0
    for batch in batches(hashes):
        if filled + batch.height > room:
            return None
        if not filled and room > KEYS_IN_MEMORY and _crowded(batch.to_series()):
            return None
        array[filled : filled + batch.height] = batch.to_series().to_numpy()
        filled += batch.height
    array[:filled].sort()
    return pl.Series(array[:filled])


def _crowded(first_hashes: pl.Series) -> bool:
    some = first_hashes.head(_FEW_ROWS)
    return some.n_unique() < 0.75 * len(some)


def unmatched(
    frame: pl.LazyFrame, known: pl.LazyFrame, keys: Sequence[str], *, known_rows: int
) -> Iterator[pl.DataFrame]:
    """The rows of `frame` whose key is not in `known`. The key columns must have equal types."""
    parts, hashed = ceil(known_rows / _keys_in_memory(known, keys)), fingerprint(keys)
    with (
        partitioned(frame, hashed, parts) as pieces,
        partitioned(known.select(keys), hashed, parts) as known_pieces,
    ):
        for piece, known_piece in zip(pieces, known_pieces, strict=True):
            yield from batches(piece.join(collect(known_piece).lazy(), on=keys, how="anti"))
