"""Tables that Polars can scan by itself, and how its types map to ours."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import accumulate
from math import ceil

import polars as pl

from tabvet import analytics
from tabvet.expr.to_polars import col
from tabvet.model import progress, types
from tabvet.model.errors import SourceError
from tabvet.model.types import Type
from tabvet.sources.table import FILE, LOCATION, ROW, Batch, Table, spelt

BATCH_CELLS, BATCH_BYTES = 6_000_000, 64 << 20
SLICE_BYTES = 64 << 20
_FEWEST_ROWS, _MOST_ROWS = 2000, 1 << 18
_QUOTED_VALUES = re.compile(r"(?<= values): .*|(?<=could not parse) `.*`(?= as dtype)")


class LazyTable(Table):
    """A LazyFrame as a table. `cheap` says that scanning single columns repeatedly costs little."""

    batches_ahead = 1  # each keeps the whole slice that it was read in

    def __init__(self, frame: pl.LazyFrame, label: str, kind: str, *, cheap: bool) -> None:
        self.label, self.kind, self._cheap = label, kind, cheap
        # First, since Polars folds a row index into a scan only until its schema is asked for.
        frame = frame.with_row_index(ROW, offset=1)
        with reading(label):
            dtypes = frame.collect_schema()
        self.schema = {name: type_of(t) for name, t in dtypes.items() if name not in LOCATION}
        self._stored = frame
        self._frame = normalised(frame, dtypes)
        self._location = [name for name in LOCATION if name in dtypes]

    def columnar(self) -> pl.LazyFrame | None:
        return self._frame if self._cheap else None

    def as_stored(self) -> pl.LazyFrame:
        return self._stored.drop(FILE, strict=False)

    def scan(self) -> pl.LazyFrame:
        return self._frame.drop(self._location)

    def polars_schema(self) -> pl.Schema:
        return self.scan().collect_schema()

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        return self._batches(self._frame, columns, in_slices=self._cheap)

    def batches_where(
        self, keep: pl.Expr, needed: Sequence[str], columns: Sequence[str]
    ) -> Iterator[Batch]:
        return self._batches(self._frame.filter(keep), columns, in_slices=False)

    def _batches(
        self, frame: pl.LazyFrame, columns: Sequence[str], *, in_slices: bool
    ) -> Iterator[Batch]:
        frame = frame.select(*self._location, *map(col, columns))
        done, most = 0, min(max(BATCH_CELLS // (len(columns) + 8), _FEWEST_ROWS), _MOST_ROWS)
        with reading(self.label):
            for read in _slices(frame) if in_slices else analytics.batches(frame, most):
                parts = ceil(read.height / min(most, _fitting(read, BATCH_BYTES)))
                for rows in read.iter_slices(ceil(read.height / parts)) if parts else ():
                    done += rows.height
                    progress.report(self.label, done, None)
                    yield Batch(rows)
            if not done:
                yield Batch(pl.DataFrame(schema=frame.collect_schema()))


def _slices(frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """A stream would run some twenty row groups ahead of a slow consumer, whatever their size."""
    rows = analytics.collect(frame.head(_FEWEST_ROWS))
    if rows.height < _FEWEST_ROWS:
        yield rows
        return
    start, end, edges = 0, 0, [0]
    while start + rows.height >= end:
        start, end = end, end + _fitting(rows, SLICE_BYTES)
        # A row group that is cut is decoded twice. Chunks show where they end, and most are equal.
        group = edges[-1] - edges[-2] if edges[1:] else 0
        if group and (beyond := (end - edges[-1]) % group) < end - start:
            end -= beyond
        rows = analytics.collect(frame.slice(start, end - start))
        edges += [start + edge for edge in accumulate(rows.to_series(-1).chunk_lengths()[:-1])]
        yield rows


def _fitting(rows: pl.DataFrame, room: int) -> int:
    """How many rows like these take so many bytes."""
    some = pl.concat([rows.head(250), rows.tail(250)])  # measuring texts takes a while
    views = 16 * some.height * some.dtypes.count(pl.String())  # which the estimate leaves out
    return max(int(room * some.height / (some.estimated_size() + views + 1)), 1)


@contextmanager
def reading(label: str) -> Iterator[None]:
    """Turn Polars' failures to read a source into ours."""
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        # Polars quotes the values that it fails on, and those may be sensitive.
        cause = _QUOTED_VALUES.sub("", first_line(error))
        raise SourceError(f"cannot read it: {cause}", where=label) from None


def first_line(error: BaseException) -> str:
    """What a library has to say, less the query of any URL, which may hold a signature."""
    line = str(error).strip().partition("\n")[0] or type(error).__name__
    return re.sub(r"(https?://[^\s?]*)\?\S*", r"\1", line)


def type_of(dtype: pl.DataType) -> Type:
    if isinstance(dtype, pl.Decimal):
        return Type("decimal", dtype.scale)
    if isinstance(dtype, pl.Datetime):
        return types.INSTANT if dtype.time_zone else types.WALL_CLOCK
    if dtype.is_numeric():
        return types.INT if dtype.is_integer() else types.REAL
    if isinstance(dtype, pl.String | pl.Categorical | pl.Enum | pl.Object):
        return types.TEXT
    plain = {pl.Boolean: types.BOOL, pl.Date: types.DATE, pl.Time: types.TIME, pl.Null: types.NULL}
    return plain.get(dtype.base_type(), types.OTHER)


def normalised(frame: pl.LazyFrame, dtypes: pl.Schema) -> pl.LazyFrame:
    """Each column in the one Polars type that expressions expect for its kind."""
    changes = [_normal(col(name), dtype) for name, dtype in dtypes.items() if name not in LOCATION]
    return frame.with_columns(change for change in changes if change is not None)


def _normal(column: pl.Expr, dtype: pl.DataType) -> pl.Expr | None:
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return column.cast(pl.String)
    if dtype == pl.Object:  # which Polars cannot compare
        return column.map_batches(_as_text, pl.String, is_elementwise=True)
    if dtype.is_integer() and dtype not in (pl.Int64, pl.Int128):
        return column.cast(pl.Int128 if dtype in (pl.UInt64, pl.UInt128) else pl.Int64)
    if dtype.is_float() and dtype != pl.Float64:
        # Through text, so that a stored 0.1 does not become 0.10000000149.
        return column.cast(pl.String).cast(pl.Float64)
    if isinstance(dtype, pl.Datetime) and (dtype.time_zone or dtype.time_unit == "ms"):
        if dtype.time_zone:
            column = column.dt.convert_time_zone(types.UTC).dt.replace_time_zone(None)
        return column.cast(pl.Datetime("us")) if dtype.time_unit == "ms" else column
    return None


def _as_text(objects: pl.Series) -> pl.Series:
    return pl.Series(spelt(objects), dtype=pl.String)
