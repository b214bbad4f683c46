"""One pass over a table that is costly to read: each batch is decoded once, for all measures."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from tabvet.analytics.keys import fingerprint
from tabvet.analytics.spill import Spool
from tabvet.engines.local import aggregates
from tabvet.engines.local.tallies import FlawTally, Tally
from tabvet.engines.measures import (
    ROWS,
    Aggregate,
    Failing,
    Fold,
    Repeats,
    Statistic,
    Structure,
)
from tabvet.expr import build
from tabvet.expr.polars_parsing import Parser, parser_for
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Call, Expr, Field
from tabvet.sources.table import ROW, Table, with_location

FEWEST_TO_JOIN = 16


class OnePass:
    """Judges rows, folds aggregates, and spools what is needed afterwards.

    That is the values in `keep`, under the names in `kept`, and the hash of each tested row's key
    for the measures in `hash`, under the names in `hashed`.
    """

    def __init__(
        self,
        tallies: Sequence[Tally],
        folding: Sequence[Sequence[Aggregate]],
        folds: Sequence[Fold[Any]],
        keep: Sequence[Expr],
        hash: Sequence[Repeats],
        examples: int,
    ) -> None:
        failing = {tally.measure: tally for tally in tallies if isinstance(tally.measure, Failing)}
        folded = [
            value
            for group in folding
            for measure in group
            for value in (aggregates.operand(measure), *measure.by, aggregates.grouping(measure)[1])
        ]
        needed = [*(measure.holds for measure in failing), *folded, *keep]
        needed += [value for fold in folds for value in fold.inputs()]
        needed += [value for measure in hash for value in (*measure.keys, measure.where)]
        shown = [field for measure in (*failing, *hash) for field in measure.show]
        self._columns = list(
            dict.fromkeys(field.name for field in build.fields_of(*needed, *shown))
        )

        computed: dict[Expr, str] = {}
        parses = _decoded(needed)
        self._stacks = _stacks(parses, computed)
        self._stages = [_stage(parses, computed), _stage(needed, computed)]
        self.kept = {value: computed[value] for value in keep if value in computed}
        self._spooled = list(
            dict.fromkeys(
                value.name if isinstance(value, Field) else computed[value] for value in keep
            )
        )
        self.hashed = {measure: f"__tabvet_hash{at}" for at, measure in enumerate(hash)}
        self._stages.append([_hash(m, computed).alias(name) for m, name in self.hashed.items()])
        self._tallies = {m: (_name(m.holds, computed), tally) for m, tally in failing.items()}
        self._aggregators = [aggregates.Aggregator(group, computed) for group in folding]
        self._folds = {
            fold: ([_name(value, computed) for value in fold.inputs()], fold.start())
            for fold in folds
        }
        self._flaws = FlawTally(examples)
        self.rows = 0
        self.only_batch: pl.DataFrame | None = None  # all the rows, if they came at once

    def run(self, table: Table, spool: Spool) -> dict[Any, Any]:
        for batch, (values, partials) in table.worked(self._columns, self._evaluate):
            self.only_batch = None if self._flaws.records else batch.rows
            self._flaws.add(batch)
            self.rows += batch.rows.height
            rows = batch.rows.hstack(values)
            for name, tally in self._tallies.values():
                tally.add_verdicts(rows, rows[name].alias(""))
            for aggregator, partial in zip(self._aggregators, partials, strict=True):
                aggregator.add(partial)
            for names, accumulator in self._folds.values():
                # Unnamed, since a series looks its own name up, and `*` would be a pattern.
                accumulator.add([rows[name].alias("") for name in names])
            kept = with_location(rows, self._spooled) if self._spooled else rows.select(ROW)
            if self._spooled or self.hashed:
                spool.append(kept.hstack([rows[name] for name in self.hashed.values()]))
        answers: dict[Any, Any] = {
            ROWS: {(): Statistic(self.rows, self.rows)},
            Structure(): self._flaws.answer(),
        }
        for measure, (_, tally) in self._tallies.items():
            answers[measure] = tally.answer(self.rows - tally.untested)
        for aggregator in self._aggregators:
            answers |= aggregator.answers()
        return answers | {fold: each.result() for fold, (_, each) in self._folds.items()}

    def _evaluate(self, cells: pl.DataFrame) -> tuple[list[pl.Series], list[pl.DataFrame]]:
        plan = cells.hstack(
            [column for stack in self._stacks for column in stack.parse(cells)]
        ).lazy()
        for stage in self._stages:
            plan = plan.with_columns(stage)
        rows = _collect(plan)
        partials = [_collect(aggregator.plan(rows.lazy())) for aggregator in self._aggregators]
        return rows.get_columns()[cells.width :], partials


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


def _hash(measure: Repeats, computed: dict[Expr, str]) -> pl.Expr:
    hashed = fingerprint([to_polars(key, computed) for key in measure.keys])
    return pl.when(to_polars(measure.where, computed)).then(hashed)


def _collect(plan: pl.LazyFrame) -> pl.DataFrame:
    # A batch is small and its plan is settled, so planning it again would cost more than it saves.
    return plan.collect(engine="in-memory", optimizations=pl.QueryOptFlags.none())


def _name(value: Expr, computed: dict[Expr, str]) -> str:
    return value.name if isinstance(value, Field) else computed[value]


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
