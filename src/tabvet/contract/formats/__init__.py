"""Other tools' contracts: telling them by their shape, reading them and writing them."""

from collections.abc import Collection

# Each is a module here with `read(root, translation)`, imported only when its keys are met.
_TELLING_KEYS = {
    "odcs": ("apiVersion", "kind"),
    "frictionless": ("fields", "resources", "schema"),
    "dbt": ("models", "sources", "seeds", "snapshots"),
    "great_expectations": ("expectations",),
}


def format_of(keys: Collection[object]) -> str | None:
    """The format of a document with these top-level keys, unless it is tabvet's own."""
    if "tables" in keys:
        return None
    return next((name for name, own in _TELLING_KEYS.items() if any(k in keys for k in own)), None)
