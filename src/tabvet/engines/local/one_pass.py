"""One pass over a table that is costly to read: each batch is decoded once, for all measures."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.engines.local import aggregates
from tabvet.engines.local.evaluating import collect_batch
from tabvet.engines.local.judging import Judge, Verdicts
from tabvet.engines.local.key_watch import KeyWatch
from tabvet.engines.local.tallies import Answers, FlawTally, Tally
from tabvet.engines.measures import (
    ROWS,
    Aggregate,
    Failing,
    Fold,
    Statistic,
    Structure,
)
from tabvet.expr import build
from tabvet.expr.tree import Expr
from tabvet.sources.table import Table, with_location


class OnePass:
    """Judges rows, folds aggregates, and sets aside what is needed afterwards.

    That is what the `watches` want, and the values in `keep`, under the names in `kept`.
    """

    def __init__(
        self,
        tallies: Sequence[Tally],
        folding: Sequence[Sequence[Aggregate]],
        folds: Sequence[Fold[Any]],
        keep: Sequence[Expr],
        watches: Sequence[KeyWatch],
        examples: int,
    ) -> None:
        failing = {tally.measure: tally for tally in tallies if isinstance(tally.measure, Failing)}
        folded = [
            value
            for group in folding
            for measure in group
            for value in (aggregates.operand(measure), *measure.by, aggregates.grouping(measure)[1])
        ]
        needed = [*folded, *keep]
        needed += [value for fold in folds for value in fold.inputs()]
        watched = [watch.measure for watch in watches]
        needed += [value for measure in watched for value in (*measure.hashed, measure.where)]
        shown = [field for measure in (*failing, *watched) for field in measure.show]
        conditions = [measure.holds for measure in failing]
        self._columns = list(
            dict.fromkeys(field.name for field in build.fields_of(*conditions, *needed, *shown))
        )

        self._judge = Judge(conditions, needed)
        self._evaluator = self._judge.evaluator
        computed = self._evaluator.computed
        self.kept = {value: computed[value] for value in keep if value in computed}
        self._spooled = list(dict.fromkeys(map(self._evaluator.name, keep)))
        self._watches = {f"__tabvet_hash{at}": watch for at, watch in enumerate(watches)}
        self._hashes = [watch.hash(computed).alias(name) for name, watch in self._watches.items()]
        self._tallies = failing
        self._aggregators = [aggregates.Aggregator(group, computed) for group in folding]
        self._folds = {fold: fold.start() for fold in folds}
        self._flaws = FlawTally(examples)
        self.rows = 0
        self.only_batch: pl.DataFrame | None = None  # all the rows, if they came at once

    def run(self, table: Table, spool: Spool) -> Answers:
        for batch, (values, verdicts, partials) in table.worked(self._columns, self._evaluate):
            self.only_batch = None if self._flaws.records else batch.rows
            self._flaws.add(batch)
            rows = batch.rows.hstack(values)
            self.rows += rows.height
            if self._spooled:
                spool.append(with_location(rows, self._spooled))
            for name, watch in self._watches.items():
                watch.add(rows, rows[name], self._evaluator.computed)
            for tally, holds in zip(self._tallies.values(), verdicts, strict=True):
                tally.add_verdicts(rows, holds)
            for aggregator, partial in zip(self._aggregators, partials, strict=True):
                aggregator.add(partial)
            for fold, accumulator in self._folds.items():
                accumulator.add(self._evaluator.columns(rows, fold.inputs()))
        answers: Answers = {
            ROWS: {(): Statistic(self.rows, self.rows)},
            Structure(): self._flaws.answer(),
        }
        for measure, tally in self._tallies.items():
            answers[measure] = tally.answer(self.rows - tally.untested)
        for aggregator in self._aggregators:
            answers |= aggregator.answers()
        return answers | {fold: each.result() for fold, each in self._folds.items()}

    def _evaluate(
        self, cells: pl.DataFrame
    ) -> tuple[list[pl.Series], list[Verdicts], list[pl.DataFrame]]:
        rows = self._evaluator.evaluate(cells, *self._hashes)
        partials = [collect_batch(each.plan(rows.lazy())) for each in self._aggregators]
        verdicts = self._judge.verdicts(rows)
        return rows.get_columns()[cells.width :], verdicts, partials
