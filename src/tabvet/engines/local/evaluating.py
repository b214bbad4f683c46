"""Computing values from a batch of stored cells, with each parse done once."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import polars as pl

from tabvet.expr.polars_parsing import Parser, matcher, parser_for
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Call, Expr, Field

FEWEST_TO_JOIN = 16


class Evaluator:
    """Adds a column for each of the values that is not stored, under its name in `computed`."""

    def __init__(self, values: Sequence[Expr]) -> None:
        self.computed: dict[Expr, str] = {}
        calls = dict.fromkeys(n for value in values for n in value.walk() if isinstance(n, Call))
        # The parses of text are the costly steps, and the most shared.
        parses = [node for node in calls if node.op.startswith("parse_")]
        self._stacks = _stacks(calls, self.computed)
        self._stages = [_stage(parses, self.computed), _stage(values, self.computed)]

    def evaluate(self, cells: pl.DataFrame, *last: pl.Expr) -> pl.DataFrame:
        """The `last` columns may use the computed ones."""
        rows = cells.hstack([column for stack in self._stacks for column in stack.parse(cells)])
        if not (stages := [stage for stage in (*self._stages, last) if stage]):
            return rows
        plan = rows.lazy()
        for stage in stages:
            plan = plan.with_columns(stage)
        return collect_batch(plan)

    def name(self, value: Expr) -> str:
        return value.name if isinstance(value, Field) else self.computed[value]

    def columns(self, rows: pl.DataFrame, values: Iterable[Expr]) -> list[pl.Series]:
        # Unnamed, since a series looks its own name up, and `*` would be a pattern.
        return [rows[self.name(value)].alias("") for value in values]


class _Stack(NamedTuple):
    """Stored columns that are parsed alike."""

    parser: Parser
    names: dict[str, str]  # from each stored column to its parsed one

    def parse(self, cells: pl.DataFrame) -> Iterator[pl.Series]:
        if len(self.names) < FEWEST_TO_JOIN:
            for old, new in self.names.items():
                stored = cells.get_column(old)
                yield _chunked(self.parser.parse(stored), stored.chunk_lengths()).alias(new)
            return
        # A wide table's batches are short, so a call for each column would cost more than its work.
        parsed = self.parser.parse(pl.concat([cells[name] for name in self.names], rechunk=True))
        for at, name in enumerate(self.names.values()):
            yield parsed.slice(at * cells.height, cells.height).alias(name)


def _stacks(calls: Iterable[Call], computed: dict[Expr, str]) -> list[_Stack]:
    """For the parses and matches of stored columns. Their names are added to `computed`."""
    stacks: dict[object, _Stack] = {}
    for node in calls:
        parser = matcher(*node.options) if node.op == "matches" else parser_for(node)
        if parser and isinstance(stored := node.args[0], Field):
            stack = stacks.setdefault((node.op, node.type, node.options), _Stack(parser, {}))
            computed[node] = stack.names.setdefault(stored.name, f"__tabvet_{len(computed)}")
    return list(stacks.values())


def _chunked(column: pl.Series, lengths: Sequence[int]) -> pl.Series:
    """Polars would copy all the columns of a frame to mend one that is chunked otherwise."""
    if column.chunk_lengths() == lengths:
        return column
    chunked = column.clear()
    for start, length in zip(accumulate(lengths, initial=0), lengths, strict=False):
        chunked.append(column.slice(start, length))
    return chunked


def collect_batch(plan: pl.LazyFrame) -> pl.DataFrame:
    # A batch is small and its plan is settled, so planning it again would cost more than it saves.
    return plan.collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())


def _stage(values: Iterable[Expr], computed: dict[Expr, str]) -> list[pl.Expr]:
    """Columns for those values that have none yet. Their names are added to `computed`."""
    new = [v for v in dict.fromkeys(values) if v not in computed and not isinstance(v, Field)]
    columns = {value: to_polars(value, computed) for value in new}
    computed |= {value: f"__tabvet_{len(computed) + at}" for at, value in enumerate(new)}
    return [column.alias(computed[value]) for value, column in columns.items()]
