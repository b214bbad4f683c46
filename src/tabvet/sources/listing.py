"""A whole database, or a schema of one, as its tables."""

from importlib import import_module
from pathlib import Path

from tabvet.sources.catalogue import opener_of
from tabvet.sources.options import Source, expand_variables


def tables_in(source: Source) -> list[Source] | None:
    """None where the source is one table. A connector that can hold several has `list_tables`."""
    url = expand_variables(source.url)
    opener = opener_of(url)
    lister = opener and getattr(import_module(opener), "list_tables", None)
    return lister(source, url, Path()) if lister else None
