"""`tabvet.open`."""

from tabvet.checking.targets import with_overrides
from tabvet.profiling.typed import TypedTable
from tabvet.sources.opening import open_table
from tabvet.sources.options import CsvOptions


def open(source: object, *, csv: dict[str, object] | None = None) -> TypedTable:
    """Open a path, glob, URL, `Source` or frame. `.scan()` gives a LazyFrame for `analytics`.

    Args:
        source: Whatever `tabvet.check` takes as data.
        csv: How to read text files, such as `{"delimiter": ";", "header": False}`.
    """
    return TypedTable(open_table(source, with_overrides(CsvOptions(), csv)))
