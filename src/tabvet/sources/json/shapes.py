"""Many records at once: a pattern made from one of them proves and takes apart all like it.

Polars' own JSON reader drops late keys and respells numbers. A pattern is as fast, and exact.
"""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from tabvet.model.types import TypeName
from tabvet.sources.flatten import KeyPath
from tabvet.sources.staged import Cells

_GAP = r"[ \t\r\n]*"
_HEX = "[0-9a-fA-F]"
_CHARACTER = r'[^"\\\x00-\x1f]'
_ESCAPE = (
    rf'\\(?:["\\/bfnrt]|u(?:[0-9a-cefA-CEF]{_HEX}{{3}}'
    rf"|[dD](?:[0-7]{_HEX}{{2}}|[89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}})))"
)
_BARE = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|true|false|null"
_SCALAR = f'"(?:{_CHARACTER}|{_ESCAPE})*"|{_BARE}'
_ITEM = f'(?:"{_CHARACTER}*"|{_BARE}){_GAP}'
_FLAT_LIST = rf"\[{_GAP}(?:{_ITEM}(?:,{_GAP}{_ITEM})*)?\]|null"

# The regex engine's quick method has room for sixteen groups, and only so many states.
_VALUES_AT_ONCE = 8
_MOST_VALUES = 1000
_KIND_BY_FIRST: dict[str, TypeName] = {'"': "text", "[": "text", "t": "bool", "f": "bool"}


def read_alike(
    texts: pl.Series, model: dict[str, Any]
) -> tuple[pl.Series, dict[KeyPath, Cells]] | None:
    """Which texts have the keys of `model`, parsed from the first, and their cells."""
    steps, literal = [], ""
    for part in _parts(model, (), texts[0]):
        if isinstance(part, str):
            literal += part
        else:
            steps.append((part[0], f"{literal}({part[1]})"))
            literal = ""
    if not 0 < len(steps) <= _MOST_VALUES:
        return None
    rest, values = texts, list[pl.Series]()
    for at in range(0, len(steps), _VALUES_AT_ONCE):
        pattern = "".join(step for _, step in steps[at : at + _VALUES_AT_ONCE])
        taken, *found = rest.str.extract_groups(f"^({pattern})").struct.unnest().get_columns()
        if taken[0] is None:
            return None
        rest, values = rest.str.strip_prefix(taken), values + found
    alike = rest.str.contains(f"^{literal}{_GAP}$").fill_null(False)
    columns = zip(steps, values, strict=True)
    return alike, {path: _cells(written.filter(alike)) for (path, _), written in columns}


def _parts(model: dict[str, Any], above: KeyPath, text: str) -> Iterator[str | tuple[KeyPath, str]]:
    """Patterns for an object's punctuation and keys and, with their paths, for its values."""
    yield r"\{"
    for at, (key, value) in enumerate(model.items()):
        plain = json.dumps(key, ensure_ascii=False)
        name = pl.escape_regex(plain if plain in text else json.dumps(key))
        yield f"{_GAP + ',' if at else ''}{_GAP}{name}{_GAP}:{_GAP}"
        if isinstance(value, dict) and value:
            yield from _parts(value, (*above, key), text)
        else:
            yield (*above, key), _FLAT_LIST if isinstance(value, list) else _SCALAR
    yield _GAP + r"\}"


def _cells(written: pl.Series) -> Cells:
    if (is_null := written == "null").any():
        written = written.set(is_null, None)
    # Values of one kind sort together, so the two ends usually tell the kind of all.
    firsts = {str(end)[0] for end in (written.min(), written.max()) if end is not None}
    if len({_KIND_BY_FIRST.get(first) for first in firsts}) > 1:
        firsts = set(written.drop_nulls().str.head(1).unique())
    kinds = {_KIND_BY_FIRST[first] for first in firsts & _KIND_BY_FIRST.keys()}
    if firsts - _KIND_BY_FIRST.keys():
        numbers = written.filter(written.str.contains("^[-0-9]")) if kinds else written
        fractions = numbers.str.contains("[.eE]").sum()
        kinds |= {"real"} if fractions else set()
        kinds |= {"int"} if fractions < numbers.count() else set()
    if "[" in firsts:
        return Cells(written.str.replace_all(r'("[^"]*")|[ \t\r\n]+', "$1"), kinds)
    if '"' not in firsts:
        return Cells(written, kinds)
    text = written.str.strip_chars('"')
    if len(escaped := written.str.contains("\\", literal=True).arg_true()):
        text = text.scatter(escaped, written[escaped].str.json_decode(pl.String))
    return Cells(text, kinds)
