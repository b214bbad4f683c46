"""Which module opens which source, found without importing any of them.

A module in this package says what it opens, in a tuple of literals named `OPENS`:

| Entry | Stands for | The module has |
|---|---|---|
| `".parquet"` | a file's extension | `read(files, label, source, csv) -> Table` |
| `rb"PAR1"` | a pattern for the first bytes of a file whose name tells nothing | the same |
| `"mongodb://"` | a URL's scheme, less any `+driver` | `connect(source, url, csv, base) -> Table` |

In `stores/` and `databases/`, the `connect` module does the common work, and says what the others
must have. A bare name, such as `"sqlite3"`, is the package of a database's open connections.
"""

import ast
import os
from collections.abc import Iterator
from pathlib import PurePath

from tabvet.sources.options import URL_SCHEME

DATABASES, STORES = "tabvet.sources.databases.connect", "tabvet.sources.stores.connect"
_DECLARATION = b"\nOPENS = "


def _declared(folder: str, package: str) -> Iterator[tuple[str | bytes, str]]:
    """Importing the modules would load every driver. Reading their text takes a millisecond."""
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        if name.endswith(".py"):
            with open(path, "rb", buffering=0) as file:
                _, found, rest = file.read().partition(_DECLARATION)
            opens = ast.literal_eval(_first_tuple(rest).decode()) if found else ()
            yield from ((each, f"{package}.{name[:-3]}") for each in opens)
        elif not name.startswith("_") and os.path.isdir(path):
            yield from _declared(path, f"{package}.{name}")


def _first_tuple(code: bytes) -> bytes:
    """On one line, or as the formatter spreads a long one over several."""
    return code.partition(b"\n)")[0] + b")" if code[1:2] in b"\r\n" else code.partition(b"\n")[0]


def _entrance(module: str) -> str:
    gate = f"{module.rpartition('.')[0]}.connect"
    return gate if gate in (DATABASES, STORES) else module


OPENERS = dict(_declared(os.path.dirname(__file__), "tabvet.sources"))
SIGNATURES = {start: _entrance(by) for start, by in OPENERS.items() if isinstance(start, bytes)}
FORMATS = {
    key: _entrance(by) for key, by in OPENERS.items() if isinstance(key, str) and key[0] == "."
}


def stem_of(name: str) -> str:
    """A file's name less its format and compression: `sales.2024.csv.gz` is `sales.2024`."""
    suffixes = PurePath(name).suffixes
    known = [at for at, suffix in enumerate(suffixes) if suffix.lower() in FORMATS]
    return name.removesuffix("".join(suffixes[known[-1] :])) if known else name


def scheme_of(url: str) -> str | None:
    """Less any `+driver`. A path has none."""
    return found[1].lower() if (found := URL_SCHEME.match(url)) else None


def opener_of(url: str) -> str | None:
    """The module for a URL, or for a path with a known extension. Any odd URL is a database's."""
    if scheme := scheme_of(url):
        return _entrance(OPENERS.get(f"{scheme}://", DATABASES))
    return FORMATS.get(PurePath(url).suffix.lower())


def opener_of_object(data: object) -> str | None:
    """The module for an open connection, a relation or a Spark frame."""
    packages = (cls.__module__.partition(".")[0].lstrip("_") for cls in type(data).__mro__)
    return next((OPENERS[name] for name in packages if name in OPENERS), None)
