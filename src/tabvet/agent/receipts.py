"""The record of each call: digests of what went in and came out, and never a cell."""

import hashlib
import json
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from msgspec import Struct

from tabvet.model.errors import UsageError
from tabvet.model.workspace import state_path
from tabvet.snapshot.encoding import sha256

RECEIPTS_NAME, RECEIPT_VERSION = "receipts.jsonl", 1


class Receipt(Struct, frozen=True, kw_only=True):
    """`outcome` is the report's, else `ok`, `denied` or `error`. Digests are SHA-256 in hex."""

    version: int = RECEIPT_VERSION
    id: str
    run: str
    task: str
    lane: str | None
    tool: str
    started_at: str
    finished_at: str
    input_digest: str | None
    policy_digest: str | None
    scope_digest: str
    report_digest: str
    handler_digest: str
    isolation: dict[str, Any] | None  # None if no worker had the call
    outcome: str
    error: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return msgspec.structs.asdict(self)


def report_digest(text: bytes) -> str:
    """The same however the JSON is spaced, ordered or escaped, and for `1.0` as for `1`."""

    def number(literal: str) -> float | int:
        return int(value) if (value := float(literal)).is_integer() else value

    report = json.loads(text, parse_float=number)
    return sha256(json.dumps(report, sort_keys=True, separators=(",", ":")).encode())


@cache
def handler_digest() -> str:
    """Of tabvet's source, since a tool may run any of it."""
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for name in sorted(path.relative_to(package).as_posix() for path in package.rglob("*.py")):
        digest.update(f"{name}\0{sha256((package / name).read_bytes())}\n".encode())
    return digest.hexdigest()


def append_receipt(workspace: Path, receipt: Receipt) -> None:
    try:
        path = state_path(workspace, RECEIPTS_NAME, create=True)
        with FileLock(path.with_suffix(".lock")), path.open("ab+") as log:
            log.seek(max(log.tell() - 1, 0))
            # A line that a kill or a full disk cut short must not swallow this one.
            torn = log.read(1) not in (b"", b"\n")
            log.write(b"\n" * torn + msgspec.json.encode(receipt) + b"\n")
            log.flush()
            os.fsync(log.fileno())
    except OSError as error:
        message = f"cannot write the receipt, so the reply is withheld: {error.strerror}"
        raise UsageError(message, where=str(state_path(workspace))) from None


def read_receipts(workspace: Path) -> Iterator[Receipt]:
    """Oldest first. A line that was cut short, whose call got no reply, is passed over."""
    if not (path := state_path(workspace, RECEIPTS_NAME)).exists():
        return
    try:
        with path.open("rb") as log:
            for number, line in enumerate(log, 1):
                if receipt := _receipt(line, f"{path}:{number}"):
                    yield receipt
    except OSError as error:
        raise UsageError(f"cannot read it: {error.strerror}", where=str(path)) from None


def _receipt(line: bytes, where: str) -> Receipt | None:
    try:
        fields = msgspec.json.decode(line, type=dict)
        if isinstance(version := fields.get("version"), int) and version > RECEIPT_VERSION:
            raise UsageError("a newer tabvet wrote this receipt. Upgrade tabvet.", where=where)
        return msgspec.convert(fields, Receipt)
    except msgspec.ValidationError as error:
        raise UsageError(f"this is not a receipt: {error}", where=where) from None
    except (msgspec.DecodeError, UnicodeError):
        return None


def receipt_for(workspace: Path, report: bytes, id: str | None = None) -> Receipt | None:
    """The latest receipt that vouches for a report, or the one with this id if it does."""
    try:
        digest = report_digest(report)
    except (ValueError, RecursionError):
        raise UsageError("the report is not JSON") from None
    found, is_known = None, id is None
    for receipt in read_receipts(workspace):
        if id in (None, receipt.id):
            found, is_known = receipt if receipt.report_digest == digest else found, True
    if not is_known:
        raise UsageError(f"there is no receipt {id!r}. List them with: tabvet receipts")
    return found
