from tabvet.expr import build
from tabvet.expr.lowering import step
from tabvet.expr.to_sql import STANDARD, Dialect
from tabvet.expr.tree import Call, Expr, Literal
from tabvet.model.types import INT

# Trino's own arithmetic on times stops at milliseconds.
_MICROS = (
    "(date_diff('second', TIMESTAMP '0001-01-01 00:00:00', date_trunc('second', {0})) * 1000000"
    " + CAST(substr(CAST(CAST({0} AS TIMESTAMP(6)) AS VARCHAR), -6) AS BIGINT))"
)


class Trino(Dialect):
    types = {**Dialect.types, "time": "TIME(6)", "datetime": "TIMESTAMP(6)"}
    distributed = True
    longest_sql = 6000  # its planner runs out of memory on much longer ones
    templates = {
        **STANDARD,
        "is_nan": "is_nan({0})",
        "without_nan": "IF(NOT is_nan({0}), {0})",
        "as_real:decimal": "CAST(CAST({0} AS VARCHAR) AS DOUBLE)",
        "as_text:decimal": "CAST(CAST({0} AS DECIMAL(38, {scale})) AS VARCHAR)",
        "trim": "TRIM({0}, ' ')",
        "ltrim": "LTRIM({0}, ' ')",
        "rtrim": "RTRIM({0}, ' ')",
        "matches": "regexp_like({0}, {option})",
        "part:isodow": "day_of_week({0})",
        "to_local": "CAST(at_timezone(with_timezone({0}, 'UTC'), {option}) AS TIMESTAMP(6))",
        "add_days": "date_add('day', CAST({1} AS BIGINT), {0})",
        "add_months": "date_add('month', CAST({1} AS BIGINT), {0})",
        "add_micros": "date_add('millisecond', CAST({1} AS BIGINT) / 1000, {0})",
        "days_between": "date_diff('day', {1}, {0})",
        "micros_between": f"({_MICROS} - {_MICROS.replace('{0}', '{1}')})",
        "sum:int": "SUM(CAST({0} AS DECIMAL(38, 0)))",
        "grouping:real": "({0} + 0)",  # -0.0 is 0.0
    }

    def doubt(self, node: Call) -> Expr | None:
        if node.op == "add_micros" and not isinstance(node.args[1], Literal):
            return build.ne(step("mod", INT, node.args[1], build.lit(1000)), 0)
        return super().doubt(node)


DIALECT = Trino()
