"""A table, view or query in a database."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import polars as pl

from tabvet.expr import build
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Call, Expr, Field
from tabvet.model import progress
from tabvet.model.errors import MeasureError, SourceError
from tabvet.model.names import match_names
from tabvet.model.types import BOOL, MAX_DIGITS, Spelling, Type
from tabvet.sources.databases.database import (
    Database,
    Reading,
    Relation,
    StatementError,
    Stored,
    decimal,
)
from tabvet.sources.table import ROW, Batch, Table, with_location


class RowsRefusedError(SourceError):
    """The database refused to give these rows, and can take another statement."""


class DatabaseTable(Table):
    """Its rows are numbered as they come, which names none of them: `key` does that.

    Types come from the catalog. Where a declared type admits cells that tabvet's cannot hold, such
    as `infinity` or `0000-00-00` in a date, one statement looks for them. A column that has any is
    read as text, as it would be from a file, so that nothing is lost and the `type` check sees it.
    """

    def __init__(self, database: Database, relation: Relation, label: str) -> None:
        self.database, self.relation, self.label = database, relation, label
        self.kind = "sql" if database.pushes_down else "database"
        self.object_name = ".".join(
            relation.name or ["query" if relation.sql[0] == "(" else "frame"]
        )
        self.stored = {column.name: column for column in database.columns(relation)}
        self.system = database.system
        self._primary_key = database.primary_key(relation.name) if relation.name else []
        self._pushed: Expr = build.TRUE  # the rows wanted, as far as the database can tell
        self._unpushed: Expr = build.TRUE
        self._spellings: Mapping[str, Spelling] = {}
        self._keys: Sequence[Sequence[str]] = ()
        self._surveys = True
        self._sorted = False
        self._doubts: dict[Expr, bool] = {}
        self.withheld: frozenset[str] = frozenset()

    def under_contract(
        self,
        spellings: Mapping[str, Spelling],
        keys: Sequence[Sequence[str]],
        withheld: frozenset[str],
        *,
        to_be_restricted: bool,
    ) -> "DatabaseTable":
        """The table, knowing the contract's keys and the names of all its sensitive columns."""
        named = match_names([*spellings, *(name for key in keys for name in key)], self.stored)
        return self._changed(
            _spellings={named[name]: each for name, each in spellings.items() if name in named},
            _keys=[[named[name] for name in key] for key in keys if set(key) <= set(named)],
            # A check of one partition should not look through the others.
            _surveys=not to_be_restricted or self.system == "sqlite",
            withheld=withheld,
        )

    def restricted(self, condition: Expr) -> "DatabaseTable":
        parts = conjuncts(condition)
        pushed = [part for part in parts if self.expresses(part)]
        unpushed = [part for part in parts if part not in pushed]
        table = self._changed(
            _pushed=build.all_of([self._pushed, *pushed]),
            _unpushed=build.all_of([self._unpushed, *unpushed]),
            _surveys=True,
        )
        if self._surveys:  # expressions may have been built on the types that were found
            table.readings = self.readings
        return table

    def in_key_order(self) -> "DatabaseTable":
        """The table, streamed in the order of a report's examples where the database can sort."""
        table = self._changed(_sorted=self.database.pushes_down)
        table.readings = self.readings
        return table

    def _changed(self, **attributes: Any) -> "DatabaseTable":
        table = copy.copy(self)
        vars(table).update(attributes, _doubts={})
        for cached in ("readings", "schema", "key"):
            vars(table).pop(cached, None)
        return table

    @cached_property
    def schema(self) -> dict[str, Type]:  # type: ignore[override]
        return {name: reading.type for name, reading in self.readings.items()}

    def polars_schema(self) -> pl.Schema:
        return pl.Schema({name: reading.dtype for name, reading in self.readings.items()})

    @cached_property
    def key(self) -> tuple[Field, ...]:
        """The columns that name a row in a report. None of them is sensitive."""
        secret = {name for name, spelling in self._spellings.items() if spelling.sensitive}
        usable = (key for key in (self._primary_key, *self._keys) if key and secret.isdisjoint(key))
        names = next((key for key in usable if set(key) <= set(self.stored)), ())
        return tuple(Field(self.schema[name], name) for name in names)

    @cached_property
    def readings(self) -> dict[str, Reading]:
        choices = {name: self._choices(column) for name, column in self.stored.items()}
        chosen = {name: readings[0] for name, readings in choices.items()}
        if self._surveys:
            # Most columns are as declared, so the other readings are tried only where one is not.
            chosen |= self._surveyed({n: [c[0], c[-1]] for n, c in choices.items() if len(c) > 1})
            others = {n: c[1:] for n, c in choices.items() if len(c) > 2 and chosen[n] is c[-1]}
            chosen |= self._surveyed(others)
        return chosen

    def _surveyed(self, choices: Mapping[str, Sequence[Reading]]) -> dict[str, Reading]:
        """For each column, the first of its readings that holds every cell."""
        probes = dict.fromkeys(
            probe
            for name, readings in choices.items()
            for reading in readings[:-1]
            for probe in _probes(reading, self.stored[name])
        )
        with self._reading():
            found = dict(zip(probes, self.database.one_row([*probes], self.source()), strict=True))
        return {name: _first_fitting(self.stored[name], choices[name], found) for name in choices}

    def _choices(self, column: Stored) -> Sequence[Reading]:
        """Where a database keeps truth as 0 and 1, the contract can say that numbers are meant."""
        wanted = self._spellings.get(column.name, Spelling())
        as_written = wanted.type in ("int", "real", "decimal") or wanted.true_values
        skips = as_written and column.readings[0].type == BOOL and len(column.readings) > 1
        return column.readings[1:] if skips else column.readings

    def sql(self, value: Expr, *, masked: bool = False) -> str:
        """An expression in this database's SQL. Raises `Inexpressible`."""
        assert self.database.dialect
        return self.database.dialect.compile(value, self._field_sql, masked=masked)

    def _field_sql(self, field: Field) -> str:
        column = self.stored[field.name]
        kinds = (each for each in column.readings if each.type.kind == field.type.kind)
        return next(kinds).sql.format(column.sql)

    def source(self, where: Expr = build.TRUE, *, masked: bool = False) -> str:
        """What follows FROM, for this table's rows where a condition is true."""
        where = build.all_of([self._pushed, where])
        clause = "" if where == build.TRUE else f"\nWHERE {self.sql(where, masked=masked)}"
        return f"{self.relation.sql} t{clause}"

    def as_relation(self) -> str:
        """What can follow FROM in a query of the user's."""
        if self._unpushed != build.TRUE:
            raise MeasureError(f"{self.database.title} has no exact SQL for the table's 'where'")
        return (
            self.relation.sql if self._pushed == build.TRUE else f"(SELECT * FROM {self.source()})"
        )

    def expresses(self, *values: Expr) -> bool:
        """Whether the database's SQL gives exactly these values, for exactly this table's rows."""
        dialect = self.database.dialect
        if dialect is None or self._unpushed != build.TRUE:
            return False
        if not all(map(dialect.expresses, values)):
            return False
        return not any(self._occurs(doubt) for value in values for doubt in dialect.doubts(value))

    def _occurs(self, condition: Expr) -> bool:
        if condition not in self._doubts:
            try:
                found = self.database.rows(f"SELECT 1 AS c0 FROM {self.source(condition)} LIMIT 1")
                self._doubts[condition] = bool(found)
            except StatementError:
                self._doubts[condition] = True
        return self._doubts[condition]

    def streaming_sql(self, columns: Sequence[str], *, masked: bool = False) -> str:
        values = (self.readings[name] for name in columns)
        items = (
            f"{self.database.sent(each.sql.format(self.stored[name].sql), each.type)} AS c{at}"
            for at, (name, each) in enumerate(zip(columns, values, strict=True))
        )
        return f"SELECT {', '.join(items)}\nFROM {self.source(masked=masked)}{self._order()}"

    def _order(self) -> str:
        if not (self._sorted and (dialect := self.database.dialect) and self.key):
            return ""
        keys = (dialect.clause("ascending", key.type, self._field_sql(key)) for key in self.key)
        return f"\nORDER BY {', '.join(keys)}"

    def head(self, rows: int) -> pl.DataFrame:
        limited = self.database.pushes_down and self._unpushed == build.TRUE
        frames = []
        for batch in self._batches(list(self.stored), f"\nLIMIT {rows}" if limited else ""):
            frames.append(batch.rows.drop(ROW))
            if not limited and sum(frame.height for frame in frames) >= rows:
                break
        return pl.concat(frames).head(rows)

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        return self._batches(columns)

    def _batches(self, columns: Sequence[str], limit: str = "") -> Iterator[Batch]:
        for field in self._unpushed.fields:
            if field.type.kind != self.schema[field.name].kind:
                message = f"'where' cannot be applied: not all of {field.name!r} is {field.type}"
                raise SourceError(message, where=self.label)
        needed = [*columns, *(field.name for field in self._unpushed.fields)]
        names = list(dict.fromkeys(needed)) or list(self.stored)[:1]
        dtypes = pl.Schema({name: self.readings[name].dtype for name in names})
        done = 0
        with self._reading():
            for frame in self._frames(dtypes, limit):
                rows = pl.DataFrame(map(_conformed, frame, dtypes, dtypes.values()))
                rows = rows.with_row_index(ROW, offset=done + 1)
                done += rows.height
                progress.report(self.label, done, None)
                if self._unpushed != build.TRUE:
                    rows = rows.filter(to_polars(self._unpushed))
                yield Batch(with_location(rows, list(dict.fromkeys(columns))))
        if not done:
            yield Batch(with_location(pl.DataFrame(schema=dtypes).with_row_index(ROW), columns))

    def _frames(self, dtypes: pl.Schema, limit: str) -> Iterator[pl.DataFrame]:
        as_text = self.database.sent_as_text
        sent = {n: pl.String() if self.schema[n].kind in as_text else t for n, t in dtypes.items()}
        sql = self.streaming_sql(list(dtypes)) + limit
        return self.database.stream(lambda link: link.frames(sql, pl.Schema(sent)))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except StatementError as error:
            raise RowsRefusedError(
                f"cannot read it: {self.told(error)}", where=self.label
            ) from None
        except pl.exceptions.PolarsError:
            message = "a value does not fit its column's type. Was the table changed meanwhile?"
            raise SourceError(message, where=self.label) from None

    def told(self, error: StatementError) -> str:
        """Databases quote the cells that they fail on, so with sensitive ones they say less."""
        return re.split("[\"'`:(0-9]", error.message)[0].strip() if self.withheld else error.message


def conjuncts(condition: Expr) -> list[Expr]:
    if isinstance(condition, Call) and condition.op == "and":
        return [part for arg in condition.args for part in conjuncts(arg)]
    return [condition]


def _probes(reading: Reading, column: Stored) -> list[str]:
    misfit = [f"CASE WHEN {reading.misfit} THEN 1 END"] if reading.misfit else []
    return [f"MAX({sql.format(column.sql)})" for sql in (*misfit, *(reading.digits or ()))]


def _first_fitting(column: Stored, choices: Sequence[Reading], found: Mapping[str, Any]) -> Reading:
    for reading in choices[:-1]:
        answers = [int(found[probe] or 0) for probe in _probes(reading, column)]
        if reading.misfit and answers.pop(0):
            continue
        if not reading.digits:
            return reading
        if sum(answers) <= MAX_DIGITS:
            return decimal(MAX_DIGITS, answers[1], reading.sql)
    return choices[-1]


def _conformed(cells: pl.Series, name: str, dtype: pl.DataType) -> pl.Series:
    if cells.dtype == pl.String:
        if dtype == pl.Date:
            cells = cells.str.to_date("%Y-%m-%d")
        elif dtype == pl.Time:
            cells = cells.str.to_time("%H:%M:%S%.f")
        elif dtype == pl.Datetime:
            cells = cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us")
    return cells.cast(dtype).alias(name)
