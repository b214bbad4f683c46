"""The tree as Polars expressions."""

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import polars as pl

from tabvet.expr import polars_parsing as parsing
from tabvet.expr.tree import Call, Expr, Field, Literal
from tabvet.model.types import INT, MAX_DIGITS, REAL, UTC, Type

_DTYPES: dict[str, pl.DataType] = {
    "bool": pl.Boolean(),
    "int": pl.Int64(),
    "real": pl.Float64(),
    "text": pl.String(),
    "date": pl.Date(),
    "time": pl.Time(),
    "datetime": pl.Datetime("us"),
    "interval": pl.Int64(),
    "months": pl.Int64(),
}


def dtype_of(type: Type) -> pl.DataType:
    if type.kind == "decimal":
        return pl.Decimal(MAX_DIGITS, type.scale)
    return _DTYPES.get(type.kind, pl.Null())


def col(name: str) -> pl.Expr:
    """The column of exactly this name. `pl.col` reads `*` and `^...$` as patterns."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def to_polars(node: Expr, computed: Mapping[Expr, str] | None = None) -> pl.Expr:
    """`computed` names the columns that already hold the values of some subtrees."""
    if computed and node in computed:
        return col(computed[node])
    if isinstance(node, Field):
        return col(node.name)
    if isinstance(node, Literal):
        huge = node.type == INT and isinstance(node.value, int) and abs(node.value) >= 2**63
        return pl.lit(node.value, dtype=pl.Int128 if huge else dtype_of(node.type))
    assert isinstance(node, Call)
    args = [to_polars(arg, computed) for arg in node.args]
    if parser := parsing.parser_for(node):
        return parser(*args)
    if node.op in _TYPED:
        return _TYPED[node.op](node, *args)
    result: pl.Expr = _PLAIN[node.op](*args, *node.options)
    return result


def _finite(value: pl.Expr) -> pl.Expr:
    return pl.when(value.is_finite()).then(value)


def _real(value: pl.Expr, type: Type) -> pl.Expr:
    # Through text, a decimal becomes the float that the same digits would.
    return (value.cast(pl.String) if type.kind == "decimal" else value).cast(pl.Float64)


def _arithmetic(apply: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> Callable[..., pl.Expr]:
    def compute(node: Call, left: pl.Expr, right: pl.Expr) -> pl.Expr:
        if node.type == REAL:
            return apply(left, right).fill_nan(None)
        if node.type.kind in ("interval", "months"):
            return apply(left, right).cast(pl.Int64, strict=False)
        # Integers wrap silently. Decimals have 38 digits, and raise beyond them.
        exact = pl.Decimal(MAX_DIGITS, node.type.scale)
        return apply(left.cast(exact), right.cast(exact)).cast(
            pl.Int128 if node.type == INT else exact
        )

    return compute


def _remainder(node: Call, left: pl.Expr, right: pl.Expr) -> pl.Expr:
    size = left.abs() % pl.when(right != 0).then(right.abs())
    signed = pl.when(left < 0).then(0 - size).otherwise(size)
    return signed.fill_nan(None) if node.type == REAL else signed


def _divide(node: Call, left: pl.Expr, right: pl.Expr) -> pl.Expr:
    top, bottom = _real(left, node.args[0].type), _real(right, node.args[1].type)
    return (top / pl.when(bottom != 0).then(bottom)).fill_nan(None)


def _is_in(node: Call, value: pl.Expr) -> pl.Expr:
    type = node.args[0].type
    if len(node.options) <= 6 or (type == INT and max(map(abs, node.options)) >= 2**63):
        # A few comparisons beat hashing every value.
        return pl.any_horizontal(value == to_polars(Literal(type, one)) for one in node.options)
    return value.is_in(pl.Series(node.options, dtype=dtype_of(type)).implode())


def _as_text(node: Call, value: pl.Expr) -> pl.Expr:
    formats = {"datetime": "%Y-%m-%d %H:%M:%S%.f", "time": "%H:%M:%S%.f"}
    if format := formats.get(node.args[0].type.kind):
        return value.dt.to_string(format)
    return value.cast(pl.String)


def _as_int(node: Call, value: pl.Expr) -> pl.Expr:
    whole = pl.when(value < 0).then(value.ceil()).otherwise(value.floor())
    return whole.cast(pl.Int64 if node.args[0].type == REAL else pl.Int128, strict=False)


def _to_local(value: pl.Expr, zone: str) -> pl.Expr:
    if zone == UTC:
        return value
    return value.dt.replace_time_zone(UTC).dt.convert_time_zone(zone).dt.replace_time_zone(None)


def _part(value: pl.Expr, name: str) -> pl.Expr:
    method = {"doy": "ordinal_day", "isodow": "weekday"}.get(name, name)
    result: pl.Expr = getattr(value.dt, method)()
    return result.cast(pl.Int64)


def _is_json(value: pl.Expr) -> pl.Expr:
    # In brackets, so that a lone `null` is told from a failure; alone, so that `1,2` is refused.
    is_null = value.str.strip_chars(" \t\r\n") == "null"
    return is_null | pl.when(value.is_not_null()).then(value.str.json_path_match("$").is_not_null())


_PLAIN: dict[str, Callable[..., Any]] = {
    "and": operator.and_,
    "or": operator.or_,
    "not": operator.invert,
    "is_null": pl.Expr.is_null,
    "if": lambda condition, then, otherwise: pl.when(condition).then(then).otherwise(otherwise),
    "coalesce": lambda *values: reduce(pl.Expr.fill_null, values),
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "abs": pl.Expr.abs,
    "round": lambda value, places: value.round(places, mode="half_away_from_zero"),
    "floor": pl.Expr.floor,
    "ceil": pl.Expr.ceil,
    "sqrt": lambda value: _finite(value.sqrt()),
    "power": lambda base, exponent: _finite(base.pow(exponent)),
    "ln": lambda value: _finite(value.log()),
    "exp": lambda value: _finite(value.exp()),
    "is_nan": pl.Expr.is_nan,
    "length": lambda value: value.str.len_chars().cast(pl.Int64),
    "lower": lambda value: value.str.to_lowercase(),
    "upper": lambda value: value.str.to_uppercase(),
    "trim": lambda value: value.str.strip_chars(" "),
    "ltrim": lambda value: value.str.strip_chars_start(" "),
    "rtrim": lambda value: value.str.strip_chars_end(" "),
    "concat": lambda *values: pl.concat_str(values),
    "substring": lambda value, start, size: value.str.slice(start - (start > 0), size),
    "replace": lambda value, old, new: value.str.replace_all(old, new, literal=True),
    "matches": parsing.matches,
    "is_json": _is_json,
    "part": _part,
    "date_of": lambda value: value.dt.date(),
    "time_of": lambda value: value.dt.time(),
    "midnight_of": lambda value: value.cast(pl.Datetime("us")),
    "to_local": _to_local,
    "to_utc": parsing.to_utc,
    "add_days": lambda day, days: (
        (day.cast(pl.Int64) + days).cast(pl.Int32, strict=False).cast(pl.Date)
    ),
    "add_months": lambda value, months: value.dt.offset_by(months.cast(pl.String) + "mo"),
    "add_micros": lambda value, micros: value + micros.cast(pl.Duration("us")),
    "days_between": lambda end, start: end.cast(pl.Int64) - start.cast(pl.Int64),
    "micros_between": lambda end, start: (end - start).dt.total_microseconds(),
    "parse_time": parsing.parse_time,
}
_TYPED: dict[str, Callable[..., pl.Expr]] = {
    "in": _is_in,
    "add": _arithmetic(operator.add),
    "sub": _arithmetic(operator.sub),
    "mul": _arithmetic(operator.mul),
    "div": _divide,
    "mod": _remainder,
    "as_int": _as_int,
    "as_real": lambda node, value: _real(value, node.args[0].type),
    "as_decimal": lambda node, value: value.cast(
        dtype_of(node.type), strict=node.args[0].type != REAL
    ),
    "as_text": _as_text,
    "parse_decimal": lambda node, text: parsing.parse_decimal(
        text, node.options[0], node.type.scale
    ),
    "parse_format": lambda node, text: parsing.parse_format(text, node.options[0], node.type),
}
