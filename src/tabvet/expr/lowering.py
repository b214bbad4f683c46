"""Operations restated in simpler ones, so that a SQL dialect has few to provide.

The steps named here that are not in the tree's own list are described in `to_sql.STANDARD`.
"""

from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import Any, cast

from tabvet.expr import build, functions
from tabvet.expr.build import FALSE, TRUE, if_, lit
from tabvet.expr.tree import Call, Expr, Literal, Op
from tabvet.model import grammar
from tabvet.model.types import BOOL, INT, INTERVAL, REAL, TEXT, UTC, WALL_CLOCK, Type

_LARGEST_REAL = 1.7976931348623157e308
_LEAP = "(?:0[48]|[2468][048]|[13579][26])"
# Only days that exist, since some databases raise on the others and some move them.
_DAY = (
    f"(?:{grammar.YEAR}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    f"|(?:0[13578]|1[02])-31)|(?:[0-9]{{2}}{_LEAP}|{_LEAP}00)-02-29)"
)
_MIDNIGHT = "00:00:00.000000"
# These have a value wherever their arguments have one.
# fmt: off
_TOTAL = frozenset({
    "not", "eq", "ne", "lt", "le", "gt", "ge", "in", "matches", "length", "lower", "upper", "trim",
    "abs", "as_real", "as_text", "date_of", "midnight_of", "to_local", "part",
})
# fmt: on


def step(name: str, type: Type, *args: Expr, options: tuple[Any, ...] = ()) -> Expr:
    return Call(type, cast(Op, name), args, options)


def lowered(node: Call) -> Expr | None:
    """The same value by simpler steps, or None if the node is to be written as it is."""
    lenient = node.op in ("and", "or", "if", "when", "coalesce", "is_null", "is_present")
    if not lenient and any(map(_is_null, node.args)):
        return Literal(node.type, None)
    rewrite = _REWRITES.get(node.op)
    return rewrite(node, *node.args) if rewrite else None


def known(value: Expr) -> Expr:
    """True just where the value is not null, without computing it where that can be helped."""
    if isinstance(value, Call):
        if value.op == "is_null":
            return TRUE
        if value.op in _TOTAL or _is_in_utc(value):
            return build.all_of(map(known, value.args))
        if value.op in ("and", "or") and known(value.args[0]) == known(value.args[1]):
            return known(value.args[0])
        if value.op == "if" and _is_null(value.args[2]):
            return _both(value.args[0], known(value.args[1]))
    return build.is_present(value)


def fails(condition: Expr) -> Expr:
    """True just where the condition is false."""
    if isinstance(condition, Call) and condition.op == "if" and _is_null(condition.args[2]):
        return _both(condition.args[0], fails(condition.args[1]))
    return FALSE if _is_null(condition) else build.not_(condition)


def _both(first: Expr, second: Expr) -> Expr:
    return FALSE if second == FALSE else build.all_of([first, second])


def _is_null(value: Expr) -> bool:
    return isinstance(value, Literal) and value.value is None


def _is_call(value: Expr, op: str) -> bool:
    return isinstance(value, Call) and value.op == op


def _is_in_utc(node: Call) -> bool:
    return node.op in ("to_utc", "to_local") and node.options == (UTC,)


def _not(node: Call, condition: Any) -> Expr | None:
    return step("is_present", BOOL, *condition.args) if _is_call(condition, "is_null") else None


def _if(node: Call, condition: Expr, then: Expr, otherwise: Expr) -> Expr | None:
    if _is_null(then) and condition == step("is_nan", BOOL, otherwise):
        return step("without_nan", REAL, otherwise)
    return step("when", node.type, condition, then) if _is_null(otherwise) else None


def _arithmetic(node: Call, left: Expr, right: Expr) -> Expr | None:
    """Infinity less infinity is no number. The option marks the step as seen to."""
    if node.type != REAL or node.options:
        return None
    return step("without_nan", REAL, step(node.op, REAL, left, right, options=(0,)))


def _divide(node: Call, top: Expr, bottom: Expr) -> Expr:
    reals = (build.convert(top, REAL), build.convert(bottom, REAL))
    return step("without_nan", REAL, step("quotient", REAL, *reals))


def _round(node: Call, value: Expr) -> Expr | None:
    """Databases round a real half to even, or by its decimal digits."""
    if node.type != REAL:
        return None
    factor = Literal(REAL, 10.0 ** node.options[0])
    size = _raw("mul", functions.absolute(value), factor)
    below = functions.rounded("floor", size)
    half = build.ge(_raw("sub", size, below), 0.5)
    nearest = step("quotient", REAL, _raw("add", below, if_(half, _real(1), _real(0))), factor)
    signed = _raw("mul", nearest, if_(build.lt(value, 0), _real(-1), _real(1)))
    return if_(build.le(size, _LARGEST_REAL), signed, value)


def _real(value: float) -> Expr:
    return Literal(REAL, float(value))


def _raw(op: str, left: Expr, right: Expr) -> Expr:
    return step(op, REAL, left, right, options=(0,))


def _finite(value: Expr) -> Expr:
    return if_(build.le(functions.absolute(value), _LARGEST_REAL), value)


def _as_int(node: Call, value: Expr) -> Expr:
    cut = if_(build.lt(value, 0), *(functions.rounded(op, value) for op in ("ceil", "floor")))
    if value.type != REAL:
        return step("as_decimal", Type("decimal"), cut)
    return step("whole", INT, if_(build.lt(functions.absolute(value), _real(2**63)), cut))


def _as_text(node: Call, value: Expr) -> Expr | None:
    return if_(value, "true", if_(build.not_(value), "false")) if value.type == BOOL else None


def _concat(node: Call, *parts: Expr) -> Expr | None:
    if len(parts) == 2:
        return None
    return reduce(lambda left, right: step("concat", TEXT, left, right), parts)


def _substring(node: Call, text: Expr) -> Expr:
    start, size = node.options
    length = functions.length(text)
    if start > 0:
        return step("slice", TEXT, text, lit(start), length if size is None else lit(size))
    # Counted from the end, it may start before the text does. That part of it is empty.
    before = step("plus", INT, length, lit(start))
    inside = build.ge(before, 0)
    first = if_(inside, step("plus", INT, before, lit(1)), 1)
    if size is None:
        return step("slice", TEXT, text, first, length)
    reach = step("plus", INT, before, lit(size))
    return step("slice", TEXT, text, first, if_(inside, size, if_(build.gt(reach, 0), reach, 0)))


def _to_utc(node: Call, wall: Expr) -> Expr:
    """Databases differ over hours that repeat or are skipped, but agree on what a clock shows.

    So try the offsets of the day before and the day after, and keep the first that reads back.
    """
    if _is_in_utc(node):
        return wall

    def shown(instant: Expr) -> Expr:
        return step("to_local", WALL_CLOCK, instant, options=node.options)

    def candidate(days: int) -> Expr:
        near = _shifted(wall, Literal(INTERVAL, days * functions.DAY_MICROS))
        instant = _shifted(wall, step("micros_between", INTERVAL, near, shown(near)))
        return step("when", node.type, step("eq", BOOL, shown(instant), wall), instant)

    return step("coalesce", node.type, candidate(-1), candidate(1))


def _shifted(moment: Expr, micros: Expr) -> Expr:
    return step("add_micros", WALL_CLOCK, moment, micros)


def _conforming(text: Expr, pattern: str, value: Callable[[Expr], Expr]) -> Expr:
    bare = functions.text_function("trim", text)
    return if_(functions.shaped(bare, pattern), value(bare))


def _reader(pattern: str) -> Callable[[Call, Expr], Expr]:
    return lambda node, text: step("read", node.type, _conforming(text, pattern, lambda bare: bare))


def _parse_bool(node: Call, text: Expr) -> Expr:
    either = "[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]"
    return _conforming(text, either, lambda bare: build.eq(functions.length(bare), 4))


def _parse_decimal(node: Call, text: Any) -> Expr:
    precision, scale = node.options[0], node.type.scale
    if not (_is_call(text, "as_text") and (number := text.args[0]).type.is_exact):
        return _reader(grammar.decimal(precision, scale))(node, text)
    nearest = functions.rounded("round", number, scale)
    fits = [] if nearest == number else [build.eq(nearest, number)]
    if precision - scale + number.type.scale < 38:
        fits.append(build.lt(functions.absolute(number), Decimal(10 ** (precision - scale))))
    return step("as_decimal", node.type, if_(build.all_of(fits), number))


def _padded(clock: Expr, filler: str) -> Expr:
    """The text, continued by as much of the filler as it lacks."""
    start = step("plus", INT, functions.length(clock), lit(1))
    return functions.concat(clock, step("slice", TEXT, lit(filler), start, lit(len(filler))))


def _parse_time(node: Call, text: Expr) -> Expr:
    full = _conforming(text, grammar.TIME, lambda bare: _padded(bare, _MIDNIGHT))
    return step("read", node.type, full)


def _parse_datetime(node: Call, text: Expr) -> Expr:
    bare = functions.text_function("trim", text)
    valid = functions.shaped(bare, f"{_DAY}[T ]{grammar.TIME}{grammar.OFFSET}?")
    clock = step("first_match", TEXT, bare, options=("^.{11}[0-9:.]{5,15}",))
    full = _padded(functions.replace(clock, "T", " "), f"0000-00-00 {_MIDNIGHT}")
    wall = step("read", WALL_CLOCK, if_(valid, full))
    ending = step("first_match", TEXT, bare, options=("[+-][0-9]{2}:?(?:[0-9]{2})?$",))
    signed = _padded(functions.replace(ending, ":", ""), "+0000")
    hours, minutes = (step("read", INT, functions.substring(signed, at, 2)) for at in (2, 4))
    size = functions.add(functions.multiply(hours, 60), minutes)
    ahead = if_(build.eq(functions.substring(signed, 1, 1), "+"), -60_000_000, 60_000_000)
    shifted = _shifted(wall, functions.multiply(size, ahead))
    zoned = step("to_utc", WALL_CLOCK, wall, options=(node.type.zone or UTC,))
    if node.type.zone != UTC:
        zoned = if_(functions.shaped(bare, ".*Z"), wall, zoned)
    return if_(functions.shaped(bare, ".{16,}[+-][0-9]{2}(?::?[0-9]{2})?"), shifted, zoned)


_REWRITES: dict[str, Callable[..., Expr | None]] = {
    "not": _not,
    "if": _if,
    **dict.fromkeys(("add", "sub", "mul", "mod"), _arithmetic),
    "div": _divide,
    "round": _round,
    "sqrt": lambda node, value: step("root", REAL, if_(build.ge(value, 0), _finite(value))),
    "as_int": _as_int,
    "as_text": _as_text,
    "concat": _concat,
    "substring": _substring,
    "to_utc": _to_utc,
    "to_local": lambda node, instant: instant if _is_in_utc(node) else None,
    "parse_bool": _parse_bool,
    "parse_int": _reader(grammar.INT),
    "parse_real": lambda node, text: _finite(_reader(grammar.REAL)(node, text)),
    "parse_decimal": _parse_decimal,
    "parse_date": _reader(_DAY),
    "parse_time": _parse_time,
    "parse_datetime": _parse_datetime,
}
