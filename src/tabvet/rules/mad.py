import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

from msgspec import Meta

from tabvet.engines.measures import Aggregate, Study, ask
from tabvet.expr import Expr, build, functions
from tabvet.model.errors import MeasureError
from tabvet.model.types import REAL
from tabvet.rules import ColumnRule, Scope, Verdict, rule
from tabvet.rules.base import untested
from tabvet.rules.grouped import group_keys
from tabvet.stats.fences import NORMAL_SCALE

# Each group's median enters the next question as a constant, so the work grows with their number.
MOST_GROUPS = 1000
_CASES_AT_ONCE = 32  # SQLite limits a function's arguments

Group = tuple[Any, ...]


@rule("mad")
class Mad(ColumnRule):
    """Each number is within `max` robust standard deviations of the median.

    One such deviation is 1.4826 times the median absolute deviation (MAD), so outliers do not widen
    their own fence. Where half the values or more are equal, the MAD is 0 and the check skips.
    With `by`, each of up to 1,000 groups has its own fence, and one whose MAD is 0 is not tested.

        {rule: mad, column: price, max: 6, by: currency}
    """

    max: Annotated[float, Meta(gt=0)]
    by: str | tuple[str, ...] = ()

    def expectation(self) -> str:
        median = "its group's median" if self.by else "the median"
        return f"within {self.max:g} robust deviations of {median}"

    def assess(self, scope: Scope) -> Study[Verdict]:
        value, where = build.number(scope.value(self.column)), scope.condition(self.where)
        by = group_keys(scope, self.by)

        def medians_of(number: Expr) -> Study[dict[Group, Any]]:
            groups = yield from ask(Aggregate("quantile", number, where, by, 0.5))
            return {group: found.value for group, found in groups.items() if found.rows}

        medians = yield from medians_of(value)
        if len(medians) > MOST_GROUPS:
            raise MeasureError(f"'by' makes {len(medians):,} groups; the limit is {MOST_GROUPS:,}")
        if not (centres := {g: _decimal(m) for g, m in medians.items() if math.isfinite(m)}):
            return untested("the median is not finite") if medians else untested()
        distance = functions.absolute(functions.subtract(value, _of_group(by, centres, value)))
        mads = yield from medians_of(distance)
        width = _decimal(self.max) * _decimal(NORMAL_SCALE)
        reaches = {g: width * _decimal(mad) for g, mad in mads.items() if 0 < mad < math.inf}
        if not reaches:
            equal = "0, since half the values or more are equal"
            return untested(f"the MAD is {'not finite' if any(mads.values()) else equal}")
        holds = build.le(distance, _of_group(by, reaches, value))
        return (yield from self.assess_rows(holds, scope))


def _of_group(by: tuple[Expr, ...], numbers: Mapping[Group, Decimal], like: Expr) -> Expr:
    """For each row, its group's number; or null if that has none."""
    cases = []
    for group, number in numbers.items():
        inside = (
            build.is_null(key) if part is None else build.eq(key, part)
            for key, part in zip(by, group, strict=True)
        )
        constant = build.lit(number)
        constant = build.convert(constant, REAL) if like.type == REAL else constant
        cases.append(build.if_(build.all_of(inside), constant))
    while len(cases) > 1:
        starts = range(0, len(cases), _CASES_AT_ONCE)
        cases = [build.coalesce(*cases[at : at + _CASES_AT_ONCE]) for at in starts]
    return cases[0]


def _decimal(number: Any) -> Decimal:
    if isinstance(number, Fraction):  # halfway between two decimals, so it ends
        return Decimal(number.numerator) / number.denominator
    return Decimal(str(number))
