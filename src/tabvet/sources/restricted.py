"""A table limited to the rows where a condition is true."""

from collections.abc import Iterator, Sequence

import polars as pl

from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Expr
from tabvet.sources.table import ROW, Batch, Table, with_location


class Restricted(Table):
    """Rows keep their numbers. Parquet skips the partitions and row groups that cannot match."""

    def __init__(self, whole: Table, condition: Expr) -> None:
        self.whole, self._keep = whole, to_polars(condition)
        self._needed = [field.name for field in condition.fields]
        self.label, self.kind, self.schema = whole.label, whole.kind, whole.schema
        self.paths, self.notes, self.repeatable = whole.paths, whole.notes, whole.repeatable
        self.files, self.modified = whole.files, whole.modified
        self.implied_types, self.sheet_rows = whole.implied_types, whole.sheet_rows

    def columnar(self) -> pl.LazyFrame | None:
        frame = self.whole.columnar()
        return None if frame is None else frame.filter(self._keep)

    def as_stored(self) -> pl.LazyFrame | None:
        if (frame := self.whole.as_stored()) is None:
            return None
        kept = pl.concat(batch.rows[ROW] for batch in self.batches([]))
        return frame.filter(pl.col(ROW).is_in(kept.implode()))

    def polars_schema(self) -> pl.Schema:
        return self.whole.polars_schema()

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        for batch in self.whole.batches_where(self._keep, self._needed, columns):
            yield batch._replace(rows=with_location(batch.rows, columns))
        self.notes = self.whole.notes  # some are known only at the end

    def pick(self, rows: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        return self.whole.pick(rows, columns)
