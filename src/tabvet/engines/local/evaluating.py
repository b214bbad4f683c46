"""Computing values from a batch of stored cells, with each parse done once."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from tabvet.expr.polars_parsing import Parser, parser_for
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Call, Expr, Field

FEWEST_TO_JOIN = 16


class Evaluator:
    """Adds a column for each of the values that is not stored, under its name in `computed`."""

    def __init__(self, values: Sequence[Expr]) -> None:
        self.computed: dict[Expr, str] = {}
        parses = _decoded(values)
        self._stacks = _stacks(parses, self.computed)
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
            yield from (self.parser.parse(cells[old]).alias(new) for old, new in self.names.items())
            return
        # A wide table's batches are short, so a call for each column would cost more than its work.
        parsed = self.parser.parse(pl.concat([cells[name] for name in self.names], rechunk=True))
        for at, name in enumerate(self.names.values()):
            yield parsed.slice(at * cells.height, cells.height).alias(name)


def _stacks(parses: Sequence[Call], computed: dict[Expr, str]) -> list[_Stack]:
    """For the parses of columns as they are stored. Their names are added to `computed`."""
    stacks: dict[object, _Stack] = {}
    for node in parses:
        if isinstance(stored := node.args[0], Field) and (parser := parser_for(node)):
            stack = stacks.setdefault((node.op, node.type), _Stack(parser, {}))
            computed[node] = stack.names.setdefault(stored.name, f"__tabvet_{len(computed)}")
    return list(stacks.values())


def collect_batch(plan: pl.LazyFrame) -> pl.DataFrame:
    # A batch is small and its plan is settled, so planning it again would cost more than it saves.
    return plan.collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())


def _stage(values: Iterable[Expr], computed: dict[Expr, str]) -> list[pl.Expr]:
    """Columns for those values that have none yet. Their names are added to `computed`."""
    new = [v for v in dict.fromkeys(values) if v not in computed and not isinstance(v, Field)]
    columns = {value: to_polars(value, computed) for value in new}
    computed |= {value: f"__tabvet_{len(computed) + at}" for at, value in enumerate(new)}
    return [column.alias(computed[value]) for value, column in columns.items()]


def _decoded(values: Iterable[Expr]) -> list[Call]:
    """The parses of text within these values: the costly steps, and the most shared."""
    parses = dict.fromkeys(
        node
        for value in values
        for node in value.walk()
        if isinstance(node, Call) and node.op.startswith("parse_")
    )
    return list(parses)
