"""Distinct counts, quantiles and value counts of a LazyFrame's columns, in one pass.

Nulls and NaN are missing values, and take no part.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import polars as pl

from tabvet.analytics.census import Census, Question
from tabvet.analytics.exact import Counted, Ranking
from tabvet.analytics.guard import Frame, streamable
from tabvet.analytics.hoard import Allowance, Hoard
from tabvet.analytics.queries import numeric_columns, require_count
from tabvet.analytics.streaming import batches
from tabvet.expr.to_polars import col

Names = str | Sequence[str] | None


def approx_n_unique(lf: Frame, cols: Names = None, exact: bool = False) -> dict[str, int]:
    """How many distinct values each column has: exactly up to 65,536, and beyond within 2%."""
    names = _names(cols, lf.collect_schema().names())
    return {name: found.distinct for name, found, _ in _surveyed(lf, names, "distinct", exact)}


def quantiles(
    lf: Frame, cols: Names = None, qs: Sequence[float] = (0.25, 0.5, 0.75), exact: bool = False
) -> dict[str, dict[float, Any]]:
    """Each numeric column's quantiles of its finite values, interpolated linearly.

    They are exact up to 65,536 distinct values, and beyond that within 1% in rank.
    """
    if outside := [q for q in qs if not 0 <= q <= 1]:
        raise ValueError(f"a quantile is between 0 and 1, not {outside[0]}")
    numeric = numeric_columns(lf)
    names = _names(cols, numeric)
    if others := [name for name in names if name in lf.collect_schema() and name not in numeric]:
        raise TypeError(f"column {others[0]!r} does not hold numbers")
    return {
        name: {
            q: v if v is None else float(v) for q, v in zip(qs, ranks.quantiles(qs), strict=True)
        }
        for name, _, ranks in _surveyed(lf, names, "ranks", exact)
        if ranks
    }


def value_counts(lf: Frame, col: str, k: int = 10) -> pl.DataFrame:
    """The `k` commonest values with their exact `count`, most first and then ascending."""
    require_count(k, "k")
    [top] = [found.top for _, found, _ in _surveyed(lf, [col], "top", exact=True, top=k)]
    values = top["value"].cast(lf.collect_schema()[col])
    return pl.DataFrame({col: values, "count_2" if col == "count" else "count": top["count"]})


def _names(cols: Names, default: list[str]) -> list[str]:
    return default if cols is None else [cols] if isinstance(cols, str) else [*dict.fromkeys(cols)]


def _surveyed(
    lf: Frame, names: Sequence[str], question: Question, exact: bool, top: int = 0
) -> Iterator[tuple[str, Counted, Ranking | None]]:
    if not names:
        return
    frame = streamable(lf.lazy().select(map(col, names)))
    with ExitStack() as stack:
        allowance = Allowance()
        hoards = (stack.enter_context(Hoard(allowance, len(names))) for _ in names)
        censuses = {n: Census([question], hoard=next(hoards) if exact else None) for n in names}
        for batch in batches(frame):
            for census, values in zip(censuses.values(), batch, strict=True):
                census.add(_present(values.alias("value")))
        for name, census in censuses.items():
            with census.finished(top) as (counted, ranking):
                yield name, counted, ranking


def _present(values: pl.Series) -> pl.Series:
    if values.dtype in (pl.Categorical, pl.Enum):
        values = values.cast(pl.String)
    return (values.drop_nans() if values.dtype.is_float() else values).drop_nulls()
