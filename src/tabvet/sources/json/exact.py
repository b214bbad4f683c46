"""One record at a time, naming whatever is wrong with it."""

import json
import re
from itertools import accumulate
from typing import Any

from tabvet.sources.flatten import MAX_DEPTH
from tabvet.sources.staged import Number, Whole

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?', re.DOTALL)
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# Not JSON, but what Python writes for such floats.
_CONSTANTS = {"NaN": None, "Infinity": Number("Infinity"), "-Infinity": Number("-Infinity")}
# What people type by habit, by the text at which parsing stops.
_HABITS = {
    r"//|/\*|#": "a comment",
    "```": "a Markdown fence",
    "'": "a single quote",
    r"(None|True|False)\b": "Python's None, True or False",
    r",\s*([]}]|$)": "a comma too many",
}


def _unique(members: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(members)
    if len(found) < len(members):
        repeated = next(key for key, _ in members if found.pop(key, members) is members)
        raise ValueError(f"has the key {repeated!r} twice")
    return found


_decode = json.JSONDecoder(
    object_pairs_hook=_unique, parse_float=Number, parse_int=Whole, parse_constant=_CONSTANTS.get
).decode


def is_too_deep(text: str) -> bool:
    if text.count("{") + text.count("[") <= MAX_DEPTH:
        return False
    brackets = re.findall(r"[\[\]{}]", _STRING.sub("", text))
    return any(
        depth > MAX_DEPTH for depth in accumulate(1 if each in "[{" else -1 for each in brackets)
    )


def parse_object(text: str) -> dict[str, Any]:
    """Numbers keep their spelling. The `ValueError` for a bad record quotes none of its values."""
    if not text:
        raise ValueError("is empty: the array has a comma too many")
    try:
        document = _decode(text)
    except json.JSONDecodeError as error:
        problem = _problem(error)
        raise ValueError(f"is not valid JSON: {problem} at character {error.pos + 1:,}") from None
    if not isinstance(document, dict):
        raise ValueError("is not a JSON object")
    if _SURROGATE.search(text):
        try:
            json.dumps(document, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise ValueError("has half of a surrogate pair, which is no character") from None
    return document


def _problem(error: json.JSONDecodeError) -> str:
    # Before Python 3.13, parsing stops only after a trailing comma.
    comma = "," if error.doc[: error.pos].rstrip().endswith(",") else ""
    rest = error.doc[error.pos :]
    for start, habit in _HABITS.items():
        if re.match(start, rest) or (rest and re.match(start, comma + rest)):
            return habit
    problem = error.msg.removesuffix(" at").removesuffix(" starting")
    return problem[0].lower() + problem[1:]
