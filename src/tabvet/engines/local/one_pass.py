"""One pass over a table that is costly to read: each batch is decoded once, for all measures."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.analytics.suspects import HashedRows, crowded, fingerprint
from tabvet.engines.local import across_rows, aggregates
from tabvet.engines.local.evaluating import Evaluator, collect_batch
from tabvet.engines.local.judging import Judge, Verdicts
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
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Expr
from tabvet.sources.table import ROW, Table, with_location


class OnePass:
    """Judges rows, folds aggregates, and sets aside what is needed afterwards.

    The values in `keep` go to the spool, under the names in `kept`. Each tested row's hash goes to
    its measure in `hash`. One whose keys plainly repeat joins `crowded`, and its values are kept.
    """

    def __init__(
        self,
        tallies: Sequence[Tally],
        folding: Sequence[Sequence[Aggregate]],
        folds: Sequence[Fold[Any]],
        keep: Sequence[Expr],
        hash: Mapping[Repeats, HashedRows],
        examples: int,
    ) -> None:
        failing = {tally.measure: tally for tally in tallies if isinstance(tally.measure, Failing)}
        folded = [
            value
            for group in folding
            for measure in group
            for value in (aggregates.operand(measure), *measure.by, aggregates.grouping(measure)[1])
        ]
        self._judge = Judge([measure.holds for measure in failing])
        needed = [*self._judge.inputs, *folded, *keep]
        needed += [value for fold in folds for value in fold.inputs()]
        needed += [value for measure in hash for value in (*measure.hashed, measure.where)]
        shown = [field for measure in (*failing, *hash) for field in measure.show]
        self._columns = list(
            dict.fromkeys(field.name for field in build.fields_of(*needed, *shown))
        )

        self._evaluator = Evaluator(needed)
        computed = self._evaluator.computed
        self.kept: dict[Expr, str] = {}
        self._spooled: dict[str, None] = {}
        self._keep(keep)
        self.crowded: list[Repeats] = []
        self._hashed = {f"__tabvet_hash{at}": each for at, each in enumerate(hash.items())}
        self._hashes = [_hash(m, computed).alias(name) for name, (m, _) in self._hashed.items()]
        self._tallies = failing
        self._aggregators = [aggregates.Aggregator(group, computed) for group in folding]
        self._folds = {fold: fold.start() for fold in folds}
        self._flaws = FlawTally(examples)
        self.rows, self._at_first = 0, True
        self.only_batch: pl.DataFrame | None = None  # all the rows, if they came at once

    def run(self, table: Table, spool: Spool) -> dict[Any, Any]:
        for batch, (values, verdicts, partials) in table.worked(self._columns, self._evaluate):
            self.only_batch = None if self._flaws.records else batch.rows
            self._flaws.add(batch)
            rows = batch.rows.hstack(values)
            self._set_aside(rows, spool)
            self.rows += rows.height
            for tally, holds in zip(self._tallies.values(), verdicts, strict=True):
                tally.add_verdicts(rows, holds)
            for aggregator, partial in zip(self._aggregators, partials, strict=True):
                aggregator.add(partial)
            for fold, accumulator in self._folds.items():
                accumulator.add(self._evaluator.columns(rows, fold.inputs()))
        answers: dict[Any, Any] = {
            ROWS: {(): Statistic(self.rows, self.rows)},
            Structure(): self._flaws.answer(),
        }
        for measure, tally in self._tallies.items():
            answers[measure] = tally.answer(self.rows - tally.untested)
        for aggregator in self._aggregators:
            answers |= aggregator.answers()
        return answers | {fold: each.result() for fold, each in self._folds.items()}

    def _keep(self, values: Sequence[Expr]) -> None:
        computed = self._evaluator.computed
        self.kept |= {value: computed[value] for value in values if value in computed}
        self._spooled |= dict.fromkeys(map(self._evaluator.name, values))

    def _set_aside(self, rows: pl.DataFrame, spool: Spool) -> None:
        for name, (measure, hashes) in list(self._hashed.items()):
            if self._at_first and not measure.telling and crowded(rows[name]):
                self.crowded.append(measure)
                self._keep(across_rows.inputs(measure))
                del self._hashed[name]
            else:
                hashes.add(rows[name], rows[ROW])
        self._at_first = False
        if self._spooled:
            spool.append(with_location(rows, list(self._spooled)))

    def _evaluate(
        self, cells: pl.DataFrame
    ) -> tuple[list[pl.Series], list[Verdicts], list[pl.DataFrame]]:
        rows = self._evaluator.evaluate(cells, *self._hashes)
        partials = [collect_batch(each.plan(rows.lazy())) for each in self._aggregators]
        verdicts = self._judge.verdicts(rows, self._evaluator)
        return rows.get_columns()[cells.width :], verdicts, partials


def _hash(measure: Repeats, computed: dict[Expr, str]) -> pl.Expr:
    hashed = fingerprint([to_polars(key, computed) for key in measure.hashed])
    return pl.when(to_polars(measure.where, computed)).then(hashed)
