"""Approved fixes, merged into one set of changes to a table."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from tabvet.cleaning.fixes import DropRows, Fix, RenameColumn, Trim
from tabvet.cleaning.grid import Grid
from tabvet.cleaning.texts import VALUE
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import col, to_polars
from tabvet.model.errors import UsageError
from tabvet.model.types import TEXT, Spelling
from tabvet.sources.lazy import type_of
from tabvet.sources.table import ROW

EDITS = pl.Schema(
    {"row": pl.get_index_type(), "column": pl.String, "value": pl.String, "proposed": pl.String}
)
_ROW = pl.col("row")


@dataclass(frozen=True)
class Patch:
    """Cells to write, with the `value` they had; rows to drop, ascending; columns to rename."""

    edits: pl.DataFrame = field(default_factory=EDITS.to_frame)
    dropped: pl.Series = field(default_factory=lambda: EDITS.to_frame()["row"])
    renames: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.edits.height or len(self.dropped) or self.renames)

    @classmethod
    def of(cls, fixes: Iterable[tuple[Fix, pl.DataFrame]]) -> "Patch":
        """From fixes of the same data, each with its cells.

        A dropped row is not edited. Of two edits to one cell the first wins, except that trimming
        yields, since any other edit replaces the spaces too.
        """
        edits, dropped, renames = [cls().edits], [cls().dropped], {}
        for fix, cells in sorted(fixes, key=lambda each: isinstance(each[0], Trim)):
            if isinstance(fix, RenameColumn):
                renames[fix.column] = fix.to
            elif isinstance(fix, DropRows):
                dropped.append(cells["row"])
            else:
                changed = cells.drop_nulls("proposed").with_columns(column=pl.lit(fix.column))
                edits.append(changed.select(EDITS.names()))
        first = pl.concat(edits).unique(["row", "column"], keep="first")
        return cls._tidy(first, pl.concat(dropped), renames)

    def then(self, later: "Patch") -> "Patch":
        """Both, where `later` goes by this patch's new names and by the old row numbers."""
        old = {new: name for name, new in self.renames.items()}
        renamed = later.edits.with_columns(pl.col("column").replace(old) if old else "column")
        edits = pl.concat([self.edits, renamed]).group_by("row", "column")
        return self._tidy(
            edits.agg(VALUE.first(), pl.col("proposed").last()),
            pl.concat([self.dropped, later.dropped]),
            self.renames | {old.get(name, name): new for name, new in later.renames.items()},
        )

    @classmethod
    def _tidy(cls, edits: pl.DataFrame, dropped: pl.Series, renames: dict[str, str]) -> "Patch":
        differs = pl.col("proposed") != VALUE.fill_null("")
        kept = edits.filter(differs, ~_ROW.is_in(dropped.implode())).sort("row", "column")
        return cls(kept, dropped.unique().sort(), {a: b for a, b in renames.items() if a != b})

    def rows_before(self, rows: pl.Series) -> pl.Series:
        """The numbers that rows of the patched table had before it."""
        kept_before = self.dropped - pl.int_range(len(self.dropped), eager=True)
        gone = kept_before.search_sorted(rows.cast(kept_before.dtype), side="right")
        return (rows + gone).cast(rows.dtype)

    def rows_after(self, rows: pl.Series) -> pl.Series:
        return rows - self.dropped.search_sorted(rows)

    def by_column(self) -> dict[str, pl.DataFrame]:
        parts = self.edits.partition_by("column", as_dict=True)
        return {str(name): edits for (name,), edits in parts.items()}

    def applied(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Rows numbered in `ROW`, patched. Each column keeps its type, and each row its number."""
        dtypes = rows.collect_schema()
        changes = [
            pl.when(pl.col(ROW).is_in(edits["row"].implode()))
            .then(pl.col(ROW).replace_strict(edits["row"], new, default=None))
            .otherwise(col(name))
            .alias(name)
            for name, edits in self.by_column().items()
            for new in [stored_as(edits["proposed"], dtypes[name], name)]
        ]
        kept = rows.filter(~pl.col(ROW).is_in(self.dropped.implode()))
        return kept.with_columns(changes).rename(self.renames)

    def over(self, grid: Grid) -> Grid:
        if not self:
            return grid
        types = {self.renames.get(name, name): type for name, type in grid.types.items()}
        rows, size, malformed = self.applied(grid.rows), grid.size, grid.malformed
        return Grid(rows, types, {}, size=size, malformed=malformed, is_whole=grid.is_whole)


def stored_as(texts: pl.Series, dtype: pl.DataType, column: str) -> pl.Series:
    """New texts in a column's own type. One that the type cannot hold is refused."""
    present, kind = texts.replace("", None), type_of(dtype).kind
    if kind == "null":
        return present
    parsed = present
    if kind in ("bool", "int", "date", "datetime", "time"):
        read = to_polars(Column("text", TEXT, Spelling(type=kind)).value)
        parsed = present.to_frame("text").select(read).to_series()
    stored = parsed.cast(dtype, strict=False)
    if stored.null_count() > present.null_count():
        raise UsageError(f"column {column!r} is stored as {dtype}, which cannot hold the fix")
    return stored
