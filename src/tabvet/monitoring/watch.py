"""History around a check: what rules are told before it, and what is stored after it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from tabvet.checking.run import Checked
from tabvet.checking.targets import Target
from tabvet.contract.loading import Contract, TableContract
from tabvet.engines.measures import Study
from tabvet.expr import build
from tabvet.model.errors import MeasureError
from tabvet.model.names import fold
from tabvet.model.runs import DETAILED_RUNS, WHOLE, Past, Run, Snapshot, StoredCheck
from tabvet.model.values import plain
from tabvet.monitoring.sampling import SAMPLE_ROWS
from tabvet.monitoring.store import Store, opened
from tabvet.monitoring.summaries import CATEGORIES, Summariser
from tabvet.rules import Scope
from tabvet.rules.anomaly import Anomaly
from tabvet.rules.learnt import LearntRule
from tabvet.stats.bands import MOST_POINTS


def prepare(target: Target, scope: Scope, *, recording: bool) -> list[Study[None]]:
    """Give the scope its past. Returns what a run that is recorded must study besides its rules."""
    with opened(target.contract) as store:
        scope.past = past_of(store, target.terms, scope)
    scope.summarise = summariser(target.terms, scope)
    return [_snapshot_of_whole(scope)] if recording else []


def past_of(store: Store, terms: TableContract, scope: Scope) -> Past:
    learnt = [rule for rule in terms.rules if isinstance(rule, LearntRule)]
    detailed = {rule.slice(scope) for rule in learnt if isinstance(rule, Anomaly)}
    snapshots = {}
    for rule in learnt:
        name = rule.slice(scope)
        depth = DETAILED_RUNS if name in detailed else 0
        snapshots[name] = store.snapshots(terms.name, name, MOST_POINTS, depth, rule.moment(scope))
    days = []
    if WHOLE in snapshots and (backfilled := backfilled_slice(store, terms.name)):
        depth = DETAILED_RUNS if WHOLE in detailed else 0
        days = store.snapshots(terms.name, backfilled, -1, depth, scope.at)
    return Past(store.last_read(terms.name, scope.at), snapshots, days)


def backfilled_slice(store: Store, table: str) -> str | None:
    """The slice that has the days which `history backfill` built."""
    names = (name for name, some in store.slices(table).items() if some and " where " not in name)
    return next(names, None)


def summariser(terms: TableContract, scope: Scope) -> Summariser:
    return Summariser(scope, set(_costly_statistics(terms, scope)))


def _costly_statistics(terms: TableContract, scope: Scope) -> Iterator[tuple[str, str]]:
    for rule in terms.rules:
        if not isinstance(rule, Anomaly):
            continue
        names = [n for n in scope.table.schema if fold(n) == fold(rule.column or n)]
        if rule.of not in (None, CATEGORIES, "shapes"):
            yield from ((name, rule.of) for name in names)
            continue
        earlier = rule.earlier(scope, 0) if scope.past else []
        last = earlier[-1].columns if earlier else {}
        for name in names:
            if scope.column(name).value.type.kind not in ("text", "bool"):
                continue
            # A sample would miss a rare category, and a database gives no sample.
            few = name in last and last[name].categories and last[name].present > SAMPLE_ROWS / 2
            if few or scope.table.kind == "sql":
                yield name, CATEGORIES


def _snapshot_of_whole(scope: Scope) -> Study[None]:
    assert scope.summarise is not None
    try:
        scope.snapshots[WHOLE] = Snapshot(scope.at, *(yield from scope.summarise(build.TRUE)))
    except MeasureError:  # the run is still recorded, with its row count
        return


def record(contract: Contract, checked: Sequence[Checked], at: datetime) -> None:
    with opened(contract, write=True) as store:
        for target, report, scope, *_ in checked:
            checks = tuple(
                StoredCheck(c.id, c.outcome, c.columns, plain(c.observed), c.failure_count)
                for c in report.checks
            )
            schema = {name: str(type) for name, type in scope.table.schema.items()} if scope else {}
            run = Run(at=at, outcome=report.outcome, rows=report.rows, schema=schema, checks=checks)
            store.withhold(report.name, sensitive_columns(target.terms))
            store.add_run(report.name, run)
            if scope and report.rows is not None:
                snapshots = {WHOLE: Snapshot(at, report.rows)} | scope.snapshots
                for name, snapshot in snapshots.items():
                    store.add_snapshot(report.name, name, snapshot)


def sensitive_columns(terms: TableContract) -> set[str]:
    """Their names, folded, since the data may spell them otherwise."""
    return {fold(name) for name, column in terms.spec.columns.items() if column.sensitive}
