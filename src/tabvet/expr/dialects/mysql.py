import re

from tabvet.expr.to_sql import STANDARD, Dialect


class MySql(Dialect):
    """`collation` compares code points, and does not ignore trailing spaces."""

    types = {
        **Dialect.types,
        "int": "SIGNED",
        "decimal": "DECIMAL(65, {})",
        "time": "TIME(6)",
        "datetime": "DATETIME(6)",
    }
    most_decimals = 30

    def __init__(self, collation: str) -> None:
        self.collation = collation
        self.exact_text = f"(CONVERT({{0}} USING utf8mb4) COLLATE {collation})"
        self.templates = {
            **STANDARD,
            "is_nan": "({0} <> {0})",
            "without_nan": "{0}",
            "widened": "CAST({0} AS DECIMAL(65, {scale}))",
            "plus": "(CAST({0} AS SIGNED) + {1})",
            "length": "CHAR_LENGTH({0})",
            "concat": "CONCAT({0}, {1})",
            "matches": "({0} REGEXP {option})",
            "first_match": "REGEXP_SUBSTR({0}, {option})",
            "as_text:int": self.exact_text,
            "as_text:date": self.exact_text,
            "as_text:decimal": self.exact_text.replace("{0}", "CAST({0} AS DECIMAL(65, {scale}))"),
            "read": "CAST({0} AS {type})",
            "part:week": "WEEK({0}, 3)",
            "part:doy": "DAYOFYEAR({0})",
            "part:isodow": "(WEEKDAY({0}) + 1)",
            "add_days": "DATE_ADD({0}, INTERVAL {1} DAY)",
            "add_months": "DATE_ADD({0}, INTERVAL {1} MONTH)",
            "add_micros": "DATE_ADD({0}, INTERVAL {1} MICROSECOND)",
            "days_between": "DATEDIFF({0}, {1})",
            "micros_between": "TIMESTAMPDIFF(MICROSECOND, {1}, {0})",
            "ascending": "{0} IS NULL, {0}",
            # A window sorts by the first kilobyte of a text only.
            "partition:text": "UNHEX(SHA2({0}, 256))",
        }

    def text(self, value: str) -> str:
        # What a backslash means depends on `sql_mode`, and hexadecimal on nothing.
        plain = re.fullmatch(r"[ -\[\]-~]+", value)
        written = super().text(value) if plain else f" X'{value.encode().hex()}'"
        return f"(_utf8mb4{written} COLLATE {self.collation})"


MYSQL, MARIADB = MySql("utf8mb4_0900_bin"), MySql("utf8mb4_nopad_bin")
