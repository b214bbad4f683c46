"""From plain data to typed options, with messages that name the line and suggest a cure."""

import re
from collections.abc import Mapping
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from tabvet.contract.document import Address, Origin
from tabvet.model.errors import ContractError, did_you_mean
from tabvet.model.values import spell

T = TypeVar("T")

_PLAIN_WORDS = {
    "object": "a mapping, written {key: value}",
    "array": "a list, written [a, b]",
    "str": "text",
    "bool": "true or false",
    "int": "a whole number",
    "float": "a number",
    "null": "nothing",
}


def as_written(value: Any) -> Any:
    """Every scalar as text, so that the option that takes it decides what it means."""
    if type(value) in (str, int, bool):  # nearly all are, and the tests below are slower
        return value if type(value) is str else spell(value)
    if isinstance(value, dict | Mapping):
        return {spell(key): as_written(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = value if isinstance(value, list | tuple) else sorted(value, key=spell)
        return [as_written(item) for item in items]
    if isinstance(value, msgspec.Struct):
        # From the attributes, so that rules inside a table keep their names.
        return as_written({key: getattr(value, key) for key in written_options(value)})
    return None if value is None else spell(value)


def written_options(options: msgspec.Struct) -> dict[str, Any]:
    """The options that are not at their defaults, with the rule's name if it is a rule."""
    name = {"rule": options.rule} if hasattr(options, "rule") else {}
    return name | dict(msgspec.to_builtins(options))


def read_options(kind: type[T], data: Any, origin: Origin, address: Address = ()) -> T:
    """`data`, as `as_written` gives it, converted. A key with no value counts as left out."""
    if data is None or isinstance(data, dict):
        known = getattr(kind, "__struct_encode_fields__", ())
        data = {k: v for k, v in (data or {}).items() if v is not None or k not in known}
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, inner = str(error).partition(" - at `$")
        steps = [
            int(index) if index else key for key, index in re.findall(r"\.(\w+)|\[(\d+)]", inner)
        ]
        message, key = _explain(problem, steps or list(address[-1:]), _type_at(kind, steps))
        raise ContractError(message, where=origin.of((*address, *steps, *key))) from None


def _type_at(kind: Any, steps: list[Any]) -> list[Any]:
    """The types that may stand at a path, with unions and containers opened."""
    found = _opened(kind)
    for step in steps:
        if isinstance(step, str):
            structs = [each for each in found if hasattr(each, "__struct_fields__")]
            fields = [field for each in structs for field in msgspec.structs.fields(each)]
            found = [
                t for field in fields if field.encode_name == step for t in _opened(field.type)
            ]
    return found


def _opened(kind: Any) -> list[Any]:
    if get_origin(kind) in (None, Literal):
        return [kind]
    return [inner for arg in get_args(kind) for inner in _opened(arg)]


def _explain(problem: str, steps: list[Any], types: list[Any]) -> tuple[str, Address]:
    name = next((step for step in reversed(steps) if isinstance(step, str)), None)
    if found := re.fullmatch("Object contains unknown field `(.*)`", problem, re.DOTALL):
        keys = [key for each in types for key in getattr(each, "__struct_encode_fields__", ())]
        hint = did_you_mean(found[1], keys) or _by_prefix(found[1], keys)
        return f"unknown key {found[1]!r}.{hint}", (found[1],)
    if found := re.fullmatch("Object missing required field `(.*)`", problem):
        return f"{found[1]!r} is needed here", ()
    if found := re.fullmatch("Invalid enum value '?(.*?)'?", problem):
        choices = [str(c) for each in types if get_origin(each) is Literal for c in get_args(each)]
        hint = did_you_mean(found[1], choices) or f" Use {', '.join(map(repr, choices))}."
        if name == "version":
            hint = f" This tabvet reads version {choices[-1]}; a later one needs a newer tabvet."
        return f"{name} cannot be {found[1]!r}.{hint}", ()
    if found := re.fullmatch("Expected `(.*?)`(, got .*)?(.*)", problem):
        kinds = [_PLAIN_WORDS.get(kind, kind) for kind in found[1].split(" | ") if kind != "null"]
        subject = repr(name) if name else "this"
        subject = f"each item of {subject}" if name and isinstance(steps[-1], int) else subject
        return f"{subject} must be {' or '.join(kinds)}{found[3]}", ()
    return problem, ()


def _by_prefix(word: str, keys: list[str]) -> str:
    """`minimun` is far from `min` by edit distance, but starts with it."""
    starts = [key for key in keys if word.lower().startswith(key)]
    return f" Did you mean {max(starts, key=len)!r}?" if starts else f" Known: {', '.join(keys)}."
