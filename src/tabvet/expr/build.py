"""Build well-typed trees: constants, logic and comparisons.

Wherever an operand is expected, a Python value will do. Text constants take the type of what they
meet, so `ge(day, "2026-01-01")` compares dates.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from numbers import Integral
from typing import Any

from tabvet.expr.tree import Call, Expr, Field, Literal, Op
from tabvet.model import types
from tabvet.model.errors import ContractError
from tabvet.model.types import BOOL, MAX_DIGITS, NULL, REAL, TEXT, Type
from tabvet.model.values import DESCRIPTIONS, Value, read_value

Operand = Expr | Value

TRUE, FALSE, UNKNOWN = Literal(BOOL, True), Literal(BOOL, False), Literal(BOOL, None)


def call(op: Op, type: Type, *args: Expr, options: tuple[Any, ...] = ()) -> Expr:
    return Call(type, op, args, options)


def lit(value: Operand) -> Expr:
    """A constant of the value's own type; an expression is returned as it is."""
    if isinstance(value, Expr):
        return value
    if value is None or type(value) is bool:
        return Literal(NULL if value is None else BOOL, value)
    if isinstance(value, float) and abs(value) < 1e18:
        return lit(Decimal(str(value)))
    if isinstance(value, Decimal):
        return _number(value)
    if isinstance(value, int | Integral) and not isinstance(value, bool):  # NumPy's too
        return _number(int(value))
    if isinstance(value, datetime) and value.tzinfo:
        return Literal(types.INSTANT, value.astimezone(UTC).replace(tzinfo=None))
    known = {float: REAL, str: TEXT, datetime: types.WALL_CLOCK, date: types.DATE, time: types.TIME}
    for cls, kind in known.items():
        if isinstance(value, cls):
            return Literal(kind, value)
    raise ContractError(f"a {type(value).__name__} is not a single number, text, date or time")


def _number(value: int | Decimal) -> Expr:
    exact = Decimal(value)
    scale = max(-int(exact.as_tuple().exponent), 0)
    if max(exact.adjusted() + 1, 0) + scale > MAX_DIGITS:
        return Literal(REAL, float(exact))
    return Literal(Type("decimal", scale), exact) if scale else Literal(types.INT, int(exact))


def require(operand: Operand, *kinds: types.Kind) -> Expr:
    """The operand, which must be of one of these kinds. The first names them in a refusal."""
    value = lit(operand)
    if value.type.kind in kinds:
        return value
    if value.type == NULL:
        return Literal(Type(kinds[0]), None)
    if isinstance(value, Literal) and value.type == TEXT:
        try:
            return lit(read_value(str(value.value), kinds[0]))
        except ValueError as error:
            raise ContractError(str(error)) from None
    wanted = DESCRIPTIONS.get(kinds[0], kinds[0]).split(" (")[0]
    names = [field.name for field in value.fields]
    if len(names) != 1:
        raise ContractError(f"expected {wanted}, found {value.type}")
    raise ContractError(
        f"column {names[0]!r} is {value.type} here, but {wanted} is needed. "
        f"Give the column its type in the contract, such as {{type: {kinds[0]}}}."
    )


def number(operand: Operand) -> Expr:
    return require(operand, "real", "int", "decimal")


def unify(*operands: Operand) -> list[Expr]:
    """The operands, converted to the one type in which all can be compared."""
    values = [lit(operand) for operand in operands]
    first = values[0].type if values else NULL
    if all(value.type in (first, NULL) for value in values):
        return [value if value.type == first else Literal(first, None) for value in values]
    typed = [value for value in values if value.type not in (NULL, TEXT)]
    if not typed:
        common = TEXT if any(value.type == TEXT for value in values) else NULL
        return [value if value.type == common else Literal(common, None) for value in values]
    first = typed[0].type
    if first.is_number:
        values = [value if value.type == NULL else number(value) for value in values]
    elif first.has_date:
        values = [require(value, first.kind, "date", "datetime") for value in values]
    else:
        values = [require(value, first.kind) for value in values]
    common = _widest(values)
    return [convert(value, common) for value in values]


def _widest(values: Sequence[Expr]) -> Type:
    order = ["null", "int", "decimal", "real", "date", "datetime"]
    # A column's zone outranks a constant's, so bare times are read in the column's zone.
    return max(
        values,
        key=lambda value: (
            order.index(value.type.kind) if value.type.kind in order else len(order),
            value.type.scale,
            bool(value.type.zone),
            not isinstance(value, Literal),
        ),
    ).type


def convert(value: Expr, wider: Type) -> Expr:
    """Widen int to decimal to real, or a date to a wall-clock time to an instant."""
    if value.type == wider or (value.type.zone and wider.zone):
        return value
    if value.type == NULL or (isinstance(value, Literal) and value.value is None):
        return Literal(wider, None)
    if wider.is_number:
        if isinstance(value, Literal):
            return Literal(wider, (float if wider == REAL else Decimal)(str(value.value)))
        return call("as_real" if wider == REAL else "as_decimal", wider, value)
    if value.type == types.DATE:
        value = call("midnight_of", types.WALL_CLOCK, value)
    return call("to_utc", wider, value, options=(wider.zone,)) if wider.zone else value


def compare(op: Op, left: Operand, right: Operand) -> Expr:
    left, right = lit(left), lit(right)
    if (exact := _without_quotient(left, right)) is not None:
        left, right = exact
    elif (exact := _without_quotient(right, left)) is not None:
        right, left = exact
    left, right = unify(left, right)
    if left.type == NULL:
        return UNKNOWN
    if left.type == types.OTHER:
        raise ContractError("nested and binary values cannot be compared")
    return call(op, BOOL, left, right)


def _without_quotient(quotient: Expr, other: Expr) -> tuple[Expr, Expr] | None:
    """Compare `a / b` with `c` as `a * sign(b)` with `c * |b|`, so that no float is involved."""
    if not (isinstance(quotient, Call) and quotient.op == "div"):
        return None
    from tabvet.expr.functions import absolute, multiply, sign

    top, bottom = quotient.args
    if not (top.type.is_exact and bottom.type.is_exact and other.type.is_exact):
        return None
    if other.type.scale + bottom.type.scale > 24:
        return None
    return multiply(top, null_if(sign(bottom), 0)), multiply(other, absolute(bottom))


def eq(left: Operand, right: Operand) -> Expr:
    return compare("eq", left, right)


def ne(left: Operand, right: Operand) -> Expr:
    return compare("ne", left, right)


def lt(left: Operand, right: Operand) -> Expr:
    return compare("lt", left, right)


def le(left: Operand, right: Operand) -> Expr:
    return compare("le", left, right)


def gt(left: Operand, right: Operand) -> Expr:
    return compare("gt", left, right)


def ge(left: Operand, right: Operand) -> Expr:
    return compare("ge", left, right)


def between(value: Expr, low: Operand, high: Operand) -> Expr:
    """Within inclusive bounds, of which either may be None."""
    bounds = ((ge, low), (le, high))
    return all_of(holds(value, bound) for holds, bound in bounds if bound is not None)


def is_in(value: Expr, choices: Iterable[Operand]) -> Expr:
    if value.type == NULL:
        return UNKNOWN
    value, *others = unify(value, *choices)
    constants = [c.value for c in others if isinstance(c, Literal) and c.value is not None]
    computed = [c for c in others if not isinstance(c, Literal) or c.value is None]
    listed = [call("in", BOOL, value, options=tuple(dict.fromkeys(constants)))] if constants else []
    return any_of([*listed, *(eq(value, choice) for choice in computed)])


def not_(condition: Operand) -> Expr:
    condition = require(condition, "bool")
    if isinstance(condition, Literal):
        return condition if condition.value is None else lit(not condition.value)
    if isinstance(condition, Call) and condition.op == "not":
        return condition.args[0]
    return call("not", BOOL, condition)


def all_of(conditions: Iterable[Operand]) -> Expr:
    return _join("and", conditions, neutral=TRUE)


def any_of(conditions: Iterable[Operand]) -> Expr:
    return _join("or", conditions, neutral=FALSE)


def _join(op: Op, conditions: Iterable[Operand], neutral: Expr) -> Expr:
    parts = [c for c in dict.fromkeys(require(c, "bool") for c in conditions) if c != neutral]
    # Pairing keeps the tree shallow, however many conditions there are.
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=False)
        parts = [call(op, BOOL, *pair) for pair in pairs] + parts[len(parts) // 2 * 2 :]
    return parts[0] if parts else neutral


def is_null(value: Expr) -> Expr:
    if isinstance(value, Literal):
        return lit(value.value is None)
    return call("is_null", BOOL, value)


def is_present(value: Expr) -> Expr:
    return not_(is_null(value))


def if_(condition: Operand, then: Operand, otherwise: Operand = None) -> Expr:
    """`then` where the condition is true; `otherwise` where it is false or unknown."""
    condition = require(condition, "bool")
    then, otherwise = unify(then, otherwise)
    if isinstance(condition, Literal) or then == otherwise:
        return then if condition == TRUE else otherwise
    return call("if", then.type, condition, then, otherwise)


def coalesce(*operands: Operand) -> Expr:
    values = unify(*operands)
    return values[0] if len(values) == 1 else call("coalesce", values[0].type, *values)


def null_if(value: Operand, unwanted: Operand) -> Expr:
    return if_(eq(value, unwanted), None, value)


def fields_of(*expressions: Expr) -> tuple[Field, ...]:
    return tuple(dict.fromkeys(field for each in expressions for field in each.fields))


def only_where_present(value: Expr, condition: Expr) -> Expr:
    """The condition, made unknown where the value is missing, unless it is so by itself."""
    return condition if needs(condition, value) else if_(is_present(value), condition)


def needs(node: Expr, value: Expr) -> bool:
    """Whether `node` is sure to be null wherever `value` is."""
    if node == value or not isinstance(node, Call):
        return node == value
    if node.op in ("is_null", "if", "coalesce"):
        return False
    return (all if node.op in ("and", "or") else any)(needs(arg, value) for arg in node.args)


def not_true(condition: Expr) -> Expr:
    """Whether a condition is false or unknown, in a form that an index or statistics can settle."""
    if isinstance(condition, Call):
        first, *rest = condition.args
        if condition.op == "not" and isinstance(first, Call) and first.op == "is_null":
            return first
        if condition.op == "if" and rest[1] == UNKNOWN:
            return any_of([not_true(first), not_true(rest[0])])
    if isinstance(condition, Literal):
        return lit(not condition.value)
    return not_(coalesce(condition, False))
