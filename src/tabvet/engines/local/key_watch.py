"""Setting aside, during a pass, the least that tells which rows repeat a key."""

from collections.abc import Mapping

import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.analytics.suspects import HashedRows, crowded, fingerprint
from tabvet.engines.local import across_rows
from tabvet.engines.local.evaluating import collect_batch
from tabvet.engines.local.tallies import Tally
from tabvet.engines.measures import Repeats
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Expr
from tabvet.sources.table import ROW


class KeyWatch:
    """Keeps each row's hash or, where the first rows repeat all the time, each batch's keys.

    Memory is shared `among` so many.
    """

    def __init__(self, measure: Repeats, tally: Tally, among: int) -> None:
        self.measure, self.tally = measure, tally
        self._hashes, self._crowd = HashedRows(among), Spool()
        self._is_crowded: bool | None = None
        self._keys: list[str] = []
        self._kept = 0

    def hash(self, computed: Mapping[Expr, str]) -> pl.Expr:
        hashed = fingerprint([to_polars(key, computed) for key in self.measure.hashed])
        return pl.when(to_polars(self.measure.where, computed)).then(hashed)

    def add(self, rows: pl.DataFrame, hashes: pl.Series, computed: Mapping[Expr, str]) -> None:
        if self._is_crowded is None:
            self._is_crowded = not self.measure.telling and crowded(hashes)
        if self._is_crowded:
            tested, self._keys = across_rows.narrowed(rows.lazy(), self.measure, computed)
            self._crowd.append(kept := self._thinned(collect_batch(tested)))
            self._kept += kept.height
        else:
            self._hashes.add(hashes, rows[ROW])

    def suspects(self) -> pl.Series | None:
        """The numbers of the rows that are yet to be compared, or None if they are too many."""
        if not self._is_crowded:
            return self._hashes.suspects()
        across_rows.tally_repeats(self._crowd.scan(), self._keys, self._kept, self.tally)
        return pl.Series()

    def close(self) -> None:
        self._hashes.close()
        self._crowd.__exit__()

    def _thinned(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Repeats within a batch only need counting, but for the first, which may be examples."""
        if self.tally.on_failing:
            return rows
        key = pl.struct(self._keys) if self._keys[1:] else pl.col(self._keys)
        again = rows.select(~key.is_first_distinct()).to_series()
        again.scatter(again.arg_true().head(self.tally.limit), False)
        self.tally.failed += int(again.sum())
        return rows.filter(~again)
