from tabvet.engines.measures import Descents, RowMeasure, Study, ask
from tabvet.expr import Expr, build, functions
from tabvet.model.types import REAL, TEXT
from tabvet.rules import ColumnRule, Scope, Verdict, rule
from tabvet.rules.base import OTHER_ROW, names_of, ordered


@rule("increasing")
class Increasing(ColumnRule):
    """No value is below the last present one, or, if `strict`, equal to it.

    Rows are taken in the file's order, or by `order_by`, which a database table needs. Rows that
    tie on `order_by` are taken in order of their value. With `by`, each group is its own series.

        {rule: increasing, column: odometer, order_by: read_at, by: vehicle}
    """

    strict: bool = False
    order_by: str | tuple[str, ...] = ()
    by: str | tuple[str, ...] = ()

    def expectation(self) -> str:
        return "each value above the last" if self.strict else "no value below the last"

    def reason(self, measure: RowMeasure) -> str:
        return f"is {'not above' if self.strict else 'below'} {OTHER_ROW}"

    def assess(self, scope: Scope) -> Study[Verdict]:
        column = scope.column(self.column)
        # Declared text is ordered as text. Undeclared, 10 would count as below 9.
        value = column.value if column.spelling.type == "text" else ordered(column.value)
        measure = Descents(
            value,
            self.strict,
            order_by=tuple(k for name in names_of(self.order_by) for k in _sort_keys(scope, name)),
            by=tuple(map(scope.value, names_of(self.by))),
            where=build.all_of([scope.condition(self.where), build.is_present(value)]),
            show=(column.field,),
        )
        return self.judge({measure: (yield from ask(measure))})


def _sort_keys(scope: Scope, name: str) -> tuple[Expr, ...]:
    """In a column with no type, numbers come first and in their own order: 9, then 10."""
    column = scope.column(name)
    untyped = column.spelling.type is None and column.value.type == TEXT
    return (functions.parse(column.value, REAL), column.value) if untyped else (column.value,)
