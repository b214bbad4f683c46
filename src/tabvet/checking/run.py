"""Checking: each rule's study runs on the table's engine, and its verdict becomes a result."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from msgspec import structs

from tabvet.checking.targets import Target
from tabvet.engines.measures import ROWS, Study, ask
from tabvet.engines.studies import DEFAULT_EXAMPLES, engine_for, run_studies
from tabvet.model.errors import (
    ContractError,
    MeasureError,
    SourceError,
    TabvetError,
    UsageError,
    did_you_mean,
)
from tabvet.model.files import file_digest
from tabvet.model.results import CheckResult, Outcome, Report, TableReport
from tabvet.model.values import instant
from tabvet.rules import Rule, Scope, Verdict
from tabvet.rules.range import Range
from tabvet.rules.scope import MissingColumnError


@dataclass(frozen=True)
class Settings:
    """What holds for a whole run."""

    at: datetime = field(default_factory=lambda: instant(None))
    variables: Mapping[str, object] = field(default_factory=dict)
    max_failures: int = DEFAULT_EXAMPLES
    digest: bool = False
    select: Sequence[str] = ()
    partition: str | None = None
    extremes: bool = False  # whether range checks also find their column's least and greatest
    # Gives a table's scope its history, and returns further studies for the same scan.
    watch: Callable[[Target, Scope], Sequence[Study[None]]] = lambda target, scope: ()

    def selects(self, rule: Rule) -> bool:
        """`structure` and `schema` always run, since the others rest on them."""
        always = not self.select or rule.rule in ("structure", "schema")
        return always or any(_picks(pattern, rule) for pattern in self.select)


def _picks(pattern: str, rule: Rule) -> bool:
    names = (rule.id, rule.rule, *rule.subjects())
    return any(name == pattern or fnmatchcase(name, pattern) for name in names)


class Checked(NamedTuple):
    """One table's report, and what lies behind it. No scope means that it could not be read."""

    target: Target
    report: TableReport
    scope: Scope | None = None
    verdicts: Mapping[str, Verdict] = {}


def check_targets(targets: Sequence[Target], settings: Settings) -> list[Checked]:
    rules = [rule for target in targets for rule in target.terms.rules]
    for pattern in settings.select:
        if not any(_picks(pattern, rule) for rule in rules):
            hint = did_you_mean(pattern, (rule.id for rule in rules))
            raise UsageError(f"--select {pattern!r} matches no check.{hint}")
    return [_check(target, targets, settings) for target in targets]


def report_of(checked: Sequence[Checked]) -> Report:
    digest = checked[0].target.contract.digest
    return Report(contract_digest=digest, tables=tuple(each.report for each in checked))


def scope_of(target: Target, run: Sequence[Target], settings: Settings) -> Scope:
    """`run` has the other data being checked, which stands in for its tables' own sources."""

    def other(name: str) -> Scope:
        given = [each for each in (target, *run) if each.terms.name == name]
        chosen = given[0] if given else target.beside(name)
        return scope_of(chosen, run, settings)

    scope = Scope(
        table=target.table,
        spellings=target.terms.spec.columns,
        at=settings.at,
        variables=settings.variables,
        others=other,
        examples=settings.max_failures,
        workspace=target.contract.workspace,
        partition=settings.partition,
    )
    if target.contract.spec.keeps_history:
        from tabvet.model.runs import Past

        scope.past = Past()
    if where := target.terms.spec.where:
        try:
            scope.restrict(where)
        except (ContractError, MissingColumnError) as error:
            origin = target.contract.origin.of(("tables", target.terms.name, "where"))
            raise ContractError(f"where: {error.message}", where=origin) from None
    return scope


def _check(target: Target, run: Sequence[Target], settings: Settings) -> Checked:
    terms = target.terms
    try:
        scope = scope_of(target, run, settings)
    except (SourceError, ContractError) as error:
        if target.data is not None:
            raise
        return unreadable(target, str(terms.spec.location or ""), error)
    engine = engine_for(scope.table, settings.max_failures)
    rules = [rule for rule in terms.rules if settings.selects(rule)]
    studies = [assessed(rule, scope, terms.origins[rule.id]) for rule in rules]
    extremes: dict[str, Any] = {}
    further = [*settings.watch(target, scope)]
    further += [_extremes(r, scope, extremes) for r in rules if settings.extremes]
    try:
        counted, *found = run_studies(engine, [_row_count(), *studies, *further])
        digests = _digests(scope) if settings.digest else None
        scope.require_unchanged()
    except (SourceError, MeasureError) as error:
        return unreadable(target, scope.table.label, error)
    assert isinstance(counted, Verdict)
    results = {r: each for r, each in zip(rules, found, strict=False) if each is not None}
    checks = [_result(r, each, scope, terms.origins[r.id]) for r, each in results.items()]
    if extremes:
        checks = [structs.replace(each, extremes=extremes.get(each.id)) for each in checks]
    report = TableReport(
        name=terms.name,
        source=scope.table.label,
        engine=engine.name,
        rows=counted.observed,
        checks=tuple(checks),
        notes=(*filter(None, [target.note]), *scope.table.notes),
        digests=digests,
        paths=scope.table.paths,
    )
    verdicts = {rule.id: each for rule, each in results.items() if isinstance(each, Verdict)}
    return Checked(target, report, scope, verdicts)


def _digests(scope: Scope) -> dict[str, str]:
    try:
        return {str(path): file_digest(path) for path in scope.table.paths}
    except OSError as error:
        raise SourceError(f"cannot read it: {error.strerror}", where=scope.table.label) from None


def _row_count() -> Study[Verdict | MeasureError]:
    return Verdict(holds=True, observed=(yield from ask(ROWS))[()].value)


def _extremes(rule: Rule, scope: Scope, found: dict[str, Any]) -> Study[None]:
    with suppress(TabvetError):  # the check itself says what is wrong
        if isinstance(rule, Range):
            found[rule.id] = yield from rule.extremes(scope)


def assessed(rule: Rule, scope: Scope, origin: str) -> Study[Verdict | MeasureError]:
    try:
        scope.verdicts[rule.id] = yield from rule.assess(scope)
        return scope.verdicts[rule.id]
    except MissingColumnError as error:
        return Verdict(holds=None, tested=0, message=error.message)
    except ContractError as error:
        raise ContractError(f"{rule.id}: {error.message}", where=origin) from None
    except MeasureError as error:
        return error
    except Exception as error:  # a fault in one rule, perhaps a user's, must not sink the others
        secret = any(spelling.sensitive for spelling in scope.spellings.values())
        said = "" if secret else f": {error}"  # its words may quote a value
        return MeasureError(f"the rule raised {type(error).__name__}{said}")


def _result(rule: Rule, verdict: Verdict | MeasureError, scope: Scope, origin: str) -> CheckResult:
    secret = any(scope.spellings[n].sensitive for n in rule.subjects() if n in scope.spellings)
    described = CheckResult(
        id=rule.id,
        rule=rule.rule,
        columns=rule.subjects(),
        outcome="error",
        severity=rule.severity,
        why=rule.why,
        expected=rule.expectation(),
        origin=origin,
    )
    if isinstance(verdict, MeasureError):
        return structs.replace(described, message=str(verdict))
    failures = verdict.failures[: scope.examples]
    if numbers := scope.table.sheet_rows:
        failures = tuple(
            structs.replace(f, sheet_row=numbers[f.row - 1]) if f.row else f for f in failures
        )
    if secret and rule.rule == "set":  # its list is made of the column's values
        described = structs.replace(described, expected="one of the listed values")
    return structs.replace(
        described,
        outcome=_outcome(rule, verdict),
        observed=verdict.observed,
        rows_tested=verdict.tested,
        failure_count=verdict.failed,
        first_failure_row=next((f.row for f in verdict.failures if f.row), None),
        truncated=bool(verdict.failures) and verdict.failed > len(failures),
        failures=failures,
        message=verdict.message,
        advice=verdict.advice,
    )


def _outcome(rule: Rule, verdict: Verdict) -> Outcome:
    if verdict.holds is None:
        return "skip"
    if verdict.holds:
        return "warn" if verdict.warns else "pass"
    return "warn" if rule.severity == "warning" else "fail"


def unreadable(target: Target, source: str, error: Exception) -> Checked:
    """A table that could not be read to its end has one check in error, and no verdicts."""
    check = CheckResult(
        id="structure",
        rule="structure",
        outcome="error",
        expected="the source can be read to its end",
        message=str(error),
        origin=target.terms.origins["structure"],
    )
    name = target.terms.name
    return Checked(
        target, TableReport(name=name, source=source, engine="none", rows=None, checks=(check,))
    )
