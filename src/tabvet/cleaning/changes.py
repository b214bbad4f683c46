"""How two versions differ, worked out from what each has changed since the original."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from tabvet.cleaning.patch import EDITS, Patch
from tabvet.model.files import replacing


def save_patch(patch: Patch, path: Path) -> None:
    """A dropped row is stored as an edit with no column."""
    rows = pl.concat([patch.edits, patch.dropped.to_frame("row")], how="diagonal")
    with replacing(path) as draft:
        rows.write_parquet(draft)


def load_patch(path: Path, renames: dict[str, str]) -> Patch:
    rows = pl.read_parquet(path, glob=False, schema=EDITS)
    dropped = rows.filter(pl.col("column").is_null())["row"]
    return Patch(rows.drop_nulls("column"), dropped, renames)


@dataclass(frozen=True, kw_only=True)
class Changes:
    """`cells` has `row` (in the second version), `column`, `before` and `after`; null is missing.

    `dropped` are the rows of the first version that the second lacks, and `restored` the reverse.
    The values of sensitive columns are null.
    """

    first: int
    second: int
    cells: pl.DataFrame
    dropped: pl.Series
    restored: pl.Series
    renamed: dict[str, str]

    def to_dict(self, offset: int = 0, limit: int | None = None) -> dict[str, Any]:
        return {
            "from": self.first,
            "to": self.second,
            "cells_changed": self.cells.height,
            "rows_dropped": len(self.dropped),
            "rows_restored": len(self.restored),
            "cells": self.cells.slice(offset, limit).to_dicts(),
            "dropped": self.dropped.slice(offset, limit).to_list(),
            "restored": self.restored.slice(offset, limit).to_list(),
            "renamed": self.renamed,
        }


def between(numbers: tuple[int, int], a: Patch, b: Patch, sensitive: Collection[str]) -> Changes:
    row, column = pl.col("row"), pl.col("column")
    both = a.edits.join(b.edits, on=["row", "column"], how="full", coalesce=True)
    original = pl.coalesce("value", "value_right", pl.lit(""))
    cells = (
        both.select(
            row,
            column,
            before=pl.coalesce("proposed", original),
            after=pl.coalesce("proposed_right", original),
        )
        .filter(pl.col("before") != pl.col("after"))
        .filter(~row.is_in(pl.concat([a.dropped, b.dropped]).implode()))
        .sort("row", "column")
    )
    shown = pl.when(~column.is_in(list(sensitive))).then(
        pl.col("before", "after").replace("", None)
    )
    names = {a.renames.get(n, n): b.renames.get(n, n) for n in a.renames | b.renames}
    return Changes(
        first=numbers[0],
        second=numbers[1],
        cells=cells.with_columns(
            shown, b.rows_after(cells["row"]), column.replace(b.renames) if b.renames else column
        ),
        dropped=a.rows_after(b.dropped.filter(~b.dropped.is_in(a.dropped.implode()))),
        restored=b.rows_after(a.dropped.filter(~a.dropped.is_in(b.dropped.implode()))),
        renamed={old: new for old, new in names.items() if old != new},
    )
