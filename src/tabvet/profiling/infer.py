"""Inferring a table's part of a contract."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tabvet.engines.measures import ROWS, Aggregate, Structure, Study, ask
from tabvet.engines.studies import engine_for, run_studies
from tabvet.expr.columns import Column
from tabvet.model.errors import SourceError
from tabvet.model.types import UTC, Spelling
from tabvet.model.values import plain
from tabvet.profiling.typing import typing_studies, with_grouping_points
from tabvet.sources.stacked import stack
from tabvet.sources.table import Table


@dataclass(frozen=True)
class Pins:
    """How much to pin, beyond names, types and missing values."""

    ranges: bool = False
    exact: bool = False
    suggest: bool = False


@dataclass
class Inference:
    """A table as `tabvet.yaml` would have it, less its source; and what to tell the user."""

    terms: dict[str, Any]
    notes: list[str] = field(default_factory=list)


def infer_table(parts: Sequence[Table], pins: Pins, known: Mapping[str, Spelling]) -> Inference:
    """One table's terms, which each of `parts` passes."""
    table = parts[0] if len(parts) == 1 else stack(parts, parts[0].label)
    engine = engine_for(table, 3)
    studies: list[Study[Any]] = [_sound_rows(table), *typing_studies(table, known)]
    rows, *typed = run_studies(engine, studies)
    typed = with_grouping_points(table, typed)
    table.require_unchanged()
    columns = [
        Column(n, table.schema[n], t.spelling) for n, t in zip(table.schema, typed, strict=True)
    ]
    terms = {
        column.name: msgspec.to_builtins(column.spelling)
        | ({"not_null": True} if found.complete else {})
        | ({} if all(column.name in part.schema for part in parts) else {"optional": True})
        for column, found in zip(columns, typed, strict=True)
    }
    notes = [*table.notes, *(found.note for found in typed if found.note)]

    extras = [(c, _extremes(c)) for c in columns if pins.ranges and not c.field.is_sensitive]
    if pins.suggest:
        from tabvet.profiling.suggest import suggestion_studies

        extras += zip(columns, suggestion_studies(table, columns, rows), strict=True)
    for (column, _), options in zip(
        extras, run_studies(engine, [s for _, s in extras]), strict=True
    ):
        terms[column.name] |= options
    if dated := [c.name for c in columns if c.value.type.has_date and "max" in terms[c.name]]:
        notes.append(
            f"later dates will fail in {', '.join(dated)}; remove 'max' where they may come"
        )

    counts = [rows] if len(parts) == 1 else [_count(part) for part in parts]
    size = {"min": min(counts), "max": max(counts)} if pins.exact else {"min": 1}
    orders = {tuple(part.schema) for part in parts}
    exactly = {"extra_columns": "fail", "column_order": len(orders) == 1} if pins.exact else {}
    rules = {"rules": [{"rule": "rows", **size}]} if pins.exact or min(counts) else {}
    return Inference({**_dialect(parts), **exactly, "columns": terms, **rules}, notes)


def _sound_rows(table: Table) -> Study[int]:
    """The row count. A malformed file has no contract that it would pass."""
    counted, flaws = yield from ask(ROWS, Structure())
    if flaw := next((flaw for flaw in flaws.examples if flaw.fatal and flaw.line), None):
        raise SourceError(
            f"this is not a well-formed {table.kind.upper()} record: {flaw.reason}",
            where=f"{flaw.file or table.label}:{flaw.line}",
        )
    return int(counted[()].value)


def _count(table: Table) -> int:
    return int(engine_for(table).measure([ROWS])[ROWS][()].value)


def _extremes(column: Column) -> Study[dict[str, Any]]:
    value = column.value
    if not (value.type.is_number or value.type.has_date):
        return {}
    low, high = yield from ask(Aggregate("min", value), Aggregate("max", value))
    # The values are in UTC, while a bare time in the contract is in the column's zone.
    offset = "Z" if value.type.zone not in (None, UTC) else ""
    return {
        key: f"{found}{offset}" if offset else plain(found)
        for key, found in (("min", low[()].value), ("max", high[()].value))
        if found is not None and not (isinstance(found, float) and math.isinf(found))
    }


def _dialect(parts: Sequence[Table]) -> dict[str, Any]:
    """The `csv` options on which all the text files agree."""
    dialects = [msgspec.to_builtins(part.dialect) for part in parts if part.dialect]
    agreed = {
        key: "tab" if value == "\t" else value
        for key, value in (dialects[0] if dialects else {}).items()
        if all(other.get(key) == value for other in dialects)
    }
    return {"csv": agreed} if agreed else {}
