"""Repeated rows, or repeated keys with the most repeated of them."""

import math
from collections.abc import Sequence
from contextlib import closing

import polars as pl

from tabvet.analytics.streaming import collect, row_count
from tabvet.analytics.suspects import MOST_SUSPECTS, fingerprint
from tabvet.engines.measures import ROWS, Accumulator, Fold, Frequencies, Repeats, Study, ask
from tabvet.expr import build, functions
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import col, to_polars
from tabvet.expr.tree import Expr
from tabvet.model.errors import MeasureError
from tabvet.model.types import REAL, TEXT, WALL_CLOCK
from tabvet.model.values import spell
from tabvet.profiling.results import Duplicates, RepeatedKey
from tabvet.sources.lazy import reading
from tabvet.sources.table import Table

MOST_KEYS = 1000
_TRIED_ROWS, _TRIED_COLUMNS = 2000, 64
# Far more than there are pairs of rows, since columns may well vary together.
_VARIED_ENOUGH = 1e18
_FEW_ROWS, _HUGE_FILES_BYTES = 15_000, 1 << 30
# Once hashes need files, short runs of them do as well as long ones.
_HASHES_IN_MEMORY, _SHORT_RUN = 6_000_000, 2_000_000
_BY_CHANCE = 16
_BETWEEN, _NOTHING, _ESCAPE = "\x1f", "\x1e", "\x1b"
_ESCAPES = {_ESCAPE: _ESCAPE + "e", _BETWEEN: _ESCAPE + "b", _NOTHING: _ESCAPE + "n"}


def repeated_rows(
    table: Table, columns: Sequence[Column], head: pl.DataFrame | None = None
) -> Study[Duplicates | None]:
    """None where the engine cannot compare some column's values. `head` saves reading it again."""
    telling: tuple[Expr, ...] = ()
    if table.kind != "sql" and (table.repeatable or table.columnar() is not None):
        telling = _telling(table, columns, head)
    try:
        if telling and (room := _room_to_rule_out(table)):
            rows, sharing = yield from ask(ROWS, _SharedHash(telling, room))
            if sharing is not None and _plainly_differ(table, sharing, telling):
                return Duplicates(rows=rows[()].value, count=0)
        found = yield from ask(Repeats(tuple(column.cell for column in columns), telling=telling))
    except MeasureError:
        return None
    return Duplicates(rows=found.tested, count=found.failed)


def _room_to_rule_out(table: Table) -> int:
    """How many hashes to hold in ruling repeats out first, or 0 where that would not pay.

    It pays where finding them would take a read of its own, or much more memory.
    """
    if (frame := table.columnar()) is None:
        return _SHORT_RUN * (sum(file.size or 0 for file in table.files) > _HUGE_FILES_BYTES)
    with reading(table.label):
        rows = row_count(frame)
    return 0 if rows <= _FEW_ROWS else rows if rows <= _HASHES_IN_MEMORY else _SHORT_RUN


def _plainly_differ(table: Table, positions: pl.Series, values: Sequence[Expr]) -> bool:
    """Among tens of millions of rows, a few share a hash by chance. Those are quickly read."""
    if positions.is_empty() or len(positions) > _BY_CHANCE or (frame := table.columnar()) is None:
        return positions.is_empty()
    cells = frame.select(to_polars(value).alias(str(at)) for at, value in enumerate(values))
    with reading(table.label):
        return bool(pl.concat(collect(cells.slice(at, 1)) for at in positions).is_unique().all())


class _SharedHash(Fold[pl.Series | None]):
    """The positions of the rows that have the same hash of these values. None if too many do."""

    values: tuple[Expr, ...]
    room: int

    def inputs(self) -> Sequence[Expr]:
        return self.values

    def start(self) -> Accumulator[pl.Series | None]:
        return _Hashes(self.room)


class _Hashes:
    def __init__(self, room: int) -> None:
        from tabvet.analytics.collisions import Collisions

        self._collisions = Collisions(room, MOST_SUSPECTS)

    def add(self, columns: Sequence[pl.Series]) -> None:
        hashes = pl.select(fingerprint([pl.lit(column) for column in columns]))
        self._collisions.add(hashes.to_series().to_numpy())

    def result(self) -> pl.Series | None:
        with closing(self._collisions):
            return self._collisions.positions()


def _telling(
    table: Table, columns: Sequence[Column], head: pl.DataFrame | None
) -> tuple[Expr, ...]:
    """The cells of a few columns that, going by the first rows, are enough to tell rows apart."""
    tried = [c for c in columns if c.field.type.kind not in ("other", "null")][:_TRIED_COLUMNS]
    if head is None:
        with reading(table.label):
            head = collect(table.scan().select(col(c.name) for c in tried).head(_TRIED_ROWS))
    variety = {column: _variety(head[column.name].head(_TRIED_ROWS)) for column in tried}
    telling: list[Column] = []
    for column in sorted(variety, key=lambda each: -math.log(variety[each]) / _cost(each)):
        telling.append(column)
        if math.prod(variety[each] for each in telling) > _VARIED_ENOUGH:
            return tuple(each.cell for each in telling)
    has_key = any(each > _TRIED_ROWS**2 / 2 for each in variety.values())
    return tuple(each.cell for each in telling) if has_key and len(tried) == len(columns) else ()


def _cost(column: Column) -> int:
    """Of hashing it. Texts that spell numbers or dates are short."""
    return 3 if column.value.type == TEXT else 1


def _variety(cells: pl.Series) -> float:
    """Two rows agree in these cells once in so many times."""
    _, counts = cells.alias("cell").value_counts()
    return (len(cells) ** 2 + 1) / (int((counts * (counts - 1)).sum()) + 1)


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
        text = _faithful_text(value)
        for mark, escaped in _ESCAPES.items() if value.type.kind == "text" else ():
            text = functions.replace(text, mark, escaped)
        parts += [_BETWEEN, build.coalesce(text, _NOTHING)]
    return functions.concat(*parts[1:])


def _faithful_text(value: Expr) -> Expr:
    """The same text exactly where the values are equal."""
    if value.type == REAL:  # -0.0 is 0.0
        value = build.if_(build.eq(value, 0), 0.0, value)
    elif value.type.zone:  # its own clock shows an hour twice in autumn
        value = build.call("to_local", WALL_CLOCK, value, options=("UTC",))
    return functions.text(value)


def _split(joined: str) -> list[str | None]:
    parts: list[str | None] = []
    for part in joined.split(_BETWEEN):
        text = part
        for mark, escaped in reversed(_ESCAPES.items()):
            text = text.replace(escaped, mark)
        parts.append(None if part == _NOTHING else text)
    return parts
