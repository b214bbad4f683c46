"""What all rules share, and what all rules about single rows share."""

import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, ClassVar

from msgspec import Meta, Struct, structs

from tabvet.engines.measures import Example, Failing, Failures, RowMeasure, Study, ask
from tabvet.expr import build
from tabvet.expr.tree import Expr
from tabvet.model.errors import ContractError
from tabvet.model.results import Failure, Severity
from tabvet.model.types import Options, Scalar
from tabvet.model.values import spell
from tabvet.rules.scope import Scope

Count = Annotated[int, Meta(ge=0)]
OTHER_ROW = "{other row}"
_TOLERANCE = r"[0-9]+|(100|[0-9]{0,2}(\.[0-9]+)?)(?<=[0-9]) ?%"


class Verdict(Struct, frozen=True, kw_only=True):
    """What a rule found. `holds` is None where there was nothing to judge; `message` says why."""

    holds: bool | None
    observed: Any = None
    tested: int | None = None
    failed: int = 0
    failures: tuple[Failure, ...] = ()
    message: str | None = None
    advice: str | None = None
    warns: bool = False  # it holds, yet something deserves a look
    # The measures whose failing rows are this rule's, each with the reason that it gives.
    evidence: tuple[tuple[RowMeasure, str], ...] = ()
    # Where failures are not rows, and `failures` has only the first: all of them.
    every_failure: Callable[[], Iterable[Failure]] | None = None


def untested(reason: str = "no rows to test") -> Verdict:
    return Verdict(holds=None, tested=0, message=reason)


class Rule(Options, kw_only=True, dict=True):
    """A rule's fields are its options in a contract, and its docstring is its documentation."""

    rule: ClassVar[str]

    name: str | None = None
    where: str | None = None
    severity: Severity = "error"
    why: str | None = None

    def subjects(self) -> tuple[str, ...]:
        """The columns that it is about."""
        return ()

    def expectation(self) -> str:
        """What should be so, as a phrase: `at most 3 characters`."""
        raise NotImplementedError

    def assess(self, scope: Scope) -> Study[Verdict]:
        raise NotImplementedError

    @property
    def is_tolerant(self) -> bool:
        """Whether some rows may fail without failing it."""
        return False

    @cached_property
    def id(self) -> str:
        parts = (self.rule, ",".join(self.subjects()), getattr(self, "of", None))
        return self.name or ":".join(filter(None, parts))


class RowRule(Rule, kw_only=True):
    """A rule that each row passes or fails. Rows where `test` is unknown are not tested."""

    tolerance: int | str = 0

    def __post_init__(self) -> None:
        if self.tolerance != 0 and not re.fullmatch(_TOLERANCE, str(self.tolerance)):
            raise ValueError(
                f"tolerance {self.tolerance!r} must be a count, or a share such as 0.5%"
            )

    @property
    def is_tolerant(self) -> bool:
        return self.allowance(1) > 0

    def test(self, scope: Scope) -> Expr:
        raise NotImplementedError

    def reason(self, measure: RowMeasure) -> str:
        """Why a row fails. `OTHER_ROW` in it stands for the row that it was compared with."""
        return f"expected {self.expectation()}"

    def assess(self, scope: Scope) -> Study[Verdict]:
        return self.assess_rows(self.test(scope), scope)

    def assess_rows(self, test: Expr, scope: Scope) -> Study[Verdict]:
        holds = build.require(test, "bool")
        if self.where is not None:
            holds = build.if_(scope.condition(self.where), holds)
        shown = [scope.column(name).field for name in self.subjects()]
        measure = Failing(holds, show=tuple(dict.fromkeys([*shown, *test.fields])))
        return self.judge({measure: (yield from ask(measure))})

    def judge(self, found: dict[Any, Failures], tested: int | None = None) -> Verdict:
        """The verdict on the answers to row measures that fail different rows."""
        tested = max(answer.tested for answer in found.values()) if tested is None else tested
        evidence = tuple((measure, self.reason(measure)) for measure in found)
        if tested and not any(answer.failed for answer in found.values()):  # as most are
            return Verdict(holds=True, observed=0, tested=tested, evidence=evidence)
        if not tested:
            return structs.replace(untested(), evidence=evidence)
        failed = sum(answer.failed for answer in found.values())
        failures = [
            failure_of(example, measure, reason)
            for measure, reason in evidence
            for example in found[measure].examples
        ]
        return Verdict(
            holds=failed <= self.allowance(tested),
            observed=failed,
            tested=tested,
            failed=failed,
            failures=tuple(sorted(failures, key=lambda failure: failure.row or 0)),
            evidence=evidence,
        )

    def allowance(self, tested: int) -> Fraction:
        written = str(self.tolerance)
        share = written.endswith("%")
        return Fraction(Decimal(written.rstrip("% "))) * (Fraction(tested, 100) if share else 1)


class ColumnRule(RowRule):
    """A rule about each present value of one column. Subclass this for a rule of your own."""

    column: str

    def holds(self, value: Expr) -> Expr:
        raise NotImplementedError

    def subjects(self) -> tuple[str, ...]:
        return (self.column,)

    def test(self, scope: Scope) -> Expr:
        value = scope.value(self.column)
        return build.only_where_present(value, self.holds(value))


class KeyRule(RowRule, kw_only=True):
    """A rule about a key of one column or several."""

    column: str | None = None
    columns: str | tuple[str, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.column is None) == (not self.columns):
            raise ValueError("give either 'column' or 'columns'")

    def subjects(self) -> tuple[str, ...]:
        return names_of(self.columns if self.column is None else self.column)


def failure_of(example: Example, measure: RowMeasure, reason: str) -> Failure:
    """The one place where cells enter a report, and so where sensitive ones are withheld."""
    values = {f.name: None if f.is_sensitive else example.values[f.name] for f in measure.show}
    hidden = any(field.is_sensitive for field in measure.show)
    present = any(value is not None for value in values.values())
    other = f"row {example.other_row}" if example.other_row else "an earlier row"
    return Failure(
        row=example.row,
        line=example.line,
        file=example.file,
        key=example.key,
        column=", ".join(values) or None,
        value=", ".join(v or "" for v in values.values()) if present and not hidden else None,
        values=values if len(values) > 1 else None,
        reason=reason.replace(OTHER_ROW, other),
        first_row=example.other_row,
    )


def names_of(option: str | tuple[str, ...]) -> tuple[str, ...]:
    """An option that takes one column or a list of them."""
    return (option,) if isinstance(option, str) else option


def require_bounds(low: Scalar | None, high: Scalar | None) -> None:
    if low is None and high is None:
        raise ValueError("give 'min', 'max' or both")
    if low is None or high is None:
        return
    try:
        crossed = Decimal(spell(low)) > Decimal(spell(high))
    except ArithmeticError:  # dates and times, which sort as they are written
        crossed = len(str(low)) == len(str(high)) and str(low) > str(high)
    if crossed:
        raise ValueError(f"'min' ({low}) is above 'max' ({high})")


def bounds_phrase(low: Scalar | None, high: Scalar | None, noun: str = "") -> str:
    if noun:
        last = low if high is None else high
        return f"{bounds_phrase(low, high)} {noun}{'' if last == 1 else 's'}"
    if low is None or high is None:
        return f"at most {spell(high)}" if low is None else f"at least {spell(low)}"
    return f"exactly {spell(low)}" if low == high else f"between {spell(low)} and {spell(high)}"


def ordered(value: Expr, *bounds: Scalar | None) -> Expr:
    """The value, which must be a number, date or time. The bounds hint at which was meant."""
    if value.type.kind in ("int", "real", "decimal", "date", "datetime", "time"):
        return value
    written = " ".join(spell(bound) for bound in bounds if bound is not None)
    if value.type.kind == "null":
        return value
    if re.search("[0-9]{4}-[0-9]", written):
        return build.require(value, "datetime" if ":" in written else "date")
    if value.type.kind == "text":
        return build.require(value, "time" if ":" in written else "real")
    raise ContractError(f"{value.type} values have no order")
