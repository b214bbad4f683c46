"""The study that gathers what history stores of a table, in the same scan as its checks."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from tabvet.analytics.streaming import row_count
from tabvet.engines.measures import (
    Aggregate,
    Counts,
    Failing,
    Failures,
    Frequencies,
    Measure,
    Statistic,
    Study,
    ask_all,
)
from tabvet.expr import build, functions
from tabvet.expr.columns import Column
from tabvet.expr.tree import Expr
from tabvet.model.runs import Summary
from tabvet.model.types import REAL
from tabvet.model.values import spell
from tabvet.monitoring import sampling
from tabvet.monitoring.few_values import FewValues
from tabvet.monitoring.sampling import Sampled, Summaries, finite
from tabvet.rules import Scope
from tabvet.rules.freshness import moment_of

Group = tuple[Any, ...]
CATEGORIES = "categories"
_FEWEST_ROWS_BY_STRETCH = 200_000
_NOTHING = Statistic(None, 0)


@dataclass(frozen=True)
class Summariser:
    """`exact` has the costly statistics that rules ask for, each with its column's stored name."""

    scope: Scope
    exact: Collection[tuple[str, str]] = ()
    _stretches: dict[Sampled, Summaries] = field(default_factory=dict)

    def __call__(self, where: Expr) -> Study[tuple[int, dict[str, Summary]]]:
        """The number of rows `where` is true, and a summary of each column over them."""
        return (yield from self.by_group(where, ()))[()]

    def by_group(
        self, where: Expr, by: tuple[Expr, ...]
    ) -> Study[dict[Group, tuple[int, dict[str, Summary]]]]:
        columns = [self.scope.column(name) for name in self.scope.table.schema]
        wanted = {column: dict(self._measures(column, where, by)) for column in columns}
        plain = [column for column in columns if column.value.type.kind not in ("other", "null")]
        size, fold = Aggregate("count", where=where, by=by), None
        samples: Summaries = {}
        if plain and self.scope.table.kind != "sql":
            fold = Sampled(tuple(column.value for column in plain), where, by)
            samples = self._from_stretches(fold)
        measures: list[Measure[Any]] = [size, *(m for of in wanted.values() for m in of.values())]
        measures += [fold] if fold and not samples else []
        answers = dict(zip(measures, (yield from ask_all(measures)), strict=True))
        samples = answers.get(fold, samples) if fold else {}
        found = {}
        for group, (rows, _) in answers[size].items():
            sampled = dict(zip(plain, samples.get(group, ()), strict=False))
            summaries = {}
            for column, of in wanted.items():
                answered = {name: _of_group(answers[m], group) for name, m in of.items()}
                exact = _summary(column, rows, answered)
                summaries[column.name] = _combined(sampled.get(column, Summary()), exact)
            found[group] = rows, summaries
        return found

    def _from_stretches(self, fold: Sampled) -> Summaries:
        frame = self.scope.table.columnar()
        if frame is None or fold.by or fold.where != build.TRUE:
            return {}
        if fold not in self._stretches and (rows := row_count(frame)) >= _FEWEST_ROWS_BY_STRETCH:
            self._stretches[fold] = fold.from_stretches(frame, rows)
        return self._stretches.get(fold, {})

    def _measures(
        self, column: Column, where: Expr, by: tuple[Expr, ...]
    ) -> Iterator[tuple[str, Measure[Any]]]:
        def aggregate(of: Any, value: Expr = column.value, fraction: float | None = None) -> Any:
            return Aggregate(of, value, where, by, fraction)

        in_database, value = self.scope.table.kind == "sql", column.value
        if in_database or by or where != build.TRUE:
            yield "present", aggregate("count", column.cell)
        else:  # Parquet's footers can answer this one
            yield "present", Failing(column.present)
        if (column.name, "distinct") in self.exact:
            yield "distinct", aggregate("distinct")
        if value.sensitive or not (value.type.is_number or value.type.has_date):
            if value != column.cell:
                yield "fitting", aggregate("count")
        else:
            yield "max", aggregate("max")
        if value.sensitive:
            return
        if value.type.is_number:
            yield from ((of, aggregate(of)) for of in ("min", "sum"))
            if (column.name, "std") in self.exact:
                yield "std", aggregate("std")
            elif in_database:  # not every database has a standard deviation, but all can square
                real = build.convert(value, REAL)
                yield "square", aggregate("mean", functions.multiply(real, real))
            if (column.name, "median") in self.exact:
                yield "median", aggregate("quantile", fraction=0.5)
        if value.type.kind == "text" and in_database:
            yield "length", aggregate("mean", functions.length(value))
        if (column.name, CATEGORIES) in self.exact and not by:
            counter = Frequencies if in_database else FewValues
            yield CATEGORIES, counter(value, sampling.MOST_SHAPED, where)


def _of_group(answer: Any, group: Group) -> Any:
    if isinstance(answer, Failures):
        return Statistic(None, answer.tested - answer.failed)
    return answer if isinstance(answer, Counts) else answer.get(group, _NOTHING)


def _summary(column: Column, rows: int, found: dict[str, Any]) -> Summary:
    counts, present = found.pop(CATEGORIES, None), found.pop("present").rows
    fitting = (found.pop("fitting", None) or found.get("max") or Statistic(None, present)).rows
    newest = found.pop("max", _NOTHING).value if column.value.type.has_date else None
    numbers = {name: statistic.value for name, statistic in found.items()}
    numbers["missing"] = 1 - present / rows if rows else None
    numbers["unfit"] = 1 - fitting / present if present and column.spelling.type else None
    if numbers.get("sum") is not None:
        numbers["mean"] = numbers["sum"] / fitting
    if (square := numbers.pop("square", None)) is not None:
        mean = float(numbers["mean"])
        numbers["std"] = max(square - mean * mean, 0) ** 0.5
    summary = Summary(
        finite(numbers), fitting, newest=newest and moment_of(newest, column.spelling.timezone)
    )
    return summary.merged(_from_counts(counts)) if counts and counts.top else summary


def _from_counts(counts: Counts) -> Summary:
    top = {spell(value): count for value, count in counts.top}
    whole = len(top) == counts.distinct
    return Summary(
        {"distinct": counts.distinct},
        categories=sampling.categories_of(top) if whole else None,
        shapes=sampling.shapes_of(top) if whole else None,
    )


def _combined(sampled: Summary, exact: Summary) -> Summary:
    """What is exact outranks what is sampled. A sample of every row is exact."""
    if "variety" in sampled.numbers and sampled.sampled == exact.present:
        sampled = sampled.merged(Summary({"distinct": sampled.numbers["variety"]}))
    return sampled.merged(exact)
