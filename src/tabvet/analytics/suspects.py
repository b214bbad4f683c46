"""Narrowing a table down to the rows that may repeat a key, by sorting hashes.

That costs a fraction of grouping by the keys themselves. The few rows that share a hash are then
compared by value, so a collision decides nothing.
"""

from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.analytics.streaming import batches, collect, detached

if TYPE_CHECKING:
    from tabvet.analytics.collisions import Collisions

HASHES_IN_MEMORY = 16_000_000
MOST_SUSPECTS = 1_000_000
WORTH_HASHING = 150_000  # fewer rows are grouped sooner than NumPy is imported
FIRST_ROWS = 20_000
_HASH = "__tabvet_hash"


def fingerprint(keys: Sequence[str] | Sequence[pl.Expr]) -> pl.Expr:
    """A 64-bit hash of the key columns. Equal keys have equal hashes."""
    parts = [pl.col(key) if isinstance(key, str) else key for key in keys]
    if len(parts) == 1:
        return parts[0].hash()
    # Each part has its own seed, so that their order counts. The sum wraps.
    return pl.sum_horizontal(part.hash(seed) for seed, part in enumerate(parts))


def crowded(first_hashes: pl.Series) -> bool:
    """Whether so many repeat that hashes will narrow nothing down."""
    some = first_hashes.head(FIRST_ROWS).drop_nulls()
    return some.n_unique() < 0.75 * len(some)


def narrowed(frame: pl.LazyFrame, hashed: pl.Expr, index: str) -> pl.DataFrame | None:
    """The rows that share their hash, and a few more, by ascending `index`. None if too many."""
    with_hash = frame.with_columns(hashed.alias(_HASH))
    if crowded(collect(with_hash.head(FIRST_ROWS).select(_HASH)).to_series()):
        return None
    import numpy as np  # first, or the stream would pile up batches meanwhile

    found = pl.DataFrame(schema=frame.collect_schema())
    with closing(HashedRows(among=2)) as gathered:
        for batch in batches(with_hash):
            hashes, numbers = batch.drop_in_place(_HASH), batch.get_column(index)
            # Repeats often stand together. Keeping those as they go by may spare a second read.
            if (same := np.equal((bare := hashes.to_numpy())[1:], bare[:-1])).any():
                later, earlier = (pl.Series(np.insert(same, at, False)) for at in (0, len(same)))
                found.vstack(
                    pl.DataFrame([*map(detached, batch.filter(later | earlier))]), in_place=True
                )
                hashes, numbers = hashes.filter(~later), numbers.filter(~later)
            if found.height > MOST_SUSPECTS:
                return None
            gathered.add(hashes, numbers)
        if (apart := gathered.suspects()) is None:
            return None
    if len(apart):
        found.vstack(collect(frame.filter(pl.col(index).is_in(apart.implode()))), in_place=True)
    return found.unique(index).sort(index)


class HashedRows:
    """Takes rows' hashes a batch at a time. Memory is shared `among` so many of these."""

    def __init__(self, among: int) -> None:
        self._room = HASHES_IN_MEMORY // max(among, 2)
        self._numbers = Spool(4 * self._room)
        self._waiting, self._rows = pl.Series(dtype=pl.UInt64), 0
        self._collisions: Collisions | None = None

    def add(self, hashes: pl.Series, numbers: pl.Series) -> None:
        """Rows with a null hash are left out."""
        if hashes.has_nulls():
            hashes, numbers = hashes.drop_nulls(), numbers.filter(hashes.is_not_null())
        self._numbers.append(numbers.to_frame("number"))
        self._waiting.append(hashes)
        self._rows += len(hashes)
        if self._rows > WORTH_HASHING:
            from tabvet.analytics.collisions import Collisions

            self._collisions = self._collisions or Collisions(self._room, MOST_SUSPECTS)
            self._collisions.add(self._waiting.to_numpy())
            self._waiting = self._waiting.clear()

    def suspects(self) -> pl.Series | None:
        """The numbers of the rows that share a hash. None if they are too many."""
        if self._collisions is None:
            positions: pl.Series | None = self._waiting.is_duplicated().arg_true()
        else:
            positions = self._collisions.positions()
        if positions is None or positions.is_empty():
            return positions
        return collect(self._numbers.scan().gather(positions.sort())).to_series()

    def close(self) -> None:
        self._numbers.__exit__()
        if self._collisions:
            self._collisions.close()
