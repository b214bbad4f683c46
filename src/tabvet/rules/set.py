from typing import Annotated

from msgspec import Meta

from tabvet.engines.measures import RowMeasure
from tabvet.expr import Expr, build
from tabvet.model.types import Scalar
from tabvet.model.values import listed, spell
from tabvet.rules import ColumnRule, rule

_MOST_LISTED = 8


@rule("set")
class OneOf(ColumnRule):
    """Each value is one of those listed.

    In a text column they are compared exactly as written, so `007` and `NO` need no quotes.
    In any other column they are compared as values: `1.50` is `1.5`.

        {rule: set, column: status, values: [placed, paid, shipped]}
    """

    values: Annotated[tuple[Scalar, ...], Meta(min_length=1)]

    def expectation(self) -> str:
        return f"one of {listed([*map(spell, self.values)], _MOST_LISTED)}"

    def reason(self, measure: RowMeasure) -> str:
        secret = any(field.is_sensitive for field in measure.show)  # and so is its list
        return "is not a listed value" if secret else super().reason(measure)

    def holds(self, value: Expr) -> Expr:
        return build.is_in(value, map(spell, self.values))
