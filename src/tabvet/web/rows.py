"""A copy of a table from which any rows can be had at once, whatever the source's format."""

import io
import os
import reprlib
import tempfile
import threading
import weakref
from collections.abc import Callable, Sequence

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabvet.cleaning.grid import as_text
from tabvet.expr.to_polars import col
from tabvet.model.errors import SourceError, TabvetError
from tabvet.model.types import OTHER, Type
from tabvet.sources.table import ROW, Table

Integers = NDArray[np.int64]
Cells = list[str | None]
_IN_MEMORY_BYTES = 16 << 20


class Rows:
    """Each row as a line of JSON in a temporary file. Memory holds 16 bytes a row.

    A thread fills it, and rows can be read as soon as it has passed them. A row's *position*
    counts from 0. Its *number* is the table's, which passes over malformed records.
    """

    def __init__(self, table: Table) -> None:
        self.table = table
        self.stamp = os.urandom(6).hex()  # lets a page notice that it shows other data
        self.complete, self.count = False, 0
        # For each row, its number and where its line ends. Longer than `count`, to grow into.
        self._index: Integers = np.zeros((0, 2), np.int64)
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, prefix="tabvet-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._grown = threading.Condition()
        self._error: TabvetError | None = None
        self._abandoned = False
        threading.Thread(target=self._fill, daemon=True).start()

    def abandon(self) -> None:
        self._abandoned = True

    def reach(self, count: int) -> None:
        """Wait until there are this many rows, or there are no more."""
        self._wait(lambda: self.count >= count)

    def numbers(self) -> Integers:
        """Of all the rows, by position."""
        self._wait(lambda: False)
        return self._index[: self.count, 0]

    def read(self, positions: Sequence[int]) -> list[tuple[int, Cells]]:
        """The number and the cells of each of these rows, which have been reached."""
        found = []
        with self._grown:
            for at in positions:
                start = int(self._index[at - 1, 1]) if at else 0
                number, end = map(int, self._index[at])
                self._file.seek(start)
                found.append((number, self._file.read(end - start)))
        return [(number, list(msgspec.json.decode(line).values())) for number, line in found]

    def _wait(self, enough: Callable[[], bool]) -> None:
        with self._grown:
            self._grown.wait_for(lambda: self.complete or enough())
            if self._error and not enough():
                raise self._error

    def _fill(self) -> None:
        schema = self.table.schema
        texts = [
            _shown(name, type).alias(str(at)) for at, (name, type) in enumerate(schema.items())
        ]
        error: TabvetError | None = SourceError("it could not be read", where=self.table.label)
        try:
            for batch in self.table.batches(list(schema)):
                if self._abandoned:
                    raise SourceError("the data has changed. Reload the page.")
                if batch.rows.height and texts:
                    self._append(batch.rows[ROW], batch.rows.select(texts))
            error = None
        except TabvetError as known:
            error = known
        except OSError as cause:
            error = SourceError(f"cannot write a temporary file: {cause.strerror}")
        finally:
            with self._grown:
                self._error, self.complete = error, True
                self._grown.notify_all()

    def _append(self, numbers: pl.Series, cells: pl.DataFrame) -> None:
        lines = io.BytesIO()
        cells.write_ndjson(lines)
        ends = np.flatnonzero(np.frombuffer(lines.getbuffer(), np.uint8) == ord("\n")) + 1
        with self._grown:
            ends += self._file.seek(0, os.SEEK_END)
            self._file.write(lines.getbuffer())
            count = self.count + len(ends)
            if count > len(self._index):
                larger = np.zeros((2 * count, 2), np.int64)
                larger[: self.count] = self._index[: self.count]
                self._index = larger
            self._index[self.count : count] = np.column_stack([numbers.to_numpy(), ends])
            self.count = count
            self._grown.notify_all()


def _shown(name: str, type: Type) -> pl.Expr:
    return col(name).map_batches(_described, pl.String) if type == OTHER else as_text(name, type)


def _described(values: pl.Series) -> pl.Series:
    """Nested and binary values, briefly. They are only ever looked at."""
    texts = [None if value is None else reprlib.repr(value) for value in values.to_list()]
    return pl.Series(texts, dtype=pl.String)
