"""What all rules about a statistic share: bounds, and a verdict for each group."""

import heapq
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from tabvet.engines.measures import Aggregate, Function, Groups
from tabvet.expr import build, functions
from tabvet.expr.tree import Expr
from tabvet.model.results import Failure
from tabvet.model.values import plain, spell
from tabvet.rules.base import Rule, Verdict, names_of, untested
from tabvet.rules.scope import Scope

# Floats added in another order differ in their last digits. Those decide nothing, and never show.
_RELIABLE_DIGITS = 13


class GroupedRule(Rule, kw_only=True):
    """A rule about a statistic of the table or, with `by`, of each group of its rows."""

    by: str | tuple[str, ...] = ()

    def aggregate(
        self, scope: Scope, of: Function, value: Expr = build.TRUE, fraction: float | None = None
    ) -> Aggregate:
        by = group_keys(scope, self.by)
        return Aggregate(of, value, scope.condition(self.where), by, fraction)

    def judge(
        self, scope: Scope, groups: Groups, holds: Callable[[Any], bool], *, hidden: bool = False
    ) -> Verdict:
        """Groups with no value are not judged. `hidden` keeps the statistics out of the report."""
        judged = {key: found for key, found in groups.items() if found.value is not None}
        tested = sum(found.rows for found in judged.values())
        if not judged:
            return untested()
        if not self.by:
            value = judged[()].value
            passed = holds(value)
            observed = None if hidden else value
            return Verdict(holds=passed, observed=observed, tested=tested, failed=int(not passed))
        failing = [key for key, found in judged.items() if not holds(found.value)]
        secret = {name: scope.column(name).field.is_sensitive for name in names_of(self.by)}

        def failure(key: tuple[Any, ...]) -> Failure:
            return Failure(
                column=", ".join(self.subjects()) or None,
                value=None if hidden else spell(plain(judged[key].value)),
                reason=f"expected {self.expectation()}",
                group={
                    name: None if secret[name] or part is None else spell(part)
                    for name, part in zip(secret, key, strict=True)
                },
            )

        return Verdict(
            holds=not failing,
            observed=len(failing),
            tested=tested,
            failed=len(failing),
            failures=tuple(
                map(failure, heapq.nsmallest(scope.examples or 1, failing, key=_missing_last))
            ),
            every_failure=lambda: map(failure, sorted(failing, key=_missing_last)),
            message=f"{len(failing):,} of {len(judged):,} groups fail" if failing else None,
        )


def group_keys(scope: Scope, by: str | tuple[str, ...]) -> tuple[Expr, ...]:
    return tuple(functions.local(scope.value(name)) for name in names_of(by))


def _missing_last(key: tuple[Any, ...]) -> list[tuple[bool, Any]]:
    return [(part is None, part) for part in key]


def steady(value: Any) -> Any:
    return float(f"{value:.{_RELIABLE_DIGITS}g}") if isinstance(value, float) else value


def as_printed(value: Any) -> Any:
    """A float counts as the decimal that it prints as, so that 0.3 is at least 0.3."""
    return Decimal(repr(value)) if isinstance(value, float) and math.isfinite(value) else value


def within(value: Any, low: Any, high: Any) -> bool:
    """Inclusive."""
    value = as_printed(value)
    return bool((low is None or low <= value) and (high is None or value <= high))
