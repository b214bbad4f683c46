"""A table as an analyst wants it: a LazyFrame whose columns have their real types."""

from collections.abc import Mapping
from functools import cached_property

import polars as pl

from tabvet.engines.measures import Failing, Study, ask
from tabvet.engines.studies import engine_for, run_studies
from tabvet.expr import build
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import to_polars
from tabvet.model.spellings import MISSING_TOKENS
from tabvet.model.types import TEXT, Spelling
from tabvet.profiling.typing import Typed, typing_studies
from tabvet.sources.frames import from_frame
from tabvet.sources.table import Table

# Sources of these kinds say what type each column is. In others, text may spell any type.
_TYPED_KINDS = ("parquet", "frame", "arrow", "delta", "iceberg", "sql", "database")
_GUESSING_CELLS = 30_000


def is_untyped(table: Table, name: str) -> bool:
    return table.kind not in _TYPED_KINDS and table.schema[name] == TEXT


def _studies(
    table: Table, untyped: Mapping[str, Spelling], head: pl.DataFrame | None
) -> dict[str, Study[Typed]]:
    studies = (
        zip(table.schema, typing_studies(table, untyped, head), strict=True) if untyped else ()
    )
    return {name: study for name, study in studies if name in untyped}


def _inferred(
    table: Table, untyped: Mapping[str, Spelling], head: pl.DataFrame | None = None
) -> dict[str, Typed]:
    studies = _studies(table, untyped, head)
    return dict(zip(studies, run_studies(engine_for(table, 0), [*studies.values()]), strict=True))


def guessed(
    table: Table, untyped: Mapping[str, Spelling], head: pl.DataFrame
) -> tuple[dict[str, Spelling], dict[str, Study[Typed]]]:
    """The spellings that the first rows suggest, and studies that settle them on all the rows."""
    rows = head.head(max(_GUESSING_CELLS // len(table.schema), 100))
    few = from_frame(rows)
    few.implied_types = table.implied_types
    guesses, studies = _inferred(few, untyped, rows), _studies(table, untyped, head)
    for name, guess in guesses.items():
        if guess.spelling.type == "text" and not guess.note:
            cells = rows[name].alias("").str.strip_chars(" ")
            if not cells.is_in(MISSING_TOKENS).any():
                studies[name] = _unless_na(Column(name, TEXT, guess.spelling), guess, studies[name])
    return {name: guess.spelling for name, guess in guesses.items()}, studies


def _unless_na(column: Column, guess: Typed, in_full: Study[Typed]) -> Study[Typed]:
    """What is plainly text stays text. Only a later `NA` could change how it is read."""
    found = yield from ask(Failing(build.ne(column.field, "NA")))
    return (yield from in_full) if found.failed else guess


class TypedTable:
    """A text file's types are inferred from all its rows, once, when they are first needed."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def scan(self, *, typed: bool = True) -> pl.LazyFrame:
        """The well-formed rows. Unless `typed`, a text file's cells are the text as written."""
        return self.table.scan().with_columns(self._parsed) if typed else self.table.scan()

    @property
    def schema(self) -> pl.Schema:
        return self.scan().collect_schema()

    @cached_property
    def _parsed(self) -> list[pl.Expr]:
        untyped = {name: Spelling() for name in self.table.schema if is_untyped(self.table, name)}
        typed = _inferred(self.table, untyped)
        return [to_polars(Column(n, TEXT, t.spelling).value).alias(n) for n, t in typed.items()]

    def __repr__(self) -> str:
        return f"<table {self.table.label}: {len(self.table.schema)} columns>"
