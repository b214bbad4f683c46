"""Exact value counts, distinct counts and quantiles, in bounded memory.

Each function takes a frame whose column `value` has no nulls. A *tally* is a frame of distinct
values with their `count`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time
from fractions import Fraction
from functools import cache, lru_cache, partial
from itertools import pairwise
from math import ceil, inf, nextafter
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import polars as pl

from tabvet.analytics import keys, suspects
from tabvet.analytics.spill import partitioned
from tabvet.analytics.streaming import batches, collect, detached, row_count

if TYPE_CHECKING:
    from tabvet.analytics.arrays import Numbers

VALUES_IN_MEMORY = 6_000_000
NUMPY_SORTS = (pl.Int64, pl.Float64, pl.Date, pl.Datetime)
_FEW = 100_000
_CACHED = 1 << 18
_WORTH_IMPORTING_NUMPY = 15_000
_FIRST_DAY, _END_DAY = -719_162, 2_932_897  # of the years 1 and 10000, counted from 1970
_TICKS_A_DAY = {"ms": 86_400 * 10**3, "us": 86_400 * 10**6, "ns": 86_400 * 10**9}
_VALUE, _COUNT = pl.col("value"), pl.col("count")


def tally(values: pl.Series) -> pl.DataFrame:
    is_many = len(values) >= _WORTH_IMPORTING_NUMPY
    if is_many and values.dtype in NUMPY_SORTS:
        from tabvet.analytics import arrays

        return _as_tally(*arrays.counted(arrays.numbers_of(values)), values.dtype)
    if is_many and values.dtype == pl.Boolean:
        true = int(values.sum())
        both = pl.DataFrame({"value": [False, True], "count": [len(values) - true, true]})
        return both if 0 < true < len(values) else both.filter(_COUNT > 0)
    distinct, counts = values.alias("value").value_counts()
    return pl.DataFrame([detached(distinct), counts.cast(pl.Int64)])


def total(values: pl.Series, counts: pl.Series | None) -> Any:
    """The sum of the values, or of the flags that are true, each taken `counts` times."""
    return (values if counts is None else values * counts).sum()


def count_present(values: pl.Series, counts: pl.Series | None) -> int:
    return values.count() if counts is None else int(total(values.is_not_null(), counts))


def _as_tally(ordered: "Numbers", counts: "Numbers", dtype: pl.DataType) -> pl.DataFrame:
    values = pl.Series("value", ordered).cast(dtype)
    return pl.DataFrame([values.set_sorted(), pl.Series("count", counts)])


def merged(tallies: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tallies).group_by("value").agg(_COUNT.sum())


def commonest(counts: pl.DataFrame, limit: int) -> pl.DataFrame:
    """The first `limit` of a tally: most first, and then ascending."""
    if counts.height > 20 * limit + 1000:
        sizes, tied, above = counts["count"], counts, counts.clear()
        if (least := sizes.min()) != sizes.max():
            commoner = sizes.filter(sizes > least)
            least = commoner.top_k(limit + 1).min() if len(commoner) > limit else least
            tied, above = counts.filter(sizes == least), counts.filter(sizes > least)
        if not _is_in_order(counts):
            tied = collect(tied.lazy().bottom_k(limit, by="value"))
        counts = pl.concat([above, tied.head(limit)])
    return counts.sort("count", "value", descending=[True, False]).head(limit)


class Counted(NamedTuple):
    """A tally of the commonest values, and how many distinct values and rows there are."""

    top: pl.DataFrame
    distinct: int
    rows: int


def summed(tallies: Iterable[pl.DataFrame], limit: int) -> Counted:
    """From one or more tallies that have no value in common."""
    parts = [Counted(commonest(t, limit), t.height, int(t["count"].sum())) for t in tallies]
    tops, distinct, rows = zip(*parts, strict=True)
    top = tops[0] if len(tops) == 1 else commonest(pl.concat(tops), limit)
    return Counted(top, sum(distinct), sum(rows))


def count_values(
    frame: pl.LazyFrame, limit: int, keep: Callable[[pl.DataFrame], None] = lambda _: None
) -> Counted:
    """`keep` is given the tally of all the values, if one is made."""
    rows = row_count(frame)
    distinct = rows
    if rows > _FEW:
        distinct = collect(frame.select(_VALUE.hash().approx_n_unique())).item()
    if distinct > max(_FEW, 0.9 * rows) and (counted := _nearly_unique(frame, rows, limit)):
        return counted
    parts = ceil(distinct / keys.KEYS_IN_MEMORY)
    grouped: Callable[[pl.LazyFrame], pl.DataFrame] = _grouped
    if distinct > _FEW and frame.collect_schema()["value"] == pl.String:
        grouped = partial(_many_texts, distinct=distinct // parts)
    with partitioned(frame, _VALUE.hash(1), parts) as pieces:  # the codebook has the usual seed
        if pieces[1:]:
            return summed(map(grouped, pieces), limit)
        keep(whole := grouped(frame))
        return summed([whole], limit)


def _many_texts(frame: pl.LazyFrame, distinct: int) -> pl.DataFrame:
    from tabvet.analytics.codebook import Codebook

    book = Codebook(pl.String(), 2 * distinct)
    strays = [tally(book.count(batch["value"])) for batch in batches(frame, _CACHED)]
    return pl.concat([book.tally(), merged(strays)]) if strays else book.tally()


def _nearly_unique(frame: pl.LazyFrame, rows: int, limit: int) -> Counted | None:
    """Only the values that share a hash need comparing. The others occur once."""
    if (sharing := suspects.narrowed(frame.with_row_index("row"), _VALUE.hash(), "row")) is None:
        return None
    repeated = _grouped(sharing.lazy().drop("row"))
    top = commonest(repeated, limit)
    if top.filter(_COUNT > 1).height < limit:
        least = _grouped(frame.bottom_k(limit + int(repeated["count"].sum()), by="value"))
        top = commonest(pl.concat([top, least.join(repeated, "value", "anti")]), limit)
    return Counted(top, repeated.height + rows - int(repeated["count"].sum()), rows)


def _grouped(frame: pl.LazyFrame) -> pl.DataFrame:
    return collect(frame.group_by("value").agg(count=pl.len()).cast({"count": pl.Int64}))


def as_floats(values: pl.Series) -> pl.Series:
    """Places on a number line: dates in days, datetimes in microseconds and times in seconds."""
    if values.dtype == pl.Float64:
        return values
    if values.dtype == pl.Decimal:  # through text, it is the float that the same digits give
        values = values.cast(pl.String)
    elif values.dtype == pl.Datetime:
        values = values.dt.cast_time_unit("us").to_physical()
    elif values.dtype == pl.Time:
        values = values.to_physical() // 1_000_000_000
    return (values.to_physical() if values.dtype == pl.Date else values).cast(pl.Float64)


def on_calendar(values: pl.Series) -> pl.Series:
    """Null for dates and datetimes outside the years 1 to 9999, which Python cannot hold."""
    if values.dtype not in (pl.Date, pl.Datetime):
        return values
    day = 1 if values.dtype == pl.Date else _TICKS_A_DAY[cast(pl.Datetime, values.dtype).time_unit]
    ticks: Any = values.to_physical()
    first, end = _FIRST_DAY * day, _END_DAY * day
    if not ticks.count() or (first <= ticks.min() and ticks.max() < end):
        return values
    return values.set(~ticks.is_between(first, end, "left").fill_null(True), None)


class Threshold(NamedTuple):
    """A place on the number line, and whether values equal to it count as below it."""

    at: float
    inclusive: bool


class Ranking:
    """Values in order. Each piece gives a sorted tally, and all of one are below the next."""

    def __init__(self, pieces: Sequence[Callable[[], pl.DataFrame]], rows: int) -> None:
        self._pieces = [cache(pieces[0])] if len(pieces) == 1 else pieces
        self.rows = rows

    @classmethod
    def of(cls, counts: pl.DataFrame) -> "Ranking":
        return cls([partial(in_order, counts)], int(counts["count"].sum()))

    def tallies(self) -> Iterator[pl.DataFrame]:
        return (piece() for piece in self._pieces)

    def at(self, ranks: Iterable[int]) -> dict[int, Any]:
        """The value at each rank, counted from 0."""
        wanted, passed = sorted(set(ranks)), 0
        found: dict[int, Any] = {}
        for counts in self.tallies():
            ends = counts["count"].cum_sum()
            size = ends[-1] if len(ends) else 0
            if here := [rank for rank in wanted if passed <= rank < passed + size]:
                rows = ends.search_sorted(pl.Series([rank - passed for rank in here]), "right")
                found |= dict(zip(here, counts["value"][rows].to_list(), strict=True))
            passed += size
        return found

    def quantiles(self, fractions: Sequence[float]) -> list[Any]:
        """Interpolated linearly, as NumPy does: of dates and times, their places on the line."""
        if not self.rows or not fractions:
            return [None] * len(fractions)
        last = self.rows - 1
        floors = [_rank(fraction, self.rows)[0] for fraction in fractions]
        found = self.at([*floors, *(min(floor + 1, last) for floor in floors)])
        if isinstance(found[floors[0]], date | time):
            places = as_floats(pl.Series(list(found.values())))
            found = dict(zip(found, map(int, places), strict=True))
        return [
            interpolated(found[floor], found[min(floor + 1, last)], fraction, self.rows)
            for floor, fraction in zip(floors, fractions, strict=True)
        ]

    def below(self, thresholds: Sequence[Threshold]) -> list[int]:
        """How many values lie below each."""
        totals = [0] * len(thresholds)
        for counts in self.tallies():
            ends = pl.Series([0]).append(counts["count"].cum_sum())
            found = ends[as_floats(counts["value"]).search_sorted(_places(thresholds), "left")]
            totals = [total + more for total, more in zip(totals, found.to_list(), strict=True)]
        return totals


class _SortedValues(Ranking):
    """A ranking of values that are all in memory. It never holds their whole tally."""

    def __init__(self, values: pl.Series) -> None:
        from tabvet.analytics import arrays

        self._numbers = arrays.in_order(arrays.numbers_of(values))
        self._ordered, self.rows = pl.Series(self._numbers).cast(values.dtype), len(values)

    def tallies(self) -> Iterator[pl.DataFrame]:
        from tabvet.analytics.arrays import runs

        starts = dict.fromkeys(self._numbers.searchsorted(self._numbers[::_CACHED]))
        for start, end in pairwise([*starts, self.rows]):
            yield _as_tally(*runs(self._numbers[start:end]), self._ordered.dtype)

    def at(self, ranks: Iterable[int]) -> dict[int, Any]:
        return {rank: self._ordered[rank] for rank in ranks}

    def below(self, thresholds: Sequence[Threshold]) -> list[int]:
        """By bisection, so that only a few values need their place on the number line."""
        places, found = _places(thresholds), pl.zeros(len(thresholds), pl.Int64, eager=True)
        for power in reversed(range(self.rows.bit_length())):
            tried = (found + (1 << power)).clip(upper_bound=self.rows)
            found = tried.zip_with(as_floats(self._ordered[tried - 1]) < places, found)
        return found.to_list()


def _places(thresholds: Sequence[Threshold]) -> pl.Series:
    """What the values that are below each threshold are less than."""
    beyond = [nextafter(at, inf) if inclusive else at for at, inclusive in thresholds]
    return pl.Series(beyond, dtype=pl.Float64)


@lru_cache
def _rank(fraction: float | None, count: int) -> tuple[int, Fraction]:
    """The rank at or below a quantile, and how far it is towards the next."""
    return divmod(Fraction(str(fraction)) * (count - 1), 1)


def interpolated(below: Any, above: Any, fraction: float | None, count: int) -> Any:
    """The quantile of `count` values, from the two that surround it."""
    _, weight = _rank(fraction, count)
    if below == above or not weight:
        return below
    if isinstance(below, float):
        return below * float(1 - weight) + above * float(weight)
    return Fraction(below) * (1 - weight) + Fraction(above) * weight


@contextmanager
def ranked(frame: pl.LazyFrame) -> Iterator[Ranking]:
    """Sort in memory if the values are few enough, and else deal them into ranges on disk."""
    rows = row_count(frame)
    if _suits_numpy(frame, rows):
        yield _SortedValues(collect(frame)["value"])
        return
    if rows <= VALUES_IN_MEMORY:
        yield Ranking([partial(_sorted_tally, frame)], rows)
        return
    parts = ceil(3 * rows / VALUES_IN_MEMORY)
    shuffled = frame.with_row_index().filter(pl.col("index").hash() % ceil(rows / _FEW) == 0)
    seen = collect(shuffled)["value"].sort()
    splits = seen[[len(seen) * part // parts for part in range(1, parts)]].unique().sort()
    part_of = _VALUE.map_batches(splits.search_sorted, pl.get_index_type(), is_elementwise=True)
    with partitioned(frame, part_of, len(splits) + 1) as pieces:
        yield Ranking([partial(_sorted_tally, piece) for piece in pieces], rows)


def _suits_numpy(frame: pl.LazyFrame, rows: int) -> bool:
    return frame.collect_schema()["value"] in NUMPY_SORTS and _FEW < rows <= VALUES_IN_MEMORY


def _sorted_tally(frame: pl.LazyFrame) -> pl.DataFrame:
    # A range is overfull only where a value is very common, and then its tally is short.
    if _suits_numpy(frame, row_count(frame)):
        return tally(collect(frame)["value"])
    return _grouped(frame).sort("value")


def in_order(counts: pl.DataFrame) -> pl.DataFrame:
    return counts if _is_in_order(counts) else counts.sort("value")


def _is_in_order(counts: pl.DataFrame) -> bool:
    return counts["value"].flags["SORTED_ASC"]
