"""A copy of a table from which any rows can be had at once, whatever the source's format."""

import io
import math
import os
import reprlib
import tempfile
import threading
import weakref
from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabvet.cleaning import StaleApprovalError
from tabvet.cleaning.texts import as_text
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
        self._complete, self._count = False, 0
        self._numbers: Integers = np.empty(0, np.int64)
        self._ends: Integers = np.empty(0, np.int64)  # of each row's line
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, prefix="tabvet-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._grown = threading.Condition()
        self._error: TabvetError | None = None
        threading.Thread(target=self._fill, daemon=True).start()

    def close(self) -> None:
        """Give the file back, and turn away whoever still asks."""
        self._finish(StaleApprovalError("the data has changed"))
        self._file.close()

    def reach(self, count: float) -> tuple[int, bool]:
        """Wait for this many rows. Gives how many there are so far, and whether that is all."""
        with self._grown:
            self._grown.wait_for(lambda: self._complete or self._count >= count)
            if self._error:
                raise self._error
            return self._count, self._complete

    def numbers(self, up_to: float = math.inf) -> Integers:
        """Each row's, by position, at least as far as this one."""
        count, _ = self.reach(up_to)
        return self._numbers[:count]

    def read(self, positions: Sequence[int]) -> list[tuple[int, Cells]]:
        """The number and the cells of each of these rows, which have been reached."""
        found = []
        with self._grown:
            self.reach(0)
            for at in positions:
                start = self._file.seek(int(self._ends[at - 1]) if at else 0)
                found.append((int(self._numbers[at]), self._file.read(self._ends[at] - start)))
        return [(number, list(msgspec.json.decode(line).values())) for number, line in found]

    def _fill(self) -> None:
        schema = self.table.schema
        texts = [
            _shown(name, type).alias(str(at)) for at, (name, type) in enumerate(schema.items())
        ]
        error: TabvetError | None = SourceError("it could not be read", where=self.table.label)
        try:
            for batch in self.table.batches(list(schema)):
                if batch.rows.height and texts:
                    self._append(batch.rows[ROW], batch.rows.select(texts))
            error = None
        except TabvetError as known:
            error = known
        except OSError as cause:
            error = SourceError(f"cannot write a temporary file: {cause.strerror}")
        finally:
            self._finish(error)

    def _finish(self, error: TabvetError | None) -> None:
        with self._grown:
            self._error, self._complete = self._error or error, True
            self._grown.notify_all()

    def _append(self, numbers: pl.Series, cells: pl.DataFrame) -> None:
        lines = io.BytesIO()
        cells.write_ndjson(lines)
        ends = np.flatnonzero(np.frombuffer(lines.getbuffer(), np.uint8) == ord("\n")) + 1
        with self._grown:
            self.reach(0)
            ends += self._file.seek(0, os.SEEK_END)
            self._file.write(lines.getbuffer())
            self._numbers = _extended(self._numbers, self._count, numbers.to_numpy())
            self._ends = _extended(self._ends, self._count, ends)
            self._count += len(ends)
            self._grown.notify_all()


def _extended(array: Integers, used: int, more: Integers) -> Integers:
    """It doubles when full. The system gives no memory to the part that is not yet written."""
    if (needed := used + len(more)) > len(array):
        array, earlier = np.empty(2 * needed, np.int64), array
        array[:used] = earlier[:used]
    array[used:needed] = more
    return array


def _shown(name: str, type: Type) -> pl.Expr:
    return col(name).map_batches(_described, pl.String) if type == OTHER else as_text(name, type)


def _described(values: pl.Series) -> pl.Series:
    """Nested and binary values, briefly. They are only ever looked at."""
    texts = [None if value is None else reprlib.repr(value) for value in values.to_list()]
    return pl.Series(texts, dtype=pl.String)
