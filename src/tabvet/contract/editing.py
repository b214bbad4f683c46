"""Writing contracts, and changing one while keeping its comments and its spelling."""

import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.constructor import RoundTripConstructor
from ruamel.yaml.representer import RoundTripRepresenter
from ruamel.yaml.scalarstring import SingleQuotedScalarString

from tabvet.contract.document import read_yaml
from tabvet.contract.loading import Contract, read_contract_text
from tabvet.contract.model import CONTRACT_VERSION
from tabvet.model.errors import ContractError
from tabvet.model.files import write_text

# Under these keys, each entry stands on a line of its own.
_ONE_PER_LINE = ("columns", "rules", "alerts")


class _Written(str):
    """A number, boolean, null or date, as it was written. YAML would respell `+5` or `NULL`."""

    tag: Any


class _Constructor(RoundTripConstructor):
    def construct_written(self, node: Any) -> _Written | None:
        written = _Written(node.value)
        written.tag = node.tag
        return written or None


class _Representer(RoundTripRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return not getattr(getattr(data, "anchor", None), "value", None)


for _kind in ("int", "float", "bool", "null", "timestamp"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_kind}", _Constructor.construct_written)
_Representer.add_representer(
    _Written, lambda self, text: self.represent_scalar(text.tag, str(text))
)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.Constructor, yaml.Representer = _Constructor, _Representer
    yaml.preserve_quotes, yaml.width = True, 1 << 20
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def as_yaml(document: Mapping[str, Any]) -> str:
    """What is new in the document is laid out with a line for each column and rule."""
    text = io.StringIO()
    _yaml().dump(_laid_out(document, ()), text)
    return text.getvalue()


def _laid_out(value: Any, keys: tuple[Any, ...]) -> Any:
    if type(value) is str and len(value) == 1 and not value.isalnum() and value.isprintable():
        return SingleQuotedScalarString(value)  # a bare mark is legal, but hard to see
    if not isinstance(value, Mapping | list | tuple):
        return value
    node: Any = value
    if not isinstance(value, CommentedMap | CommentedSeq):
        node = CommentedMap(value) if isinstance(value, Mapping) else CommentedSeq(value)
        in_table = keys[:1] == ("tables",)
        inside = keys[2:] if in_table else keys
        if inside and (len(inside) > 1 or inside[0] not in _ONE_PER_LINE):
            node.fa.set_flow_style()
    for key, item in list(node.items() if isinstance(node, Mapping) else enumerate(node)):
        if (laid := _laid_out(item, (*keys, key))) is not item:
            node[key] = laid
    return node


@contextmanager
def editing(path: Path) -> Iterator[Any]:
    """Yield the contract as mappings and lists to change. It is saved if it is still valid.

    Its scalars are all text, as written: read values from a `Contract` instead. A file that is not
    there is started.
    """
    before = _text_of(path)
    read_yaml(before, str(path))  # for its limits, and its messages
    document = _yaml().load(before)
    # A file of nothing but comments has no node to hang them on.
    preamble = before.rstrip("\n") + "\n" if document is None and before.strip() else ""
    if document is None:
        document = CommentedMap(version=CONTRACT_VERSION)
    if not isinstance(document, CommentedMap):
        raise ContractError("this is not a contract: it must be a mapping", where=str(path))
    if not document.get("tables"):
        document["tables"] = CommentedMap()
    yield document
    after = preamble + as_yaml(document)
    written, origin = read_yaml(after, str(path))
    Contract(written, path=path, origin=origin)
    if _text_of(path) != before:
        raise ContractError("it was changed meanwhile, and is left so. Try again.", where=str(path))
    if after != before:
        write_text(path, after)


def _text_of(path: Path) -> str:
    return read_contract_text(path) if path.exists() else ""
