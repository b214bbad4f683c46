"""Planning and running the passes over a local table."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import Any

import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.analytics.streaming import row_count
from tabvet.engines.local import aggregates, by_value, sifting, whole_columns
from tabvet.engines.local.across_rows import AcrossRows
from tabvet.engines.local.key_watch import KeyWatch
from tabvet.engines.local.one_pass import OnePass
from tabvet.engines.local.tallies import Answers, OnFailing, Tally
from tabvet.engines.local.whole_columns import Job
from tabvet.engines.measures import (
    ROWS,
    Aggregate,
    Failing,
    Flaws,
    Fold,
    Measure,
    Repeats,
    Statistic,
    Structure,
    grouped,
    only,
)
from tabvet.expr import build
from tabvet.model.errors import MeasureError, SourceError
from tabvet.model.threads import ahead
from tabvet.sources.lazy import first_line, reading
from tabvet.sources.table import Table

# A query for each column pays only while the queries are few and the rows many.
MOST_COLUMN_QUERIES = 100
FEWEST_ROWS_BY_COLUMN = 100_000


class LocalEngine:
    name = "polars"

    def __init__(self, table: Table, examples: int, on_failing: OnFailing | None = None) -> None:
        self.table, self.examples = table, examples
        self._tally = partial(Tally, limit=examples, on_failing=on_failing)

    def measure(self, measures: Collection[Measure[Any]]) -> Answers:
        # The rows under test are counted like any other verdicts, in the shared pass.
        counts = {
            m: Failing(build.if_(m.where, True)) for m in measures if isinstance(m, AcrossRows)
        }
        wanted = list(dict.fromkeys([*measures, *counts.values()]))
        with self._errors():
            answers = self._by_column(wanted)
            answers = answers or self._in_one_pass(wanted, by_hash=self.table.repeatable)
        for measure, count in counts.items():
            answers[measure] = answers[measure].answer(answers[count].tested)
        return answers

    def _by_column(self, measures: Sequence[Measure[Any]]) -> Answers | None:
        if (frame := self.table.columnar()) is None:
            return None
        with reading(self.table.label):
            rows = row_count(frame)
        passes = by_value.in_passes(only(Fold, measures), rows)
        if rows < FEWEST_ROWS_BY_COLUMN and not passes[1:]:
            return None
        if len(sieves := sifting.sieves(measures)) > MOST_COLUMN_QUERIES:
            return None
        hinted = [measure for measure in only(Repeats, measures) if measure.telling]
        turns = [[each] for each in passes] if rows < FEWEST_ROWS_BY_COLUMN else [passes]
        placed = {ROWS, *hinted, *(rider for sieve in sieves for rider in sieve.riders)}
        apart = [measure for measure in measures if measure not in placed]
        jobs: list[Job] = [
            *(partial(self._in_turn, each) for each in (*turns, [hinted])),
            *whole_columns.jobs(frame, rows, apart, {}, self._tally),
            *(partial(sieve.sift, frame, rows, self._tally) for sieve in sieves),
        ]
        return _run(jobs) | {ROWS: {(): Statistic(rows, rows)}, Structure(): Flaws(rows)}

    def _in_turn(self, passes: Sequence[Sequence[Measure[Any]]]) -> Answers:
        """One pass after another, since each over a long table holds several batches."""
        answers: Answers = {}
        for measures in filter(None, passes):
            answers |= self._in_one_pass(measures, by_hash=True)
        return answers

    def _in_one_pass(self, measures: Sequence[Measure[Any]], *, by_hash: bool) -> Answers:
        """Fold what folds, and set aside the columns that the other measures need.

        `by_hash` sets aside only the hashes of keys that should not repeat. The few rows that share
        one are then read again.
        """
        folding = [m for m in only(Aggregate, measures) if aggregates.folds(m) and m != ROWS]
        hashed = only(Repeats, measures) if by_hash else []
        later = [m for m in measures if whole_columns.are_needed(m) and m not in hashed]
        with Spool() as spool, ExitStack() as stack:
            watches = [
                stack.enter_context(closing(KeyWatch(m, self._tally(m), among=len(hashed))))
                for m in hashed
            ]
            one_pass = OnePass(
                list(map(self._tally, only(Failing, measures))),
                grouped(folding, aggregates.grouping),
                by_value.bundled(only(Fold, measures)),
                keep=[value for measure in later for value in whole_columns.inputs(measure)],
                watches=watches,
                examples=self.examples,
            )
            answers = by_value.unbundled(one_pass.run(self.table, spool))
            if later:
                frame, rows = spool.scan(), one_pass.rows
                answers |= _run(whole_columns.jobs(frame, rows, later, one_pass.kept, self._tally))
            suspects = _run([partial(_suspects, watch) for watch in watches])
        answers |= {watch.measure: watch.tally for watch in watches}
        if few := {m: rows for m, rows in suspects.items() if rows is not None and len(rows)}:
            answers |= self._confirm(few, one_pass.only_batch)
        if too_many := [measure for measure, rows in suspects.items() if rows is None]:
            answers |= self._in_one_pass(too_many, by_hash=False)
        return answers

    def _confirm(self, suspects: Mapping[Repeats, pl.Series], held: pl.DataFrame | None) -> Answers:
        """Compare the suspects by value. They are read again, unless all the rows are `held`."""
        inputs = (value for measure in suspects for value in whole_columns.inputs(measure))
        names = list(dict.fromkeys(field.name for field in build.fields_of(*inputs)))
        if held is None or not set(names) <= set(held.columns):
            held = self.table.pick(pl.concat(suspects.values()).unique().sort(), names)
        return _run(whole_columns.jobs(held.lazy(), held.height, list(suspects), {}, self._tally))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SourceError(first_line(error), where=self.table.label) from error
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            # Polars quotes the values that it fails on, and those may be sensitive.
            cause = first_line(error).split(":")[0]
            if "parquet" in str(error).lower().partition("\n")[0]:
                raise SourceError(f"cannot read it: {cause}", where=self.table.label) from None
            too_large = "overflow" in str(error) or "Decimal" in str(error)
            raise MeasureError(
                "a number grew past 38 digits" if too_large else f"Polars failed: {cause}"
            ) from None
        except (ValueError, OverflowError) as error:
            if not re.search("(year .*|date value.*) out of range|must have magnitude", str(error)):
                raise
            raise MeasureError("a date or time lies outside the years 1 to 9999") from None


def _suspects(watch: KeyWatch) -> Answers:
    return {watch.measure: watch.suspects()}


def _run(jobs: Sequence[Job]) -> Answers:
    """A few at a time, so that one's single-threaded stretches overlap the others'."""
    answers: Answers = {}
    for _, done in ahead(lambda job: job(), jobs, 3, held=len(jobs)):
        answers |= done.result()
    return answers
