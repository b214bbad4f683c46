"""Tables whose columns and types are known only once every row has been seen."""

import tempfile
import threading
import weakref
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any, NamedTuple

import polars as pl

from tabvet.expr.to_polars import dtype_of
from tabvet.model import types
from tabvet.model.scratch import writing_temporary_files
from tabvet.model.types import Type, TypeName
from tabvet.model.values import spell
from tabvet.sources.table import LOCATION, Batch, Flaw, Table

BATCH_CELLS = 4_000_000
_IN_MEMORY_BYTES = 32 << 20


class Number(str):
    """A number as it is written."""


class Whole(Number):
    """One with no fraction and no exponent."""


class Cells(NamedTuple):
    """Part of a column, as text, and the types that the source gave those values."""

    text: pl.Series
    kinds: Collection[TypeName]

    @classmethod
    def all_of(cls, kind: TypeName, text: pl.Series) -> "Cells":
        return cls(text, {kind} if text.count() else set())


_KINDS: dict[type, TypeName] = {
    bool: "bool",
    int: "int",
    float: "real",
    Number: "real",
    Whole: "int",
    Decimal: "decimal",
    datetime: "datetime",
    date: "date",
    time: "time",
}


def cells_of(values: Sequence[Any]) -> Cells:
    """Python values as cells. None and NaN are missing."""
    classes = set(map(type, values)) - {type(None)}
    if classes <= {date, datetime, time}:
        values = [value and str(value) for value in values]
    elif classes == {bool}:
        return Cells(pl.Series(values, dtype=pl.Boolean).cast(pl.String), {"bool"})
    elif not classes <= {str, Number, Whole}:
        values = [None if value is None or value != value else spell(value) for value in values]
    kinds: set[TypeName] = {
        next((_KINDS[base] for base in each.__mro__ if base in _KINDS), "text") for each in classes
    }
    return Cells(pl.Series(values, dtype=pl.String), kinds)


class Stage:
    """Keeps batches of cells, in a temporary file once they are many, and settles their types."""

    def __init__(self) -> None:
        self.kinds: dict[Any, set[TypeName]] = {}  # by each column's key, in order of appearance
        self._respelt: set[Any] = set()
        self._positions: dict[Any, str] = {}
        self._batches: list[tuple[int, list[str], Sequence[Flaw]]] = []
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def add(
        self, location: pl.DataFrame, columns: Mapping[Any, Cells], flaws: Sequence[Flaw] = ()
    ) -> None:
        stored = {}
        for key, cells in columns.items():
            self.kinds.setdefault(key, set()).update(cells.kinds)
            if (kept := _kept(cells.text, self.type_of(key))) is None:
                self._respelt.add(key)
                kept = cells.text
            stored[self._positions.setdefault(key, str(len(self._positions)))] = kept
        rows = location.hstack(pl.DataFrame(stored))
        # The older layout has only each value's own bytes, and is a third quicker to read back.
        packed = rows.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getbuffer()
        with writing_temporary_files():
            self._file.write(packed)
            self._file.flush()
        self._batches.append((len(packed), [*location.columns, *stored], flaws))

    def type_of(self, key: Any) -> Type:
        """The one type of all its values, where that shows each as it is written; else text."""
        kinds = self.kinds[key]
        if not kinds:
            return types.NULL
        if key in self._respelt or "decimal" in kinds:
            return types.TEXT
        if kinds == {"date", "datetime"}:
            return types.WALL_CLOCK
        return Type(next(iter(kinds))) if len(kinds) == 1 else types.TEXT

    def implied_type(self, key: Any) -> TypeName | None:
        kinds = self.kinds[key]
        if self.type_of(key) != types.TEXT or kinds <= {"text"} or kinds == {"int"}:
            return None  # whole numbers that overflow are codes
        if len(kinds) == 1:
            return next(iter(kinds))
        return "real" if kinds <= {"int", "real", "decimal"} else None

    def batches(self, keys: Mapping[str, Any]) -> Iterator[Batch]:
        """The columns with these keys, under these names."""
        offset = 0
        for size, held, flaws in self._batches:
            with self._lock:
                self._file.seek(offset)
                packed = self._file.read(size)
            offset += size
            wanted = {*LOCATION, *(self._positions[key] for key in keys.values())}
            rows = pl.read_ipc(packed, columns=[c for c in held if c in wanted])
            found = {column.name: column for column in rows.get_columns()}
            absent = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
            columns = {name: found[name] for name in LOCATION if name in found} | {
                name: _typed(found.get(self._positions[key], absent), self.type_of(key))
                for name, key in keys.items()
            }
            yield Batch(pl.DataFrame(columns), flaws)


class StagedTable(Table):
    """A filled stage, which has at least one batch. `keys` names the columns to show."""

    repeatable = True
    flaws: Sequence[Flaw] = ()  # of the table as a whole

    def __init__(self, stage: Stage, keys: Mapping[str, Any], label: str, kind: str) -> None:
        self._stage, self._keys, self.label, self.kind = stage, keys, label, kind
        self.schema = {name: stage.type_of(key) for name, key in keys.items()}
        self.implied_types = {
            name: implied for name, key in keys.items() if (implied := stage.implied_type(key))
        }

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        batches = self._stage.batches({name: self._keys[name] for name in columns})
        first = next(batches)
        yield first._replace(flaws=[*self.flaws, *first.flaws])
        yield from batches


def _typed(text: pl.Series, type: Type) -> pl.Series:
    if text.dtype.is_numeric():  # stored so, before later rows may have made its column text
        return text.cast(dtype_of(type))
    match type.kind:
        case "null":
            return pl.Series(dtype=dtype_of(type)).clear(len(text))
        case "bool":
            return text == "true"
        case "date":
            return text.str.to_date("%F", strict=False)
        case "time":
            return text.str.to_time("%T%.f", strict=False)
        case "datetime":
            whole = text.str.replace("^(.{10})$", "$1 00:00:00")
            return whole.str.to_datetime("%F %T%.f", time_unit="us", strict=False)
    return text.cast(dtype_of(type), strict=False)


def _kept(text: pl.Series, type: Type) -> pl.Series | None:
    """The cells as they are stored: numbers typed. None if the type would respell one."""
    typed = _typed(text, type)
    if type.is_number:
        return typed if typed.cast(pl.String).equals(text) else None
    return text if typed.null_count() == text.null_count() else None
