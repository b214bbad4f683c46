"""Planning and running the passes over a local table."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import polars as pl

from tabvet import analytics
from tabvet.analytics.spill import Spool
from tabvet.engines.local import across_rows, aggregates
from tabvet.engines.local.across_rows import AcrossRows
from tabvet.engines.local.one_pass import OnePass
from tabvet.engines.local.tallies import Tally
from tabvet.engines.measures import (
    ROWS,
    Aggregate,
    Descents,
    Failing,
    Flaws,
    Measure,
    Repeats,
    Statistic,
    Structure,
    Unmatched,
)
from tabvet.expr import build
from tabvet.expr.to_polars import col, not_true, to_polars
from tabvet.expr.tree import Expr, Field
from tabvet.model.errors import MeasureError, SourceError
from tabvet.sources.lazy import first_line, reading
from tabvet.sources.table import LOCATION, Table

Answers = dict[Any, Any]

# A query for each column lets Parquet's statistics and dictionaries do the work. That pays
# only while the queries are few and the rows many.
MOST_COLUMN_QUERIES = 48
FEWEST_ROWS_BY_COLUMN = 100_000


class LocalEngine:
    name = "polars"

    def __init__(self, table: Table, examples: int) -> None:
        self.table, self.examples = table, examples

    def measure(self, measures: Collection[Measure[Any]]) -> Answers:
        # The rows under test are counted like any other verdicts, in the shared pass.
        counts = {
            m: Failing(build.if_(m.where, True)) for m in measures if isinstance(m, AcrossRows)
        }
        wanted = list(dict.fromkeys([*measures, *counts.values()]))
        with self._errors(), Spool() as spool:
            answers = self._by_column(wanted) or self._in_one_pass(wanted, spool)
        for measure, count in counts.items():
            answers[measure] = answers[measure].answer(answers[count].tested)
        return answers

    def _by_column(self, measures: Sequence[Measure[Any]]) -> Answers | None:
        if (frame := self.table.columnar()) is None:
            return None
        with reading(self.table.label):
            rows = analytics.row_count(frame)
        by_fields = _grouped(_only(Failing, measures), lambda m: frozenset(m.holds.fields))
        if rows < FEWEST_ROWS_BY_COLUMN or len(by_fields) > MOST_COLUMN_QUERIES:
            return None
        jobs = self._whole_column_jobs(frame, rows, [m for m in measures if m != ROWS], {})
        jobs += [partial(self._sift, frame, rows, group) for group in by_fields]
        return _run(jobs) | {ROWS: {(): Statistic(rows, rows)}, Structure(): Flaws(rows)}

    def _sift(self, frame: pl.LazyFrame, rows: int, measures: Sequence[Failing]) -> Answers:
        """Have the reader drop the rows that pass every measure, and judge only the rest."""
        shown = dict.fromkeys(field.name for measure in measures for field in measure.show)
        verdicts = {f"__tabvet_holds{at}": to_polars(m.holds) for at, m in enumerate(measures)}
        located = [name for name in LOCATION if name in frame.collect_schema()]
        doubtful = frame.filter(pl.any_horizontal(not_true(m.holds) for m in measures))
        judged = doubtful.with_columns(**verdicts).select(*located, *map(col, shown), *verdicts)
        tallies = {measure: Tally(measure, self.examples) for measure in measures}
        for batch in analytics.batches(judged):
            for name, tally in zip(verdicts, tallies.values(), strict=True):
                tally.add_verdicts(batch, batch[name])
        return {measure: tally.answer(rows - tally.untested) for measure, tally in tallies.items()}

    def _in_one_pass(self, measures: Sequence[Measure[Any]], spool: Spool) -> Answers:
        """Fold what folds, and set aside the columns that the other measures need."""
        folding = [m for m in _only(Aggregate, measures) if aggregates.folds(m) and m != ROWS]
        later = [m for m in measures if _needs_whole_columns(m)]
        one_pass = OnePass(
            _only(Failing, measures),
            _grouped(folding, aggregates.grouping),
            keep=[value for measure in later for value in _inputs(measure)],
            examples=self.examples,
        )
        answers = one_pass.run(self.table, spool)
        if later:
            answers |= _run(
                self._whole_column_jobs(spool.scan(), one_pass.rows, later, one_pass.kept)
            )
        return answers

    def _whole_column_jobs(
        self,
        frame: pl.LazyFrame,
        rows: int,
        measures: Sequence[Measure[Any]],
        computed: Mapping[Expr, str],
    ) -> list[Callable[[], Answers]]:
        # Those that hold a column in memory go one at a time.
        groups = _grouped(
            _only(Aggregate, measures),
            lambda m: (aggregates.grouping(m), aggregates.folds(m) or aggregates.operand(m)),
        )
        across = [m for m in measures if isinstance(m, AcrossRows)]
        return [
            *(partial(self._across_rows, frame, rows, measure, computed) for measure in across),
            *(partial(aggregates.aggregate_whole, frame, group, computed) for group in groups),
        ]

    def _across_rows(
        self, frame: pl.LazyFrame, rows: int, measure: AcrossRows, computed: Mapping[Expr, str]
    ) -> Answers:
        tally = Tally(measure, self.examples)
        for failing in self._failing_rows(frame, rows, measure, computed):
            tally.add_failing(failing)
        return {measure: tally}

    def _failing_rows(
        self, frame: pl.LazyFrame, rows: int, measure: AcrossRows, computed: Mapping[Expr, str]
    ) -> Iterator[pl.DataFrame]:
        tested, names = across_rows.narrowed(frame, measure, computed)
        if isinstance(measure, Repeats):
            yield from across_rows.repeats(tested, names, rows)
        elif isinstance(measure, Descents):
            yield from across_rows.descents(tested, names, measure)
        else:
            with Spool() as spool:
                yield from across_rows.unmatched(
                    tested, _known_keys(measure, spool), names, measure
                )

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


def _known_keys(measure: Unmatched, spool: Spool) -> pl.LazyFrame:
    columns = [field.name for field in build.fields_of(*measure.other_keys)]
    try:
        for batch in measure.other.batches(columns):
            frame, names = across_rows.with_keys(batch.rows.lazy(), measure.other_keys, {})
            spool.append(frame.select(names).collect(engine="in-memory"))
    except SourceError as error:  # the other table's trouble is this measure's alone
        raise MeasureError(str(error)) from error
    return spool.scan()


def _needs_whole_columns(measure: Measure[Any]) -> bool:
    return isinstance(measure, AcrossRows) or (
        isinstance(measure, Aggregate) and not aggregates.folds(measure)
    )


def _inputs(measure: Any) -> tuple[Expr | Field, ...]:
    if isinstance(measure, Aggregate):
        by, where = aggregates.grouping(measure)
        return (aggregates.operand(measure), *by, where)
    return (*across_rows.operands(measure), measure.where, *measure.show)


def _only(kind: type[Any], measures: Iterable[Measure[Any]]) -> list[Any]:
    return [measure for measure in measures if isinstance(measure, kind)]


def _grouped(measures: Iterable[Any], key: Callable[[Any], object]) -> list[list[Any]]:
    groups = defaultdict(list)
    for measure in measures:
        groups[key(measure)].append(measure)
    return list(groups.values())


def _run(jobs: Sequence[Callable[[], Answers]]) -> Answers:
    """Two at a time, so that one's single-threaded stretches overlap the other's."""
    pool = ThreadPoolExecutor(2)
    try:
        return {m: a for done in pool.map(lambda job: job(), jobs) for m, a in done.items()}
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
