"""Spark's settings are the user's, so this SQL means the same with ANSI mode on or off."""

import re

from tabvet.expr.to_sql import STANDARD, Dialect


class Spark(Dialect):
    types = {
        **{kind: name for kind, name in Dialect.types.items() if kind != "time"},
        "text": "STRING",
        "datetime": "TIMESTAMP_NTZ",
    }
    full_case = distributed = True
    most_decimals = 6
    templates = {
        **STANDARD,
        "is_nan": "CASE WHEN {0} IS NOT NULL THEN isnan({0}) END",
        "without_nan": "nanvl({0}, NULL)",
        "abs:int": "ABS(CAST({0} AS DECIMAL(38, 0)))",
        # Spark's own give a BIGINT, which a large real does not fit.
        "floor:real": "(rint({0}) - IF(rint({0}) > {0}, 1, 0))",
        "ceil:real": "(rint({0}) + IF(rint({0}) < {0}, 1, 0))",
        "matches": "({0} RLIKE {option})",
        "part:isodow": "(weekday({0}) + 1)",
        "part:second": "second({0})",
        "to_local": "convert_timezone('UTC', {option}, {0})",
        "add_days": "date_add({0}, CAST({1} AS INT))",
        "add_months": "({0} + make_ym_interval(0, CAST({1} AS INT)))",
        "add_micros": "({0} + CAST({1} AS BIGINT) * INTERVAL '0.000001' SECOND)",
        "days_between": "datediff({0}, {1})",
        "micros_between": "timestampdiff(MICROSECOND, {1}, {0})",
        "sum:int": "SUM(CAST({0} AS DECIMAL(38, 0)))",
    }

    def text(self, value: str) -> str:
        # Spark replaces ${...} with its settings and environment, even within quotes.
        escaped = re.sub(r"[\\']", r"\\\g<0>", value).replace("${", r"\u0024{")
        return f"'{escaped}'"


DIALECT = Spark()
