from tabvet.expr import Expr
from tabvet.rules import RowRule, Scope, rule


@rule("assert")
class Assert(RowRule):
    """A SQL condition is not false for any row.

    A row where it is unknown, because a value is missing, is not tested.

        {rule: assert, name: ships_after_order, condition: "ship_date >= cast(placed_at as date)"}
    """

    condition: str

    def expectation(self) -> str:
        return self.condition

    def test(self, scope: Scope) -> Expr:
        return scope.condition(self.condition)
