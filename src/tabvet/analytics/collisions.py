"""Whether any two rows have the same hash, in little memory however many rows there are."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from tabvet.analytics.arrays import Numbers
from tabvet.model.scratch import Scratch, writing_temporary_files

HASHES_IN_MEMORY = 6_000_000
_RANGES = 256
_STARTS = np.arange(_RANGES, dtype=np.uint64) * np.uint64(2**64 // _RANGES)


class Collisions:
    """Hashes are sorted in runs. Those go to temporary files, and come back a range at a time."""

    def __init__(self) -> None:
        self._hashes, self._held = np.empty(HASHES_IN_MEMORY, np.uint64), 0
        self._runs: dict[Path, list[int]] = {}  # with where each range starts in them
        self._folder: Scratch | None = None
        self._found = False

    def add(self, columns: Sequence[pl.Series]) -> None:
        hashes = np.zeros(len(columns[0]), np.uint64)
        for seed, column in enumerate(columns):  # each has its own, so that their order counts
            hashes += column.hash(seed).to_numpy()
        while len(hashes) and not self._found:
            fitting, hashes = np.split(hashes, [len(self._hashes) - self._held])
            self._hashes[self._held : self._held + len(fitting)] = fitting
            self._held += len(fitting)
            if len(hashes):
                self._end_run()

    def result(self) -> bool:
        if not self._folder:
            return self._found or _sort_and_compare(self._hashes[: self._held])
        with self._folder:
            self._end_run()
            return self._found or any(_sort_and_compare(self._range(at)) for at in range(_RANGES))

    def _end_run(self) -> None:
        run, self._held = self._hashes[: self._held], 0
        self._found |= _sort_and_compare(run)
        with writing_temporary_files():
            self._folder = self._folder or Scratch()
            (path := self._folder.path / str(len(self._runs))).write_bytes(run.data)
        self._runs[path] = [*run.searchsorted(_STARTS), len(run)]

    def _range(self, at: int) -> Numbers:
        return np.concatenate(
            [
                np.fromfile(path, np.uint64, starts[at + 1] - starts[at], offset=8 * starts[at])
                for path, starts in self._runs.items()
            ]
        )


def _sort_and_compare(hashes: Numbers) -> bool:
    hashes.sort()
    return bool((hashes[1:] == hashes[:-1]).any())
