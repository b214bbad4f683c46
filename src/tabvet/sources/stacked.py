"""Several files read as one table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl
from msgspec import structs

from tabvet.expr.to_polars import dtype_of
from tabvet.model import types
from tabvet.model.types import Type, TypeName
from tabvet.model.values import listed
from tabvet.sources.lazy import reading
from tabvet.sources.options import CsvOptions
from tabvet.sources.table import FILE, LOCATION, ROW, Batch, Flaw, Table

# Each batch costs an engine some milliseconds, so those of small files are joined.
_JOINED_CELLS = 500_000
_MOST_NOTES = 10


class Stacked(Table):
    """Rows count on from file to file. A file whose columns differ from the first's is a flaw.

    A column that the files store as different types is judged by its text.
    """

    def __init__(self, parts: Sequence[Table], label: str) -> None:
        self.parts, self.label, self.kind = parts, label, parts[0].kind
        self.repeatable = all(part.repeatable for part in parts)
        self.paths = tuple(path for part in parts for path in part.paths)
        self._first = next((part for part in parts if part.schema), parts[0])
        stored: dict[str, set[Type]] = defaultdict(set)
        meant: dict[str, set[str]] = defaultdict(set)
        for part in parts:
            for name, type in part.schema.items():
                stored[name].add(type)
                meant[name].add(part.implied_types.get(name, type.kind))
        self.schema = {name: _common(each - {types.NULL}) for name, each in stored.items()}
        self.implied_types = {
            name: implied
            for name, kinds in meant.items()
            if self.schema[name] == types.TEXT and (implied := _implied(kinds - {"null"}))
        }
        self.notes = self._notes()
        self._starts: dict[Table, int] = {}  # how many records come before each file, once read
        if all(part.kind == "excel" for part in parts):
            self.sheet_rows = [number for part in parts for number in part.sheet_rows]

    @property
    def dialect(self) -> CsvOptions | None:
        """What all the files have in common."""
        dialects = [dialect for part in self.parts if (dialect := part.dialect)]
        varying = {
            option: None
            for option in ("delimiter", "skip_rows", "skip_spaces")
            if len({getattr(dialect, option) for dialect in dialects}) > 1
        }
        return structs.replace(dialects[0], **varying) if dialects else None

    def polars_schema(self) -> pl.Schema:
        return self._dtypes

    @cached_property
    def _dtypes(self) -> pl.Schema:
        """A type of ours can stand for several of Polars': the widest that any file has."""
        held: dict[str, set[pl.DataType]] = defaultdict(set)
        for part in (each for each in self.parts if each.kind != "csv"):  # those are all text
            for name, dtype in part.polars_schema().items():
                if part.schema[name] == self.schema[name]:
                    held[name].add(dtype)
        with reading(self.label):
            return pl.Schema(
                {name: _widest(held[name]) or dtype_of(type) for name, type in self.schema.items()}
            )

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        frames: list[pl.DataFrame] = []
        flaws: list[Flaw] = []
        height = 0
        for batch in self._each_batch(columns):
            if height * (len(columns) + 1) > _JOINED_CELLS:
                yield Batch(_joined(frames), flaws)
                frames, flaws, height = [], [], 0
            frames.append(batch.rows)
            flaws += batch.flaws
            height += batch.records
        yield Batch(_joined(frames), flaws)
        self.notes = self._notes()

    def pick(self, rows: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        """Reads only the files that hold the rows, if those are few."""
        starts = pl.Series([self._starts.get(part) for part in self.parts], dtype=pl.Int64)
        if starts.has_nulls() or rows.is_empty():
            return super().pick(rows, columns)
        holders = (starts.search_sorted(rows.cast(pl.Int64), side="left") - 1).unique().sort()
        if len(holders) > len(self.parts) // 8:
            return super().pick(rows, columns)
        wanted = pl.col(ROW).is_in(rows.implode())
        batches = (
            b for at in holders for b in self._batches_of([self.parts[at]], columns, starts[at])
        )
        return _joined([batch.rows.filter(wanted) for batch in batches])

    def _each_batch(self, columns: Sequence[str]) -> Iterator[Batch]:
        return self._batches_of(self.parts, columns, 0)

    def _batches_of(
        self, parts: Sequence[Table], columns: Sequence[str], records: int
    ) -> Iterator[Batch]:
        """Of these files, which that many records come before."""
        for part in parts:
            before, flaws = records, self._differences(part)
            self._starts[part] = before
            for batch in part.batches([name for name in columns if name in part.schema]):
                flaws += [
                    structs.replace(flaw, file=part.label, row=flaw.row and flaw.row + before)
                    for flaw in batch.flaws
                ]
                with reading(part.label):
                    rows = self._conformed(batch.rows, part, columns, before)
                yield Batch(rows, flaws)
                records, flaws = records + batch.records, []

    def _conformed(
        self, rows: pl.DataFrame, part: Table, columns: Sequence[str], before: int
    ) -> pl.DataFrame:
        found = {column.name: column for column in rows.get_columns()}
        found[ROW] += before
        found[FILE] = pl.Series(FILE, [part.label]).new_from_index(0, rows.height)
        for name in columns:
            dtype = self._dtypes[name]
            if part.schema.get(name, types.NULL) == types.NULL:
                found[name] = pl.Series(name, dtype=dtype).clear(rows.height)
            elif self.schema[name] == types.TEXT != part.schema[name]:
                found[name] = _as_text(found[name].alias(""), part.schema[name]).alias(name)
            elif part.schema[name] != types.TEXT:
                found[name] = found[name].cast(dtype)
        return pl.DataFrame([found[name] for name in (*LOCATION, *columns) if name in found])

    def _differences(self, part: Table) -> list[Flaw]:
        first, own = self._first.schema, part.schema
        if not own or own == first:
            return []
        changes = [f"lacks {name!r}" for name in first if name not in own]
        changes += [f"adds {name!r}" for name in own if name not in first]
        retyped = [
            f"stores {name!r} as {type}, not {first[name]}"
            for name, type in own.items()
            if self.kind in ("parquet", "arrow")  # elsewhere it is each cell that has a type
            and len({type.kind, first.get(name, type).kind} - {"null"}) > 1
        ]
        said = ", ".join([*changes, *retyped][:10])
        reason = f"its columns differ from those of {self._first.label}: {said}"
        return [Flaw(reason=reason, fatal=bool(changes), file=part.label)] if said else []

    def _notes(self) -> tuple[str, ...]:
        files = defaultdict(list)
        for part in self.parts:
            for note in part.notes:
                files[note].append(part.label)
        return tuple(
            note if len(labels) == len(self.parts) else f"{listed(labels, 1)}: {note}"
            for note, labels in list(files.items())[:_MOST_NOTES]
        )


def stack(parts: Sequence[Table], label: str) -> Table:
    return parts[0] if len(parts) == 1 and parts[0].label == label else Stacked(parts, label)


def _joined(frames: list[pl.DataFrame]) -> pl.DataFrame:
    # Diagonal, since only text files have lines.
    return pl.concat(frames, how="diagonal", rechunk=len(frames) > 1)


def _common(stored: set[Type]) -> Type:
    if stored == {types.DATE, types.WALL_CLOCK}:
        return types.WALL_CLOCK
    return types.TEXT if len(stored) > 1 else next(iter(stored), types.NULL)


def _implied(kinds: set[str]) -> TypeName | None:
    if kinds <= {"int", "decimal", "real"}:
        return "real" if "real" in kinds else "decimal"
    return "datetime" if kinds == {"datetime"} else None


def _widest(dtypes: set[pl.DataType]) -> pl.DataType | None:
    empties = [pl.DataFrame(schema={"column": dtype}) for dtype in sorted(dtypes, key=str)]
    return pl.concat(empties, how="vertical_relaxed").dtypes[0] if empties else None


def _as_text(column: pl.Series, type: Type) -> pl.Series:
    if type == types.REAL:  # pandas stores whole numbers so, in a file where one is missing
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String) + "Z" if type.zone else column.cast(pl.String)
