"""ClickHouse wraps and clamps in silence, so numbers are widened and far dates are doubted."""

import re

from tabvet.expr import build, functions
from tabvet.expr.sql_patterns import Inexpressible
from tabvet.expr.to_sql import STANDARD, Dialect
from tabvet.expr.tree import Call, Expr
from tabvet.model.types import Type

_IN_RANGE = "(?:19|2[0-2])"  # the centuries of Date32 and DateTime64
_PARTS = {"year": "toYear", "quarter": "toQuarter", "month": "toMonth", "week": "toISOWeek"}
_PARTS |= {"day": "toDayOfMonth", "doy": "toDayOfYear", "isodow": "toDayOfWeek"}
_PARTS |= {"hour": "toHour", "minute": "toMinute", "second": "toSecond"}


class ClickHouse(Dialect):
    types = {
        "bool": "Nullable(Bool)",
        "int": "Nullable(Int64)",
        "real": "Nullable(Float64)",
        "decimal": "Nullable(Decimal(76, {}))",
        "text": "Nullable(String)",
        "date": "Nullable(Date32)",
        "datetime": "Nullable(DateTime64(6, 'UTC'))",
    }
    distributed = True
    templates = {
        **STANDARD,
        "is_nan": "isNaN({0})",
        "without_nan": "if(isNaN({0}), NULL, {0})",
        "in": "if({0} IS NULL, NULL, {0} IN ({options}))",
        "widened": "toInt256({0})",
        "widened:decimal": "toDecimal256({0}, {scale})",
        "mod": "({0} % nullIf({1}, 0))",
        "mod:real": None,
        "mod:decimal": None,
        "abs:int": "toInt256(abs({0}))",
        "length": "toInt64(lengthUTF8({0}))",
        "lower": "lowerUTF8({0})",
        "upper": "upperUTF8({0})",
        "slice": "substringUTF8({0}, {1}, {2})",
        "replace": "replaceAll({0}, {options})",
        "matches": "match({0}, {option})",
        "first_match": "extract({0}, {option})",
        "whole": "accurateCastOrNull({0}, 'Int64')",
        "as_decimal:int": "CAST(toString({0}) AS {type})",
        "as_real:decimal": "toFloat64(toString({0}))",
        "as_text:decimal": "toDecimalString({0}, {scale})",
        "read": "CAST({0} AS {type})",
        **{f"part:{name}": f"toInt64({function}({{0}}))" for name, function in _PARTS.items()},
        "to_local": "toDateTime64(toString({0}, {option}), 6, 'UTC')",
        "add_days": "addDays({0}, toInt64({1}))",
        "add_months": "addMonths({0}, toInt64({1}))",
        "add_micros": "addMicroseconds({0}, toInt64({1}))",
        "days_between": "dateDiff('day', {1}, {0})",
        "micros_between": "(toUnixTimestamp64Micro({0}) - toUnixTimestamp64Micro({1}))",
        "sum:int": "sum(toInt256({0}))",
        "sum:decimal": "sum({0} + toDecimal256(0, 0))",
        "std": "stddevSampStable({0})",
        "grouping:real": "({0} + 0)",  # -0.0 is 0.0
        "previous": "lagInFrame(toNullable({0})) OVER ({1} ROWS 1 PRECEDING)",
    }

    def text(self, value: str) -> str:
        return "'" + re.sub(r"[\\']", r"\\\g<0>", value) + "'"

    def typed(self, written: object, type: Type) -> str:
        if type.has_date and not re.match(_IN_RANGE, str(written)):
            raise Inexpressible("so far a date")
        return super().typed(written, type)

    def doubt(self, node: Call) -> Expr | None:
        if node.op in ("parse_date", "parse_datetime"):
            dated = functions.shaped(node.args[0], " *[0-9]{4}-.*")
            near = functions.shaped(node.args[0], f" *{_IN_RANGE}.*")
            return build.all_of([dated, build.not_(near)])
        if node.op in ("add_days", "add_months", "add_micros"):
            year = functions.part("year", node)
            return build.not_(build.between(year, 1901, 2298))
        return super().doubt(node)


DIALECT = ClickHouse()
