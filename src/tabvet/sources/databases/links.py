"""Links: open connections, reduced to the few things that tabvet asks of any driver."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

import polars as pl

from tabvet.model.errors import MissingExtraError

Row = Sequence[Any]
_CELLS_PER_FETCH = 300_000


def driver(module: str, system: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise MissingExtraError(f"Reading from {system}", extra) from None


class Link(ABC):
    """Statements are sent exactly as given, with no parameters. Errors are the driver's own."""

    @abstractmethod
    def rows(self, sql: str) -> Sequence[Row]:
        """A small result."""

    @abstractmethod
    def frames(self, sql: str, dtypes: pl.Schema) -> Generator[pl.DataFrame]:
        """A result of any size, in bounded memory. `dtypes` is for drivers that have none."""

    @abstractmethod
    def description(self, sql: str) -> Sequence[Row]:
        """For each column of a result, its name and what the driver knows of its type."""

    @abstractmethod
    def close(self) -> None:
        """Leave the database, and a borrowed connection, as they were found."""

    def recover(self) -> None:
        """Get ready for the next statement after one has failed. Raises if the link is lost."""
        self.rows("SELECT 1")

    def interrupt(self) -> None:  # noqa: B027
        """Stop the running statement, from another thread, where no server keeps the time."""


class RowLink(Link):
    """A driver that gives Python rows, from a cursor with `fetchmany`."""

    @abstractmethod
    def execute(self, sql: str, *, streaming: bool = False) -> Any: ...

    def rows(self, sql: str) -> Sequence[Row]:
        with closing(self.execute(sql)) as cursor:
            return list(cursor.fetchall())

    def description(self, sql: str) -> Sequence[Row]:
        with closing(self.execute(sql)) as cursor:
            return list(cursor.description)

    def chunks(self, sql: Any, width: int) -> Generator[Sequence[Row]]:
        with closing(self.execute(sql, streaming=True)) as cursor:
            while rows := cursor.fetchmany(max(_CELLS_PER_FETCH // (width + 2), 100)):
                yield rows

    def frames(self, sql: str, dtypes: pl.Schema) -> Generator[pl.DataFrame]:
        for rows in self.chunks(sql, len(dtypes)):
            columns = zip(dtypes.items(), zip(*rows, strict=True), strict=True)
            yield pl.DataFrame(
                [self.series(name, cells, dtype) for (name, dtype), cells in columns]
            )

    def series(self, name: str, cells: Row, dtype: pl.DataType) -> pl.Series:
        if dtype == pl.Boolean:  # some databases have only 0 and 1
            return pl.Series(name, cells, pl.Int8).cast(dtype)
        return pl.Series(name, cells, dtype)


class ArrowLink(Link):
    """A driver that gives Arrow batches."""

    @abstractmethod
    @contextmanager
    def reader(self, sql: str) -> Iterator[Any]:
        """The result as an iterable of record batches."""

    def frames(self, sql: str, dtypes: pl.Schema) -> Generator[pl.DataFrame]:
        with self.reader(sql) as batches:
            yield from map(from_arrow, batches)

    def description(self, sql: str) -> Sequence[Row]:
        with self.reader(sql) as batches:
            return [(field.name, field.type) for field in batches.schema]


def from_arrow(batch: Any) -> pl.DataFrame:
    # By position, since names may repeat, and without the drivers' extension types.
    arrays = (getattr(array, "storage", array) for array in batch.columns)
    return pl.DataFrame([pl.Series(f"c{at}", array) for at, array in enumerate(arrays)])
