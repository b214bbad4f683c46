"""Writing contracts, and changing one while keeping its comments and its spelling."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.error import YAMLError
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.scalarstring import (
    DoubleQuotedScalarString,
    ScalarString,
    SingleQuotedScalarString,
)

from tabvet.contract.document import read_yaml
from tabvet.contract.loading import Contract, read_contract_text
from tabvet.contract.model import CONTRACT_VERSION
from tabvet.contract.options import as_written
from tabvet.model.errors import ContractError
from tabvet.model.files import locked, write_text

# Under these keys, each entry stands on a line of its own.
_ONE_PER_LINE = ("columns", "rules", "alerts")
_COMMENTED = re.compile(
    r"""(?P<indent>[ ]*+) (?:\B'[^']*'|\B"(?:\\.|[^"\\])*"|[^#]|(?<=\S)\#)*+ (?P<comment>\#.*\S)""",
    re.VERBOSE,
)


class _Written(ScalarString):
    """A number, boolean, null or date, as it was written. YAML would respell `+5` or `NULL`."""

    tag: Any


class _Constructor(RoundTripConstructor):
    def construct_written(self, node: Any) -> _Written | None:
        written = _Written(node.value, anchor=node.anchor)
        written.tag = node.tag
        return written or None


class _Representer(RoundTripRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return not getattr(getattr(data, "anchor", None), "value", None)


for _kind in ("int", "float", "bool", "null", "timestamp"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_kind}", _Constructor.construct_written)
_Representer.add_representer(
    _Written,
    lambda self, text: self.represent_scalar(
        text.tag, str(text), anchor=text.yaml_anchor(any=True)
    ),
)


def _yaml(indent: int = 2) -> YAML:
    yaml = YAML()
    yaml.Constructor, yaml.Representer = _Constructor, _Representer
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    yaml.indent(mapping=indent, sequence=indent + 2, offset=indent)
    return yaml


def as_yaml(document: Mapping[str, Any], indent: int = 2) -> str:
    """What is new in the document is laid out with a line for each column and rule."""
    text = io.StringIO()
    _yaml(indent).dump(_laid_out(document, ()), text)
    return text.getvalue()


def _escaped(value: Any) -> Any:
    """Outside double quotes, YAML would read some line breaks back as spaces."""
    hidden = type(value) is str and not value.isprintable()
    return DoubleQuotedScalarString(value) if hidden else value


def _laid_out(value: Any, keys: tuple[Any, ...]) -> Any:
    if type(value) is str and len(value) == 1 and not value.isalnum() and value.isprintable():
        return SingleQuotedScalarString(value)  # a bare mark is legal, but hard to see
    if not isinstance(value, Mapping | list | tuple):
        return _escaped(value)
    node: Any = value
    if isinstance(value, CommentedMap | CommentedSeq):
        node.anchor.always_dump = bool(node.anchor.value)  # even if nothing refers to it yet
    else:
        node = (
            CommentedMap(zip(map(_escaped, value), value.values(), strict=True))
            if isinstance(value, Mapping)
            else CommentedSeq(value)
        )
        in_table = keys[:1] == ("tables",)
        inside = keys[2:] if in_table else keys
        if inside and (len(inside) > 1 or inside[0] not in _ONE_PER_LINE):
            node.fa.set_flow_style()
    for key, item in list(node.items() if isinstance(node, Mapping) else enumerate(node)):
        if (laid := _laid_out(item, (*keys, key))) is not item:
            node[key] = laid
    return node


def revised(node: Any, old: Any, new: Any) -> Any:
    """`node`, which means the plain data `old`, made to mean `new`.

    What stays keeps its spelling and comments. What changes is copied first, since an anchor may
    share it with another table.
    """
    if (
        node is not None
        and as_written(old) == as_written(new)
        and _column_order(old) == _column_order(new)
    ):
        return node
    if isinstance(node, CommentedMap) and isinstance(old, dict) and isinstance(new, dict):
        keys = _in_order(old, new)
        parts = {str(key or ""): part for key, part in node.items()}
        spelt = {str(key or ""): key for key in node}
        copy: Any = CommentedMap(
            (spelt.get(k, _escaped(k)), revised(parts.get(k), old.get(k), new[k])) for k in keys
        )
        copy.ca.items.update({k: notes for k, notes in node.ca.items.items() if k in copy})
    elif isinstance(node, CommentedSeq) and isinstance(old, list) and isinstance(new, list):
        # Items are added or removed at the front, as rules are, or else at the end.
        shift = len(old) - len(new) if new and old[-1:] == new[-1:] else 0
        origins = [at + shift if 0 <= at + shift < len(old) else None for at in range(len(new))]
        copy = CommentedSeq(
            item if was is None else revised(node[was], old[was], item)
            for was, item in zip(origins, new, strict=True)
        )
        notes = node.ca.items
        copy.ca.items.update({at: notes[was] for at, was in enumerate(origins) if was in notes})
    else:
        return new
    copy.ca.comment = node.ca.comment
    if node and node.fa.flow_style() is not None:
        (copy.fa.set_flow_style if node.fa.flow_style() else copy.fa.set_block_style)()
    return copy if node else new


def _are_columns(terms: dict[str, Any]) -> bool:
    return all(isinstance(each, dict | None) for each in terms.values())


def _column_order(terms: Any) -> list[str]:
    if not isinstance(terms, dict):
        return []
    return list(terms) if _are_columns(terms) else _column_order(terms.get("columns"))


def _in_order(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """Columns come in the order given. Options stay put, and new ones go ahead of any lists."""
    if _are_columns(new):
        return list(new)
    keys = [key for key in (*old, *(key for key in new if key not in old)) if key in new]
    first_list = next((at for at, key in enumerate(keys) if key in _ONE_PER_LINE), len(keys))
    early = [key for key in keys[first_list:] if key not in old and key not in _ONE_PER_LINE]
    return list(dict.fromkeys([*keys[:first_list], *early, *keys]))


@contextmanager
def editing(path: Path, *, orphans: bool = True) -> Iterator[Any]:
    """Yield the contract as mappings and lists to change. It is saved if it is still valid.

    Its scalars are all text, as written: read values from a `Contract` instead. A file that is not
    there is started. With `orphans`, comments outlive the parts of a table that they stood by.
    """
    with locked(path):
        before = text_of(path)
        document = _loaded(before, path)
        yield document
        indented = re.search(r"^tables:.*\n(?: *(?:#.*)?\n)*( {2,8})", before, re.MULTILINE)
        indent = len(indented[1]) if indented else 2
        after = _with_lost_comments(before, as_yaml(document, indent), None if orphans else indent)
        written, origin = read_yaml(after, str(path))
        Contract(written, path=path, origin=origin)
        if path.suffix.lower() == ".json":
            after = json.dumps(written, indent=2, ensure_ascii=False) + "\n"
        if text_of(path) != before:  # in an editor, which knows nothing of the lock
            message = "it was changed meanwhile, and is left so. Try again."
            raise ContractError(message, where=str(path))
        if after != before:
            from_windows = before and b"\r\n" in path.read_bytes()
            write_text(path, after.replace("\n", "\r\n") if from_windows else after)


def text_of(path: Path) -> str:
    return read_contract_text(path) if path.exists() else ""


def _loaded(text: str, path: Path) -> Any:
    read_yaml(text, str(path))  # for its limits, and its messages
    try:
        document = _yaml().load(text)
    except YAMLError as error:
        problem = getattr(error, "problem", error)
        raise ContractError(f"cannot edit it: {problem}", where=str(path)) from None
    if document is None:
        document = CommentedMap(version=CONTRACT_VERSION)
    if not isinstance(document, CommentedMap):
        raise ContractError("this is not a contract: it must be a mapping", where=str(path))
    if not document.get("tables"):
        document["tables"] = CommentedMap()
    return document


def _with_lost_comments(before: str, after: str, deepest: int | None) -> str:
    """ruamel.yaml ties a comment to the value before it, and drops it with that value."""
    old, new = before.splitlines(True), after.splitlines(True)
    lost = {}
    for at, line in enumerate(old):
        found = _COMMENTED.match(line)
        if (
            found
            and found["comment"] not in after
            and len(found["indent"]) <= (deepest or len(line))
        ):
            lost[at] = f"{found['indent']}{found['comment']}\n"
    if not lost:
        return after
    lines = []
    for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        lines += [lost[at] for at in range(start, end) if at in lost] + new[new_start:new_end]
    return "".join(lines)
