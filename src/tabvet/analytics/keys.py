"""Repeated and unmatched keys, exactly and in bounded memory, however many keys there are."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from math import ceil

import polars as pl

from tabvet.analytics.spill import partitioned
from tabvet.analytics.streaming import agg, batches, collect
from tabvet.analytics.suspects import (
    FIRST_ROWS,
    MOST_SUSPECTS,
    WORTH_HASHING,
    crowded,
    fingerprint,
    narrowed,
)

KEYS_IN_MEMORY = 2_000_000
_SIZE, _LAST = "__tabvet_size", "__tabvet_last"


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
    if rows > WORTH_HASHING:
        head = collect(frame.head(FIRST_ROWS))
        if crowded(head.select(fingerprint(keys)).to_series()):
            early = pl.concat(repeats(head.lazy(), keys, rows=0, index=index, first=first))
            if early.height >= limit:
                yield _surplus(frame.select(keys), rows), early.head(limit)
                return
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
    """Parts of the frame, each with the keys that repeat in it."""
    suspects = _ties(frame, keys) if rows > WORTH_HASHING else None
    if suspects is None and rows > WORTH_HASHING:
        suspects = narrowed(frame, fingerprint(keys), index)
    if suspects is not None:
        frame, rows = suspects.lazy(), suspects.height
    number = pl.col(index)
    spread = {first: number.min(), _LAST: number.max(), _SIZE: pl.len()}
    with _in_parts(frame, keys, rows, _keys_in_memory(frame, keys)) as pieces:
        for piece in pieces:
            yield piece, collect(piece.group_by(keys).agg(**spread).filter(pl.col(_SIZE) > 1))


def _surplus(keys: pl.LazyFrame, rows: int) -> int:
    """How many rows repeat one before. Counting alone takes half the time and room."""
    names = keys.collect_schema().names()
    key = pl.struct(names) if names[1:] else pl.col(names)
    with _in_parts(keys, names, rows, 2 * _keys_in_memory(keys, names)) as pieces:
        return sum(
            agg(piece, {"surplus": pl.len() - key.n_unique()})["surplus"] for piece in pieces
        )


def _in_parts(
    frame: pl.LazyFrame, keys: Sequence[str], rows: int, room: int
) -> AbstractContextManager[list[pl.LazyFrame]]:
    """Parts with `room` distinct keys in each."""
    hashed = fingerprint(keys)
    distinct = collect(frame.select(hashed.approx_n_unique())).item() if rows > room else rows
    return partitioned(frame, hashed, ceil(distinct / room))


def _ties(frame: pl.LazyFrame, keys: Sequence[str]) -> pl.DataFrame | None:
    """If the first key ascends, as ids and times often do: the few rows that tie in it."""
    key = pl.col(keys[0])
    first = collect(frame.select(key).head(FIRST_ROWS)).to_series()
    if first.dtype.is_nested() or not first.is_sorted() or first.n_unique() < 0.9 * len(first):
        return None
    falls = (key <= key.shift()).fill_null(True)
    found = collect(frame.filter(falls | falls.shift(-1)).head(MOST_SUSPECTS))
    ties = found[keys[0]]
    return (
        found if len(ties) < MOST_SUSPECTS and not ties.has_nulls() and ties.is_sorted() else None
    )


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
