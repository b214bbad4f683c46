"""The table: what every source becomes, and all that an engine sees of it."""

import codecs
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import polars as pl
from msgspec import Struct

from tabvet.analytics.exact import on_calendar
from tabvet.analytics.streaming import detached
from tabvet.expr.to_polars import col, dtype_of
from tabvet.expr.tree import Expr
from tabvet.model.threads import ahead
from tabvet.model.types import Type, TypeName
from tabvet.model.values import spell
from tabvet.sources.options import CsvOptions
from tabvet.sources.resources import Resource

R = TypeVar("R")

# Columns that locate each row. ROW is always there; the others where the source has them.
ROW, LINE, FILE = "__tabvet_row", "__tabvet_line", "__tabvet_file"
LOCATION = (ROW, LINE, FILE)

MAX_RECORD_BYTES = 16 << 20
MAX_COLUMNS = 16_384
TOO_LONG = f"this record is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB"
TOO_WIDE = f"more columns than the limit of {MAX_COLUMNS:,}"


class Flaw(Struct, frozen=True, kw_only=True):
    """A departure from a file's format. A fatal one with a `row` is a record that is left out."""

    reason: str
    fatal: bool = True
    row: int | None = None
    line: int | None = None
    file: str | None = None
    record: bytes | None = None


class Batch(NamedTuple):
    """Consecutive rows, with their location columns, and the flaws met among them."""

    rows: pl.DataFrame
    flaws: Sequence[Flaw] = ()

    @property
    def records(self) -> int:
        """How many records the batch covers, malformed ones included."""
        return self.rows.height + sum(flaw.fatal and flaw.row is not None for flaw in self.flaws)


class RecordBlock(NamedTuple):
    """A stretch of a file's text. Record `rows[i]` is `text[starts[i] : ends[i]]`.

    That includes its line end, and malformed records are listed like the others. What no record
    covers is the byte-order mark, title rows, header, blank lines and footer.
    """

    text: bytes
    rows: pl.Series
    starts: pl.Series
    ends: pl.Series

    @classmethod
    def without_records(cls, text: bytes) -> "RecordBlock":
        return cls(text, *[pl.Series(dtype=pl.Int64)] * 3)


class Table(ABC):
    """Named, typed columns that can be read any number of times."""

    label: str  # how reports name it; never holds a credential
    kind: str  # csv, parquet, frame, ...
    schema: dict[str, Type]  # as stored
    paths: tuple[Path, ...] = ()  # the local files it is read from
    notes: tuple[str, ...] = ()  # what was assumed or skipped
    repeatable: bool = False  # each pass gives the same rows in the same order, as a file does
    files: Sequence[Resource] = ()  # the files it is read from, wherever they are
    modified: datetime | None = None  # when the newest of them was written
    # For columns kept as text only to keep them as written: the type that the source gives them.
    implied_types: Mapping[str, TypeName] = {}
    batches_ahead = 2  # in `worked`
    sheets: Sequence[str] = ()  # where none was named: the sheet that was read, and the others
    sheet_rows: Sequence[int] = ()  # in a workbook: each row's number as its sheet shows it

    @abstractmethod
    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        """These columns, in row order, in one pass. There is always at least one batch."""

    def worked(
        self, columns: Sequence[str], work: Callable[[pl.DataFrame], R]
    ) -> Iterator[tuple[Batch, R]]:
        """Each batch, with what `work` makes of its columns. That runs ahead, on other threads."""
        for batch, result in ahead(
            lambda batch: work(batch.rows), self.batches(columns), held=self.batches_ahead
        ):
            yield batch, result.result()

    @property
    def dialect(self) -> CsvOptions | None:
        """For delimited text: the options, with all that was detected filled in."""
        return None

    def records(self) -> Iterator[RecordBlock] | None:
        """For one delimited or JSON Lines file: its whole text, and where each record lies in it.

        The blocks' texts, joined, are the file, decompressed and in UTF-8. So a writer can copy,
        drop or replace single records, and leave every other byte as it is. Rows are numbered as
        in `batches`, and no record spans two blocks.
        """
        return None

    def encoder(self) -> Callable[[bytes], bytes]:
        """Turns the text of `records`, piece by piece, back into the file's own encoding."""
        name = codecs.lookup(self.dialect.encoding if self.dialect else "utf-8").name
        if name in ("utf-8", "utf-8-sig"):
            return lambda text: text
        mark = []
        if name in ("utf-16", "utf-32"):  # whose encoders know only this machine's byte order
            with self.files[0].open() as stream:
                if stream.read(4).startswith("\ufeff".encode(f"{name}-be")):
                    name, mark = f"{name}-be", ["\ufeff"]
        encode, decode = (
            codecs.getincrementalencoder(name)().encode,
            codecs.getincrementaldecoder("utf-8")().decode,
        )
        return lambda text: encode((mark.pop() if mark else "") + decode(text))

    def require_unchanged(self) -> None:
        """Raise `SourceError` if a file has changed since the table was opened."""
        for file in self.files:
            if file.path:
                file.require_unchanged()
        remote = (file for file in self.files if not file.path)
        for _, asked in ahead(Resource.require_unchanged, remote, workers=8):
            asked.result()

    def columnar(self) -> pl.LazyFrame | None:
        """All columns with their location, if reading a few of them again and again is cheap."""
        return None

    def as_stored(self) -> pl.LazyFrame | None:
        """ROW and all columns in the source's own types, for writing rows back as they came."""
        return None

    def restricted(self, condition: Expr) -> "Table":
        """Only the rows where the condition is true."""
        from tabvet.sources.restricted import Restricted

        return Restricted(self, condition)

    def batches_where(
        self, keep: pl.Expr, needed: Sequence[str], columns: Sequence[str]
    ) -> Iterator[Batch]:
        """Like `batches`, for the rows where `keep`, which reads the columns `needed`, is true."""
        for batch in self.batches(list(dict.fromkeys([*columns, *needed]))):
            yield batch._replace(rows=batch.rows.filter(keep))

    def pick(self, rows: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        """The rows with these ascending numbers, with their location. For `repeatable` tables."""
        wanted = pl.col(ROW).is_in(rows.implode())
        found = (batch.rows.filter(wanted) for batch in self.batches(columns))
        return pl.concat(pl.DataFrame([*map(detached, some)]) for some in found)

    def scan(self) -> pl.LazyFrame:
        """The well-formed rows, as stored: a text file's columns are text."""
        if (frame := self.columnar()) is not None:
            return frame.drop(LOCATION, strict=False)
        from polars.io.plugins import register_io_source

        return register_io_source(self._feed, schema=self.polars_schema())

    def polars_schema(self) -> pl.Schema:
        return pl.Schema({name: dtype_of(type) for name, type in self.schema.items()})

    def head(self, rows: int) -> pl.DataFrame:
        return self.scan().head(rows).collect(engine="streaming")

    def _feed(
        self, columns: list[str] | None, keep: pl.Expr | None, limit: int | None, _size: int | None
    ) -> Iterator[pl.DataFrame]:
        # A frame with no columns has no height, so even a count reads one.
        names = columns or list(self.schema)[: None if columns is None else 1]
        for batch in self.batches(names):
            rows = batch.rows.select(map(col, names))
            if limit is not None:
                rows = rows.head(limit)
                limit -= rows.height
            yield rows if keep is None else rows.filter(keep)
            if limit == 0:
                return


def name_flaws(header: list[str], names: list[str], line: int | None, strict: bool) -> list[Flaw]:
    """A flaw for each name that could not be used as it is written."""
    return [
        Flaw(
            reason=f"column {position} {'repeats a' if written.strip() else 'has no'} name, "
            f"and is read as {name!r}",
            fatal=strict,
            line=line,
        )
        for position, (written, name) in enumerate(zip(header, names, strict=False), 1)
        if written != name
    ]


def numbered(first: int, count: int) -> pl.Series:
    """Consecutive row or line numbers."""
    return pl.int_range(first, first + count, dtype=pl.get_index_type(), eager=True)


def with_location(rows: pl.DataFrame, columns: Sequence[str]) -> pl.DataFrame:
    """Only these columns, and whichever location columns there are."""
    present = set(rows.columns)
    return pl.DataFrame([rows[name] for name in (*LOCATION, *columns) if name in present])


def spelt_rows(rows: pl.DataFrame, columns: Sequence[str]) -> list[dict[str, Any]]:
    """The rows, with the cells of these columns as text."""
    # Unnamed, since a series looks its own name up, and `*` would be a pattern.
    cells = [(spelt if c.name in columns else pl.Series.to_list)(c.alias("")) for c in rows]
    return [dict(zip(rows.columns, row, strict=True)) for row in zip(*cells, strict=True)]


def spelt(values: pl.Series) -> list[str | None]:
    """Each value as text."""
    near, far = without_far_times(values)
    return [far.get(at) if v is None else spell(v) for at, v in enumerate(near.to_list())]


def without_far_times(values: pl.Series) -> tuple[pl.Series, dict[int, str]]:
    """Nulls for the times outside Python's years 1 to 9999, and their texts by position."""
    near = on_calendar(values)
    if near.null_count() == values.null_count():
        return values, {}
    places = (near.is_null() & values.is_not_null()).arg_true()
    texts = (str(value).replace("T", " ") for value in values[places].to_numpy())
    return near, dict(zip(places, texts, strict=True))
