"""Repeated rows, or repeated keys with the most repeated of them."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from tabvet.analytics import exact, keys
from tabvet.analytics.census import EXACT
from tabvet.analytics.spill import Spool
from tabvet.engines.measures import Fold, Frequencies, Repeats, Study, ask
from tabvet.expr import build, functions
from tabvet.expr.columns import Column
from tabvet.expr.tree import Expr
from tabvet.model.errors import MeasureError
from tabvet.model.values import spell
from tabvet.profiling.results import Duplicates, RepeatedKey

MOST_KEYS = 1000
_CHEAP_TO_CONFIRM = 1_000_000
_BETWEEN, _NOTHING, _ESCAPE = "\x1f", "\x1e", "\x1b"


def duplicates(
    columns: Sequence[Column], *, keyed: bool, local: bool, exactly: bool
) -> Study[Duplicates | None]:
    """Of a key, or of whole rows. None where the engine cannot compare some column's values."""
    if keyed:
        return (yield from _repeated_keys(columns))
    cells = tuple(column.cell for column in columns)
    try:
        if local:
            rows, repeats = yield from ask(_RepeatedHashes(cells))
            if not repeats or (rows > _CHEAP_TO_CONFIRM and not exactly):
                return Duplicates(
                    rows=rows, count=repeats, count_method="hash" if repeats else EXACT
                )
        found = yield from ask(Repeats(keys=cells))
    except MeasureError:
        return None
    return Duplicates(rows=found.tested, count=found.failed, count_method=EXACT)


def _repeated_keys(key: Sequence[Column]) -> Study[Duplicates]:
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
    return Duplicates(key=names, rows=counts.rows, count=count, count_method=EXACT, top=tuple(top))


_ESCAPES = {_ESCAPE: _ESCAPE + "e", _BETWEEN: _ESCAPE + "b", _NOTHING: _ESCAPE + "n"}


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


class _Hashed(NamedTuple):
    rows: int
    repeats: int


class _RepeatedHashes(Fold[_Hashed]):
    """How many rows have an earlier row's 64-bit hash. If none has, no row repeats."""

    cells: tuple[Expr, ...]

    def inputs(self) -> Sequence[Expr]:
        return self.cells

    def start(self) -> "_Hasher":
        return _Hasher()


class _Hasher:
    def __init__(self) -> None:
        self._spool, self._rows = Spool(48 << 20), 0

    def add(self, columns: Sequence[pl.Series]) -> None:
        rows = pl.DataFrame({str(at): cells for at, cells in enumerate(columns)})
        self._spool.append(rows.hash_rows().to_frame("value"))
        self._rows += rows.height

    def result(self) -> _Hashed:
        with self._spool:
            hashes = self._spool.scan()
            shared = keys.shared_hashes(hashes, pl.col("value"), self._rows)
            if shared is not None:
                hashes = (
                    hashes.filter(pl.col("value").is_in(shared.implode()))
                    if len(shared)
                    else hashes.clear()
                )
            counted = exact.count_values(hashes, 0)
        return _Hashed(self._rows, counted.rows - counted.distinct)
