"""The tree as SQL: standard templates here, and each database's differences in `dialects`.

SQL is written only where it gives exactly what Polars would. Anything else is `Inexpressible`, and
is computed from streamed rows. So is whatever makes the database raise, such as an overflow.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, time
from decimal import Decimal
from typing import Any, ClassVar

from tabvet.expr import build, functions, lowering
from tabvet.expr.sql_patterns import Inexpressible, translated
from tabvet.expr.tree import Call, Expr, Field, Literal
from tabvet.model.types import Type

_MASK = "'***'"
# Characters whose case every database changes as Unicode does, one for one.
_PLAIN_CASE = (
    "[\x01-\xb4\xb6-\xde\xe0-\u012f\u0139-\u0148\u014a-\u017e\u0400-\u045f\u2000-\u20ff"
    "\u3000-\u9fff\U0001f300-\U0001faff]*"
)

# By `operation:kind of the first argument`, else by operation. `{0}` is the first argument,
# `{type}` the result's SQL type, and `{option}` the first option. None means that there is no way.
STANDARD: Mapping[str, str | None] = {
    "and": "({0} AND {1})",
    "or": "({0} OR {1})",
    "not": "(NOT {0})",
    "is_null": "({0} IS NULL)",
    "is_present": "({0} IS NOT NULL)",
    "if": "CASE WHEN {0} THEN {1} ELSE {2} END",
    "when": "CASE WHEN {0} THEN {1} END",
    "coalesce": "COALESCE({all})",
    "eq": "({0} = {1})",
    "ne": "({0} <> {1})",
    "lt": "({0} < {1})",
    "le": "({0} <= {1})",
    "gt": "({0} > {1})",
    "ge": "({0} >= {1})",
    "in": "({0} IN ({options}))",
    "add": "({0} + {1})",
    "sub": "({0} - {1})",
    "mul": "({0} * {1})",
    "plus": "({0} + {1})",  # of positions in text, which are small
    "quotient": "({0} / NULLIF({1}, 0))",
    "mod": "MOD({0}, NULLIF({1}, 0))",
    "widened": "CAST({0} AS DECIMAL(38, {scale}))",  # an exact number, with room to compute in
    "abs": "ABS({0})",
    "round": "ROUND({0}, {option})",
    "floor": "FLOOR({0})",
    "ceil": "CEIL({0})",
    "root": "SQRT({0})",
    "is_nan": "isnan({0})",
    "without_nan": "CASE WHEN NOT isnan({0}) THEN {0} END",
    "length": "LENGTH({0})",
    "lower": "LOWER({0})",
    "upper": "UPPER({0})",
    "trim": "TRIM({0})",
    "ltrim": "LTRIM({0})",
    "rtrim": "RTRIM({0})",
    "concat": "({0} || {1})",
    "slice": "SUBSTR({0}, {1}, {2})",
    "replace": "REPLACE({0}, {options})",
    "first_match": "regexp_extract({0}, {option}, 0)",
    "part": "EXTRACT({part} FROM {0})",
    "date_of": "CAST({0} AS {type})",
    "time_of": "CAST({0} AS {type})",
    "midnight_of": "CAST({0} AS {type})",
    "as_real": "CAST({0} AS {type})",
    "as_decimal": "CAST({0} AS {type})",
    "as_decimal:real": None,
    "whole": "CAST({0} AS {type})",  # a real that is whole and small enough, as an int
    **{f"as_text:{kind}": "CAST({0} AS {type})" for kind in ("int", "date")},
    "read": "TRY_CAST({0} AS {type})",  # canonical text, or null, as a value
    # The clauses that the engine builds from a value's SQL.
    "sum": "SUM({0})",
    "std": "STDDEV_SAMP({0})",
    "ascending": "{0} NULLS LAST",
    "grouping": "{0}",
    "partition": "{0}",
    "previous": "LAG({0}) OVER ({1})",
}


class Dialect:
    """Datetimes are bare, in UTC where they are instants. Text is compared by code point."""

    types: ClassVar[Mapping[str, str]] = {
        "bool": "BOOLEAN",
        "int": "BIGINT",
        "real": "DOUBLE",
        "decimal": "DECIMAL(38, {})",
        "text": "VARCHAR",
        "date": "DATE",
        "time": "TIME",
        "datetime": "TIMESTAMP",
    }
    templates: Mapping[str, str | None] = STANDARD
    code_point: ClassVar[str] = r"\x{{{:x}}}"  # in a pattern
    end_of_text: ClassVar[str] = r"\z"
    full_case: ClassVar[bool] = False  # `lower` and `upper` know that ß becomes SS, and the like
    # Sums and products with more decimals than this would be rounded.
    most_decimals: ClassVar[int] = 38
    # A value is written out wherever it is used, so nesting can double the SQL at each level.
    longest_sql: ClassVar[int] = 200_000
    # A window over a whole result would gather it on one machine.
    distributed: ClassVar[bool] = False

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    def literal(self, value: Any, type: Type) -> str:
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, int) and abs(value) < 2**63:
            return str(value) if value >= 0 else f"({value})"
        if isinstance(value, int | Decimal):
            return self.typed(format(Decimal(value), "f"), Type("decimal", type.scale))
        if isinstance(value, datetime):
            return self.typed(value.isoformat(" ", "microseconds"), type)
        return self.typed(
            value.isoformat("microseconds") if isinstance(value, time) else value, type
        )

    def typed(self, written: object, type: Type) -> str:
        return f"CAST('{written}' AS {self.type(type)})"

    def type(self, type: Type) -> str:
        kind = "int" if type.kind in ("interval", "months", "null") else type.kind
        if kind not in self.types:
            raise Inexpressible(f"{kind} values")
        return self.types[kind].format(type.scale)

    def template(self, operation: str, kind: str = "") -> str:
        found = self.templates.get(f"{operation}:{kind}", self.templates.get(operation))
        if found is None:
            raise Inexpressible(operation)
        return found

    def clause(self, operation: str, type: Type, *sql: str) -> str:
        return self.template(operation, type.kind).format(*sql)

    def doubt(self, node: Call) -> Expr | None:
        """True of a row for which this node's SQL might be wrong, yet raise no error."""
        if node.op in ("lower", "upper") and not self.full_case:
            return build.not_(functions.shaped(node.args[0], _PLAIN_CASE))
        if node.op == "parse_time":  # databases stop at microseconds
            return functions.shaped(node.args[0], r".*\.[0-9]{7,9} *")
        return None

    def doubts(self, value: Expr) -> Iterator[Expr]:
        calls = (node for node in value.walk() if isinstance(node, Call))
        return (doubt for node in calls if (doubt := self.doubt(node)) is not None)

    def expresses(self, value: Expr) -> bool:
        try:
            _Writer(self, lambda field: "column", trial=True).write(value)
        except (Inexpressible, RecursionError):
            return False
        return True

    def compile(self, value: Expr, field: Callable[[Field], str], *, masked: bool = False) -> str:
        """`masked` hides the constants that sensitive values are compared with."""
        return _Writer(self, field, masked=masked).write(value)


class _Writer:
    """A `trial` also refuses what is too long, in which a list of constants counts as one."""

    def __init__(
        self,
        dialect: Dialect,
        field: Callable[[Field], str],
        *,
        masked: bool = False,
        trial: bool = False,
    ) -> None:
        self.dialect, self.field, self.masked, self.trial = dialect, field, masked, trial
        self._written: dict[Expr, str] = {}

    def write(self, node: Expr) -> str:
        if node not in self._written:
            self.dialect.type(node.type)
            if isinstance(node, Call):
                simpler = lowering.lowered(node)
                sql = self._call(node) if simpler is None else self.write(simpler)
            elif isinstance(node, Literal):
                sql = self._constant(node.value, node.type)
            else:
                assert isinstance(node, Field)
                sql = self.field(node)
            if self.trial and len(sql) > self.dialect.longest_sql:
                raise Inexpressible("so long an expression")
            self._written[node] = sql
        return self._written[node]

    def _constant(self, value: Any, type: Type) -> str:
        if value is None:
            return "NULL"
        if "\0" in str(value) or (isinstance(value, float) and not math.isfinite(value)):
            raise Inexpressible("this constant")
        return self.dialect.literal(value, type)

    def _call(self, node: Call) -> str:
        dialect, operand = self.dialect, node.args[0].type
        operation: str = node.op
        hides = self.masked and operation in ("in", "eq", "ne") and node.sensitive
        args = [_MASK if hides and isinstance(a, Literal) else self.write(a) for a in node.args]
        options = [_MASK] if hides else self._options(node)
        if operation in ("add", "sub", "mul", "mod") and node.type.kind != "real":
            if node.type.scale > dialect.most_decimals:
                raise Inexpressible("so many decimals")
            args = [
                dialect.template("widened", arg.type.kind).format(sql, scale=arg.type.scale)
                for arg, sql in zip(node.args, args, strict=True)
            ]
        part = node.options[0] if operation == "part" else None
        if f"part:{part}" in dialect.templates:
            template = dialect.template("part", part or "")
        else:
            kind = node.type.kind if operation == "read" else operand.kind
            template = dialect.template(operation, kind)
        return template.format(
            *args,
            all=", ".join(args),
            type=dialect.type(node.type),
            scale=operand.scale,
            result_scale=node.type.scale,
            option=options[0] if options else "",
            options=", ".join(options[:2] if self.trial else options),
            part=str(part).upper(),
        )

    def _options(self, node: Call) -> list[str]:
        dialect = self.dialect
        if node.op == "matches":
            pattern = translated(node.options[0], dialect.code_point, dialect.end_of_text)
            return [dialect.text(pattern)]
        return [self._constant(option, node.args[0].type) for option in node.options]
