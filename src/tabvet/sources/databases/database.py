"""What all databases share: short read-only sessions, a time limit, and clear errors."""

import os
import re
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import cached_property
from importlib import import_module
from textwrap import shorten
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, TypeVar

import polars as pl

from tabvet.expr.to_polars import dtype_of
from tabvet.model.errors import MeasureError, SourceError, TabvetError, UsageError
from tabvet.model.types import MAX_DIGITS, Type
from tabvet.sources.databases.address import scrubbed
from tabvet.sources.databases.links import Link, Row

if TYPE_CHECKING:
    from tabvet.expr.to_sql import Dialect

T = TypeVar("T")
Name = tuple[str, ...]  # a table's name, after those of its catalog and schema where given

TIMEOUT_VARIABLE = "TABVET_STATEMENT_TIMEOUT"
CONNECT_SECONDS = 15
# Within the 1,664 columns that PostgreSQL allows a result, and SQLite's 2,000.
_MOST_SELECTED = 1500
_PREAMBLE = re.compile(r"^.*(?:ERROR|FATAL|DB::Exception): +|^.*\[libpq\] (?:Failed to connect: )?")


class StatementError(MeasureError):
    """The database refused a statement, and can take another."""


class Reading(NamedTuple):
    """A way to read a column as one of tabvet's types. In the SQL, `{0}` is the column."""

    type: Type
    sql: str = "{0}"
    misfit: str | None = None  # true of a cell that this reading would lose or change
    precision: int = MAX_DIGITS
    digits: tuple[str, str] | None = None  # of a cell before and after the point, if not declared

    @property
    def dtype(self) -> pl.DataType:
        is_decimal = self.type.kind == "decimal"
        return pl.Decimal(self.precision, self.type.scale) if is_decimal else dtype_of(self.type)


def decimal(precision: int, scale: int, sql: str = "{0}") -> Reading:
    return Reading(Type("decimal", scale), sql, precision=precision)


class Stored(NamedTuple):
    """A column, and its readings in order of preference. The last holds every cell."""

    name: str
    sql: str
    readings: Sequence[Reading]


class Relation(NamedTuple):
    """What can follow FROM: a table, with its name, or a query in brackets."""

    sql: str
    name: Name | None = None


def statement_seconds() -> float:
    written = os.environ.get(TIMEOUT_VARIABLE, "3600")
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", written) or not float(written):
        raise UsageError(f"{TIMEOUT_VARIABLE} must be a number of seconds, from 0.001 to 999999")
    return float(written)


class Database(ABC):
    """A database that is connected to only while it is in use, so that it holds no locks."""

    system: str  # as in file names and reports
    title: str  # as people write it
    quotes: ClassVar[str] = '"'
    # Kinds of value that the driver loses or is slow with, and the SQL that sends each as text.
    sent_as_text: ClassVar[Mapping[str, str]] = {}
    listing: ClassVar[str] = (
        "SELECT table_name FROM information_schema.tables WHERE table_schema = {0}"
    )
    current_schema: ClassVar[str] = "current_schema()"
    pushes_down = True
    takes_frames = False

    def __init__(
        self, connect: Callable[[], Link], identity: Hashable, secrets: tuple[str, ...] = ()
    ) -> None:
        self._connect, self.identity, self._secrets = connect, identity, secrets
        self.label = f"<{self.system}>"
        self._held = threading.local()

    @abstractmethod
    def readings(self, declared: Any) -> Sequence[Reading]:
        """The ways to read a column of this type, in order of preference."""

    def declared(self, relation: Relation) -> Iterable[Row]:
        """For each column, a row that starts with its name and its type."""
        return self.description(relation)

    def columns(self, relation: Relation) -> list[Stored]:
        return [
            Stored(name, f"t.{self.quote(name)}", self.readings(type))
            for name, type, *_ in self.declared(relation)
        ]

    def primary_key(self, name: Name) -> list[str]:
        return []

    def tables(self, schema: Name = ()) -> list[str]:
        """The tables and views of a schema, by default the current one."""
        assert self.dialect
        chosen = self.dialect.text(schema[-1]) if schema else self.current_schema
        return sorted(row[0] for row in self.rows(self.listing.format(chosen)))

    @cached_property
    def dialect(self) -> "Dialect | None":
        if not self.pushes_down:
            return None
        dialect: Dialect = import_module(f"tabvet.expr.dialects.{self.system}").DIALECT
        return dialect

    def quote(self, *name: str) -> str:
        mark = self.quotes
        return ".".join(mark + part.replace(mark, mark * 2) + mark for part in name)

    def sent(self, sql: str, type: Type) -> str:
        """A value in the form that reaches Python unchanged."""
        return self.sent_as_text.get(type.kind, "{0}").format(sql)

    @contextmanager
    def session(self, connect: Callable[[], Link] | None = None) -> Iterator[Link]:
        """One connection, and one snapshot, for all that this thread does within the block."""
        if link := getattr(self._held, "link", None):
            yield link
            return
        with self._link(connect or self._connect) as link:
            self._held.link = link
            try:
                yield link
            finally:
                self._held.link = None

    def ask(self, question: Callable[[Link], T]) -> T:
        with self.session() as link, self.watching(link):
            return question(link)

    def rows(self, sql: str) -> Sequence[Row]:
        return self.ask(lambda link: link.rows(sql))

    def computed(self, sql: str) -> Sequence[Row]:
        """Like `rows`, and raises if the database had to round or guess for them."""
        return self.rows(sql)

    def run_all(self, jobs: Sequence[Callable[[], None]]) -> None:
        """Jobs that send statements, all within this thread's snapshot, in any order."""
        for job in jobs:
            job()

    def tuned_for_keys(self) -> AbstractContextManager[object]:
        """For a statement that groups by values that hardly ever repeat."""
        return nullcontext()

    def holds(self, other: "Database") -> bool:
        """Whether one statement can read the tables of both."""
        return self.identity == other.identity

    def description(self, relation: Relation) -> Sequence[Row]:
        return self.ask(lambda link: link.description(f"SELECT * FROM {relation.sql} t LIMIT 0"))

    def of_each_column(self, function: str, relation: Relation) -> list[Any]:
        """What a function such as `typeof({0})` says of each column, with no row read."""
        names = (self.quote(column[0]) for column in self.description(relation))
        nulls = f"(SELECT 1) one LEFT JOIN (SELECT * FROM {relation.sql} q LIMIT 0) t ON TRUE"
        return self.one_row([function.format(f"t.{name}") for name in names], nulls)

    def upload(self, frame: pl.DataFrame) -> Relation:
        """A frame of ours for statements to read, if `takes_frames`. Nothing is stored."""
        raise NotImplementedError

    def own_relation(self) -> Relation:
        """Where this stands for a frame and not a whole database: how statements name that."""
        raise NotImplementedError

    def one_row(self, items: Sequence[str], source: str) -> list[object]:
        return [cell for sql in selects(items, source) for cell in self.rows(sql)[0]]

    def stream(self, read: Callable[[Link], Generator[T]]) -> Iterator[T]:
        """A long read, in this thread's session if it has one. It may be left unfinished."""
        held = getattr(self._held, "link", None)
        with (
            self.session() if held else self._link(self._connect) as link,
            self.watching(link),
            closing(read(link)) as parts,
        ):
            yield from parts

    @contextmanager
    def _link(self, connect: Callable[[], Link]) -> Iterator[Link]:
        try:
            link = connect()
        except TabvetError:
            raise
        except Exception as error:
            raise SourceError(f"cannot connect: {self._cause(error)}", where=self.label) from None
        try:
            yield link
        finally:
            with suppress(Exception):  # nothing was written, so a lost link loses nothing here
                link.close()

    @contextmanager
    def watching(self, link: Link) -> Iterator[None]:
        """Drivers share no error classes, so a failure is told by what the link can still do."""
        seconds, start = statement_seconds(), time.monotonic()
        timer = threading.Timer(seconds, link.interrupt)
        timer.daemon = True
        timer.start()
        try:
            yield
        except TabvetError:
            raise
        except Exception as error:
            cause = self._cause(error)
            if time.monotonic() - start >= seconds:
                message = f"a statement ran past {seconds:g} s. {TIMEOUT_VARIABLE} sets the limit."
                raise SourceError(message, where=self.label) from None
            if re.search(r"(?i)\b(?:cancel(?:ing|l?ed)|interrupted|killed)\b", cause):
                raise SourceError(f"the statement was stopped: {cause}", where=self.label) from None
            try:
                link.recover()
            except Exception:
                raise SourceError(f"the connection was lost: {cause}", where=self.label) from None
            raise StatementError(cause) from None
        finally:
            timer.cancel()

    def _cause(self, error: Exception) -> str:
        """The driver's first line, less its own preamble and any credential."""
        error = getattr(error, "orig", None) or error
        numbered = len(error.args) == 2 and isinstance(error.args[0], int)
        message = str(error.args[1] if numbered else getattr(error, "message", None) or error)
        line = scrubbed(message, self._secrets).strip().partition("\n")[0]
        return shorten(_PREAMBLE.sub("", line), 300) or type(error).__name__


def selects(items: Sequence[str], source: str) -> list[str]:
    """One statement for all the items, unless they are more than a result may have."""
    named = [f"{item} AS c{at}" for at, item in enumerate(items)]
    return [
        "SELECT\n  " + ",\n  ".join(named[at : at + _MOST_SELECTED]) + f"\nFROM {source}"
        for at in range(0, len(named), _MOST_SELECTED)
    ]
