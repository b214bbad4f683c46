"""SQLite has neither patterns nor decimals. Dates and times are text, in one width each."""

import sqlite3
from contextlib import closing
from typing import Any

from tabvet.expr import build, functions
from tabvet.expr.lowering import step
from tabvet.expr.sql_patterns import Inexpressible
from tabvet.expr.to_sql import STANDARD, Dialect
from tabvet.expr.tree import Call, Expr
from tabvet.model.types import BOOL, REAL, Type

# Without the fraction, which SQLite's functions would round.
_MICROS = "(strftime('%s', substr({0}, 1, 19)) * 1000000 + substr({0}, 21))"
_PARTS = {"year": "%Y", "month": "%m", "day": "%d", "doy": "%j"}
_PARTS |= {"hour": "%H", "minute": "%M", "second": "%S"}


def _part(format: str, *modifiers: str) -> str:
    whole = "substr({0}, 1, instr({0} || '.', '.') - 1)"
    return f"CAST(strftime('{format}', {', '.join([whole, *modifiers])}) AS INTEGER)"


class Sqlite(Dialect):
    types = {
        **dict.fromkeys(("bool", "int"), "INTEGER"),
        **dict.fromkeys(("text", "date", "time", "datetime"), "TEXT"),
        "real": "REAL",
    }
    templates = {
        **STANDARD,
        "is_nan": "({0} <> {0})",
        "without_nan": "{0}",
        "widened": "{0}",
        "mod": "({0} % {1})",
        "mod:real": None,
        "beyond_ascii": "(length(CAST({0} AS BLOB)) <> length({0}))",
        "first_match": None,
        "std": None,
        **{f"part:{name}": _part(format) for name, format in _PARTS.items()},
        "part:quarter": f"(({_part('%m')} + 2) / 3)",
        "part:isodow": f"(({_part('%w')} + 6) % 7 + 1)",
        # A week belongs to the year of its Thursday.
        "part:week": "((" + _part("%j", "'-3 days'", "'weekday 4'") + " + 6) / 7)",
        "date_of": "substr({0}, 1, 10)",
        "time_of": "substr({0}, 12)",
        "midnight_of": "({0} || ' 00:00:00.000000')",
        "days_between": "CAST(julianday({0}) - julianday({1}) AS INTEGER)",
        "micros_between": f"({_MICROS} - {_MICROS.replace('{0}', '{1}')})",
    }

    def literal(self, value: Any, type: Type) -> str:
        if not isinstance(value, float):
            return super().literal(value, type)
        with closing(sqlite3.connect(":memory:")) as scratch:
            if scratch.execute(f"SELECT {value!r}").fetchone() != (value,):
                raise Inexpressible("a real that SQLite reads a little off")
        return f"({value!r})" if value < 0 else repr(value)

    def typed(self, written: object, type: Type) -> str:
        self.type(type)
        return f"'{written}'"

    def doubt(self, node: Call) -> Expr | None:
        if node.op in ("lower", "upper"):
            return step("beyond_ascii", BOOL, *node.args)
        if node.op in ("add", "sub", "mul") and node.type != REAL:  # an overflow becomes a real
            reals = (step("as_real", REAL, arg) for arg in node.args)
            return build.gt(functions.absolute(step(node.op, REAL, *reals)), 9e18)
        return None


DIALECT = Sqlite()
