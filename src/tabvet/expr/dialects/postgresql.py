from tabvet.expr.to_sql import STANDARD, Dialect

_IN_ICU = '({}({{0}} COLLATE "und-x-icu") COLLATE "C")'


class PostgreSql(Dialect):
    types = {**Dialect.types, "real": "double precision", "text": "text"}
    code_point, end_of_text = r"\U{:08x}", r"\Z"
    full_case = True
    templates = {
        **STANDARD,
        "is_nan": "({0} = 'NaN')",
        "without_nan": "NULLIF({0}, 'NaN')",
        "widened": "CAST({0} AS numeric)",
        "mod:real": None,
        "abs:int": "ABS(CAST({0} AS numeric))",
        "as_decimal": "ROUND(CAST({0} AS numeric), {result_scale})",
        "as_text:decimal": '(CAST(ROUND({0}, {scale}) AS text) COLLATE "C")',
        "as_text:int": '(CAST({0} AS text) COLLATE "C")',
        "as_text:date": "(to_char(CAST({0} AS timestamp), 'YYYY-MM-DD') COLLATE \"C\")",
        "lower": _IN_ICU.format("LOWER"),
        "upper": _IN_ICU.format("UPPER"),
        "lt:text": '({0} COLLATE "C" < {1})',
        "le:text": '({0} COLLATE "C" <= {1})',
        "gt:text": '({0} COLLATE "C" > {1})',
        "ge:text": '({0} COLLATE "C" >= {1})',
        "matches": "({0} ~ {option})",
        "first_match": "SUBSTRING({0} FROM {option})",
        "read": "CAST({0} AS {type})",
        "part": "CAST(FLOOR(date_part('{part}', {0})) AS bigint)",
        "to_local": "({0} AT TIME ZONE 'UTC' AT TIME ZONE {option})",
        "add_days": "({0} + CAST({1} AS integer))",
        "add_months": "CAST({0} + CAST({1} AS integer) * INTERVAL '1 month' AS {type})",
        "add_micros": "({0} + CAST(CAST({1} AS text) || ' us' AS interval))",
        "days_between": "({0} - {1})",
        "micros_between": "CAST(EXTRACT(EPOCH FROM {0} - {1}) * 1000000 AS bigint)",
    }

    def text(self, value: str) -> str:
        # In this form a backslash means the same whatever `standard_conforming_strings` is.
        return (
            "E" + super().text(value.replace("\\", "\\\\"))
            if "\\" in value
            else super().text(value)
        )


DIALECT = PostgreSql()
