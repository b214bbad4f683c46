"""Planning and running the passes over a local table."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain
from typing import Any

import polars as pl

from tabvet import analytics
from tabvet.analytics.spill import Spool
from tabvet.analytics.streaming import row_count
from tabvet.analytics.suspects import HashedRows
from tabvet.engines.local import across_rows, aggregates, by_value
from tabvet.engines.local.across_rows import AcrossRows
from tabvet.engines.local.one_pass import OnePass
from tabvet.engines.local.tallies import OnFailing, Tally
from tabvet.engines.measures import (
    ROWS,
    Aggregate,
    Descents,
    Failing,
    Flaws,
    Fold,
    Frequencies,
    Measure,
    Repeats,
    Statistic,
    Structure,
    Unmatched,
    grouped,
    only,
)
from tabvet.expr import build
from tabvet.expr.to_polars import col, to_polars
from tabvet.expr.tree import Call, Expr, Field
from tabvet.model.errors import MeasureError, SourceError
from tabvet.model.threads import ahead
from tabvet.model.types import TEXT
from tabvet.sources.lazy import first_line, reading
from tabvet.sources.table import LOCATION, Table

Answers = dict[Any, Any]

# A query for each condition lets Parquet's statistics and dictionaries do the work. That pays
# only while the queries are few and the rows many.
MOST_COLUMN_QUERIES = 100
FEWEST_ROWS_BY_COLUMN = 100_000
MOST_DOUBTFUL_HELD = 500_000
# Polars would spread a shared count over a whole column, and hold it.
_AS_WRITTEN = pl.QueryOptFlags(comm_subexpr_elim=False)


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
        by_doubt = grouped(only(Failing, measures), _query_of)
        passes = by_value.in_passes(only(Fold, measures), rows)
        if (rows < FEWEST_ROWS_BY_COLUMN and not passes[1:]) or len(by_doubt) > MOST_COLUMN_QUERIES:
            return None
        hinted = [measure for measure in only(Repeats, measures) if measure.telling]
        turns = [[each] for each in passes] if rows < FEWEST_ROWS_BY_COLUMN else [passes]
        jobs: list[Callable[[], Answers]]
        jobs = [partial(self._in_turn, each) for each in (*turns, [hinted])]
        riders = _riders(by_doubt, only(Aggregate, measures))
        placed = {ROWS, *hinted, *chain(*riders)}
        jobs += self._whole_column_jobs(frame, rows, [m for m in measures if m not in placed], {})
        jobs += [partial(self._sift, frame, rows, *g) for g in zip(by_doubt, riders, strict=True)]
        return _run(jobs) | {ROWS: {(): Statistic(rows, rows)}, Structure(): Flaws(rows)}

    def _in_turn(self, passes: Sequence[Sequence[Measure[Any]]]) -> Answers:
        """One pass after another, since each over a long table holds several batches."""
        answers: Answers = {}
        for measures in filter(None, passes):
            answers |= self._in_one_pass(measures, by_hash=True)
        return answers

    def _sift(
        self,
        frame: pl.LazyFrame,
        rows: int,
        measures: Sequence[Failing],
        riders: Sequence[Aggregate],
    ) -> Answers:
        """Have the reader drop the rows that pass these measures, and judge only the rest.

        `riders` are aggregates of the same columns, which are then decoded once for both.
        """
        shown = dict.fromkeys(field.name for measure in measures for field in measure.show)
        verdicts = {f"__tabvet_holds{at}": to_polars(m.holds) for at, m in enumerate(measures)}
        located = [name for name in LOCATION if name in frame.collect_schema()]
        doubt = to_polars(build.any_of(build.not_true(m.holds) for m in measures))

        def judged(frame: pl.LazyFrame) -> pl.LazyFrame:
            doubtful = frame.filter(doubt).with_columns(**verdicts)
            return doubtful.select(*located, *map(col, shown), *verdicts)

        answers: Answers = {}
        batches = analytics.batches(judged(frame))
        if riders:
            read = {*shown, *(field.name for m in measures for field in m.holds.fields)}
            shared = frame.select(*located, *map(col, read)).cache()
            aggregator = aggregates.Aggregator(riders, {})
            plans = [aggregator.plan(shared), judged(shared).head(MOST_DOUBTFUL_HELD)]
            folded, first = pl.collect_all(plans, engine="streaming", optimizations=_AS_WRITTEN)
            aggregator.add(folded)
            answers |= aggregator.answers()
            batches = iter([first]) if first.height < MOST_DOUBTFUL_HELD else batches
        tallies = {measure: self._tally(measure) for measure in measures}
        for batch in batches:
            for name, tally in zip(verdicts, tallies.values(), strict=True):
                tally.add_verdicts(batch, batch[name])
        return answers | {m: tally.answer(rows - tally.untested) for m, tally in tallies.items()}

    def _in_one_pass(self, measures: Sequence[Measure[Any]], *, by_hash: bool) -> Answers:
        """Fold what folds, and set aside the columns that the other measures need.

        `by_hash` sets aside only the hashes of keys that should not repeat. The few rows that share
        one are then read again.
        """
        folding = [m for m in only(Aggregate, measures) if aggregates.folds(m) and m != ROWS]
        hashed = only(Repeats, measures) if by_hash else []
        later = [m for m in measures if _needs_whole_columns(m) and m not in hashed]
        with Spool() as spool, ExitStack() as stack:
            hashes = {m: stack.enter_context(closing(HashedRows(len(hashed)))) for m in hashed}
            one_pass = OnePass(
                list(map(self._tally, only(Failing, measures))),
                grouped(folding, aggregates.grouping),
                by_value.bundled(only(Fold, measures)),
                keep=[value for measure in later for value in _inputs(measure)],
                hash=hashes,
                examples=self.examples,
            )
            answers = by_value.unbundled(one_pass.run(self.table, spool))
            later += one_pass.crowded
            hashed = [measure for measure in hashed if measure not in one_pass.crowded]
            if later:
                jobs = self._whole_column_jobs(spool.scan(), one_pass.rows, later, one_pass.kept)
                answers |= _run(jobs)
            if (whole := one_pass.only_batch) is not None and not any(m.telling for m in hashed):
                return answers | _run(
                    self._whole_column_jobs(whole.lazy(), whole.height, hashed, {})
                )
            suspects = _run([partial(_suspects, m, hashes[m]) for m in hashed])
        answers |= self._confirm({m: rows for m, rows in suspects.items() if rows is not None})
        if crowded := [measure for measure, rows in suspects.items() if rows is None]:
            answers |= self._in_one_pass(crowded, by_hash=False)
        return answers

    def _confirm(self, suspects: Mapping[Repeats, pl.Series]) -> Answers:
        if not any(map(len, suspects.values())):
            return {measure: self._tally(measure) for measure in suspects}
        fields = build.fields_of(*(value for measure in suspects for value in _inputs(measure)))
        numbers = pl.concat(filter(len, suspects.values())).unique().sort()
        picked = self.table.pick(numbers, list(dict.fromkeys(field.name for field in fields)))
        return _run(self._whole_column_jobs(picked.lazy(), picked.height, list(suspects), {}))

    def _whole_column_jobs(
        self,
        frame: pl.LazyFrame,
        rows: int,
        measures: Sequence[Measure[Any]],
        computed: Mapping[Expr, str],
    ) -> list[Callable[[], Answers]]:
        # Those that hold a column in memory go one at a time.
        groups = grouped(
            only(Aggregate, measures),
            lambda m: (aggregates.grouping(m), aggregates.folds(m) or aggregates.operand(m)),
        )
        across = [m for m in measures if isinstance(m, AcrossRows)]
        return [
            *(partial(self._across_rows, frame, rows, measure, computed) for measure in across),
            *(partial(aggregates.aggregate_whole, frame, group, computed) for group in groups),
            *(
                partial(aggregates.frequencies, frame, m, computed)
                for m in only(Frequencies, measures)
            ),
        ]

    def _across_rows(
        self, frame: pl.LazyFrame, rows: int, measure: AcrossRows, computed: Mapping[Expr, str]
    ) -> Answers:
        tally = self._tally(measure)
        tested, names = across_rows.narrowed(frame, measure, computed)
        with Spool() as spool:
            if isinstance(measure, Repeats):
                across_rows.tally_repeats(tested, names, rows, tally)
                return {measure: tally}
            if isinstance(measure, Descents):
                found = across_rows.descents(tested, names, measure)
            else:
                found = across_rows.unmatched(tested, _known_keys(measure, spool), names, measure)
            for failing in found:
                tally.add_failing(failing)
        return {measure: tally}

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


def _riders(groups: list[list[Failing]], measures: Sequence[Aggregate]) -> list[list[Aggregate]]:
    """For each group, the sums and extremes that can share the decoding of its columns."""
    home: dict[Field, int] = {}
    for at, group in enumerate(groups):
        # Footers settle a null check, and dictionaries a test of text, with no decoding.
        if isinstance(read := _query_of(group[0]), frozenset) and TEXT not in {
            f.type for f in read
        }:
            home |= dict.fromkeys(read, at)
    riders: list[list[Aggregate]] = [[] for _ in groups]
    for measure in measures:
        fields = build.fields_of(*_inputs(measure))
        if aggregates.folds(measure) and not measure.by and len(fields) == 1 and fields[0] in home:
            riders[home[fields[0]]].append(measure)
    return riders


def _query_of(measure: Failing) -> object:
    """Measures of the same columns share a query, but for null checks, which footers can settle."""
    doubt = build.not_true(measure.holds)
    if isinstance(doubt, Call) and doubt.op == "is_null" and isinstance(doubt.args[0], Field):
        return doubt
    return frozenset(doubt.fields)


def _suspects(measure: Repeats, hashes: HashedRows) -> Answers:
    return {measure: hashes.suspects()}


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
    return isinstance(measure, AcrossRows | Frequencies) or (
        isinstance(measure, Aggregate) and not aggregates.folds(measure)
    )


def _inputs(measure: Any) -> tuple[Expr | Field, ...]:
    if isinstance(measure, Aggregate):
        by, where = aggregates.grouping(measure)
        return (aggregates.operand(measure), *by, where)
    if isinstance(measure, Frequencies):
        return (measure.value, measure.where)
    return across_rows.inputs(measure)


def _run(jobs: Sequence[Callable[[], Answers]]) -> Answers:
    """A few at a time, so that one's single-threaded stretches overlap the others'."""
    answers: Answers = {}
    for _, done in ahead(lambda job: job(), jobs, 3, held=len(jobs)):
        answers |= done.result()
    return answers
