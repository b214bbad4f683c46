"""Measures: the questions that an engine answers about a table, and the shapes of the answers.

Measures are frozen values, so equal ones merge. Every answer is exact, unless a `Fold` says not.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import (
    Any,
    Generic,
    Literal,
    NamedTuple,
    Protocol,
    TypeVar,
    dataclass_transform,
    overload,
)

import polars as pl
from msgspec import Struct

from tabvet.expr.build import TRUE
from tabvet.expr.tree import Expr, Field
from tabvet.sources.table import Flaw, Table

A = TypeVar("A")
B = TypeVar("B")
M = TypeVar("M")
R = TypeVar("R", covariant=True)


@dataclass_transform(frozen_default=True)
class Measure(Struct, Generic[A], frozen=True, cache_hash=True):
    """A question whose answer is an `A`."""


class Example(Struct, frozen=True, kw_only=True):
    """A failing row: where it is, and its shown cells as written."""

    values: dict[str, str | None]
    row: int | None = None
    line: int | None = None
    file: str | None = None
    key: dict[str, str | None] | None = None  # in place of a row number, in a database
    other_row: int | None = None  # the row that it repeats or falls below


class Failures(NamedTuple):
    """How many rows were judged, how many failed, and the first of those in row order."""

    tested: int
    failed: int
    examples: tuple[Example, ...] = ()


class RowMeasure(Measure[Failures], kw_only=True):
    """A measure that finds failing rows. Its examples carry the cells of `show`."""

    show: tuple[Field, ...] = ()


class Failing(RowMeasure):
    """Rows where `holds` is false. Rows where it is unknown are not tested."""

    holds: Expr


class Repeats(RowMeasure):
    """Among the rows `where` is true, those whose key came before. Null parts are equal.

    `telling` is a hint: a few of the keys, in which rows seldom agree unless they agree in all.
    """

    keys: tuple[Expr, ...]
    where: Expr = TRUE
    telling: tuple[Expr, ...] = ()

    @property
    def hashed(self) -> tuple[Expr, ...]:
        """The keys whose hash picks out the rows that are worth comparing."""
        return self.telling or self.keys


class Unmatched(RowMeasure):
    """Among the rows `where` is true, those whose key is not in another table."""

    keys: tuple[Expr, ...]
    other: Table
    other_keys: tuple[Expr, ...]
    where: Expr = TRUE


class Descents(RowMeasure):
    """Among the rows `where` is true, those below the one before in their group.

    Rows come in the table's own order, or by `order_by` (missing last) and then by the value.
    """

    value: Expr
    strict: bool = False
    order_by: tuple[Expr, ...] = ()
    by: tuple[Expr, ...] = ()
    where: Expr = TRUE


class Statistic(NamedTuple):
    """A statistic, and how many present values it rests on. With too few, `value` is None.

    Those of ints and decimals are exact: an int, a Decimal or a Fraction. `std` is the sample's.
    """

    value: Any
    rows: int


Groups = dict[tuple[Any, ...], Statistic]
Function = Literal["count", "distinct", "sum", "mean", "std", "min", "max", "quantile"]


class Aggregate(Measure[Groups]):
    """A statistic of the present values, among the rows `where` is true, for each group.

    With no `by` there is always the one group `()`. A quantile interpolates linearly.
    """

    of: Function
    value: Expr = TRUE
    where: Expr = TRUE
    by: tuple[Expr, ...] = ()
    fraction: float | None = None


ROWS = Aggregate("count")


class Counts(NamedTuple):
    """The commonest values with their counts, most first and then ascending, out of how many."""

    top: tuple[tuple[Any, int], ...]
    distinct: int
    rows: int


class Frequencies(Measure[Counts]):
    """The `limit` commonest present values, among the rows `where` is true."""

    value: Expr
    limit: int
    where: Expr = TRUE


class Accumulator(Protocol[R]):
    def add(self, columns: Sequence[pl.Series]) -> None:
        """The next rows, in order: one series for each of the fold's inputs."""

    def result(self) -> R: ...


class Fold(Measure[A]):
    """Anything else that can be gathered batch by batch, in the same pass as the other measures.

    It is the way to add a sketch. A database has to stream its rows to answer one.
    """

    def inputs(self) -> Sequence[Expr]:
        raise NotImplementedError

    def start(self) -> Accumulator[A]:
        raise NotImplementedError


class WeightedAccumulator(Protocol[R]):
    def add(self, columns: Sequence[pl.Series], counts: pl.Series | None = None) -> None:
        """More rows. With `counts`, each stands for so many equal ones."""

    def result(self) -> R: ...


class ValueFold(Fold[A]):
    """A fold whose inputs all come from the one column `stored`, and which takes rows in any order.

    So the engine may count the equal cells, and compute the inputs once for each distinct one.
    """

    stored: Field

    def start(self, columns: int = 1) -> WeightedAccumulator[A]:
        """`columns` is how many are folded at once, and have to share the memory."""
        raise NotImplementedError


class Flaws(NamedTuple):
    """How many records were read, the flaws among them, and the first of each kind."""

    records: int
    fatal: int = 0
    harmless: int = 0
    examples: tuple[Flaw, ...] = ()


class Structure(Measure[Flaws]):
    """What is malformed in the source's files."""


def only(kind: type[Any], measures: Iterable[Measure[Any]]) -> list[Any]:
    return [measure for measure in measures if isinstance(measure, kind)]


def grouped(measures: Iterable[M], key: Callable[[M], object]) -> list[list[M]]:
    """For planning: the measures that can share a query."""
    groups: dict[object, list[M]] = {}
    for measure in measures:
        groups.setdefault(key(measure), []).append(measure)
    return list(groups.values())


# A study asks for measures, in as many rounds as it needs, and returns what it makes of them.
Study = Generator[Sequence[Measure[Any]], Sequence[Any], A]


@overload
def ask(first: Measure[A], /) -> Study[A]: ...
@overload
def ask(first: Measure[A], second: Measure[B], /) -> Study[tuple[A, B]]: ...
def ask(*measures: Measure[Any]) -> Study[Any]:
    """Within a study: `answer = yield from ask(measure)`."""
    answers = yield measures
    return answers[0] if len(measures) == 1 else tuple(answers)


def ask_all(measures: Sequence[Measure[A]]) -> Study[Sequence[A]]:
    return (yield measures)
