"""Many records at once: a pattern made from one of them proves and takes apart all like it.

Polars' own JSON reader drops late keys and respells numbers. A pattern is as fast, and exact.
"""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import polars as pl

from tabvet.model.types import TypeName
from tabvet.sources.flatten import KeyPath
from tabvet.sources.staged import Cells, Number

_GAP = r"[ \t\r\n]*"
_HEX = "[0-9a-fA-F]"
_CHARACTER = r'[^"\\\x00-\x1f]'
_ESCAPE = (
    rf'\\(?:["\\/bfnrt]|u(?:[0-9a-cefA-CEF]{_HEX}{{3}}'
    rf"|[dD](?:[0-7]{_HEX}{{2}}|[89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]{_HEX}{{2}})))"
)
_NUMBER = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_BARE = f"{_NUMBER}|true|false|null"
_TEXT = f"(?:{_CHARACTER}|{_ESCAPE})*"
_ITEM = f'(?:"{_CHARACTER}*"|{_BARE}){_GAP}'
_FLAT_LIST = rf"\[{_GAP}(?:{_ITEM}(?:,{_GAP}{_ITEM})*)?\]"

# The regex engine's quick method has room for sixteen groups, and only so many states.
_VALUES_AT_ONCE = 8
_MOST_VALUES = 1000
_KIND_BY_FIRST: dict[str, TypeName] = {'"': "text", "t": "bool", "f": "bool"}


class _Value(NamedTuple):
    """A pattern with one group, and how what that catches becomes cells."""

    pattern: str
    cells: Callable[[pl.Series], Cells]


def read_alike(
    texts: pl.Series, model: dict[str, Any], *, same_kinds: bool
) -> tuple[pl.Series, dict[KeyPath, Cells]] | None:
    """Which texts have the keys of `model`, parsed from the first, and their cells.

    With `same_kinds`, each value must also be of the model's kind, or null, which is faster.
    """
    steps, values, literal = [], dict[KeyPath, _Value](), ""
    for part in _parts(model, (), texts[0]):
        if isinstance(part, str):
            literal += part
        else:
            values[part[0]] = value = _value_like(part[1], same_kinds)
            steps.append(f"{literal}(?:{value.pattern}|null)")
            literal = ""
    if not 0 < len(steps) <= _MOST_VALUES:
        return None
    rest, found = texts, list[pl.Series]()
    for at in range(0, len(steps), _VALUES_AT_ONCE):
        pattern = "".join(steps[at : at + _VALUES_AT_ONCE])
        is_last = at + _VALUES_AT_ONCE >= len(steps)
        pattern = f"^(){pattern}{literal}{_GAP}$" if is_last else f"^({pattern})"
        taken, *caught = rest.str.extract_groups(pattern).struct.unnest().get_columns()
        if taken[0] is None:
            return None
        rest, found = taken if is_last else rest.str.strip_prefix(taken), found + caught
    alike = rest.is_not_null()
    if rest.has_nulls():
        found = [column.filter(alike) for column in found]
    escaped = texts.filter(alike).str.contains("\\", literal=True).arg_true()
    columns = {}
    for (path, value), column in zip(values.items(), found, strict=True):
        cells = value.cells(column)
        columns[path] = cells._replace(text=_unescaped(cells.text, escaped))
    return alike, columns


def _parts(model: dict[str, Any], above: KeyPath, text: str) -> Iterator[str | tuple[KeyPath, Any]]:
    """Patterns for an object's punctuation and keys, and between them its paths and values."""
    yield r"\{"
    for at, (key, value) in enumerate(model.items()):
        plain = json.dumps(key, ensure_ascii=False)
        name = pl.escape_regex(plain if plain in text else json.dumps(key))
        yield f"{_GAP + ',' if at else ''}{_GAP}{name}{_GAP}:{_GAP}"
        if isinstance(value, dict) and value:
            yield from _parts(value, (*above, key), text)
        else:
            yield (*above, key), value
    yield _GAP + r"\}"


def _value_like(model: object, same_kind: bool) -> _Value:
    if isinstance(model, list):
        return _Value(f"({_FLAT_LIST})", _lists)
    if same_kind and isinstance(model, Number):
        return _Value(f"({_NUMBER})", lambda numbers: Cells(numbers, _number_kinds(numbers)))
    if same_kind and isinstance(model, str):
        return _Value(f'"({_TEXT})"', partial(Cells.all_of, "text"))
    if same_kind and isinstance(model, bool):
        return _Value("(true|false)", partial(Cells.all_of, "bool"))
    return _Value(f'("{_TEXT}"|{_NUMBER}|true|false)', _scalars)


def _lists(written: pl.Series) -> Cells:
    return Cells.all_of("text", written.str.replace_all(r'("[^"]*")|[ \t\r\n]+', "$1"))


def _number_kinds(numbers: pl.Series) -> set[TypeName]:
    fractions = int(numbers.str.contains("[.eE]").sum())
    counts: dict[TypeName, int] = {"real": fractions, "int": numbers.count() - fractions}
    return {kind for kind, count in counts.items() if count}


def _unescaped(texts: pl.Series, among: pl.Series) -> pl.Series:
    """Strings from what stands between their quotes. Only those `among` may have an escape."""
    if len(among) and len(escaped := among.filter(texts[among].str.contains("\\", literal=True))):
        return texts.scatter(escaped, ('"' + texts[escaped] + '"').str.json_decode(pl.String))
    return texts


def _scalars(written: pl.Series) -> Cells:
    # Values of one kind sort together, so the two ends usually tell the kind of all.
    firsts = {str(end)[0] for end in (written.min(), written.max()) if end is not None}
    if len({_KIND_BY_FIRST.get(first) for first in firsts}) > 1:
        firsts = set(written.drop_nulls().str.head(1).unique())
    kinds = {_KIND_BY_FIRST[first] for first in firsts & _KIND_BY_FIRST.keys()}
    if firsts - _KIND_BY_FIRST.keys():
        numbers = written.filter(written.str.contains("^[-0-9]")) if kinds else written
        kinds |= _number_kinds(numbers)
    if '"' in firsts:
        written = written.str.strip_prefix('"').str.strip_suffix('"')
    return Cells(written, kinds)
