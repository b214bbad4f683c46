"""The nodes of the tree, and the operations that an engine must provide.

Every operation gives null for a null argument, except `and`, `or`, `if`, `coalesce` and
`is_null`, which follow SQL. None raises on any value: what has no result is null.
Build trees with `tabvet.expr.build`, which checks and reconciles the types.
"""

from __future__ import annotations

import typing
from collections.abc import Iterator

from msgspec import Struct

from tabvet.model.types import Type
from tabvet.model.values import Value

# fmt: off
Op = typing.Literal[
    # logic; `if` is (condition, then, otherwise); `in` has its values in `options`
    "and", "or", "not", "is_null", "if", "coalesce", "eq", "ne", "lt", "le", "gt", "ge", "in",
    # numbers; `div` is real, `mod` takes the dividend's sign, `round` (places) goes away from zero
    "add", "sub", "mul", "div", "mod", "abs", "round", "floor", "ceil",
    "sqrt", "power", "ln", "exp", "is_nan",
    # text, by character; `matches` (pattern) is whole-value; `substring` (start from 1, length)
    # counts a negative start from the end; `replace` is (old, new); trims remove spaces only
    "length", "lower", "upper", "trim", "ltrim", "rtrim", "concat", "substring", "replace",
    "matches", "is_json",
    # calendar; `part` (name) reads a wall clock; `to_local` and `to_utc` take (zone)
    "part", "date_of", "time_of", "midnight_of", "to_local", "to_utc",
    "add_days", "add_months", "add_micros", "days_between", "micros_between",
    # conversion between stored kinds; `as_int` drops the fraction
    "as_int", "as_real", "as_decimal", "as_text",
    # text to value by `model.grammar`, outer spaces ignored; `parse_decimal` takes (precision),
    # `parse_format` (strptime format), and both datetime forms read bare times in the type's zone
    "parse_bool", "parse_int", "parse_real", "parse_decimal",
    "parse_date", "parse_time", "parse_datetime", "parse_format",
]
DatePart = typing.Literal[
    "year", "quarter", "month", "week", "day", "doy", "isodow", "hour", "minute", "second",
]
# fmt: on


class Expr(Struct, frozen=True, cache_hash=True):
    """A typed expression. Equal trees are equal objects, which lets equal measures merge."""

    type: Type

    def walk(self) -> Iterator[Expr]:
        """This node and those below it, each once."""
        seen: set[Expr] = set()
        pending: list[Expr] = [self]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                yield node
                if isinstance(node, Call):
                    pending.extend(reversed(node.args))

    @property
    def fields(self) -> tuple[Field, ...]:
        if isinstance(self, Field):
            return (self,)
        return tuple([node for node in self.walk() if isinstance(node, Field)])

    @property
    def sensitive(self) -> bool:
        return any(field.is_sensitive for field in self.fields)


class Field(Expr, frozen=True):
    """A column as it is stored."""

    name: str
    is_sensitive: bool = False


class Literal(Expr, frozen=True):
    """A constant. Datetimes are naive, in UTC where the type has a zone."""

    value: Value


class Call(Expr, frozen=True):
    """An operation on `args`. `options` are its constant settings, such as a pattern."""

    op: Op
    args: tuple[Expr, ...]
    options: tuple[typing.Any, ...] = ()
