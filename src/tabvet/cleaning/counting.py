"""Counting a long column's values by their 64-bit hashes, which NumPy sorts very fast."""

from typing import Any

import polars as pl

_NEARLY_UNIQUE = 0.9
_PIECE = 1 << 17


class Hashes:
    """Rows with equal hashes are taken to be equal. That decides no fix: those go by the text."""

    def __init__(self, hashes: pl.Series) -> None:
        import numpy as np

        self._hashes = hashes
        self._sorted: Any = np.concatenate([chunk.to_numpy() for chunk in hashes.get_chunks()])
        self._sorted.sort()
        self._repeats = self._sorted[1:] == self._sorted[:-1]

    @property
    def are_nearly_unique(self) -> bool:
        return bool(self._repeats.sum() < (1 - _NEARLY_UNIQUE) * len(self._hashes))

    def is_shared(self) -> pl.Series:
        """Whether each row's hash is another's too."""
        shared = pl.Series(self._sorted[1:][self._repeats]).implode()
        rows = self._hashes.to_frame("hash").lazy()
        return rows.select(pl.col("hash").is_in(shared)).collect().to_series()

    def groups(self) -> pl.DataFrame:
        """For each distinct hash, in row order: its first position, `at`, and its `count`."""
        import numpy as np

        at = self._hashes.arg_unique()
        ends = np.flatnonzero(np.append(~self._repeats, True))
        counts = np.empty(len(at), np.int64)
        counts[self._hashes[at].to_numpy().argsort()] = np.diff(ends, prepend=-1)
        return pl.DataFrame({"at": at, "count": counts})


def occurrences(codes: pl.Series, count: int) -> pl.Series:
    """How often each of the codes below `count` occurs."""
    import numpy as np

    found, step = np.zeros(count, np.int64), max(count, _PIECE)
    for start in range(0, len(codes), step):  # NumPy widens what it is given to 64 bits
        found += np.bincount(codes.slice(start, step).to_numpy(), minlength=count)
    return pl.Series(found)
