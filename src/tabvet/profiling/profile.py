"""Profiling a table: settle its types, find each column's facts, and withhold what is secret."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec import structs

from tabvet.analytics.hoard import Allowance
from tabvet.engines import shift
from tabvet.engines.measures import ROWS, Structure, Study, ask
from tabvet.engines.studies import Engine, engine_for, run_studies
from tabvet.expr.columns import Column
from tabvet.expr.tree import Expr
from tabvet.model.errors import UsageError
from tabvet.model.types import REAL, TEXT, Spelling
from tabvet.model.values import counted
from tabvet.profiling.duplicates import repeated_keys, repeated_rows
from tabvet.profiling.facts import Depth, Facts
from tabvet.profiling.measuring import measured
from tabvet.profiling.results import Bin, ColumnProfile, Frequency, Profile
from tabvet.profiling.subjects import Names, Subject
from tabvet.profiling.survey import Survey
from tabvet.profiling.typed import guessed, is_untyped
from tabvet.profiling.typing import first_rows
from tabvet.sources.table import Table

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)


class Examined(NamedTuple):
    """A profile, and what lies behind it, sensitive columns included."""

    profile: Profile
    columns: dict[str, Column]
    facts: dict[str, Facts]


def examine(
    subject: Subject,
    depth: Depth,
    *,
    only: Names = None,
    key: Names = None,
    count_repeats: bool = True,
) -> Examined:
    """One pass over local data, and one more for the columns whose first rows misled."""
    table = subject.table
    if not table.schema:
        raise UsageError("it has no columns", where=table.label)
    names, key = subject.stored_names(only) or list(table.schema), subject.stored_names(key)
    spellings = {name: subject.declared.get(name, Spelling()) for name in (*names, *key)}
    untyped = {n: each for n, each in spellings.items() if is_untyped(table, n) and not each.type}
    head = first_rows(table) if untyped else None
    guesses, typing = ({}, {}) if head is None else guessed(table, untyped, head)
    columns = _columns(table, spellings | guesses)
    chosen, engine = [columns[name] for name in names], engine_for(table, 3)

    def repeats() -> list[Study[Any]]:
        if key:
            return [repeated_keys([columns[name] for name in key])]
        if only or not count_repeats:  # rows that agree in some columns are no duplicates
            return []
        return [repeated_rows(table, [columns[name] for name in names], head)]

    [(rows, flaws)], repeated, typed, described = _together(
        engine, [_size(table)], repeats(), typing.values(), _describing(table, chosen, depth)
    )

    settled = _columns(table, {n: each.spelling for n, each in zip(typing, typed, strict=True)})
    misled = {n: c for n, c in settled.items() if _reading(c) != _reading(columns[n])}
    # Keys are compared by their values, and whole rows by their cells.
    recount = any(n in key if key else c.cell != columns[n].cell for n, c in misled.items())
    columns |= misled
    again, recounted = _together(
        engine,
        _describing(table, [column for n, column in misled.items() if n in names], depth),
        repeats() if recount else [],
    )
    table.require_unchanged()
    facts: dict[str, Facts] = dict([*described, *again])
    for each in facts.values():
        if each.distinct and not shift.is_ordered(each.type):
            each.bins = shift.category_bins(each.top, each.distinct, each.count)
    profile = Profile(
        name=subject.name,
        source=table.label,
        engine=engine.name,
        rows=rows,
        columns=tuple(_presented(columns[name], facts[name], rows, depth) for name in names),
        duplicates=next(iter(recounted or repeated), None),
        notes=(*subject.notes, *table.notes, *flaws, *(t.note for t in typed if t.note)),
        paths=table.paths,
    )
    return Examined(profile, columns, facts)


def _columns(table: Table, spellings: Mapping[str, Spelling]) -> dict[str, Column]:
    return {name: Column(name, table.schema[name], each) for name, each in spellings.items()}


def _together(engine: Engine, *groups: Collection[Study[Any]]) -> list[list[Any]]:
    """Each group's results, from shared scans."""
    results = iter(run_studies(engine, [study for group in groups for study in group]))
    return [[next(results) for _ in group] for group in groups]


def _reading(column: Column) -> tuple[Expr, Expr]:
    return column.cell, column.value


def _describing(table: Table, columns: Sequence[Column], depth: Depth) -> list[Study[Any]]:
    """Each study gives a column's name and its facts."""
    allowance = Allowance()

    def described(column: Column) -> Study[tuple[str, Facts]]:
        if table.kind == "sql":
            return column.name, (yield from measured(column, depth))
        return column.name, (yield from ask(Survey.of(column, depth, allowance)))

    return list(map(described, columns))


def _size(table: Table) -> Study[tuple[int, list[str]]]:
    if table.kind == "sql":
        return (yield from ask(ROWS))[()].value, []
    rows, flaws = yield from ask(ROWS, Structure())
    notes = []
    if first := next((flaw for flaw in flaws.examples if flaw.fatal), None):
        place = f", at line {first.line}" if first.line else ""
        notes.append(
            f"the source has {counted(flaws.fatal, 'flaw')}, and malformed records are left out. "
            f"The first{place}: {first.reason}"
        )
    return rows[()].value, notes


def _presented(column: Column, facts: Facts, rows: int, depth: Depth) -> ColumnProfile:
    """The one place where values enter a profile, and so where sensitive ones are withheld."""
    type, lengths, ranks = facts.type, facts.lengths, facts.method("ranks")
    is_known = type.kind != "null" and (facts.count or column.spelling.type or type != TEXT)
    counts = ColumnProfile(
        name=column.name,
        type=type.kind if is_known else None,
        sensitive=column.spelling.sensitive,
        count=facts.count,
        missing=facts.missing,
        invalid=rows - facts.missing - facts.count,
        distinct=facts.distinct,
        distinct_method=None if facts.distinct is None else facts.method("distinct"),
        nan=facts.nan if REAL in (type, column.field.type) else None,
        infinite=facts.infinite if type == REAL else None,
        outliers=facts.outliers,
        outliers_method=None if facts.outliers is None else ranks,
    )
    if counts.sensitive or facts.distinct is None:
        return counts

    def shown(value: Any) -> Any:
        if type.zone not in (None, "UTC") and isinstance(value, datetime) and 1 < value.year < 9999:
            return value.replace(tzinfo=UTC).astimezone(ZoneInfo(type.zone or "UTC"))
        return value

    def placed(place: Any) -> Any:
        whole = type.kind == "int" and isinstance(place, float) and place.is_integer()
        return shown(shift.value_at(int(place) if whole else place, type.kind))

    found: dict[str, Any] = {
        "min": shown(facts.least),
        "max": shown(facts.most),
        "top_values": tuple(Frequency(shown(v), n) for v, n in facts.top[: depth.top]),
        "top_values_method": facts.method("top"),
    }
    if facts.bins:
        method = ranks if facts.quantiles else facts.method("top")
        found |= {"distribution": facts.bins, "distribution_method": method}
    if facts.quantiles:
        found["quantiles"] = {str(q): placed(facts.quantiles[q]) for q in QUANTILES}
        found["histogram"] = tuple(Bin(placed(a), placed(b), n) for a, b, n in facts.histogram)
        found |= {"quantiles_method": ranks, "histogram_method": ranks, "fences": facts.fences}
    if type.is_number:
        found |= {"mean": facts.mean, "std": facts.std}
        found |= {"zeros": facts.zeros, "negatives": facts.negatives}
    if lengths:
        found |= zip(("min_length", "mean_length", "max_length", "empty"), lengths, strict=True)
    if facts.shapes:
        found["shapes"] = tuple(Frequency(*pair) for pair in facts.shapes)
        found["shapes_method"] = facts.method("shapes")
    return structs.replace(counts, **found)
