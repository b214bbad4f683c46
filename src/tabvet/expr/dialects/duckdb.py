from tabvet.expr.to_sql import STANDARD, Dialect


class DuckDb(Dialect):
    templates = {
        **STANDARD,
        "widened": "CAST({0} AS HUGEINT)",
        "widened:decimal": STANDARD["widened"],
        "mod": "({0} % NULLIF({1}, 0))",
        # Through text, a decimal becomes the real that the same digits would.
        "as_real:decimal": "CAST(CAST({0} AS VARCHAR) AS DOUBLE)",
        "as_text:decimal": "CAST(CAST({0} AS DECIMAL(38, {scale})) AS VARCHAR)",
        "trim": "TRIM({0}, ' ')",
        "ltrim": "LTRIM({0}, ' ')",
        "rtrim": "RTRIM({0}, ' ')",
        "matches": "regexp_matches({0}, {option})",
        "to_local": "timezone({option}, timezone('UTC', {0}))",
        "add_days": "({0} + CAST({1} AS INTEGER))",
        "add_months": "CAST({0} + to_months(CAST({1} AS INTEGER)) AS {type})",
        "add_micros": "({0} + to_microseconds(CAST({1} AS BIGINT)))",
        "days_between": "({0} - {1})",
        "micros_between": "(epoch_us({0}) - epoch_us({1}))",
        "sum:real": "fsum({0})",
    }


DIALECT = DuckDb()
