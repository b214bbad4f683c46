"""Compact JSON, its digests and its schemas, and numbers as JavaScript writes them."""

import hashlib
import json
from typing import Any

import msgspec

RESERVED_NAMES = ("__proto__", "constructor", "prototype")


def encode(value: object, separator: str = ",") -> bytes:
    """Text comes out as from `JSON.stringify`, which escapes a lone surrogate."""
    text = json.dumps(value, ensure_ascii=False, separators=(separator, ":"))
    return text.encode(errors="backslashreplace")


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def javascript_number(literal: str) -> str:
    """A JSON number, laid out by ECMAScript's `Number::toString`, with none of its digits lost."""
    mantissa, _, exponent = literal.removeprefix("-").partition("e")
    whole, _, fraction = mantissa.partition(".")
    significant = (whole + fraction).lstrip("0")
    if not (digits := significant.rstrip("0")):
        return "0"
    point = len(significant) - len(fraction) + int(exponent or 0)
    if len(digits) <= point <= 21:
        laid_out = digits.ljust(point, "0")
    elif 0 < point <= 21:
        laid_out = f"{digits[:point]}.{digits[point:]}"
    elif -6 < point <= 0:
        laid_out = f"0.{'0' * -point}{digits}"
    else:
        laid_out = f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{point - 1:+}"
    return f"-{laid_out}" if literal.startswith("-") else laid_out


def json_schema(kind: type) -> dict[str, Any]:
    """With each reference written out, since many MCP clients follow none."""
    schema = msgspec.json.schema(kind)

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(inlined, node))
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inlined(schema["$defs"][node["$ref"].rpartition("/")[2]])
        return {key: inlined(value) for key, value in node.items() if key != "discriminator"}

    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **inlined(schema)}
