"""Patching a frame, and handing back one of the same kind."""

import sys
from contextlib import suppress
from typing import Any

import polars as pl

from tabvet.cleaning.patch import Patch
from tabvet.sources.frames import to_polars_frame
from tabvet.sources.table import ROW


def settled(frame: object) -> object:
    """A frame that gives the same rows each time it is read."""
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    return frame.read_all() if hasattr(frame, "read_next_batch") else frame  # type: ignore[attr-defined]


def patched_frame(frame: Any, patch: Patch, *, lazy: bool = False) -> Any:
    before = to_polars_frame(frame)
    after = patch.applied(before.lazy().with_row_index(ROW, offset=1)).collect()
    pandas, arrow = sys.modules.get("pandas"), sys.modules.get("pyarrow")
    if pandas and isinstance(frame, pandas.DataFrame):
        return _as_pandas(frame, before.columns, after, patch)
    if arrow and isinstance(frame, arrow.Table | arrow.RecordBatch):
        table = after.drop(ROW).to_arrow()
        fields = (
            field.with_type(new.type if arrow.types.is_null(field.type) else field.type).with_name(
                new.name
            )
            for field, new in zip(frame.schema, table.schema, strict=True)
        )
        return table.cast(arrow.schema(field.with_nullable(True) for field in fields))
    return after.drop(ROW).lazy() if lazy else after.drop(ROW)


def _as_pandas(frame: Any, names: list[str], after: pl.DataFrame, patch: Patch) -> Any:
    """The index, and every cell that is not edited, stay as they are."""
    levels = names[: len(names) - frame.shape[1]]  # a named index is read as columns
    kept = frame.iloc[(after[ROW] - 1).to_numpy()].copy()
    edited_levels = bool({*patch.edits["column"], *patch.renames} & set(levels))
    if edited_levels:
        kept = kept.reset_index(levels)
    positions = {name: at for at, name in enumerate(names[len(names) - kept.shape[1] :])}
    for name, edits in patch.by_column().items():
        old, new = kept.iloc[:, positions[name]], after[patch.renames.get(name, name)]
        if old.dtype == object:
            column, at = old.copy(), after[ROW].search_sorted(edits["row"])
            column.iloc[at.to_numpy()] = new.gather(at).to_list()
        else:
            column = new.to_pandas().set_axis(old.index)
            with suppress(TypeError, ValueError):  # NumPy's integers cannot be missing
                wanted = "category" if old.dtype == "category" else old.dtype
                column = column if wanted == "bool" and new.has_nulls() else column.astype(wanted)
        kept.isetitem(positions[name], column)
    kept = kept.rename(columns=patch.renames)
    return kept.set_index([patch.renames.get(n, n) for n in levels]) if edited_levels else kept
