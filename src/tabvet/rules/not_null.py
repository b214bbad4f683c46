from tabvet.engines.measures import RowMeasure
from tabvet.expr import Expr
from tabvet.rules import ColumnRule, Scope, rule


@rule("not_null")
class NotNull(ColumnRule):
    """Nothing is missing.

    Missing is null, an empty CSV field, a float NaN, or a code that the column lists in `missing`.

        {rule: not_null, column: ship_date, where: "status = 'shipped'"}
    """

    def expectation(self) -> str:
        return "no value is missing"

    def reason(self, measure: RowMeasure) -> str:
        return "is missing"

    def test(self, scope: Scope) -> Expr:
        return scope.column(self.column).present
