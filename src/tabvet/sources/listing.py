"""A whole database, or a schema of one, as its tables."""

import re
from importlib import import_module
from pathlib import Path

from tabvet.sources.opening import DATABASES, FORMATS, SCHEMES
from tabvet.sources.options import Source, expand_variables


def tables_in(source: Source) -> list[Source] | None:
    """None where the source is one table. A connector that can hold several has `list_tables`."""
    url = expand_variables(source.url)
    scheme = scheme_of(url)
    reader = SCHEMES.get(scheme, DATABASES) if scheme else FORMATS.get(Path(url).suffix.lower())
    lister = reader and getattr(import_module(reader), "list_tables", None)
    return lister(source, url, Path()) if lister else None


def scheme_of(url: str) -> str | None:
    """Less any `+driver`. A path has none."""
    return re.split(r"[+:]", url)[0].lower() if "://" in url else None
