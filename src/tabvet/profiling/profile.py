"""Profiling a table: settle its types, find each column's facts, and withhold what is secret."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from msgspec import structs

from tabvet.analytics.streaming import row_count
from tabvet.engines import shift
from tabvet.engines.measures import ROWS, Structure, Study, ask
from tabvet.engines.studies import engine_for, run_studies
from tabvet.expr.columns import Column
from tabvet.model.types import REAL, TEXT, Spelling
from tabvet.model.values import counted
from tabvet.profiling.duplicates import repeated_keys, repeated_rows, repeated_rows_knowing
from tabvet.profiling.facts import Depth, Facts
from tabvet.profiling.measuring import measured
from tabvet.profiling.results import Bin, ColumnProfile, Duplicates, Frequency, Profile
from tabvet.profiling.subjects import Names, Subject
from tabvet.profiling.survey import Reading, Survey, survey_by_column
from tabvet.profiling.typed import guessed, is_untyped
from tabvet.profiling.typing import Typed
from tabvet.sources.lazy import reading
from tabvet.sources.table import Table

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99)
_CELLS_IN_ONE_READ = 4_000_000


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
    engine, local = engine_for(table, 3), table.kind != "sql"
    names, key = subject.stored_names(only) or list(table.schema), subject.stored_names(key)
    spellings = {name: subject.declared.get(name, Spelling()) for name in (*names, *key)}
    untyped = {
        name: spelling
        for name, spelling in spellings.items()
        if is_untyped(table, name) and not spelling.type
    }
    guesses, typing = guessed(table, untyped)
    columns = _columns(table, spellings | guesses)

    def repeats() -> Study[Duplicates | None]:
        if key:
            return (yield from repeated_keys([columns[name] for name in key]))
        return (yield from repeated_rows([columns[n] for n in names])) if count_repeats else None

    def describe(which: Sequence[str]) -> list[Study[Any]]:
        some = [columns[name] for name in which]
        return [_surveyed(some, depth)] if local else [_measured(each, depth) for each in some]

    chosen = [columns[name] for name in names]
    facts = _surveyed_by_column(table, chosen, depth) if local and not untyped else {}
    described, repeating = [] if facts else describe(names), repeats()
    if facts and count_repeats and not key:
        repeating = repeated_rows_knowing(chosen, [facts[name] for name in names])
    size, repeated, *found = run_studies(
        engine, [_size(local), repeating, *typing.values(), *described]
    )
    typed: dict[str, Typed] = dict(zip(typing, found, strict=False))
    facts |= {name: each for part in found[len(typing) :] for name, each in part.items()}
    settled = _columns(table, {name: each.spelling for name, each in typed.items()})
    if misled := [
        n for n, column in settled.items() if Reading.of(column) != Reading.of(columns[n])
    ]:
        columns |= settled
        again = [*describe([name for name in misled if name in names])]
        if set(misled) & set(key):
            again.append(repeats())
        results = run_studies(engine, again)
        facts |= results[0]
        repeated = results[1] if results[1:] else repeated
    rows, size_notes = size
    notes = [*subject.notes, *table.notes, *size_notes, *(t.note for t in typed.values() if t.note)]
    for each in facts.values():
        if each.distinct and not shift.is_ordered(each.type):
            each.bins = shift.category_bins(each.top, each.distinct, each.count)
    profile = Profile(
        name=subject.name,
        source=table.label,
        engine=engine.name,
        rows=rows,
        columns=tuple(_presented(columns[name], facts[name], rows, depth) for name in names),
        duplicates=repeated,
        notes=tuple(notes),
        paths=table.paths,
    )
    return Examined(profile, columns, facts)


def _columns(table: Table, spellings: Mapping[str, Spelling]) -> dict[str, Column]:
    return {name: Column(name, table.schema[name], each) for name, each in spellings.items()}


def _size(local: bool) -> Study[tuple[int, list[str]]]:
    if not local:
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


def _surveyed(columns: Sequence[Column], depth: Depth) -> Study[dict[str, Facts]]:
    if not columns:
        return {}
    found = yield from ask(Survey(tuple(map(Reading.of, columns)), depth))
    return {column.name: facts for column, facts in zip(columns, found, strict=True)}


def _surveyed_by_column(table: Table, columns: Sequence[Column], depth: Depth) -> dict[str, Facts]:
    """Nothing, unless the table is large and its columns can be read apart."""
    if (frame := table.columnar()) is None:
        return {}
    with reading(table.label):
        if (rows := row_count(frame)) * len(columns) <= _CELLS_IN_ONE_READ:
            return {}
        found = survey_by_column(frame, rows, [*map(Reading.of, columns)], depth, table.label)
    return {column.name: facts for column, facts in zip(columns, found, strict=True)}


def _measured(column: Column, depth: Depth) -> Study[dict[str, Facts]]:
    return {column.name: (yield from measured(column, depth))}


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
