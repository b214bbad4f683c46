from typing import Any

from tabvet.engines.measures import Aggregate, Study, ask
from tabvet.expr import Expr, build, functions
from tabvet.model.types import Scalar
from tabvet.rules import ColumnRule, Scope, rule
from tabvet.rules.base import bounds_phrase, ordered, require_bounds


@rule("range")
class Range(ColumnRule):
    """Each number, date or time is within inclusive bounds.

    Bounds are written the standard way (`1234.5`, `2026-01-31`), however the column is spelt.
    A date as the bound of a datetime column means its midnight.

        {rule: range, column: price, min: 0.01, max: 10000}
    """

    min: Scalar | None = None
    max: Scalar | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_bounds(self.min, self.max)

    def expectation(self) -> str:
        return bounds_phrase(self.min, self.max)

    def holds(self, value: Expr) -> Expr:
        return build.between(ordered(value, self.min, self.max), self.min, self.max)

    def extremes(self, scope: Scope) -> Study[tuple[Any, Any] | None]:
        """The least and the greatest value tested, unless they are sensitive."""
        value, where = functions.local(scope.value(self.column)), scope.condition(self.where)
        if value.sensitive:
            return None
        low, high = yield from ask(Aggregate("min", value, where), Aggregate("max", value, where))
        return (low[()].value, high[()].value) if low[()].rows else None
