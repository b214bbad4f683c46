import math
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

from msgspec import Meta

from tabvet.engines.measures import Aggregate, Study, ask
from tabvet.expr import build, functions
from tabvet.rules import ColumnRule, Scope, Verdict, rule
from tabvet.stats.fences import NORMAL_SCALE


@rule("mad")
class Mad(ColumnRule):
    """Each number is within `max` robust standard deviations of the median.

    One such deviation is 1.4826 times the median absolute deviation (MAD), so outliers do not widen
    their own fence. Where half the values or more are equal, the MAD is 0 and the check skips.

        {rule: mad, column: price, max: 6}
    """

    max: Annotated[float, Meta(gt=0)]

    def expectation(self) -> str:
        return f"within {self.max:g} robust deviations of the median"

    def assess(self, scope: Scope) -> Study[Verdict]:
        value, where = build.number(scope.value(self.column)), scope.condition(self.where)
        median = (yield from ask(Aggregate("quantile", value, where, fraction=0.5)))[()].value
        if median is None:
            return Verdict(holds=None, tested=0, message="no rows to test")
        if not math.isfinite(median):
            return Verdict(holds=None, tested=0, message="the median is not finite")
        distance = functions.absolute(functions.subtract(value, _decimal(median)))
        mad = (yield from ask(Aggregate("quantile", distance, where, fraction=0.5)))[()].value
        if mad and not math.isfinite(mad):
            return Verdict(holds=None, tested=0, message="the MAD is not finite")
        if not mad:
            message = "the MAD is 0, since half the values or more are equal"
            return Verdict(holds=None, tested=0, message=message)
        reach = _decimal(self.max) * _decimal(NORMAL_SCALE) * _decimal(mad)
        return (yield from self.assess_rows(build.le(distance, reach), scope))


def _decimal(number: Any) -> Decimal:
    if isinstance(number, Fraction):  # halfway between two decimals, so it ends
        return Decimal(number.numerator) / number.denominator
    return Decimal(str(number))
