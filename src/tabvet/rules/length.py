from tabvet.expr import Expr, build, functions
from tabvet.rules import ColumnRule, rule
from tabvet.rules.base import Count, bounds_phrase, require_bounds


@rule("length")
class Length(ColumnRule):
    """Each value's length is within inclusive bounds.

    Length is in characters, not bytes: `Zoë` has 3.

        {rule: length, column: country, min: 2, max: 2}
    """

    min: Count | None = None
    max: Count | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require_bounds(self.min, self.max)

    def expectation(self) -> str:
        return bounds_phrase(self.min, self.max, "character")

    def holds(self, value: Expr) -> Expr:
        return build.between(functions.length(value), self.min, self.max)
