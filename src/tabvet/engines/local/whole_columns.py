"""Measures that need whole columns at hand: of a Parquet file, or as set aside by a pass."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.engines.local import across_rows, aggregates
from tabvet.engines.local.across_rows import AcrossRows
from tabvet.engines.local.tallies import Answers, NewTally, Tally
from tabvet.engines.measures import (
    Aggregate,
    Descents,
    Frequencies,
    Measure,
    Repeats,
    Unmatched,
    grouped,
    only,
)
from tabvet.expr import build
from tabvet.expr.tree import Expr
from tabvet.model.errors import MeasureError, SourceError

Job = Callable[[], Answers]


def are_needed(measure: Measure[Any]) -> bool:
    return isinstance(measure, AcrossRows | Frequencies) or (
        isinstance(measure, Aggregate) and not aggregates.folds(measure)
    )


def inputs(measure: Any) -> tuple[Expr, ...]:
    if isinstance(measure, Aggregate):
        by, where = aggregates.grouping(measure)
        return (aggregates.operand(measure), *by, where)
    if isinstance(measure, Frequencies):
        return (measure.value, measure.where)
    return (*across_rows.operands(measure), measure.where, *measure.show)


def jobs(
    frame: pl.LazyFrame,
    rows: int,
    measures: Sequence[Measure[Any]],
    computed: Mapping[Expr, str],
    new_tally: NewTally,
) -> list[Job]:
    # Those that hold a column in memory go one at a time.
    groups = grouped(
        only(Aggregate, measures),
        lambda m: (aggregates.grouping(m), aggregates.folds(m) or aggregates.operand(m)),
    )
    across = [m for m in measures if isinstance(m, AcrossRows)]
    return [
        *(partial(_across_rows, frame, rows, m, computed, new_tally(m)) for m in across),
        *(partial(aggregates.aggregate_whole, frame, group, computed) for group in groups),
        *(partial(aggregates.frequencies, frame, m, computed) for m in only(Frequencies, measures)),
    ]


def _across_rows(
    frame: pl.LazyFrame, rows: int, measure: AcrossRows, computed: Mapping[Expr, str], tally: Tally
) -> Answers:
    tested, names = across_rows.narrowed(frame, measure, computed)
    if isinstance(measure, Repeats):
        across_rows.tally_repeats(tested, names, rows, tally)
        return {measure: tally}
    with Spool() as spool:
        if isinstance(measure, Descents):
            found = across_rows.descents(tested, names, measure)
        else:
            found = across_rows.unmatched(tested, _known_keys(measure, spool), names, measure)
        for failing in found:
            tally.add_failing(failing)
    return {measure: tally}


def _known_keys(measure: Unmatched, spool: Spool) -> pl.LazyFrame:
    columns = [field.name for field in build.fields_of(*measure.other_keys)]
    try:
        for batch in measure.other.batches(columns):
            frame, names = across_rows.with_keys(batch.rows.lazy(), measure.other_keys, {})
            spool.append(frame.select(names).collect(engine="in-memory"))
    except SourceError as error:  # the other table's trouble is this measure's alone
        raise MeasureError(str(error)) from error
    return spool.scan()
