"""A table as columns of text, which is how detectors and fixes see every source."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import NamedTuple

import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.analytics.streaming import collect
from tabvet.cleaning.texts import as_text, computed, copied
from tabvet.expr.to_polars import col
from tabvet.model.threads import ahead
from tabvet.model.types import OTHER, TEXT, Type
from tabvet.model.values import counted
from tabvet.sources.table import LINE, ROW, Batch, Table

BAND_BYTES = 64 << 20  # of the columns that are read together
FEWEST_CODED_ROWS = 20_000
_TIMES_REPEATED = 5
_VIEW_BYTES = 16  # what Polars takes for each text, besides its characters


class Malformed(NamedTuple):
    """The records that could not be read as rows, and where the first is, in words."""

    total: int = 0
    first: str | None = None

    def describe(self) -> str:
        return (
            f"{counted(self.total, 'malformed record')} not scanned; the first is at {self.first}"
        )

    def including(self, batch: Batch) -> "Malformed":
        lost = [flaw for flaw in batch.flaws if flaw.fatal and flaw.row is not None]
        places = (f"line {flaw.line}" if flaw.line else f"row {flaw.row}" for flaw in lost)
        return Malformed(self.total + len(lost), self.first or next(places, None))


class Cells(NamedTuple):
    """A column's text: the `values` themselves or, with `codes`, the value at each of those."""

    values: pl.Series
    codes: pl.Series | None = None

    def texts(self, at: pl.Series | None = None) -> pl.Series:
        """Of the rows at these positions, or of all."""
        if self.codes is None:
            return self.values if at is None else self.values[at]
        return self.values[self.codes if at is None else self.codes[at]]

    def each(self, expression: pl.Expr) -> pl.Series:
        """An expression of `VALUE`, for each row."""
        found = computed(self.values.to_frame("value"), expression)
        return found if self.codes is None else found[self.codes]


class Grid:
    """Rows that can be read a column at a time. Nested and binary columns are left out.

    In `stored`, a column that has a dictionary holds positions in that.
    """

    def __init__(
        self,
        stored: pl.LazyFrame,
        types: dict[str, Type],
        dictionaries: Mapping[str, pl.Series],
        *,
        size: int,
        malformed: Malformed,
        is_whole: bool,
    ) -> None:
        self.types, self.size, self.malformed = types, size, malformed
        self.is_whole = is_whole  # no column was left out
        self._stored, self._dictionaries = stored, dictionaries
        self.places = stored.select(row=ROW, line=LINE).collect().rechunk()
        self.height = self.places.height
        self._held: dict[str, Cells] = {}
        self._picked: dict[str, pl.DataFrame] = {}  # what `texts` has read of each column

    @property
    def rows(self) -> pl.LazyFrame:
        """`ROW`, `LINE` and each column's text."""
        return self._stored.with_columns(
            col(name).map_batches(values.__getitem__, pl.String, is_elementwise=True)
            for name, values in self._dictionaries.items()
        )

    def column(self, name: str) -> Cells:
        """A small table is kept whole. Of a large one, only the columns last read are."""
        if name not in self._held:
            self._hold(list(self.types) if self.size <= BAND_BYTES else [name])
        return self._held[name]

    def each(self, name: str, expression: pl.Expr) -> pl.Series:
        """An expression of `VALUE`, for each row of a column."""
        if not self._streams(name):
            return self.column(name).each(expression)
        return collect(self._stored.select(value=col(name)).select(expression)).to_series()

    def texts(self, name: str, at: pl.Series) -> pl.Series:
        """The cells at these positions."""
        if not self._streams(name):
            return copied(self.column(name).texts(at))
        rows, found = self.places["row"][at], self._picked.get(name)
        if found is None or not rows.is_in(found[ROW].implode()).all():
            every = rows if found is None else pl.concat([rows, found[ROW]])
            wanted = self._stored.filter(pl.col(ROW).is_in(every.implode()))
            found = self._picked[name] = collect(wanted.select(ROW, value=copied(col(name))))
        return found["value"][found[ROW].search_sorted(rows)]

    def each_name(self) -> Iterator[str]:
        """The columns' names in turn, with each column at hand. Small ones are read together."""
        names = list(self.types)
        width = max(len(names) * BAND_BYTES // max(self.size, 1), 1)
        for start in range(0, len(names), width):
            self._hold(band := names[start : start + width])
            yield from band

    def _streams(self, name: str) -> bool:
        """A long column of text that is not at hand is not loaded only to be looked through."""
        return self.size > BAND_BYTES and name not in self._held and name not in self._dictionaries

    def _hold(self, names: list[str]) -> None:
        self._held = {}  # freed before the next are read
        stored = self._stored.select(map(col, names)).collect()
        self._held = {
            name: Cells(self._dictionaries[name], cells.alias("code"))
            if name in self._dictionaries
            else Cells(cells.alias("value"))
            for name, cells in zip(names, stored, strict=True)
        }

    def positions(self, rows: pl.Series) -> pl.Series:
        """Of the rows with these numbers."""
        return self.places["row"].search_sorted(rows)

    def cells(self, name: str, key: str | None = None, at: pl.Series | None = None) -> pl.DataFrame:
        """`row`, `line` and `value`, with `key` if a column is named for it."""
        names = {"value": name} if key is None else {"value": name, "key": key}
        if at is None:
            return self.places.hstack([self.column(n).texts().alias(to) for to, n in names.items()])
        return self.places[at].hstack([self.texts(n, at).alias(to) for to, n in names.items()])


@contextmanager
def read_grid(table: Table) -> Iterator[Grid]:
    """One pass over the table. What does not fit in memory waits in temporary files."""
    with Spool(BAND_BYTES // 2, packed=True) as spool:
        yield _spooled(table, spool)


def _spooled(table: Table, spool: Spool) -> Grid:
    types = {name: type for name, type in table.schema.items() if type != OTHER}
    texts = [as_text(name, type) for name, type in types.items() if type != TEXT]

    def as_texts(batch: Batch) -> pl.DataFrame:
        lines = [] if LINE in batch.rows.columns else [pl.lit(None, pl.UInt32).alias(LINE)]
        return batch.rows.with_columns(*lines, *texts).select(ROW, LINE, *map(col, types))

    batches = table.batches(list(types))
    coded = _repetitive(as_texts(first := next(batches)))
    # Code 0 is null's.
    codes = [(col(n).cast(none.dtype).to_physical() + 1).fill_null(0) for n, none in coded.items()]
    work = ahead(lambda each: as_texts(each).with_columns(codes), chain([first], batches), 1)
    malformed, size = Malformed(), 0
    for batch, stored in work:
        spool.append(rows := stored.result())
        malformed = malformed.including(batch)
        size += int(rows.estimated_size()) + _VIEW_BYTES * rows.height * (len(types) - len(coded))
    table.require_unchanged()
    dictionaries = {name: _dictionary(none.dtype) for name, none in coded.items()}
    is_whole = len(types) == len(table.schema)
    return Grid(
        spool.scan(), types, dictionaries, size=size, malformed=malformed, is_whole=is_whole
    )


def _repetitive(rows: pl.DataFrame) -> dict[str, pl.Series]:
    """The columns worth coding, each with an empty categorical that keeps its categories alive."""
    if rows.height < FEWEST_CODED_ROWS:
        return {}
    return {
        name: pl.Series(dtype=pl.Categorical(pl.Categories.random()))
        for name, cells in rows.drop(ROW, LINE).to_dict().items()
        if cells.alias("value").n_unique() * _TIMES_REPEATED <= len(cells) - cells.null_count()
    }


def _dictionary(dtype: pl.DataType) -> pl.Series:
    assert isinstance(dtype, pl.Categorical)
    return pl.concat(
        [pl.Series("value", [None], pl.String), dtype.categories.to_series()]
    ).rechunk()
