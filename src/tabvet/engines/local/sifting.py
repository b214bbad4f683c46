"""Conditions as filters that the reader sees, so that its statistics and dictionaries judge."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from tabvet import analytics
from tabvet.engines.local import aggregates, whole_columns
from tabvet.engines.local.tallies import Answers, NewTally
from tabvet.engines.measures import Aggregate, Failing, Measure, grouped, only
from tabvet.expr import build
from tabvet.expr.to_polars import col, to_polars
from tabvet.expr.tree import Call, Field
from tabvet.model.types import TEXT
from tabvet.sources.table import LOCATION

MOST_DOUBTFUL_HELD = 500_000
# Polars would spread a shared count over a whole column, and hold it.
_AS_WRITTEN = pl.QueryOptFlags(comm_subexpr_elim=False)


class Sieve(NamedTuple):
    """One query. `riders` are aggregates of its columns, which are then decoded once for both."""

    measures: list[Failing]
    riders: list[Aggregate]

    def sift(self, frame: pl.LazyFrame, rows: int, new_tally: NewTally) -> Answers:
        """Have the reader drop the rows that pass, and judge only the rest."""
        measures = self.measures
        shown = dict.fromkeys(field.name for measure in measures for field in measure.show)
        verdicts = {f"__tabvet_holds{at}": to_polars(m.holds) for at, m in enumerate(measures)}
        located = [name for name in LOCATION if name in frame.collect_schema()]
        doubt = to_polars(build.any_of(build.not_true(m.holds) for m in measures))

        def judged(frame: pl.LazyFrame) -> pl.LazyFrame:
            doubtful = frame.filter(doubt).with_columns(**verdicts)
            return doubtful.select(*located, *map(col, shown), *verdicts)

        answers: Answers = {}
        batches = analytics.batches(judged(frame))
        if self.riders:
            read = {*shown, *(field.name for m in measures for field in m.holds.fields)}
            shared = frame.select(*located, *map(col, read)).cache()
            aggregator = aggregates.Aggregator(self.riders, {})
            plans = [aggregator.plan(shared), judged(shared).head(MOST_DOUBTFUL_HELD)]
            folded, first = pl.collect_all(plans, engine="streaming", optimizations=_AS_WRITTEN)
            aggregator.add(folded)
            answers |= aggregator.answers()
            batches = iter([first]) if first.height < MOST_DOUBTFUL_HELD else batches
        tallies = {measure: new_tally(measure) for measure in measures}
        for batch in batches:
            for name, tally in zip(verdicts, tallies.values(), strict=True):
                tally.add_verdicts(batch, batch[name])
        return answers | {m: tally.answer(rows - tally.untested) for m, tally in tallies.items()}


def sieves(measures: Sequence[Measure[Any]]) -> list[Sieve]:
    """For the conditions among these measures, with the sums and extremes that can ride along."""
    found = [Sieve(group, []) for group in grouped(only(Failing, measures), _query_of)]
    home: dict[Field, Sieve] = {}
    for sieve in found:
        # Footers settle a null check, and dictionaries a test of text, with no decoding.
        read = _query_of(sieve.measures[0])
        if isinstance(read, frozenset) and all(field.type != TEXT for field in read):
            home |= dict.fromkeys(read, sieve)
    for measure in only(Aggregate, measures):
        fields = build.fields_of(*whole_columns.inputs(measure))
        if aggregates.folds(measure) and not measure.by and len(fields) == 1 and fields[0] in home:
            home[fields[0]].riders.append(measure)
    return found


def _query_of(measure: Failing) -> object:
    """Measures of the same columns share a query, but for null checks, which footers can settle."""
    doubt = build.not_true(measure.holds)
    if isinstance(doubt, Call) and doubt.op == "is_null" and isinstance(doubt.args[0], Field):
        return doubt
    return frozenset(doubt.fields)
