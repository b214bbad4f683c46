"""Profiling in a database: two rounds of aggregates, and only their answers come back."""

import polars as pl

from tabvet.engines import shift
from tabvet.engines.measures import ROWS, Aggregate, Frequencies, Function, Study, ask_all
from tabvet.expr import build, functions
from tabvet.expr.columns import Column
from tabvet.expr.tree import Expr
from tabvet.model.types import BOOL, REAL, TEXT
from tabvet.profiling.facts import SHAPES, Depth, Facts, Lengths, marks
from tabvet.profiling.shapes import commonest_shapes

# SQL cannot shape a text. Shapes are given where this many commonest values are all there are.
TEXTS_FETCHED = 500


def measured(column: Column, depth: Depth) -> Study[Facts]:
    value = column.value
    facts = Facts(value.type)
    wanted = _aggregates(column)
    limit = max(depth.top, TEXTS_FETCHED if value.type == TEXT else 2)
    listed = [] if value.type.kind in ("other", "null") else [Frequencies(value, limit)]
    answers = yield [*wanted.values(), *listed]
    found = {name: answer[()].value for name, answer in zip(wanted, answers, strict=False)}
    facts.missing, facts.count = found["rows"] - found["present"], found["count"]
    if listed:
        facts.top, facts.distinct, _ = answers[-1]
    facts.least, facts.most = found.get("least"), found.get("most")
    facts.nan, facts.zeros = found.get("nan", 0), found.get("zeros", 0)
    facts.negatives = found.get("negatives", 0)
    facts.infinite = facts.count - found.get("finite", facts.count)
    if value.type == BOOL and facts.top:
        facts.least, facts.most = min(facts.top)[0], max(facts.top)[0]
    if value.type == TEXT and facts.count:
        _describe_text(facts, found)
    if found.get("finite"):
        facts.mean, facts.std = (_real(found.get(name)) for name in ("mean", "std"))
        facts.span = float(found["low"]), float(found["high"])
        facts.quantiles = {fraction: found[fraction] for fraction in shift.CUT_FRACTIONS}
        thresholds, take = marks(facts, depth)
        below = [shift.count_below(shift.position(value), *each) for each in thresholds]
        take([answer[()].value for answer in (yield from ask_all(below))])
    return facts


def _aggregates(column: Column) -> dict[object, Aggregate]:
    value = column.value
    wanted: dict[object, Aggregate] = {
        "rows": ROWS,
        "present": _count(column.present),
        "count": _count(build.is_present(value)),
    }
    if column.field.type == REAL:
        wanted["nan"] = _count(build.call("is_nan", BOOL, column.field))
    if value.type == TEXT:
        length = functions.length(value)
        wanted |= _of(value, least="min", most="max") | {"empty": _count(build.eq(length, 0))}
        wanted |= _of(length, shortest="min", length="mean", longest="max")
    if shift.is_ordered(value.type):
        place = shift.position(value)
        wanted |= _of(place if value.type.is_number else value, least="min", most="max")
        wanted |= _of(place, finite="count", low="min", high="max")
        wanted |= {f: Aggregate("quantile", place, fraction=f) for f in shift.CUT_FRACTIONS}
    if value.type.is_number:
        wanted |= _of(place, mean="mean", std="std")
        wanted |= {"zeros": _count(build.eq(place, 0)), "negatives": _count(build.lt(place, 0))}
    return wanted


def _count(where: Expr) -> Aggregate:
    return Aggregate("count", where=where)


def _of(value: Expr, **statistics: Function) -> dict[object, Aggregate]:
    return {name: Aggregate(function, value) for name, function in statistics.items()}


def _real(number: object) -> float | None:
    return None if number is None else float(number)  # type: ignore[arg-type]


def _describe_text(facts: Facts, found: dict[object, int]) -> None:
    facts.lengths = Lengths(
        found["shortest"], float(found["length"]), found["longest"], found["empty"]
    )
    if len(facts.top) == facts.distinct:
        counts = pl.DataFrame(list(facts.top), schema=["value", "count"], orient="row")
        facts.shapes = commonest_shapes(counts, SHAPES, runs=facts.lengths.vary)
