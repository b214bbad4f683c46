"""Build well-typed trees: arithmetic, text, calendar and casts."""

import re

from tabvet.expr.build import (
    Operand,
    call,
    coalesce,
    compare,
    convert,
    gt,
    if_,
    is_present,
    lit,
    lt,
    number,
    require,
    unify,
)
from tabvet.expr.patterns import portable
from tabvet.expr.tree import DatePart, Expr, Literal, Op
from tabvet.model import grammar
from tabvet.model.errors import ContractError
from tabvet.model.types import (
    BOOL,
    DATE,
    INT,
    INTERVAL,
    MAX_DIGITS,
    MONTHS,
    REAL,
    TEXT,
    TIME,
    UTC,
    WALL_CLOCK,
    Type,
)

DAY_MICROS = 86_400_000_000


def add(left: Operand, right: Operand) -> Expr:
    left, right = lit(left), lit(right)
    if right.type.has_date or (left.type in (INTERVAL, MONTHS) and left.type != right.type):
        left, right = right, left
    if left.type.has_date or (right.type in (INTERVAL, MONTHS) and left.type != right.type):
        return _shift(moment(left), right)
    return _arithmetic("add", left, right)


def subtract(left: Operand, right: Operand) -> Expr:
    left, right = lit(left), lit(right)
    if right.type.has_date or (left.type.has_date and right.type == TEXT):
        left, right = unify(moment(left), moment(right))
        if left.type == DATE:
            return call("days_between", INT, left, right)
        return call("micros_between", INTERVAL, left, right)
    if left.type.has_date or right.type in (INTERVAL, MONTHS):
        return add(left, negate(right))
    return _arithmetic("sub", left, right)


def _arithmetic(op: Op, left: Expr, right: Expr) -> Expr:
    if not left.type == right.type == INTERVAL:
        left, right = unify(number(left), number(right))
    return call(op, left.type, left, right)


def multiply(left: Operand, right: Operand) -> Expr:
    left, right = lit(left), lit(right)
    for span, count in ((left, right), (right, left)):
        if span.type in (INTERVAL, MONTHS):
            return call("mul", span.type, span, require(count, "int"))
    left, right = number(left), number(right)
    if REAL in (left.type, right.type) or left.type == right.type == INT:
        return _arithmetic("mul", left, right)
    if (scale := left.type.scale + right.type.scale) > MAX_DIGITS - 10:
        raise ContractError("this product has too many decimals. Give its columns a 'scale'.")
    return call("mul", Type("decimal", scale), left, right)


def divide(left: Operand, right: Operand) -> Expr:
    return call("div", REAL, number(left), number(right))


def remainder(left: Operand, right: Operand) -> Expr:
    return _arithmetic("mod", lit(left), lit(right))


def negate(operand: Operand) -> Expr:
    value = lit(operand)
    if isinstance(value, Literal) and isinstance(value.value, int) and value.type != BOOL:
        return Literal(value.type, -value.value)
    return multiply(value, -1)


def absolute(operand: Operand) -> Expr:
    value = require(operand, "real", "int", "decimal", "interval")
    return call("abs", value.type, value)


def sign(operand: Operand) -> Expr:
    value = number(operand)
    return if_(gt(value, 0), 1, if_(lt(value, 0), -1, if_(is_present(value), 0)))


def rounded(op: Op, operand: Operand, places: int = 0) -> Expr:
    """`round`, `floor` or `ceil`."""
    value = number(operand)
    if places < 0:
        raise ContractError("round() takes no negative number of places")
    if value.type.is_exact and places >= value.type.scale:
        return value
    return call(op, value.type, value, options=(places,) if op == "round" else ())


def real_function(op: Op, *operands: Operand) -> Expr:
    """`sqrt`, `power`, `ln` or `exp`."""
    return call(op, REAL, *(convert(number(operand), REAL) for operand in operands))


def extreme(op: Op, *operands: Operand) -> Expr:
    """The least (`le`) or greatest (`ge`) of the values that are present."""
    best, *others = unify(*operands)
    for other in others:
        best = coalesce(if_(compare(op, best, other), best), other, best)
    return best


def text(operand: Operand) -> Expr:
    """The canonical text of a value."""
    value = lit(operand)
    if value.type.kind in ("text", "null", "other"):
        return require(value, "text")
    return call("as_text", TEXT, local(value))


def length(operand: Operand) -> Expr:
    return call("length", INT, text(operand))


def text_function(op: Op, operand: Operand) -> Expr:
    """`lower`, `upper`, `trim`, `ltrim` or `rtrim`."""
    return call(op, TEXT, text(operand))


def concat(*operands: Operand) -> Expr:
    return call("concat", TEXT, *map(text, operands))


def substring(operand: Operand, start: int, size: int | None = None) -> Expr:
    if start == 0 or (size or 0) < 0:
        raise ContractError("positions in text count from 1, and lengths are not negative")
    return call("substring", TEXT, text(operand), options=(start, size))


def replace(operand: Operand, old: str, new: str) -> Expr:
    return call("replace", TEXT, text(operand), options=(old, new)) if old else text(operand)


def matches(operand: Operand, pattern: str) -> Expr:
    """Whether the whole value matches a user's regular expression."""
    return shaped(operand, portable(pattern))


def shaped(operand: Operand, pattern: str) -> Expr:
    """Whether the whole value matches one of our own patterns, which are portable already."""
    return call("matches", BOOL, text(operand), options=(pattern,))


ANY_CHARACTER = "(?:.|\n)"


def like(operand: Operand, pattern: str, escape: str | None = None) -> Expr:
    wildcards = {"%": ANY_CHARACTER + "*", "_": ANY_CHARACTER}
    tokens = re.findall(f"{re.escape(escape)}.|." if escape else ".", pattern, re.DOTALL)
    return shaped(operand, "".join(wildcards.get(t) or grammar.escape(t[-1]) for t in tokens))


def moment(operand: Operand) -> Expr:
    return require(operand, "date", "datetime")


def local(value: Expr) -> Expr:
    """An instant as its own zone's clock shows it. Other values are unchanged."""
    if not value.type.zone:
        return value
    return call("to_local", WALL_CLOCK, value, options=(value.type.zone,))


def date_of(operand: Operand) -> Expr:
    value = moment(operand)
    return value if value.type == DATE else call("date_of", DATE, local(value))


def part(name: DatePart, operand: Operand) -> Expr:
    of_clock = name in ("hour", "minute", "second")
    value = require(operand, "datetime", "time") if of_clock else moment(operand)
    return call("part", INT, local(value), options=(name,))


def _shift(start: Expr, span: Expr) -> Expr:
    if span.type == MONTHS:
        clock = local(start)
        return convert(call("add_months", clock.type, clock, span), start.type)
    if start.type == DATE and span.type == INT:
        return call("add_days", DATE, start, span)
    if span.type != INTERVAL:
        raise ContractError(f"cannot add {span.type} to {start.type}. Add interval '1 day'.")
    if start.type == DATE and isinstance(span, Literal) and isinstance(span.value, int):
        days, rest = divmod(span.value, DAY_MICROS)
        if not rest:
            return _shift(start, lit(days))
    start = convert(start, WALL_CLOCK) if start.type == DATE else start
    return call("add_micros", start.type, start, span)


_PARSERS: dict[str, Op] = {
    "bool": "parse_bool",
    "int": "parse_int",
    "real": "parse_real",
    "date": "parse_date",
    "time": "parse_time",
    "datetime": "parse_datetime",
}


def parse(value: Expr, target: Type, precision: int = MAX_DIGITS) -> Expr:
    """Canonical text as a value; null where it does not fit."""
    if target.kind == "decimal":
        return call("parse_decimal", target, value, options=(precision,))
    return value if target == TEXT else call(_PARSERS[target.kind], target, value)


def cast(operand: Operand, target: Type) -> Expr:
    """SQL's cast, except that a value which does not convert is unknown."""
    value = lit(operand)
    source = value.type
    if source.kind == "null":
        return Literal(target, None)
    if target == TEXT:
        return text(value)
    if isinstance(value, Literal) and source == TEXT:
        return cast(require(value, target.kind), target)
    if source.kind == target.kind and source.scale == target.scale:
        return value
    if source == TEXT:
        return parse(value, Type("datetime", zone=UTC) if target == WALL_CLOCK else target)
    if source == BOOL and target.is_number:
        return convert(if_(value, 1, if_(is_present(value), 0)), target)
    if source.is_number and target == BOOL:
        return compare("ne", value, 0)
    if source.is_number and target == INT:
        return call("as_int", INT, value)
    if source.is_number and target.is_number:
        return convert(value if target == REAL else rounded("round", value, target.scale), target)
    if source.has_date and target.has_date:
        return date_of(value) if target == DATE else convert(value, target)
    if source.kind == "datetime" and target == TIME:
        return call("time_of", TIME, local(value))
    raise ContractError(f"cannot cast {source} to {target}")
