"""A table as columns of text, which is how detectors and fixes see every source."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.expr import functions
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import col, to_polars
from tabvet.model.threads import ahead
from tabvet.model.types import OTHER, TEXT, Type
from tabvet.sources.table import LINE, ROW, Table

T = TypeVar("T")
_BATCHES_HELD = 6

# The names that a column's text, and that of the column which a fix looks it up by, go under.
VALUE, KEY = pl.col("value"), pl.col("key")
BLANK = VALUE.is_null() | (VALUE == "")
BARE = VALUE.str.strip_chars()
FOLDED = BARE.str.to_lowercase()


class Grid:
    """Rows that can be read a column at a time. Nested and binary columns are left out."""

    def __init__(
        self, rows: pl.LazyFrame, types: dict[str, Type], malformed: int, *, is_whole: bool
    ) -> None:
        self.rows, self.types, self.malformed = rows, types, malformed
        self.places = rows.select(row=ROW, line=LINE).collect()
        self.height = self.places.height
        self.is_whole = is_whole  # no column was left out
        self._recent: dict[str, pl.Series] = {}

    def column(self, name: str) -> pl.Series:
        """The last two are kept, since a column is often wanted along with its key."""
        cells = self._recent.pop(name, None)
        self._recent = dict(list(self._recent.items())[-1:])  # freed before the next is read
        self._recent[name] = self._read(name) if cells is None else cells
        return self._recent[name]

    def each_column(self, work: Callable[[str, pl.Series], T]) -> Iterator[T]:
        """The work on each column in turn. It is done one column ahead, on another thread."""

        def read(name: str) -> tuple[pl.Series, T]:
            return (cells := self._read(name)), work(name, cells)

        for name, done in ahead(read, self.types, workers=1):
            self._recent = {name: done.result()[0]}
            yield done.result()[1]

    def _read(self, name: str) -> pl.Series:
        return self.rows.select(value=col(name)).collect().to_series()

    def cells(self, name: str, key: str | None = None) -> pl.DataFrame:
        """`row`, `line` and `value`, with `key` if a column is named for it."""
        keys = [] if key is None else [self.column(key).alias("key")]
        return self.places.with_columns(*keys, self.column(name))


@contextmanager
def read_grid(table: Table, columns: Sequence[str] | None = None) -> Iterator[Grid]:
    """One pass over the table. What does not fit in memory waits in temporary files."""
    wanted = table.schema if columns is None else columns
    types = {name: table.schema[name] for name in wanted if table.schema[name] != OTHER}
    texts = [as_text(name, type) for name, type in types.items()]
    malformed, writes = 0, deque[Future[None]]()
    # Reading goes on while the spool writes. The writer ends first, or it would refill the folder.
    with Spool() as spool, ThreadPoolExecutor(1) as writer:
        for batch in table.batches(list(types)):
            line = pl.col(LINE) if LINE in batch.rows.columns else pl.lit(None, pl.get_index_type())
            rows = batch.rows.with_columns(line.alias(LINE), *texts)
            writes.append(writer.submit(spool.append, rows.select(ROW, LINE, *map(col, types))))
            malformed += batch.records - batch.rows.height
            if len(writes) > _BATCHES_HELD:
                writes.popleft().result()
        for write in writes:
            write.result()
        table.require_unchanged()
        yield Grid(spool.scan(), types, malformed, is_whole=len(types) == len(table.schema))


def as_text(name: str, type: Type) -> pl.Expr:
    if type == TEXT:
        return col(name)
    return to_polars(functions.text(Column(name, type).cell)).cast(pl.String).alias(name)


def among(values: pl.Series | Sequence[str], text: pl.Expr = VALUE) -> pl.Expr:
    return text.is_in(pl.lit(pl.Series(values, dtype=pl.String)).implode())
