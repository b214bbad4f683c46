from tabvet.expr import Expr
from tabvet.model.values import DESCRIPTIONS
from tabvet.rules import ColumnRule, Scope, rule


@rule("type")
class Fits(ColumnRule):
    """Each value fits its column's type. Implicit for every column with a `type`.

    A value that does not fit is skipped by that column's other rules, so it is reported once.
    """

    type: str = "text"
    format: str | None = None

    def expectation(self) -> str:
        return f"a {self.type} as {self.format}" if self.format else DESCRIPTIONS[self.type]

    def test(self, scope: Scope) -> Expr:
        return scope.column(self.column).fits
