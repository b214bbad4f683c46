import re
from datetime import UTC, date, datetime, time
from typing import Any, cast

from tabvet.engines.measures import Function, Statistic, Study, ask
from tabvet.expr import Expr, build, functions
from tabvet.model.errors import ContractError, did_you_mean
from tabvet.model.types import Scalar
from tabvet.model.values import read_value, spell
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.base import bounds_phrase, ordered, require_bounds
from tabvet.rules.grouped import GroupedRule, steady, within

_NAMED = ("sum", "mean", "min", "max", "median", "std", "count")


@rule("aggregate")
class AggregateWithin(GroupedRule):
    """A statistic of a column is within inclusive bounds.

    `of` is `sum`, `mean`, `min`, `max`, `median`, `std` (of the sample), `count` (of present
    values) or a percentile such as `p95` or `p99.9`, interpolated linearly. Ints and decimals are
    computed exactly, and reals to 13 digits. With no values, the check skips.

        {rule: aggregate, column: fee, of: sum, min: 0, where: "kind = 'refund'", by: account}
    """

    column: str
    of: str
    min: Scalar | None = None
    max: Scalar | None = None

    def __post_init__(self) -> None:
        require_bounds(self.min, self.max)
        if self.of not in _NAMED and not re.fullmatch(r"p(100|[0-9]{1,2}(\.[0-9]{1,6})?)", self.of):
            hint = (
                did_you_mean(self.of, _NAMED) or f" Use {', '.join(_NAMED)}, or p95 and the like."
            )
            raise ValueError(f"unknown statistic {self.of!r}.{hint}")

    def subjects(self) -> tuple[str, ...]:
        return (self.column,)

    def expectation(self) -> str:
        return f"{self.of} {bounds_phrase(self.min, self.max)}"

    def assess(self, scope: Scope) -> Study[Verdict]:
        value = scope.value(self.column)
        picks = self.of in ("min", "max")
        if self.of != "count":
            value = ordered(value, self.min, self.max) if picks else build.number(value)
        low, high = (self._bound(bound, value if picks else None) for bound in (self.min, self.max))
        if self.of == "median" or self.of.startswith("p"):
            percent = "50" if self.of == "median" else self.of[1:]
            measure = self.aggregate(scope, "quantile", value, float(f"{percent}e-2"))
        else:
            measure = self.aggregate(scope, cast(Function, self.of), functions.local(value))
        groups = yield from ask(measure)
        if not picks:
            groups = {key: Statistic(steady(found), rows) for key, (found, rows) in groups.items()}
        hidden = value.sensitive and self.of != "count"
        return self.judge(scope, groups, lambda found: within(found, low, high), hidden=hidden)

    def _bound(self, written: Scalar | None, like: Expr | None) -> Any:
        """The bound as the statistic will come: a number, a date, a time or a local datetime."""
        if written is None or (like and like.type.kind == "null"):
            return None
        try:
            bound = read_value(spell(written), like.type.kind if like else "real")
        except ValueError as error:
            raise ContractError(str(error)) from None
        if like is None or not isinstance(bound, date):
            return bound
        if not isinstance(bound, datetime):
            bound = datetime.combine(bound, time())
        if bound.tzinfo:
            from zoneinfo import ZoneInfo

            bound = bound.astimezone(ZoneInfo(like.type.zone) if like.type.zone else UTC)
        return bound.replace(tzinfo=None) if like.type.zone else bound.date()
