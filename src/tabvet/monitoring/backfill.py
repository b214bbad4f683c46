"""Daily history from the dates in the data itself."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from itertools import zip_longest

from tabvet.checking.targets import Target
from tabvet.engines.measures import Study
from tabvet.engines.studies import engine_for, run_studies
from tabvet.model.errors import UsageError, did_you_mean
from tabvet.model.names import match_names
from tabvet.model.runs import Snapshot, slice_name
from tabvet.monitoring.store import opened
from tabvet.monitoring.watch import sensitive_columns, summariser
from tabvet.rules import Scope
from tabvet.rules.learnt import LearntRule, day_of, midnight

# Days without a row count as empty, unless the gap is so long that a stray date must have made it.
_LONGEST_GAP = timedelta(31)


def backfill_days(tables: Sequence[tuple[Target, Scope]], by: str) -> dict[str, int]:
    """For each table that has the column, from one scan of it."""
    dated = [(t, scope) for t, scope in tables if match_names([by], scope.table.schema)]
    if not dated:
        hint = did_you_mean(by, (name for _, scope in tables for name in scope.table.schema))
        raise UsageError(f"there is no column {by!r} to backfill by.{hint}")
    return {target.terms.name: _backfill(target, scope, by) for target, scope in dated}


def _backfill(target: Target, scope: Scope, by: str) -> int:
    terms = target.terms
    if scope.column(by).field.is_sensitive:
        raise UsageError(f"column {by!r} is sensitive, so history may not hold its days")
    rules = [r for r in terms.rules if isinstance(r, LearntRule) and r.partition == by]
    filters = list(dict.fromkeys([None, *(rule.where for rule in rules)]))
    studies = [_days(target, scope, by, where) for where in filters]
    found = run_studies(engine_for(scope.table), studies)
    scope.require_unchanged()
    if not found[0]:
        raise UsageError(
            f"column {by!r} has no dates. Give it its type, and its format if it is not ISO 8601.",
            where=scope.table.label,
        )
    with opened(target.contract, write=True) as store:
        store.withhold(terms.name, sensitive_columns(terms))
        for where, days in zip(filters, found, strict=True):
            for day in days:
                store.add_snapshot(terms.name, slice_name(by, where), day)
    return len(found[0])


def _days(target: Target, scope: Scope, by: str, where: str | None) -> Study[list[Snapshot]]:
    summarise = summariser(target.terms, scope)
    found = yield from summarise.by_group(scope.condition(where), (day_of(scope.value(by)),))
    days = list(_with_empty_days(sorted(day for (day,) in found if day is not None)))
    return [Snapshot(midnight(day), *found.get((day,), (0, {})), backfilled=True) for day in days]


def _with_empty_days(days: Sequence[date]) -> Iterator[date]:
    for day, following in zip_longest(days, days[1:]):
        gap = following - day if following and following - day <= _LONGEST_GAP else timedelta(1)
        yield from (day + timedelta(later) for later in range(gap.days))
