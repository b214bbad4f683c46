"""Which hashes occur more than once, in little memory however many there are."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from tabvet.analytics.arrays import Numbers
from tabvet.model.scratch import Scratch, writing_temporary_files

# A hash's position takes the place of its lowest bits, so that one sort also tells where it was.
_POSITION_BITS = 24
_RANGE_BITS = 8
_RANGE_STARTS = np.arange(1 << _RANGE_BITS, dtype=np.uint64) << 64 - _RANGE_BITS
_STRETCH = 1 << 16


class _Run(NamedTuple):
    path: Path
    first: int  # position
    starts: list[int]  # of each range


class Collisions:
    """Hashes are sorted in runs of `room`. Those go to files, and come back a range at a time.

    Up to `most` may collide. Only 56 bits of each are compared.
    """

    def __init__(self, room: int, most: int) -> None:
        room = min(room, 1 << _POSITION_BITS)
        self._hashes, self._lowest = np.empty(room, np.uint64), np.empty(room, np.uint16)
        self._most, self._held, self._spilt = most, 0, 0
        self._alike_in_runs = 0
        self._runs: list[_Run] = []
        self._folder: Scratch | None = None

    def add(self, hashes: Numbers) -> None:
        while len(hashes) and self._alike_in_runs <= self._most:
            if self._held == len(self._hashes):
                self._spill()
            start = self._held
            fitting, hashes = np.split(hashes, [len(self._hashes) - start])
            self._held += len(fitting)
            self._lowest[start : self._held] = fitting
            marked = np.right_shift(fitting, _POSITION_BITS, out=self._hashes[start : self._held])
            marked <<= _POSITION_BITS
            marked |= np.arange(start, self._held, dtype=np.uint64)

    def positions(self) -> pl.Series | None:
        """Of the hashes that collide, counted from 0 as they were added. None if too many do."""
        if self._folder is None:
            alike = _alike(self._hashes[: self._held], _POSITION_BITS, self._most)
            return None if alike is None else _sharing(alike, _POSITION_BITS, self._lowest)
        self._spill()
        if self._alike_in_runs > self._most:  # one common key would overfill its range
            return None
        lowest = np.memmap(self._folder.path / "lowest", np.uint16, "r")
        # Within a range the highest bits tell nothing, which makes room for longer positions.
        found, left, bits = [], self._most, _POSITION_BITS + _RANGE_BITS
        for at in range(len(_RANGE_STARTS)):
            if (alike := _alike(self._range(at), bits, left)) is None:
                return None
            found.append(_sharing(alike, bits, lowest))
            left -= len(found[-1])
        return pl.concat(found)

    def close(self) -> None:
        if self._folder:
            self._folder.remove()

    def _spill(self) -> None:
        run = self._hashes[: self._held]
        alike = _alike(run, _POSITION_BITS, self._most)
        self._alike_in_runs += self._most + 1 if alike is None else len(alike)
        with writing_temporary_files():
            self._folder = self._folder or Scratch()
            (path := self._folder.path / str(len(self._runs))).write_bytes(run.data)
            with (self._folder.path / "lowest").open("ab") as file:
                file.write(self._lowest[: self._held].data)
        self._runs.append(_Run(path, self._spilt, [*run.searchsorted(_RANGE_STARTS), len(run)]))
        self._held, self._spilt = 0, self._spilt + self._held

    def _range(self, at: int) -> Numbers:
        parts = []
        for path, first, starts in self._runs:
            part = np.fromfile(path, np.uint64, starts[at + 1] - starts[at], offset=8 * starts[at])
            positions = (part & (1 << _POSITION_BITS) - 1) + first
            parts.append(part >> _POSITION_BITS << _POSITION_BITS + _RANGE_BITS | positions)
        return np.concatenate(parts)


def _alike(marked: Numbers, bits: int, most: int) -> Numbers | None:
    """Sorts them, and gives those that differ from another only in their lowest `bits`."""
    marked.sort()  # in place, and four times as fast as Polars
    is_alike = np.zeros(len(marked), bool)
    for at in range(0, len(marked), _STRETCH):
        stretch = marked[at : at + _STRETCH + 1]
        pairs = np.flatnonzero(stretch[1:] ^ stretch[:-1] < 1 << bits) + at
        is_alike[pairs] = is_alike[pairs + 1] = True
    return marked[is_alike] if np.count_nonzero(is_alike) <= most else None


def _sharing(alike: Numbers, bits: int, lowest: Numbers) -> pl.Series:
    """The positions of those that are still alike once their `lowest` bits are put back."""
    positions = alike & (1 << bits) - 1
    restored = pl.Series(alike ^ positions | lowest[positions])
    return pl.Series(positions).filter(restored.is_duplicated())
