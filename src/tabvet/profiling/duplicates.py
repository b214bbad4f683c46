"""Repeated rows, or repeated keys with the most repeated of them."""

import math
from collections.abc import Mapping, Sequence

from tabvet.analytics.census import EXACT
from tabvet.engines.measures import ROWS, Frequencies, Repeats, Study, ask
from tabvet.expr import build, functions
from tabvet.expr.columns import Column
from tabvet.expr.tree import Expr
from tabvet.model.errors import MeasureError
from tabvet.model.values import spell
from tabvet.profiling.facts import Facts
from tabvet.profiling.results import Duplicates, RepeatedKey

MOST_KEYS = 1000
_BETWEEN, _NOTHING, _ESCAPE = "\x1f", "\x1e", "\x1b"
_ESCAPES = {_ESCAPE: _ESCAPE + "e", _BETWEEN: _ESCAPE + "b", _NOTHING: _ESCAPE + "n"}


def repeated_rows(columns: Sequence[Column]) -> Study[Duplicates | None]:
    """None where the engine cannot compare some column's values."""
    try:
        found = yield from ask(Repeats(keys=tuple(column.cell for column in columns)))
    except MeasureError:
        return None
    return Duplicates(rows=found.tested, count=found.failed)


def repeated_rows_knowing(
    columns: Sequence[Column], facts: Mapping[str, Facts]
) -> Study[Duplicates | None]:
    """Rows that differ in a few varied columns differ, and those few are cheap to read again."""
    rows = (yield from ask(ROWS))[()].value
    if any(each.distinct == rows and each.method("distinct") == EXACT for each in facts.values()):
        return Duplicates(rows=rows, count=0)
    variety = {column: math.log(facts[column.name].distinct or 1) for column in columns}
    costly = {column: 3 if column.field.type.kind in ("text", "other") else 1 for column in columns}
    telling: list[Column] = []
    for column in sorted(columns, key=lambda column: -variety[column] / costly[column]):
        if sum(map(variety.__getitem__, telling)) < math.log(10 * rows**2 + 2):
            telling.append(column)
    found = yield from repeated_rows(telling)
    if len(telling) == len(columns) or (found and not found.count):
        return found
    return (yield from repeated_rows(columns))


def repeated_keys(key: Sequence[Column]) -> Study[Duplicates]:
    """As for the `unique` rule, a key is skipped only if all its parts are missing."""
    values = [column.value for column in key]
    whole = values[0] if len(key) == 1 else _joined(values)
    some = build.any_of(map(build.is_present, values))
    counts = yield from ask(Frequencies(whole, MOST_KEYS, some))
    names = tuple(column.name for column in key)
    top = [
        RepeatedKey(dict(zip(names, _split(value) if key[1:] else [spell(value)], strict=True)), n)
        for value, n in counts.top
        if n > 1 and not whole.sensitive
    ]
    count = counts.rows - counts.distinct
    return Duplicates(key=names, rows=counts.rows, count=count, top=tuple(top))


def _joined(values: Sequence[Expr]) -> Expr:
    """One text for a key of several parts, which any engine can count."""
    parts: list[Expr | str] = []
    for value in values:
        text = functions.text(value)
        for mark, escaped in _ESCAPES.items() if value.type.kind == "text" else ():
            text = functions.replace(text, mark, escaped)
        parts += [_BETWEEN, build.coalesce(text, _NOTHING)]
    return functions.concat(*parts[1:])


def _split(joined: str) -> list[str | None]:
    parts: list[str | None] = []
    for part in joined.split(_BETWEEN):
        text = part
        for mark, escaped in reversed(_ESCAPES.items()):
            text = text.replace(escaped, mark)
        parts.append(None if part == _NOTHING else text)
    return parts
