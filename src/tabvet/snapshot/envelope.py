"""The input: what it may hold, and refusing all else."""

import json
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from tabvet.model.types import Options
from tabvet.snapshot.encoding import RESERVED_NAMES, encode, json_schema
from tabvet.snapshot.errors import (
    DATA_INPUT_INVALID,
    DATA_INPUT_LIMIT,
    INVALID_INPUT,
    SnapshotError,
)

_ONE_TO_SIXTEEN = Meta(min_length=1, max_length=16)
Row = Annotated[
    dict[str, str | int | float | bool | None],
    Meta(extra_json_schema={"propertyNames": {"not": {"enum": list(RESERVED_NAMES)}}}),
]


class _Source(Options, tag_field="format"):
    source_id: Annotated[str, Meta(pattern="^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$")]

    def __post_init__(self) -> None:
        if self.source_id.endswith("\n"):  # which Python's `$` lets through
            raise ValueError("source_id cannot hold a line break")


class CsvSource(_Source, tag="csv"):
    """Strict RFC 4180 text, with a header and at least one row."""

    content: str


class JsonSource(_Source, tag="json"):
    """Flat objects. A key that a row lacks is null there."""

    rows: Annotated[list[Row], Meta(min_length=1)]


class Snapshot(Options):
    """The tables to check, each with an id of its own."""

    sources: Annotated[list[CsvSource | JsonSource], _ONE_TO_SIXTEEN]


class _Envelope(Options):
    sources: Annotated[list[Any], _ONE_TO_SIXTEEN]


def input_schema() -> dict[str, Any]:
    """The JSON Schema of the input."""
    return json_schema(Snapshot)


def serialized(given: object) -> bytes:
    """Text is taken as it is, and anything else as its compact JSON."""
    if isinstance(given, bytes):
        return given
    if isinstance(given, str):
        return given.encode(errors="backslashreplace")
    try:
        return encode(given)
    except (TypeError, ValueError, RecursionError) as error:
        code = DATA_INPUT_INVALID if isinstance(given, dict) else INVALID_INPUT
        raise SnapshotError(code, f"the input is not JSON data: {error}") from None


def require_size(content: bytes, max_bytes: int) -> None:
    if len(content) > max_bytes:
        raise SnapshotError(DATA_INPUT_LIMIT, f"the input is larger than max_bytes ({max_bytes})")


def require_envelope(document: object) -> None:
    try:
        msgspec.convert(document, _Envelope)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SnapshotError(INVALID_INPUT, str(error), where="the input") from None


def parse_json(content: bytes) -> Any:
    try:
        return json.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise SnapshotError(INVALID_INPUT, f"the input is not JSON: {error}") from None


def read_snapshot(content: bytes, max_bytes: int) -> Snapshot:
    require_size(content, max_bytes)
    require_envelope(document := parse_json(content))
    try:
        snapshot = msgspec.convert(document, Snapshot)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise SnapshotError(DATA_INPUT_INVALID, str(error), where="the input") from None
    ids = [source.source_id for source in snapshot.sources]
    if repeated := next((id for id in ids if ids.count(id) > 1), None):
        raise SnapshotError(DATA_INPUT_INVALID, f"two sources have the id {repeated!r}")
    return snapshot
