"""Planning and running the statements for a table in a database."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from msgspec import structs

from tabvet.engines.local.across_rows import AcrossRows, operands
from tabvet.engines.local.engine import LocalEngine
from tabvet.engines.measures import (
    ROWS,
    Aggregate,
    Counts,
    Descents,
    Example,
    Failing,
    Failures,
    Flaws,
    Fold,
    Frequencies,
    Measure,
    Repeats,
    RowMeasure,
    Structure,
    Unmatched,
    grouped,
    only,
)
from tabvet.engines.sql import answers, raw, regions
from tabvet.engines.sql.references import joinable
from tabvet.engines.sql.statements import Ranked, Statements, operand
from tabvet.engines.studies import measure_apart
from tabvet.expr import build, lowering
from tabvet.expr.sql_patterns import Inexpressible
from tabvet.expr.tree import Expr
from tabvet.model.errors import MeasureError, SourceError
from tabvet.model.types import INT
from tabvet.model.values import listed
from tabvet.sources.databases.database import StatementError, selects
from tabvet.sources.databases.links import Row
from tabvet.sources.databases.table import DatabaseTable
from tabvet.sources.table import Table

Answers = dict[Any, Any]
Measures = Sequence[Any]

# Checks with no more failures than this get their examples together, in one more statement.
FEW_FAILURES = 100
_MOST_SHARING = 200
_MOST_NAMED = 8


class Step(NamedTuple):
    """Work for the database. `write` gives the SQL for some of the measures; `run` answers them."""

    purpose: str
    measures: Measures
    write: Callable[[Measures], list[str]]
    run: Callable[[Measures], Answers]


class SqlEngine:
    """What the database cannot compute exactly, or fails to, is computed from streamed rows."""

    def __init__(self, table: Table, examples: int, *, masked: bool = False) -> None:
        assert isinstance(table, DatabaseTable)
        self.table, self.database, self.limit = table, table.database, max(examples, 1)
        self.name = table.system if table.database.pushes_down else LocalEngine.name
        self._masked = masked
        self._joinable = cache(partial(joinable, table.database))
        self._regions: regions.Regions | None = None
        self._failing_in: dict[Failing, Collection[int]] = {}

    @cached_property
    def _sql(self) -> Statements:
        return Statements(self.table, masked=self._masked)

    def snapshot(self) -> AbstractContextManager[object]:
        return self.database.session()

    def measure(self, measures: Collection[Measure[Any]]) -> Answers:
        found: Answers = {}
        with self.snapshot():
            steps, streamed = self.plan(measures)
            refused: dict[Measure[Any], StatementError] = {}

            def run(step: Step) -> None:
                own = self._attempt(step.run, step.measures, refused)
                found.update(own | self._with_examples(own, refused))

            self.database.run_all([partial(run, step) for step in steps])
            for measure in [m for m in found if isinstance(m, AcrossRows)]:
                if _tested(measure) in found:
                    tested = found[_tested(measure)][()].value
                    found[measure] = found[measure]._replace(tested=tested)
                else:
                    streamed.append(measure)
            if streamed or refused:
                found |= self._stream([*streamed, *refused], refused.values())
        if ROWS in found:
            found[Structure()] = Flaws(found[ROWS][()].value)
        unordered = MeasureError("a database keeps no row order. Give the rule an 'order_by'.")
        return found | {m: unordered for m in only(Descents, measures) if not m.order_by}

    def plan(self, measures: Collection[Measure[Any]]) -> tuple[list[Step], list[Measure[Any]]]:
        """The database's work, and the measures that are left for streaming."""
        wanted = [m for m in measures if not isinstance(m, Descents) or m.order_by]
        wanted = list(dict.fromkeys(ROWS if m == Structure() else m for m in wanted))
        queries = only(raw.Query, wanted)
        pushed = dict.fromkeys(m for m in wanted if m not in queries and self._expresses(m))
        streamed = [m for m in wanted if m not in pushed and m not in queries]
        pushed |= {_tested(m): None for m in pushed if isinstance(m, AcrossRows)}
        aggregates = [m for m in only(Aggregate, pushed) if m.of != "quantile"]
        quantiles = [m for m in only(Aggregate, pushed) if m.of == "quantile"]
        self._regions = regions.regions_of(self.table) if only(Failing, pushed) else None
        steps = []
        if shared := [*(m for m in aggregates if not m.by), *only(Failing, pushed)]:
            steps.append(Step("one scan", shared, self._write_shared, self._run_shared))
        steps += [
            Step("groups", alike, lambda ms: [self._sql.grouped(ms)], self._run_grouped)
            for alike in grouped((m for m in aggregates if m.by), lambda m: (m.by, m.where))
        ]
        steps += [
            Step("quantiles", alike, lambda ms: [self._sql.quantiles(ms)], self._run_quantiles)
            for alike in grouped(quantiles, lambda m: (m.value, m.by, m.where))
        ]
        steps += [
            Step(PURPOSES[type(m)], [m], self._write_ranked, self._run_ranked)
            for m in pushed
            if type(m) in PURPOSES
        ]
        steps += [Step("your query", [q], lambda ms: [ms[0].sql], self._run_query) for q in queries]
        return steps, streamed

    def _expresses(self, measure: Measure[Any]) -> bool:
        if isinstance(measure, Fold) or not self.table.expresses(*expressions(measure)):
            return False
        if isinstance(measure, Unmatched):
            return self._joinable(measure) is not None
        try:
            return not isinstance(measure, Aggregate) or bool(self._items(measure))
        except Inexpressible:
            return False

    def _attempt(
        self, run: Callable[[Measures], Answers], measures: Measures, refused: Answers
    ) -> Answers:
        """Halve a statement that the database refuses, to keep as much of the work there."""
        try:
            return run(measures)
        except StatementError as error:
            if not refused and len(measures) > 1:
                self._require_readable()
            if len(measures) == 1:
                refused[measures[0]] = error
                return {}
        halves = measures[: len(measures) // 2], measures[len(measures) // 2 :]
        return {m: a for half in halves for m, a in self._attempt(run, half, refused).items()}

    def _require_readable(self) -> None:
        try:
            self.database.rows(f"SELECT 1 AS c0 FROM {self.table.source()} LIMIT 1")
        except StatementError as error:
            message = f"cannot read it: {self.table.told(error)}"
            raise SourceError(message, where=self.table.label) from None

    def _items(self, measure: Failing | Aggregate) -> list[str]:
        if isinstance(measure, Aggregate):
            return ["0"] if measure.of == "quantile" else self._sql.aggregate(measure)
        tested, fails = lowering.known(measure.holds), lowering.fails(measure.holds)
        if self._regions and fails != build.FALSE:
            return [self._sql.count(tested), self._regions.counting(self._sql.sql(fails))]
        return [self._sql.count(tested), self._sql.count(fails)]

    def _shared_items(self, measures: Measures) -> list[str]:
        # With no aggregate at all, there would be a row for each of the table's.
        items = dict.fromkeys(item for measure in measures for item in self._items(measure))
        return list(dict.fromkeys(["COUNT(*)", *(item for item in items if item != "0")]))

    def _write_shared(self, measures: Measures) -> list[str]:
        return selects(self._shared_items(measures), self._sql.source())

    def _run_shared(self, measures: Measures) -> Answers:
        row = [c for sql in self._write_shared(measures) for c in self.database.computed(sql)[0]]
        cells: dict[str, Any] = dict(zip(self._shared_items(measures), row, strict=True)) | {"0": 0}
        found: Answers = {}
        for measure in measures:
            own = [cells[item] for item in self._items(measure)]
            if isinstance(measure, Failing):
                if self._regions and own[1] != 0:
                    self._failing_in[measure] = counts = regions.counts(own[1])
                    own[1] = sum(counts.values())
                found[measure] = Failures(*answers.decoded_row(own, [INT, INT]))
            else:
                found[measure] = {(): answers.statistic(measure, *own)}
        return found

    def _run_grouped(self, measures: Sequence[Aggregate]) -> Answers:
        types = [key.type for key in measures[0].by]
        rows = self.database.computed(self._sql.grouped(measures))
        groups = {answers.decoded_row(row, types): row[len(types) :] for row in rows}
        return {
            measure: {
                key: answers.statistic(measure, cells[2 * at], cells[2 * at + 1])
                for key, cells in groups.items()
            }
            for at, measure in enumerate(measures)
        }

    def _run_quantiles(self, measures: Sequence[Aggregate]) -> Answers:
        return answers.quantiles(measures, self.database.computed(self._sql.quantiles(measures)))

    def _ranked(self, measure: Any) -> tuple[Ranked, int]:
        measure = self._joinable(measure) if isinstance(measure, Unmatched) else measure
        ranked = getattr(self._sql, type(measure).__name__.lower())(measure)
        return ranked, max(measure.limit, 1) if isinstance(measure, Frequencies) else self.limit

    def _write_ranked(self, measures: Measures) -> list[str]:
        ranked, limit = self._ranked(measures[0])
        if self._sql.dialect.distributed:
            return [self._sql.totals(ranked)]
        return [self._sql.first(ranked, limit, with_totals=True)]

    def _run_ranked(self, measures: Measures) -> Answers:
        (measure,) = measures
        ranked, limit = self._ranked(measure)
        with self.database.tuned_for_keys() if isinstance(measure, Repeats) else nullcontext():
            rows = self.database.computed(self._write_ranked(measures)[0])
        cells = rows[0][-len(ranked.totals) :] if rows else [0] * len(ranked.totals)
        totals = [answers.decoded(cell or 0, INT) for cell in cells]
        if self._sql.dialect.distributed:
            rows = self.database.computed(self._sql.first(ranked, limit)) if totals[0] else []
        if isinstance(measure, Frequencies):
            top = (answers.decoded_row(row, ranked.columns.values()) for row in rows)
            return {measure: Counts(tuple(top)[: measure.limit], *totals)}
        return {measure: Failures(0, totals[0], self._examples(measure, [measure], rows))}

    def _run_query(self, queries: Measures) -> Answers:
        try:
            return {queries[0]: raw.returned(self.table, queries[0], self.limit)}
        except MeasureError as error:  # an answer too, which its study meets as an exception
            return {queries[0]: error}

    def _with_examples(self, counted: Answers, refused: Answers) -> Answers:
        failed = [measure for measure in only(Failing, counted) if counted[measure].failed]
        few = [measure for measure in failed if counted[measure].failed <= FEW_FAILURES]
        together = [few[at : at + _MOST_SHARING] for at in range(0, len(few), _MOST_SHARING)]
        together += [[measure] for measure in failed if counted[measure].failed > FEW_FAILURES]
        found: Answers = {}
        for measures in together:
            found |= self._attempt(partial(self._fetch_examples, counted), measures, refused)
        return found

    def _fetch_examples(self, counted: dict[Failing, Failures], measures: Measures) -> Answers:
        limit = self.limit if len(measures) == 1 else FEW_FAILURES * len(measures)
        among = self._sql
        if self._regions and counted[measures[0]].failed <= FEW_FAILURES:
            holding = (region for measure in measures for region in self._failing_in[measure])
            among = Statements(self._regions.within(holding))
        rows = self.database.computed(among.first(among.failing(measures), limit))
        found = {}
        for flag, measure in enumerate(measures, -len(measures)):
            own = [row for row in rows if answers.decoded(row[flag], INT)][: self.limit]
            examples = self._examples(measure, measures, own)
            found[measure] = counted[measure]._replace(examples=examples)
        return found

    def _examples(
        self, measure: RowMeasure, fetched_for: Measures, rows: Sequence[Row]
    ) -> tuple[Example, ...]:
        fields = self._sql.cells(*fetched_for)
        return tuple(
            answers.example(
                measure,
                self.table.key,
                {
                    f.name: answers.decoded(cell, f.type)
                    for f, cell in zip(fields, row, strict=False)
                },
            )
            for row in rows
        )

    def _stream(self, measures: Measures, errors: Collection[StatementError]) -> Answers:
        key = self.table.key
        keyed = {
            m: structs.replace(m, show=build.fields_of(*m.show, *key))
            if isinstance(m, RowMeasure)
            else m
            for m in measures
        }
        self._note(measures, errors)
        # Otherwise the examples, and which of two equal keys is blamed, would vary from run to run.
        ordered = self.table.in_key_order() if only(RowMeasure, measures) else self.table
        local = LocalEngine(ordered, self.limit)
        found = measure_apart(local, list(dict.fromkeys(keyed.values())))
        answered = {measure: found[asked] for measure, asked in keyed.items()}
        for measure in only(RowMeasure, measures):
            if isinstance(failures := answered[measure], Failures):
                named = (answers.example(measure, key, each.values) for each in failures.examples)
                answered[measure] = failures._replace(examples=tuple(named))
        return answered

    def _note(self, measures: Measures, errors: Collection[StatementError]) -> None:
        title, names = self.database.title, columns_read(measures)
        what = listed(names, _MOST_NAMED) or "the rows"
        why = f"{title} has no exact SQL for all that is asked of it"
        if not self.database.pushes_down:
            what, why = "the rows", f"tabvet writes no SQL for {title}"
        elif errors:
            why = f"{title} could not compute it ({self.table.told(next(iter(errors)))})"
        note = f"streamed {what} to this machine, since {why}"
        self.table.notes = tuple(dict.fromkeys([*self.table.notes, note]))


PURPOSES: dict[Any, str] = {
    Repeats: "repeated keys",
    Unmatched: "unmatched keys",
    Descents: "order",
    Frequencies: "commonest values",
}


def _tested(measure: AcrossRows) -> Aggregate:
    return Aggregate("count", where=measure.where)


def expressions(measure: Measure[Any]) -> Iterator[Expr]:
    """All that is computed from a row for a measure."""
    if isinstance(measure, Failing):
        yield from (measure.holds, *measure.show)
    elif isinstance(measure, Fold):
        yield from measure.inputs()
    elif isinstance(measure, Aggregate):
        yield from (operand(measure), measure.where, *measure.by)
    elif isinstance(measure, Frequencies):
        yield from (measure.value, measure.where)
    elif isinstance(measure, AcrossRows):
        yield from (*operands(measure), measure.where, *measure.show)


def columns_read(measures: Measures) -> list[str]:
    fields = build.fields_of(*(value for measure in measures for value in expressions(measure)))
    return list(dict.fromkeys(field.name for field in fields))
