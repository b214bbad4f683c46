"""Narrowing a table down to the rows that may repeat a key, by sorting hashes.

That costs a fraction of grouping by the keys themselves. The few rows that share a hash are then
compared by value, so a collision decides nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from math import ceil

import polars as pl

from tabvet.analytics.spill import Dealer, partitioned
from tabvet.analytics.streaming import batches, collect, row_count

HASHES_IN_MEMORY = 16_000_000
MOST_SUSPECTS = 1_000_000
FEW_ROWS = 20_000
_WORTH_IMPORTING_NUMPY = 300_000
_PARTS = 16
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


def narrowed(frame: pl.LazyFrame, hashed: pl.Expr, index: str) -> pl.DataFrame | None:
    """The rows that share their hash, and a few more, by ascending `index`. None if too many."""
    with_hash = frame.with_columns(hashed.alias(_HASH))
    if crowded(collect(with_hash.head(FEW_ROWS).select(_HASH)).to_series()):
        return None
    import numpy as np  # first, or the stream would pile up batches meanwhile

    found = pl.DataFrame(schema=frame.collect_schema())
    with closing(HashedRows(among=2)) as gathered:
        for batch in batches(with_hash):
            hashes, numbers = batch.drop_in_place(_HASH), batch.get_column(index)
            # Repeats often stand together. Keeping those as they go by may spare a second read.
            if (same := np.equal((bare := hashes.to_numpy())[1:], bare[:-1])).any():
                later, earlier = (pl.Series(np.insert(same, at, False)) for at in (0, len(same)))
                found.vstack(_compact(batch.filter(later | earlier)), in_place=True)
                hashes, numbers = hashes.filter(~later), numbers.filter(~later)
            if found.height > MOST_SUSPECTS:
                return None
            gathered.add(hashes, numbers)
        if (apart := gathered.suspects()) is None:
            return None
    if len(apart):
        found.vstack(collect(frame.filter(pl.col(index).is_in(apart.implode()))), in_place=True)
    return found.unique(index).sort(index)


def _compact(rows: pl.DataFrame) -> pl.DataFrame:
    """A copy that does not keep the whole batch's texts alive."""
    return pl.DataFrame.deserialize(rows.serialize())


class HashedRows:
    """Takes rows' hashes a batch at a time. Memory is shared `among` so many of these."""

    def __init__(self, among: int) -> None:
        self._among, self._room = among, HASHES_IN_MEMORY // max(among, 2)
        self._waiting = [pl.DataFrame(schema={_HASH: pl.UInt64, _NUMBER: pl.get_index_type()})]
        self._held: _Held | None = None
        self._dealer: Dealer | None = None
        self._rows = 0

    def add(self, hashes: pl.Series, numbers: pl.Series) -> None:
        """Rows with a null hash are left out."""
        batch = pl.DataFrame([hashes.alias(_HASH), numbers.alias(_NUMBER)])
        self._waiting.append(batch.filter(hashes.is_not_null()) if hashes.has_nulls() else batch)
        self._rows += len(hashes)
        if self._rows > self._room:
            self._deal(at_least=_WORTH_IMPORTING_NUMPY)
        elif self._rows > _WORTH_IMPORTING_NUMPY:
            self._held = self._held or _Held(self._room)
            while self._waiting:
                self._held.take(self._waiting.pop(0))

    def suspects(self) -> pl.Series | None:
        """The numbers of the rows that share a hash, and of a few more. None if too many."""
        if self._rows <= self._room and self._held:
            return self._held.sharing(MOST_SUSPECTS)
        if self._rows <= self._room:
            return pl.concat(self._waiting).filter(pl.col(_HASH).is_duplicated())[_NUMBER]
        found: list[pl.Series] = []
        for piece in self._pieces(self._deal(at_least=0)):
            held = _Held(2 * self._room)
            # One common key can overfill a part.
            fitted = all(map(held.take, batches(piece)))
            sharing = held.sharing(MOST_SUSPECTS - sum(map(len, found))) if fitted else None
            if sharing is None:
                return None
            found.append(sharing)
        return pl.concat(found)

    def close(self) -> None:
        self._held = None
        if self._dealer:
            self._dealer.close()

    def _deal(self, at_least: int) -> Dealer:
        self._dealer = self._dealer or Dealer(pl.col(_HASH), _PARTS, self._among)
        if self._held:
            for batch in self._held.frame().iter_slices(1 << 19):
                self._dealer.deal(batch)
            self._held = None
        if self._waiting and sum(map(len, self._waiting)) >= at_least:
            self._dealer.deal(pl.concat(self._waiting))
            self._waiting = []
        return self._dealer

    def _pieces(self, dealer: Dealer) -> Iterator[pl.LazyFrame]:
        for part in dealer.parts():
            by, count = pl.col(_HASH) // _PARTS, ceil(row_count(part) / self._room)
            with partitioned(part, by, count) as pieces:
                yield from pieces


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

        hashes, stretches = self._hashes[: self.count], range(0, self.count, _STRETCH)
        # With its position in place of a hash's lowest bits, one sort also tells who shares it.
        low, dropped = np.uint64((1 << self.count.bit_length()) - 1), hashes.astype(np.uint16)
        for at in stretches:
            stretch = hashes[at : at + _STRETCH]
            stretch &= ~low
            stretch |= np.arange(at, at + len(stretch), dtype=np.uint64)
        hashes.sort()
        shares = np.zeros(self.count, bool)
        for at in stretches:
            stretch = hashes[at : at + _STRETCH + 1]
            alike = np.flatnonzero(stretch[1:] ^ stretch[:-1] <= low) + at
            shares[alike] = shares[alike + 1] = True
        if np.count_nonzero(shares) > most:
            return None
        positions = (marked := hashes[shares]) & low
        restored = pl.Series(marked & ~low | dropped[positions] & low)
        return pl.Series(self._numbers[positions]).filter(restored.is_duplicated())
