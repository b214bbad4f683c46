from decimal import Decimal
from fractions import Fraction

from tabvet.engines.measures import Statistic, Study, ask
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.grouped import GroupedRule


@rule("complete")
class Complete(GroupedRule):
    """At least a share of the values is present.

    The share is written `0.95` or `95%`, and compared unrounded. With no rows, the check skips.

        {rule: complete, column: phone, share: 95%, by: country}
    """

    column: str
    share: float | str

    def __post_init__(self) -> None:
        try:
            valid = 0 <= self._least <= 1
        except (ArithmeticError, ValueError):
            valid = False
        if not valid:
            raise ValueError(f"share {self.share!r} must be from 0 to 1, or a percentage")

    @property
    def _least(self) -> Fraction:
        written = str(self.share)
        return Fraction(Decimal(written.rstrip("% "))) / (100 if written.endswith("%") else 1)

    def subjects(self) -> tuple[str, ...]:
        return (self.column,)

    def expectation(self) -> str:
        return f"at least {float(self._least * 100):.10g}% present"

    def assess(self, scope: Scope) -> Study[Verdict]:
        cell = scope.column(self.column).cell
        rows, present = yield from ask(
            self.aggregate(scope, "count"), self.aggregate(scope, "count", cell)
        )
        shares = {
            group: Statistic(Fraction(present[group].value, count), count)
            for group, (count, _) in rows.items()
            if count
        }
        return self.judge(scope, shares, lambda share: share >= self._least)
