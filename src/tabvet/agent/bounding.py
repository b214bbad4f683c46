"""Keeping a reply small enough for a model's context, and saying what was left out."""

from itertools import islice
from typing import Any

from tabvet.model.values import shortened
from tabvet.snapshot.encoding import encode

MAX_REPLY_BYTES = 100_000
LONGEST_TEXT = 1000
_MOST_ITEMS = 512
_MOST_FIELDS = 32  # a mapping with more keys than this is a list by another name


def bounded(reply: dict[str, Any]) -> dict[str, Any]:
    """Lists are halved until it fits. `omitted` counts what each kind of list lost."""
    limit = _MOST_ITEMS
    while True:
        omitted: dict[str, int] = {}
        cut: dict[str, Any] = _cut(reply, "", limit, omitted)
        cut |= {"omitted": omitted} if omitted else {}
        if limit == 1 or len(encode(cut)) <= MAX_REPLY_BYTES:
            return cut
        limit //= 2


def _cut(value: Any, name: str, limit: int, omitted: dict[str, int]) -> Any:
    if isinstance(value, str):
        return shortened(value, LONGEST_TEXT)
    if not isinstance(value, dict | list | tuple):
        return value
    kept = max(limit, _MOST_FIELDS) if isinstance(value, dict) else limit
    if len(value) > kept:
        omitted[name] = omitted.get(name, 0) + len(value) - kept
    if isinstance(value, dict):
        items = islice(value.items(), kept)
        return {_cut(k, name, limit, omitted): _cut(v, k[:64], limit, omitted) for k, v in items}
    return [_cut(item, name, limit, omitted) for item in value[:kept]]
