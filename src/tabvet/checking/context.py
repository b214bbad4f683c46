"""The other cells of failing rows, so that a report can show a bad cell among its neighbours."""

from collections.abc import Collection, Sequence

import polars as pl

from tabvet.checking.run import Checked
from tabvet.sources.table import ROW, spelt_rows


def whole_rows(
    checked: Sequence[Checked], table: int, rows: Collection[int]
) -> dict[int, dict[str, str | None]]:
    """These rows of the report's `table`th table, by number. Empty where numbers do not last.

    Only listed columns are read: a sensitive one that arrives under a new name must not show.
    """
    scope = checked[table].scope
    if (
        scope is None
        or not rows
        or not (scope.table.repeatable or scope.table.columnar() is not None)
    ):
        return {}
    shown = {
        stored for name, stored in scope.matched.items() if not scope.spellings[name].sensitive
    }
    names = [name for name in scope.table.schema if name in shown]
    scope.table.require_unchanged()
    picked = scope.table.pick(pl.Series(sorted(rows), dtype=pl.get_index_type()), names)
    return {row[ROW]: {name: row[name] for name in names} for row in spelt_rows(picked, names)}
