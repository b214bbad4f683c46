"""`tabvet check --explain`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from tabvet.api.check import as_list, clock
from tabvet.checking.run import Settings, assessed, scope_of
from tabvet.checking.targets import Target, find_targets
from tabvet.contract.loading import DEFAULT_NAME, Contract, ContractLike
from tabvet.engines.local import aggregates
from tabvet.engines.local.across_rows import AcrossRows
from tabvet.engines.measures import ROWS, Aggregate, Frequencies, Measure, Structure
from tabvet.engines.sql.engine import PURPOSES, SqlEngine, columns_read
from tabvet.model.explanation import Explanation, PlanStep, TablePlan
from tabvet.sources.databases.table import DatabaseTable
from tabvet.sources.table import Table

Askers = Mapping[Measure[Any], list[str]]


def explain(
    data: object = None,
    contract: ContractLike = DEFAULT_NAME,
    *,
    table: str | None = None,
    at: datetime | date | str | None = None,
    variables: Mapping[str, object] | None = None,
    select: Sequence[str] = (),
    csv: dict[str, object] | None = None,
) -> Explanation:
    """How `tabvet.check` would go about these arguments, with its SQL. No check is run."""
    targets = find_targets(Contract.load(contract), as_list(data), table, csv)
    settings = Settings(at=clock(at), variables=variables or {}, select=select)
    return Explanation(tables=[_plan(target, targets, settings) for target in targets])


def _plan(target: Target, run: Sequence[Target], settings: Settings) -> TablePlan:
    scope, terms = scope_of(target, run, settings), target.terms
    askers: dict[Measure[Any], list[str]] = defaultdict(list, {ROWS: []})
    notes = [*filter(None, [target.note]), *scope.table.notes]
    for rule in filter(settings.selects, terms.rules):
        try:
            for measure in next(assessed(rule, scope, terms.origins[rule.id])):
                askers[ROWS if measure == Structure() else measure].append(rule.id)
        except StopIteration as settled:
            if reason := settled.value.message:
                notes.append(f"{rule.id} reads nothing: {reason}")
    if isinstance(scope.table, DatabaseTable):
        steps = list(_in_database(scope.table, askers, settings.max_failures))
        notes.append(
            "Examples are fetched afterwards, for the checks that failed. A rule that builds on "
            "its first answer, as mad does, adds statements."
        )
    else:
        steps = list(_in_polars(scope.table, askers))
    return TablePlan(
        name=terms.name,
        source=scope.table.label,
        engine=steps[0].engine,
        where=terms.spec.where,
        steps=steps,
        notes=notes,
    )


def _in_database(table: DatabaseTable, askers: Askers, examples: int) -> Iterator[PlanStep]:
    engine = SqlEngine(table, examples, masked=True)
    with engine.snapshot():
        steps, streamed = engine.plan(askers)
    for step in steps:
        yield _step(step.purpose, table.system, step.measures, askers, step.write(step.measures))
    if streamed:
        names = [*columns_read(streamed), *(field.name for field in table.key)]
        sql = table.streaming_sql(list(dict.fromkeys(names or list(table.schema)[:1])), masked=True)
        yield _step("streamed rows", "polars", streamed, askers, [sql])


def _in_polars(table: Table, askers: Askers) -> Iterator[PlanStep]:
    later: dict[Measure[Any], str] = {}
    for measure in askers:
        if isinstance(measure, AcrossRows | Frequencies):
            later[measure] = PURPOSES[type(measure)]
        elif isinstance(measure, Aggregate) and not aggregates.folds(measure):
            later[measure] = "quantiles" if measure.of == "quantile" else "distinct values"
    first = "one pass" if table.columnar() is None else "scans of single columns"
    yield _step(first, "polars", [m for m in askers if m not in later], askers, [])
    for purpose in dict.fromkeys(later.values()):
        yield _step(purpose, "polars", [m for m in later if later[m] == purpose], askers, [])


def _step(
    purpose: str, engine: str, measures: Sequence[Measure[Any]], askers: Askers, sql: list[str]
) -> PlanStep:
    checks = dict.fromkeys(check for measure in measures for check in askers.get(measure, ()))
    columns = columns_read(measures)
    return PlanStep(purpose=purpose, engine=engine, checks=list(checks), columns=columns, sql=sql)
