"""What several formats say in the same way, and how tabvet says it."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from tabvet.contract.formats.nodes import Node
from tabvet.contract.formats.translation import Draft, Terms
from tabvet.model import grammar
from tabvet.model.types import Scalar
from tabvet.model.values import spell

_ANYTHING = r"[\s\S]*"
_ESCAPE_OR_CLASS = r"\\.|\[\^?\]?(?:\\.|[^]\\])*\]"
_WORD = r"\p{L}\p{N}_"
_BASE64 = "[0-9A-Za-z+/]"
_LABEL = "[0-9A-Za-z](?:[0-9A-Za-z-]{0,61}[0-9A-Za-z])?"
_TEXT_PATTERNS = {
    "uri": r"[A-Za-z][0-9A-Za-z+.-]*:\S*",
    "hostname": rf"{_LABEL}(?:\.{_LABEL})*\.?",
    "base64": f"(?:{_BASE64}{{4}})*(?:{_BASE64}{{2}}==|{_BASE64}{{3}}=)?",
}
_STORED_TYPES = {
    "bool": "bool|boolean",
    "int": "u?(tiny|small|medium|big|huge)?(int|integer|serial)[0-9]*|long|short",
    "real": "float[0-9]*|double( precision)?|real|(big)?numeric|decimal|number",
    "date": "date",
    "datetime": r"(timestamp|datetime)[\w ]*",
    "time": "time",
    "text": "n?(var)?char2?|character( varying)?|bpchar|text|str|string|uuid",
}


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Scalar) -> str:
    """For a condition, in which quoted text takes the type of what it is compared with."""
    return spell(value) if not isinstance(value, str) else "'" + value.replace("'", "''") + "'"


def stored_type(name: str | None) -> Terms:
    """A database's or a frame's name for a type, as a column's options: none if it is unknown."""
    written = (name or "").strip().lower().removesuffix("type")
    if exact := re.fullmatch(r"(?:decimal|numeric|number) ?\( ?(\d+)(?: ?, ?(\d+))? ?\)", written):
        precision, scale = int(exact[1]), int(exact[2] or 0)
        if scale <= precision <= 38:
            return {"type": "decimal", "precision": precision, "scale": scale}
    bare = re.sub(r" ?[(\[][^)\]]+[)\]]", "", written)
    return next(
        ({"type": t} for t, names in _STORED_TYPES.items() if re.fullmatch(names, bare)), {}
    )


def _has_alternatives(pattern: str) -> bool:
    """Whether there is a `|` outside all parentheses."""
    depth = 0
    for mark in re.findall("[()|]", re.sub(_ESCAPE_OR_CLASS, "", pattern)):
        depth += {"(": 1, ")": -1, "|": 0}[mark]
        if mark == "|" and not depth:
            return True
    return False


def searching(pattern: str) -> str:
    """The pattern that matches a whole value wherever `pattern` matches part of it."""
    if _has_alternatives(pattern) or re.match(r"\(\?[a-z]+\)", pattern):
        return f"{_ANYTHING}(?:{pattern}){_ANYTHING}"
    ends = re.sub(_ESCAPE_OR_CLASS, "_", pattern).endswith("$")
    pattern = pattern[:-1] if ends else pattern + _ANYTHING
    return pattern[1:] if pattern.startswith("^") else _ANYTHING + pattern


def anchored(pattern: str) -> str:
    """The pattern that is found in a value just where `pattern` matches all of it."""
    return f"^(?:{pattern})$" if _has_alternatives(pattern) else f"^{pattern}$"


def with_unicode_words(pattern: str) -> str:
    r"""In Python and XML Schema, `\w` takes the é of José. In tabvet it is ASCII."""

    def widened(token: re.Match[str]) -> str:
        if token[0].startswith("["):
            return re.sub(r"\\.", lambda m: _WORD if m[0] == r"\w" else m[0], token[0])
        return {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}.get(token[0], token[0])

    return re.sub(_ESCAPE_OR_CLASS, widened, pattern)


def add_text_format(draft: Draft, node: Node, column: str, format: str) -> bool:
    """Add the rule for a named format of text, if there is one."""
    if format in ("email", "uuid", "ipv4", "ipv6"):
        draft.add(node, "kind", column=column, of=format)
    elif pattern := _TEXT_PATTERNS.get(format):
        draft.add(node, "regex", name=f"{format}:{column}", column=column, pattern=pattern)
    else:
        return False
    return True


def canonical(value: Scalar, column: Terms) -> Scalar:
    """A date or time that is written in its column's format, in the standard spelling."""
    try:
        moment = datetime.strptime(spell(value), column["format"])
    except (KeyError, ValueError, re.error):
        return value
    return spell({"date": moment.date(), "time": moment.time()}.get(column["type"], moment))


def add_bounds(
    draft: Draft,
    node: Node,
    column: str,
    low: Scalar | None,
    high: Scalar | None,
    strict: tuple[bool, bool] = (False, False),
    **common: Any,
) -> None:
    """Add the rule for bounds on each value, of which either may be absent or `strict`."""
    if low is None and high is None:
        return
    options = type_by_example(draft, node, column, high if low is None else low)
    low, high = (None if bound is None else canonical(bound, options) for bound in (low, high))
    sides = [
        (f"{sign}{'' if exclusive else '='}", bound)
        for sign, bound, exclusive in zip("><", (low, high), strict, strict=True)
        if bound is not None
    ]
    if all("=" in sign for sign, _ in sides):
        draft.add(node, "range", column=column, min=low, max=high, **common)
        return
    condition = " and ".join(f"{identifier(column)} {s} {literal(bound)}" for s, bound in sides)
    name = common.pop("name", None) or f"range:{column}"
    draft.add(node, "assert", name=name, condition=condition, **common)


def add_limits(draft: Draft, limits: Node, column: str) -> None:
    """Add the bounds and lengths that ODCS and Frictionless both take from JSON Schema."""
    with draft.carrying(limits, "range", column):
        low, high, above, below = (
            limits[key].scalar
            for key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
        )
        # In the older form, these say whether `minimum` and `maximum` are exclusive.
        add_bounds(draft, limits, column, low, high, (above is True, below is True))
        above, below = (None if isinstance(bound, bool) else bound for bound in (above, below))
        add_bounds(draft, limits, column, above, below, (True, True))
    if limits["minLength"] or limits["maxLength"]:
        shortest, longest = limits["minLength"].value, limits["maxLength"].value
        draft.add(limits, "length", column=column, min=shortest, max=longest)


def type_by_example(draft: Draft, node: Node, column: str, example: object) -> Terms:
    """A column's options. With no type, it gets that of a value that it is compared with."""
    options = draft.column(column, node)
    if "type" not in options and column not in draft.unparsed:
        shapes = {"real": grammar.REAL, "date": grammar.DATE, "datetime": grammar.DATETIME}
        for kind, shape in (shapes | {"time": grammar.TIME}).items():
            if re.fullmatch(shape, spell(example)):
                draft.columns[column] = options = {"type": kind, **options}
                draft.translation.change(node, f"{column} is given the type {kind}, to compare it")
    return options


def type_by_conditions(draft: Draft) -> None:
    """Type the columns that conditions use as numbers, which in a text file would be text."""
    import sqlglot

    for node, terms in draft.rules:
        for condition in filter(None, (terms.get("where"), terms.get("condition"))):
            with suppress(sqlglot.errors.SqlglotError, RecursionError):  # refused later, by name
                for column in sqlglot.parse_one(condition).find_all(sqlglot.exp.Column):
                    _type_by_use(draft, node, column)


def _type_by_use(draft: Draft, node: Node, column: Any) -> None:
    if (use := column.parent) is None:
        return
    others = [each for each in use.iter_expressions() if each is not column]
    ordered = use.key in ("lt", "lte", "gt", "gte", "between")
    compared = ordered or use.key in ("eq", "neq", "in", "nullsafeeq", "nullsafeneq")
    if _is_arithmetic(use) or (compared and any(o.is_number or _is_arithmetic(o) for o in others)):
        type_by_example(draft, node, column.name, 0)
    elif ordered and not any(each.is_string for each in others):
        note_untyped(draft, node, column.name)


def _is_arithmetic(use: Any) -> bool:
    """Dates are subtracted, and have constants added, so those tell nothing."""
    if use.key == "add":
        return all(each.key == "column" or _is_arithmetic(each) for each in use.iter_expressions())
    return use.key in ("mul", "div", "mod", "abs", "round")


def note_untyped(draft: Draft, node: Node, column: str) -> None:
    if "type" not in draft.columns.get(column, {}):
        text = f"in a text file, {column} needs a type to be ordered as a number or a date"
        draft.translation.change(node, text)
