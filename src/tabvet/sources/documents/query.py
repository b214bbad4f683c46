"""What a document source asks for."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import structs

from tabvet.model.errors import SourceError, did_you_mean
from tabvet.sources.options import Source


def json_query(source: Source, parse: Callable[[str], Any], example: str) -> dict[str, Any]:
    """The source's `query`, which must be a JSON object. Empty if there is none."""
    try:
        query = parse(source.query or "{}")
    except (ValueError, TypeError):
        query = None
    if not isinstance(query, dict):
        raise SourceError(f"'query' must be a JSON object, such as {example}", where=str(source))
    return query


def require_table(source: Source, names: Sequence[str], noun: str) -> None:
    if source.table not in names:
        what = f"there is no {noun} {source.table!r}." if source.table else f"name a #{noun}."
        hint = did_you_mean(source.table or "", names, otherwise="It has:")
        raise SourceError(what + hint, where=str(source))


def each_table(source: Source, names: Sequence[str]) -> list[Source]:
    if not names:  # MongoDB takes a misspelt database for an empty one
        raise SourceError("there are no tables in it. Check its name.", where=str(source))
    return [structs.replace(source, table=name) for name in names]
