"""Narrowing a table down to the rows that may repeat a key, by sorting hashes.

That costs a fraction of grouping by the keys themselves. The few rows that share a hash are then
compared by value, so a collision decides nothing.
"""

from collections.abc import Sequence
from math import ceil
from typing import Self

import polars as pl

from tabvet.analytics import spill
from tabvet.analytics.streaming import batches, collect

HASHES_IN_MEMORY = 8_000_000
MOST_SUSPECTS = 1_000_000
FEW_ROWS = 20_000
_WORTH_IMPORTING_NUMPY = 500_000
_STRETCH = 1 << 16
_HASH, _NUMBER = "__tabvet_hash", "__tabvet_number"


def fingerprint(keys: Sequence[str] | Sequence[pl.Expr]) -> pl.Expr:
    """A 64-bit hash of the key columns. Equal keys have equal hashes."""
    parts = [pl.col(key) if isinstance(key, str) else key for key in keys]
    if len(parts) == 1:
        return parts[0].hash()
    # Each part has its own seed, so that their order counts. The sum wraps.
    return pl.sum_horizontal(part.hash(seed) for seed, part in enumerate(parts))


def crowded(first_hashes: pl.Series) -> bool:
    """Whether so many repeat that hashes will narrow nothing down."""
    some = first_hashes.head(FEW_ROWS).drop_nulls()
    return some.n_unique() < 0.75 * len(some)


def suspects(frame: pl.LazyFrame, hashed: pl.Expr, index: str, rows: int) -> pl.Series | None:
    """The `index` of each row that shares its hash, and of a few more. None if they are too many.

    `rows` bounds the frame's height.
    """
    numbered = frame.select(hashed.alias(_HASH), pl.col(index).alias(_NUMBER))
    if rows < _WORTH_IMPORTING_NUMPY:
        return collect(numbered).filter(pl.col(_HASH).is_duplicated())[_NUMBER]
    found: list[pl.Series] = []
    with spill.partitioned(numbered, pl.col(_HASH), ceil(rows / HASHES_IN_MEMORY)) as pieces:
        for piece in pieces:
            held = _Held(min(rows, 2 * HASHES_IN_MEMORY))
            for batch in batches(piece):
                hopeless = not held.count and rows > MOST_SUSPECTS and crowded(batch[_HASH])
                if hopeless or not held.take(batch):  # one common key can overfill a part
                    return None
            if (sharing := held.sharing(MOST_SUSPECTS - sum(map(len, found)))) is None:
                return None
            found.append(sharing)
    return pl.concat(found)


def shared_hashes(frame: pl.LazyFrame, hashed: pl.Expr, rows: int) -> pl.Series | None:
    """Hashes that occur more than once, and a few more. None where their rows are too many."""
    numbered = frame.select(hashed.alias(_HASH)).with_row_index()
    if (sharing := suspects(numbered, pl.col(_HASH), "index", rows)) is None:
        return None
    chosen = numbered.filter(pl.col("index").is_in(sharing.implode()))
    return collect(chosen if len(sharing) else numbered.clear())[_HASH].unique()


class HashedRows:
    """The `suspects` among rows that come a batch at a time. Memory is shared `among` so many."""

    def __init__(self, among: int) -> None:
        self._room = 2 * HASHES_IN_MEMORY // max(among, 2)
        self._spool = spill.Spool(spill.MEMORY_BYTES // among)
        self._held: _Held | None = None
        self._rows = 0

    def add(self, hashes: pl.Series, numbers: pl.Series) -> None:
        """Rows with a null hash are left out."""
        batch = pl.DataFrame({_HASH: hashes, _NUMBER: numbers})
        batch = batch.filter(hashes.is_not_null()) if hashes.has_nulls() else batch
        if not self._rows and len(hashes) > FEW_ROWS:
            self._held = _Held(self._room)
        self._rows += len(hashes)
        if self._held and not self._held.take(batch):
            self._spool.append(self._held.frame())
            self._held = None
        if not self._held:
            self._spool.append(batch)

    def suspects(self) -> pl.Series | None:
        if self._held:
            return self._held.sharing(MOST_SUSPECTS)
        return suspects(self._spool.scan(), pl.col(_HASH), _NUMBER, self._rows)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._held = None
        self._spool.__exit__()


class _Held:
    """Numbered hashes in NumPy, which sorts them in place, and four times as fast as Polars."""

    def __init__(self, room: int) -> None:
        import numpy as np

        self._hashes, self._numbers = np.empty(room, np.uint64), np.empty(room, np.uint32)
        self.count = 0

    def take(self, batch: pl.DataFrame) -> bool:
        """Whether there was room."""
        if self.count + batch.height > len(self._hashes):
            return False
        for array, name in ((self._hashes, _HASH), (self._numbers, _NUMBER)):
            array[self.count : self.count + batch.height] = batch[name].to_numpy()
        self.count += batch.height
        return True

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame({_HASH: self._hashes, _NUMBER: self._numbers}).head(self.count)

    def sharing(self, most: int) -> pl.Series | None:
        """The numbers of the rows that share a hash, unless there are more than `most`."""
        import numpy as np

        hashes, numbers = self._hashes[: self.count], self._numbers[: self.count]
        # With a row's number in place of its hash's lowest bits, one sort also tells who shares.
        low = np.uint64((1 << int(numbers.max(initial=0)).bit_length()) - 1)
        hashes &= ~low
        hashes |= numbers
        hashes.sort()
        shares = np.zeros(self.count, bool)
        for at in range(0, self.count, _STRETCH):
            stretch = hashes[at : at + _STRETCH + 1]
            alike = np.flatnonzero(stretch[1:] ^ stretch[:-1] <= low) + at
            shares[alike] = shares[alike + 1] = True
        if np.count_nonzero(shares) > most:
            return None
        return pl.Series(hashes[shares] & low).cast(pl.get_index_type())
