"""The statistics that come from a sample of rows: spread, lengths, categories and shapes."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import combinations, permutations
from statistics import fmean
from typing import Any

import polars as pl

from tabvet import analytics
from tabvet.engines.measures import Fold
from tabvet.expr import functions
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Expr, Field
from tabvet.model import grammar
from tabvet.model.runs import DETAILED_RUNS, Summary, Tally
from tabvet.model.types import REAL, TEXT
from tabvet.profiling.shapes import shape

SAMPLE_ROWS = 2_000
MOST_CATEGORIES = 100
MOST_SHAPED = 250
_MOST_SHAPES, _LONGEST_CATEGORY = 20, 80
_MOST_ORDERED = 16
_STRETCHES = 4
_FEWEST_PLACED, _MOST_PLACED = 3, 50
_KEY, _WHERE, _DAY = "key", "where", "day"

Summaries = dict[tuple[Any, ...], list[Summary]]


class Sampled(Fold[Summaries]):
    """A summary of each value, over the same rows each time: all, or a sample of them.

    With `by`, which is one day, the latest days are sampled apart.
    """

    values: tuple[Expr, ...]
    where: Expr
    by: tuple[Expr, ...] = ()

    def inputs(self) -> Sequence[Expr]:
        return (*self.values, self.where, *self.by)

    def start(self) -> "_Sample":
        return _Sample(self)

    def from_stretches(self, frame: pl.LazyFrame, rows: int) -> Summaries:
        """From a few stretches of a columnar table, which is far cheaper than decoding it all."""
        inputs = [to_polars(value).alias(f"__tabvet{n}") for n, value in enumerate(self.inputs())]
        size = SAMPLE_ROWS // _STRETCHES
        stretches = pl.concat(frame.slice(rows * n // _STRETCHES, size) for n in range(_STRETCHES))
        found = analytics.collect(stretches.with_columns(inputs).select(r"^__tabvet\d+$"))
        sample = self.start()
        sample.add(found.get_columns())
        return sample.result()


class _Sample:
    """Keeps the rows whose positions have the least hashes."""

    def __init__(self, fold: Sampled) -> None:
        self._values, self._by_day = fold.values, bool(fold.by)
        self._names = [*map(str, range(len(fold.values))), _WHERE, _DAY]
        self._seen = 0
        self._limit = 2**64 - 1
        self._kept: list[pl.DataFrame] = []

    def add(self, columns: Sequence[pl.Series]) -> None:
        rows = pl.DataFrame(dict(zip(self._names, columns, strict=False)))
        keys = pl.int_range(self._seen, self._seen + rows.height, eager=True).hash().alias(_KEY)
        self._seen += rows.height
        self._kept.append(rows.hstack([keys]).filter(rows[_WHERE] & (keys <= self._limit)))
        if sum(each.height for each in self._kept[1:]) > max(self._kept[0].height, SAMPLE_ROWS):
            self._kept = [self._trimmed()]

    def _trimmed(self) -> pl.DataFrame:
        rows = pl.concat(self._kept)
        if self._by_day:
            latest = rows[_DAY].drop_nulls().unique().top_k(DETAILED_RUNS)
            rows = rows.filter(pl.col(_DAY).is_in(latest.implode()))
            return rows.filter(pl.col(_KEY).rank("ordinal").over(_DAY) <= SAMPLE_ROWS).sort(_KEY)
        rows = rows[rows[_KEY].arg_sort()[:SAMPLE_ROWS]]
        if rows.height == SAMPLE_ROWS:
            self._limit = rows[_KEY][-1]
        return rows

    def result(self) -> Summaries:
        rows = self._trimmed()
        groups = rows.partition_by(_DAY, as_dict=True) if self._by_day else {(): rows}
        return {group: _summaries(sample, self._values) for group, sample in groups.items()}


def _summaries(sample: pl.DataFrame, values: Sequence[Expr]) -> list[Summary]:
    found, ordered = [], {}
    for at, (column, value) in enumerate(zip(sample.get_columns(), values, strict=False)):
        present = column.drop_nulls()
        summary = Summary({"variety": present.n_unique()}, sampled=len(present))
        if value.sensitive or present.is_empty():
            pass
        elif value.type.is_number:
            summary, ordered[at] = (
                summary.merged(Summary(_spread(present))),
                column.cast(pl.Float64),
            )
        elif value.type.has_date:
            ordered[at] = column.cast(pl.Datetime("us"))
        elif value.type.kind in ("text", "bool"):
            summary = summary.merged(_of_text(present.cast(pl.String)))
            if value.type == TEXT and (numbers := _numbers_in(column)) is not None:
                level = _spread(numbers.drop_nulls()) | _moments(numbers, "mean", "std")
                level |= finite({"padded": present.str.contains("^0[0-9]").mean()})
                summary, ordered[at] = summary.merged(Summary(level)), numbers
        found.append(summary)
    # Two like columns that change places keep their statistics, but not which is the greater.
    for one, other in combinations(list(ordered)[:_MOST_ORDERED], 2):
        if ordered[one].dtype == ordered[other].dtype:
            less, more = (
                int((a < b).sum()) for a, b in permutations((ordered[one], ordered[other]))
            )
            if less + more:
                below = {values[other].fields[0].name: (less, less + more)}
                found[one] = found[one].merged(Summary(below=found[one].below | below))
    return found


def _of_text(sample: pl.Series) -> Summary:
    counts = Counter(sample.to_list())
    # The sample is in a random order, so its start is a sample too.
    shaped = Counter(sample[:MOST_SHAPED].to_list()) if len(counts) > MOST_SHAPED else counts
    lengths = _moments(sample.str.len_chars(), "length", "length_std")
    return Summary(lengths, categories=categories_of(counts), shapes=shapes_of(shaped))


def _numbers_in(text: pl.Series) -> pl.Series | None:
    """A column with no type is text, but a change of unit in it should still show."""
    if not any(re.fullmatch(grammar.REAL, each.strip()) for each in text.drop_nulls()[:10]):
        return None
    numbers = text.to_frame().select(to_polars(functions.parse(Field(TEXT, text.name), REAL)))
    return numbers.to_series() if 2 * numbers.to_series().count() > text.count() else None


def _spread(sample: pl.Series) -> dict[str, float]:
    numbers = sample.cast(pl.Float64)
    numbers = numbers.filter(numbers.is_finite())
    sizes = numbers.abs().filter(numbers != 0).log()
    if numbers.is_empty():
        return {}
    found = {
        "std": numbers.std(),
        "median": numbers.median(),
        "zero": 1 - len(sizes) / len(numbers),
        "places": _places(numbers.filter(numbers != 0).unique(maintain_order=True)),
    }
    return finite(found) | _moments(sizes, "magnitude", "magnitude_std")


def _places(distinct: pl.Series) -> float | None:
    """Where the last digit usually stands: 2 for cents, -3 for thousands. A new unit moves it."""
    if len(distinct) < _FEWEST_PLACED:
        return None
    written = (Decimal(f"{each:.12g}").normalize() for each in distinct[:_MOST_PLACED])
    return -fmean(int(each.as_tuple().exponent) for each in written)


def _moments(numbers: pl.Series, mean: str, std: str) -> dict[str, float]:
    return finite({mean: numbers.mean(), std: numbers.std()})


def finite(numbers: Mapping[str, Any]) -> dict[str, float]:
    """Those that JSON can hold, as floats."""
    present = {name: float(number) for name, number in numbers.items() if number is not None}
    return {name: number for name, number in present.items() if math.isfinite(number)}


def categories_of(counts: Mapping[str, int]) -> Tally | None:
    """None unless the values are few, short and repeated, as categories are."""
    total = sum(counts.values())
    if not counts or len(counts) > min(MOST_CATEGORIES, total / 2):
        return None
    if max(map(len, counts)) > _LONGEST_CATEGORY:
        return None
    return Tally(dict(sorted(counts.items())), total, whole=True)


def shapes_of(counts: Mapping[str, int]) -> Tally:
    """Runs of letters collapse, since names vary in length. Digits do not: dates and codes."""
    shaped = shape(pl.first()).str.replace_all("[Aa]*a[Aa]*", "a").str.replace_all("A+", "A")
    values = pl.Series(list(counts), dtype=pl.String).to_frame()
    shapes: Counter[str] = Counter()
    for each, count in zip(values.select(shaped).to_series(), counts.values(), strict=True):
        shapes[each] += count
    return Tally(
        dict(shapes.most_common(_MOST_SHAPES)), shapes.total(), len(shapes) <= _MOST_SHAPES
    )
