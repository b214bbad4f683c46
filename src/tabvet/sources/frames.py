"""Polars, pandas and Arrow frames."""

import sys
from datetime import datetime, time
from typing import Any
from uuid import UUID

import polars as pl

from tabvet.model.errors import MissingExtraError, UsageError
from tabvet.model.names import usable_names
from tabvet.model.values import spell
from tabvet.sources.lazy import LazyTable, reading
from tabvet.sources.table import Table

LABEL = "<frame>"


def from_frame(data: object) -> Table:
    if isinstance(data, pl.LazyFrame):
        # Its plan may be costly, or give its rows in another order each time: run it once.
        return LazyTable(data, LABEL, "frame", cheap=False)
    return LazyTable(to_polars_frame(data).lazy(), LABEL, "frame", cheap=True)


def to_polars_frame(data: Any) -> pl.DataFrame:
    if isinstance(data, pl.DataFrame):
        return data
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        return _from_pandas(data)
    if hasattr(data, "column_names") and hasattr(data, "rename_columns"):
        names = usable_names(data.column_names)  # Arrow allows repeats
        data = type(data).from_arrays(list(map(_within_38_digits, data.columns)), names)
    if hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__"):
        with reading(LABEL):
            return pl.DataFrame(data)
    raise UsageError(
        f"cannot read a {type(data).__name__}. "
        "Give a path, a URL, or a Polars, pandas or Arrow frame."
    )


def _within_38_digits(array: Any) -> Any:
    """Polars has no wider decimal, so such a column is judged by its text."""
    return array.cast("string") if str(array.type).startswith("decimal256") else array


def _from_pandas(frame: Any) -> pl.DataFrame:
    index = frame.index
    levels = [
        (name, index.get_level_values(level))
        for level, name in enumerate(index.names)
        if name is not None and name not in frame.columns
    ]
    columns = [*levels, *frame.items()]
    names = usable_names([str(name) for name, _ in columns])
    return pl.DataFrame(
        {name: _pandas_column(values) for name, (_, values) in zip(names, columns, strict=True)}
    )


def _pandas_column(values: Any) -> pl.Series:
    import pandas as pd

    try:
        import pyarrow as pa
    except ImportError:
        raise MissingExtraError("Reading a pandas frame", "pandas") from None
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object)
    # Arrow would coerce some mixtures: a date among timestamps, or a huge int among floats.
    forms = _forms(values) if values.dtype == object else set()
    if len(forms) == 1 and next(iter(forms))[0] in (pd.Timestamp, pd.Timedelta):
        values = values.infer_objects()  # as objects, they would lose their nanoseconds
    lossy = {(UUID, False), (time, False)}  # Arrow would drop a time's zone
    spelt = isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype) or forms & lossy
    if len(forms) <= 1 and not spelt:
        try:
            return pl.Series(_within_38_digits(pa.array(values, from_pandas=True)))
        except (
            pa.ArrowException,
            OverflowError,
            TypeError,
            UnicodeError,
            pl.exceptions.PolarsError,
        ):
            pass  # judged by their text, like any other mixture
    cells = zip(values, values.isna(), strict=True)
    return pl.Series(
        [None if missing else _text(value) for value, missing in cells], dtype=pl.String
    )


def _text(value: object) -> str:
    """Half a surrogate pair, as a failed decoding leaves, has no UTF-8."""
    return spell(value).encode(errors="backslashreplace").decode()


def _forms(values: Any) -> set[tuple[type, bool]]:
    """The classes of the present objects, each with whether it is a time that has no zone."""
    if len(classes := set(map(type, values.to_numpy()))) > 1:
        classes = set(map(type, values.dropna().to_numpy()))
    if not any(issubclass(each, datetime | time) for each in classes):
        return {(each, False) for each in classes}
    return {(type(v), isinstance(v, datetime | time) and v.tzinfo is None) for v in values.dropna()}
