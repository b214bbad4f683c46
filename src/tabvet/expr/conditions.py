"""SQL conditions, parsed into the tree. Whatever is not listed here is refused by name."""

import logging
import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, Protocol, get_args

import sqlglot
from sqlglot import exp

from tabvet.expr import build, functions
from tabvet.expr.tree import DatePart, Expr, Literal
from tabvet.model import grammar, types
from tabvet.model.errors import ContractError
from tabvet.model.types import Type
from tabvet.model.values import read_value

# SQLGlot logs a warning for statements that it cannot parse, which we refuse anyway.
logging.getLogger("sqlglot").addHandler(logging.NullHandler())


class _AsWritten(sqlglot.Dialect):
    ORIGINAL_NAME_META_KEY = "name"  # so that a function is refused by the name that was typed


class Names(Protocol):
    """What the names in a condition stand for."""

    def value(self, name: str) -> Expr: ...
    def variable(self, name: str) -> Expr: ...


def parse_condition(text: str, names: Names) -> Expr:
    try:
        condition = _Translator(names)(_syntax(text))
    except RecursionError:
        raise ContractError("this condition is nested too deeply") from None
    if condition.type not in (types.BOOL, types.NULL) and not condition.fields[:1]:
        raise ContractError(f"{text!r} is not a condition: it must be true or false for each row")
    return build.require(condition, "bool")


@lru_cache(maxsize=1024)
def _syntax(text: str) -> Any:
    try:
        statements = [statement for statement in sqlglot.parse(text, _AsWritten) if statement]
    except sqlglot.errors.SqlglotError as error:
        details = getattr(error, "errors", None)
        near = f" near {details[0]['highlight']!r}" if details else ""
        raise ContractError(
            f"cannot read the condition {text!r:.200}{near}. "
            "Text goes in 'single quotes', and an unusual column name in \"double quotes\"."
        ) from None
    if len(statements) != 1:
        raise ContractError(f"{text!r} must be one condition")
    return statements[0]


_BINARY: dict[str, Callable[[Expr, Expr], Expr]] = {
    "eq": build.eq,
    "neq": build.ne,
    "lt": build.lt,
    "lte": build.le,
    "gt": build.gt,
    "gte": build.ge,
    "add": functions.add,
    "sub": functions.subtract,
    "mul": functions.multiply,
    "div": functions.divide,
    "mod": functions.remainder,
    "dpipe": functions.concat,
    "nullif": build.null_if,
    "pow": partial(functions.real_function, "power"),
    "nullsafeeq": lambda a, b: _not_distinct(a, b),
    "nullsafeneq": lambda a, b: build.not_(_not_distinct(a, b)),
}
_UNARY: dict[str, Callable[[Expr], Expr]] = {
    "paren": lambda value: value,
    "not": build.not_,
    "neg": functions.negate,
    "abs": functions.absolute,
    "sign": functions.sign,
    "floor": partial(functions.rounded, "floor"),
    "ceil": partial(functions.rounded, "ceil"),
    "sqrt": partial(functions.real_function, "sqrt"),
    "ln": partial(functions.real_function, "ln"),
    "exp": partial(functions.real_function, "exp"),
    "length": functions.length,
    "lower": partial(functions.text_function, "lower"),
    "upper": partial(functions.text_function, "upper"),
    "date": lambda value: functions.cast(value, types.DATE),
    "dayofyear": partial(functions.part, "doy"),
    "dayofweekiso": partial(functions.part, "isodow"),
    **{name: partial(functions.part, name) for name in get_args(DatePart)},
}
_SEARCHES = {"startswith": "{0}{1}", "endswith": "{1}{0}", "contains": "{1}{0}{1}"}
_CAST_TARGETS = {
    types.BOOL: "BOOLEAN",
    types.INT: "INT BIGINT SMALLINT TINYINT",
    types.REAL: "DOUBLE FLOAT",
    types.TEXT: "TEXT VARCHAR CHAR",
    types.DATE: "DATE",
    types.TIME: "TIME",
    types.WALL_CLOCK: "TIMESTAMP DATETIME TIMESTAMPTZ",
}
_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
_DAY_WITHIN: dict[str, DatePart] = {"week": "isodow", "month": "day", "year": "doy"}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def _not_distinct(left: Expr, right: Expr) -> Expr:
    both_missing = build.all_of([build.is_null(left), build.is_null(right)])
    return build.coalesce(build.eq(left, right), both_missing)


def _refusal(node: Any, what: str | None = None) -> ContractError:
    if what is None and isinstance(node, exp.Func):
        name = (
            node.name
            if isinstance(node, exp.Anonymous)
            else node.meta.get("name") or node.sql_name()
        )
        what = f"the function {name.lower()}()"
    clock = " Use :today or :now, which follow --at." if node.key.startswith("current") else ""
    return ContractError(
        f"{what or repr(node.sql())} is not supported in conditions."
        + (clock or " docs/conditions.md lists what is.")
    )


def _only(node: Any, *parts: str) -> None:
    """Refuse a form with further parts, since ignoring one would change its meaning."""
    flags = ("typed", "safe", "big_int", "safe_div")
    if any(value for key, value in node.args.items() if key not in (*parts, *flags)):
        raise _refusal(node, repr(node.sql()))


class _Translator:
    """One `on_<kind>` method for each kind of SQLGlot node that the tables above do not cover."""

    def __init__(self, names: Names) -> None:
        self.names = names

    def __call__(self, node: Any) -> Expr:
        if node.key in _BINARY:
            return _BINARY[node.key](self(node.this), self(node.expression))
        if node.key in _UNARY:
            _only(node, "this")
            return _UNARY[node.key](self(node.this))
        if node.key in _SEARCHES:
            sought = grammar.escape(self.constant(node.expression, str))
            pattern = _SEARCHES[node.key].format(sought, functions.ANY_CHARACTER + "*")
            return functions.shaped(self(node.this), pattern)
        if (method := getattr(self, f"on_{node.key}", None)) is None:
            raise _refusal(node)
        result: Expr = method(node)
        return build.not_(result) if node.args.get("negate") else result

    def constant(self, node: Any, kind: type) -> Any:
        value = self(node)
        if kind is int:
            value = build.require(value, "int")
        if not (isinstance(value, Literal) and isinstance(value.value, kind)):
            wanted = "a whole number" if kind is int else "quoted text"
            raise ContractError(f"{node.sql()} must be {wanted} here")
        return value.value

    def arguments(self, node: Any) -> list[Expr]:
        return [self(each) for each in (node.this, *node.expressions) if each is not None]

    def on_column(self, node: Any) -> Expr:
        # A dotted name is one column, as flattened documents have them.
        return self.names.value(".".join(part.name for part in node.parts))

    def on_placeholder(self, node: Any) -> Expr:
        return self.names.variable(node.name)

    def on_literal(self, node: Any) -> Expr:
        if node.is_string:
            return build.lit(node.this)
        try:
            return build.lit(read_value(node.this, "real"))
        except ValueError as error:
            raise ContractError(str(error)) from None

    def on_boolean(self, node: Any) -> Expr:
        return build.lit(bool(node.this))

    def on_null(self, node: Any) -> Expr:
        return build.lit(None)

    def on_and(self, node: Any) -> Expr:
        return build.all_of(map(self, node.flatten()))

    def on_or(self, node: Any) -> Expr:
        return build.any_of(map(self, node.flatten()))

    def on_is(self, node: Any) -> Expr:
        value, other = self(node.this), self(node.expression)
        return build.is_null(value) if other.type == types.NULL else _not_distinct(value, other)

    def on_in(self, node: Any) -> Expr:
        _only(node, "this", "expressions")
        return build.is_in(self(node.this), map(self, node.expressions))

    def on_between(self, node: Any) -> Expr:
        _only(node, "this", "low", "high")
        return build.between(self(node.this), self(node.args["low"]), self(node.args["high"]))

    def on_like(self, node: Any, escape: str | None = None) -> Expr:
        value, pattern = self(node.this), self.constant(node.expression, str)
        if node.key == "ilike":
            value, pattern = functions.text_function("lower", value), pattern.lower()
        return functions.like(value, pattern, escape and escape.lower())

    on_ilike = on_like

    def on_escape(self, node: Any) -> Expr:
        if node.this.key not in ("like", "ilike"):
            raise _refusal(node)
        matched = self.on_like(node.this, self.constant(node.expression, str))
        return build.not_(matched) if node.this.args.get("negate") else matched

    def on_regexpfullmatch(self, node: Any) -> Expr:
        _only(node, "this", "expression")
        return functions.matches(self(node.this), self.constant(node.expression, str))

    def on_case(self, node: Any) -> Expr:
        branches = node.args["ifs"]
        tests = [self(branch.this) for branch in branches]
        if node.this:
            tests = [build.eq(self(node.this), test) for test in tests]
        default = node.args.get("default") or exp.Null()
        *results, result = build.unify(*(self(b.args["true"]) for b in branches), self(default))
        for test, then in zip(reversed(tests), reversed(results), strict=True):
            result = build.if_(test, then, result)
        return result

    def on_if(self, node: Any) -> Expr:
        otherwise = node.args.get("false") or exp.Null()
        return build.if_(self(node.this), self(node.args["true"]), self(otherwise))

    def on_coalesce(self, node: Any) -> Expr:
        return build.coalesce(*self.arguments(node))

    def on_least(self, node: Any) -> Expr:
        return functions.extreme("le", *self.arguments(node))

    def on_greatest(self, node: Any) -> Expr:
        return functions.extreme("ge", *self.arguments(node))

    def on_concat(self, node: Any) -> Expr:
        return functions.concat(*self.arguments(node))

    def on_round(self, node: Any) -> Expr:
        _only(node, "this", "decimals")
        places = self.constant(node.args.get("decimals") or exp.Literal.number(0), int)
        return functions.rounded("round", self(node.this), places)

    def on_trunc(self, node: Any) -> Expr:
        _only(node, "this")
        value = self(node.this)
        toward_zero = functions.rounded("ceil", value), functions.rounded("floor", value)
        return build.if_(build.lt(value, 0), *toward_zero)

    def on_datetrunc(self, node: Any) -> Expr:
        unit, day = node.text("unit").lower(), functions.date_of(self(node.this))
        if unit == "day":
            return day
        if unit not in _DAY_WITHIN:
            raise _refusal(node, f"date_trunc() to the {unit}")
        elapsed = functions.subtract(functions.part(_DAY_WITHIN[unit], day), 1)
        return functions.subtract(day, elapsed)

    on_timestamptrunc = on_datetrunc

    def on_trim(self, node: Any) -> Expr:
        _only(node, "this", "position")
        side = str(node.args.get("position")).upper()
        op: Any = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(side, "trim")
        return functions.text_function(op, self(node.this))

    def on_anonymous(self, node: Any) -> Expr:
        name = node.name.lower()
        if name in ("ltrim", "rtrim") and len(node.expressions) == 1:
            return functions.text_function(name, self(node.expressions[0]))
        if name == "date_part" and len(node.expressions) == 2:
            return self.on_extract(
                exp.Extract(this=node.expressions[0], expression=node.expressions[1])
            )
        raise _refusal(node)

    def on_substring(self, node: Any) -> Expr:
        start, size = node.args.get("start") or exp.Literal.number(1), node.args.get("length")
        size = size and self.constant(size, int)
        return functions.substring(self(node.this), self.constant(start, int), size)

    def on_left(self, node: Any) -> Expr:
        return functions.substring(self(node.this), 1, self.constant(node.expression, int))

    def on_right(self, node: Any) -> Expr:
        size = self.constant(node.expression, int)
        return functions.substring(self(node.this), -size or 1, None if size > 0 else size)

    def on_replace(self, node: Any) -> Expr:
        new = self.constant(node.args.get("replacement") or exp.Literal.string(""), str)
        return functions.replace(self(node.this), self.constant(node.expression, str), new)

    def on_cast(self, node: Any) -> Expr:
        _only(node, "this", "to")
        name = node.to.this.name
        if name == "DECIMAL":
            digits = [int(each.name) for each in node.to.expressions]
            scale = digits[1] if len(digits) > 1 else 0 if digits else 18
            return functions.cast(self(node.this), Type("decimal", min(scale, types.MAX_DIGITS)))
        for target, names in _CAST_TARGETS.items():
            if name in names.split():
                return functions.cast(self(node.this), target)
        raise _refusal(node, f"a cast to {node.to.sql().lower()}")

    on_trycast = on_cast

    def on_extract(self, node: Any) -> Expr:
        name: Any = node.this.name.lower()
        value = self(node.expression)
        if name == "dow":
            return functions.remainder(functions.part("isodow", value), 7)
        if name not in get_args(DatePart):
            raise _refusal(node, f"the date part {name!r}")
        return functions.part(name, value)

    def on_interval(self, node: Any) -> Expr:
        written = f"{node.this.name if node.this.key == 'literal' else node.this.sql()} "
        written += node.text("unit")
        found = re.fullmatch(r" *([+-]?[0-9]{1,9}) *([a-z]+?)s? *", written.lower())
        if found and found[2] in _MONTHS:
            return Literal(types.MONTHS, int(found[1]) * _MONTHS[found[2]])
        if found and found[2] in _SECONDS:
            return Literal(types.INTERVAL, int(found[1]) * _SECONDS[found[2]] * 1_000_000)
        units = ", ".join([*_SECONDS, *_MONTHS])
        raise ContractError(f"{node.sql()} must be a whole number of one unit: {units}")
