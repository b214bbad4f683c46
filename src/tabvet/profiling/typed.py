"""A table as an analyst wants it: a LazyFrame whose columns have their real types."""

from collections.abc import Mapping
from functools import cached_property

import polars as pl

from tabvet.engines.measures import Study
from tabvet.engines.studies import engine_for, run_studies
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import to_polars
from tabvet.model.types import TEXT, Spelling
from tabvet.profiling.typing import Typed, typing_studies
from tabvet.sources.table import Table

# Sources of these kinds say what type each column is. In others, text may spell any type.
_TYPED_KINDS = ("parquet", "frame", "arrow", "sql", "database")


def is_untyped(table: Table, name: str) -> bool:
    return table.kind not in _TYPED_KINDS and table.schema[name] == TEXT


def studies_for(table: Table, untyped: Mapping[str, Spelling]) -> dict[str, Study[Typed]]:
    """Inference for these columns alone."""
    studies = zip(table.schema, typing_studies(table, untyped), strict=True) if untyped else ()
    return {name: study for name, study in studies if name in untyped}


def inferred(table: Table, untyped: Mapping[str, Spelling]) -> dict[str, Spelling]:
    studies = studies_for(table, untyped)
    found = run_studies(engine_for(table, 0), list(studies.values()))
    return {name: typed.spelling for name, typed in zip(studies, found, strict=True)}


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
        spellings = inferred(self.table, untyped)
        return [to_polars(Column(n, TEXT, each).value).alias(n) for n, each in spellings.items()]

    def __repr__(self) -> str:
        return f"<table {self.table.label}: {len(self.table.schema)} columns>"
