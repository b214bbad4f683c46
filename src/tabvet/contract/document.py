"""YAML as plain data, with nothing reinterpreted and the line of each part remembered."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import yaml

from tabvet.model.errors import ContractError

Address = tuple[str | int, ...]

MAX_YAML_BYTES = 8 << 20
MAX_YAML_VALUES = 1_000_000  # after aliases are expanded
MAX_YAML_DEPTH = 64
_MERGE = "<<"
# Before 0.2.6, LibYAML has no limit on depth, and a deep document overflows the stack.
_HAS_LIBYAML = yaml.__with_libyaml__ and yaml._yaml.get_version() >= (0, 2, 6)
_READ_OTHERWISE_BY_LIBYAML = "\x85\u2028\u2029\ufeff"


class Origin:
    """Where a document came from, to say where one of its parts is."""

    def __init__(self, label: str, lines: Mapping[Address, int] | None = None) -> None:
        self.label, self._lines = label, lines

    def of(self, address: Address) -> str:
        if self._lines is None:
            return " ".join([self.label, ".".join(map(str, address))]).strip()
        while address and address not in self._lines:
            address = address[:-1]
        return f"{self.label}:{self._lines.get(address, 1)}"


def read_yaml(
    text: str, label: str, is_foreign: Callable[[list[Any]], object] | None = None
) -> tuple[Any, Origin]:
    """Numbers and booleans must print back as written, so `007` and `NO` stay text.

    So does `null` in a list, unless `is_foreign` finds the top-level keys to be another tool's.
    """
    if len(text) > MAX_YAML_BYTES:
        raise ContractError(f"larger than the limit of {MAX_YAML_BYTES >> 20} MiB", where=label)
    root = _composed(text, label)
    keys = [key.value for key, _ in root.value] if root and root.id == "mapping" else []
    reader = _Reader(label, null_is_a_word=not (is_foreign and is_foreign(keys)))
    return None if root is None else reader.read(root, ()), Origin(label, reader.lines)


@lru_cache(maxsize=1)  # a contract that is to be edited has usually just been loaded
def _composed(text: str, label: str) -> Any:
    """LibYAML is twenty times as fast, but reads YAML 1.1, and so refuses some JSON."""
    if _HAS_LIBYAML and not any(mark in text for mark in _READ_OTHERWISE_BY_LIBYAML):
        with suppress(yaml.YAMLError, UnicodeError):
            return yaml.compose(text, yaml.CBaseLoader)
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        return YAML(typ="base", pure=True).compose(text)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = ". Put patterns in 'single quotes'" if "escape" in str(error.problem) else ""
        raise ContractError(
            f"not valid YAML: {error.problem}{hint}", where=f"{label}:{line}"
        ) from None
    except (YAMLError, RecursionError) as error:
        raise ContractError(f"not valid YAML: {str(error).splitlines()[0]}", where=label) from None


class _Reader:
    def __init__(self, label: str, null_is_a_word: bool) -> None:
        self.label, self.null_is_a_word = label, null_is_a_word
        self.lines: dict[Address, int] = {}
        self.values = 0

    def read(self, node: Any, address: Address) -> Any:
        self.values += 1
        if self.values > MAX_YAML_VALUES:
            raise self._error(
                node, f"more than {MAX_YAML_VALUES:,} values, once aliases are expanded"
            )
        if len(address) > MAX_YAML_DEPTH:
            raise self._error(node, f"nested more than {MAX_YAML_DEPTH} deep")
        self.lines.setdefault(address, node.start_mark.line + 1)
        if node.id == "scalar":
            listed = self.null_is_a_word and bool(address) and isinstance(address[-1], int)
            return _joined(node.value) if node.style else _plain_scalar(node.value, listed)
        if node.id == "mapping":
            return self._mapping(node, address)
        return [self.read(item, (*address, at)) for at, item in enumerate(node.value)]

    def _mapping(self, node: Any, address: Address) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if key.id != "scalar":
                raise self._error(key, "a key must be text. Put it in quotes.")
            if key.value in own:
                raise self._error(key, f"{key.value!r} is given twice")
            self.lines[*address, key.value] = key.start_mark.line + 1
            content = self.read(value, (*address, key.value))
            if key.value == _MERGE and not key.style and isinstance(content, dict | list):
                for each in content if isinstance(content, list) else [content]:
                    merged = {**each, **merged} if isinstance(each, dict) else merged
            else:
                own[key.value] = content
        return merged | own

    def _error(self, node: Any, message: str) -> ContractError:
        return ContractError(message, where=f"{self.label}:{node.start_mark.line + 1}")


def _joined(text: str) -> str:
    """JSON escapes an emoji as two surrogates, which a YAML parser leaves apart."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _plain_scalar(text: str, listed: bool) -> Any:
    # In a list, `null` is a word: a missing code, say.
    if text in ("", "~", "null") and not listed:
        return None
    if text in ("true", "false"):
        return text == "true"
    if text[:1].isdigit() or text[:1] == "-":
        for number in (int, float):
            try:
                if repr(value := number(text)) == text and math.isfinite(value):
                    return value
            except (ValueError, OverflowError):
                continue
    return text
