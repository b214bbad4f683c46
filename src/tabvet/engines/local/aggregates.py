"""Aggregates. Most fold batch by batch; quantiles and distinct counts need whole columns."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import polars as pl

from tabvet import analytics
from tabvet.analytics import exact
from tabvet.engines.measures import Aggregate, Counts, Frequencies, Groups, Statistic
from tabvet.expr import build
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Expr
from tabvet.model.types import INT

_PARTIAL_ROWS = 500_000


def folds(measure: Aggregate) -> bool:
    return measure.of not in ("quantile", "distinct")


def operand(measure: Aggregate) -> Expr:
    """Without groups the filter moves into the value, so that all aggregates share one query."""
    return measure.value if measure.by else build.if_(measure.where, measure.value)


def grouping(measure: Aggregate) -> tuple[tuple[Expr, ...], Expr]:
    return measure.by, measure.where if measure.by else build.TRUE


class Aggregator:
    """Aggregates with one grouping. Unless all fold, `add` must get the whole table at once."""

    def __init__(self, measures: Sequence[Aggregate], computed: Mapping[Expr, str]) -> None:
        self.measures = measures
        by, where = grouping(measures[0])
        self._where = None if where == build.TRUE else to_polars(where, computed)
        self._keys = [f"by{at}" for at in range(len(by))]
        values = {
            value: f"value{at}" for at, value in enumerate(dict.fromkeys(map(operand, measures)))
        }
        named = (*zip(by, self._keys, strict=True), *values.items())
        self._inputs = {name: to_polars(value, computed) for value, name in named}
        self._parts: dict[str, pl.Expr] = {}
        self._merges: dict[str, pl.Expr] = {}
        for at, measure in enumerate(measures):
            for name, (part, merge) in _parts(
                measure, pl.col(values[operand(measure)]), at
            ).items():
                self._parts[f"{name}{at}"], self._merges[f"{name}{at}"] = part, merge
        self._partials: list[pl.DataFrame] = []

    def plan(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        prefixed = {f"__tabvet_{name}": value for name, value in self._inputs.items()}
        kept = frame if self._where is None else frame.filter(self._where)
        inputs = kept.with_columns(**prefixed)
        return self._reduce(
            inputs.select(**dict(zip(self._inputs, prefixed, strict=True))), self._parts
        )

    def add(self, partial: pl.DataFrame) -> None:
        """Take the result of `plan` on some rows."""
        self._partials.append(partial)
        if sum(each.height for each in self._partials[1:]) > max(
            _PARTIAL_ROWS, self._partials[0].height
        ):
            self._partials = [self._merged()]

    def answers(self) -> dict[Aggregate, Groups]:
        merged = self._merged()
        groups = merged.select(self._keys).rows() if self._keys else [()]
        answers = {}
        for at, measure in enumerate(self.measures):
            names = [f"{name}{at}" for name in _parts(measure, pl.col("value"), at)]
            parts = zip(*(merged[name] for name in names), strict=True)
            answers[measure] = {g: _finish(measure, *p) for g, p in zip(groups, parts, strict=True)}
        return answers

    def _merged(self) -> pl.DataFrame:
        if len(self._partials) == 1:
            return self._partials[0]
        return self._reduce(pl.concat(self._partials).lazy(), self._merges).collect(
            engine="in-memory"
        )

    def _reduce(self, frame: pl.LazyFrame, parts: Mapping[str, pl.Expr]) -> pl.LazyFrame:
        return frame.group_by(self._keys).agg(**parts) if self._keys else frame.select(**parts)


def aggregate_whole(
    frame: pl.LazyFrame, measures: Sequence[Aggregate], computed: Mapping[Expr, str]
) -> dict[Aggregate, Groups]:
    """Aggregates with one grouping and, unless they all fold, one operand."""
    if not folds(measures[0]) and not measures[0].by:
        return _of_one_column(_present(frame, operand(measures[0]), computed), measures)
    aggregator = Aggregator(measures, computed)
    aggregator.add(analytics.collect(aggregator.plan(frame)))
    return aggregator.answers()


def _of_one_column(values: pl.LazyFrame, measures: Sequence[Aggregate]) -> dict[Aggregate, Groups]:
    answers: dict[Aggregate, Groups] = {}
    if ranks := [measure for measure in measures if measure.of == "quantile"]:
        with exact.ranked(values) as ranking:
            found = ranking.quantiles([measure.fraction or 0 for measure in ranks])
        answers = {m: {(): Statistic(q, ranking.rows)} for m, q in zip(ranks, found, strict=True)}
    if counts := [measure for measure in measures if measure.of == "distinct"]:
        counted = exact.count_values(values, 0)
        answers |= {measure: {(): Statistic(counted.distinct, counted.rows)} for measure in counts}
    return answers


def frequencies(
    frame: pl.LazyFrame, measure: Frequencies, computed: Mapping[Expr, str]
) -> dict[Frequencies, Counts]:
    values = _present(frame.filter(to_polars(measure.where, computed)), measure.value, computed)
    top, distinct, rows = exact.count_values(values, measure.limit)
    return {measure: Counts(tuple(top.rows()), distinct, rows)}


def _present(frame: pl.LazyFrame, value: Expr, computed: Mapping[Expr, str]) -> pl.LazyFrame:
    whole = frame.with_columns(__tabvet_value=to_polars(value, computed))
    return whole.select(value="__tabvet_value").drop_nulls()


def _parts(measure: Aggregate, value: pl.Expr, at: int) -> dict[str, tuple[pl.Expr, pl.Expr]]:
    """What to compute on a batch, each with how to merge it across batches."""
    count, total, mean = pl.col(f"count{at}"), pl.col(f"total{at}"), pl.col(f"mean{at}")
    parts = {"count": (value.count().cast(pl.Int64), count.sum())}
    if measure.of in ("sum", "mean"):
        wide = value.cast(pl.Int128) if measure.value.type == INT else value
        parts["total"] = (wide.sum(), total.sum())
    elif measure.of == "min":
        parts["total"] = (value.min(), total.min())
    elif measure.of == "max":
        parts["total"] = (value.max(), total.max())
    elif measure.of == "std":
        real, overall = value.cast(pl.Float64), (mean * count).sum() / count.sum()
        parts["mean"] = (real.mean(), pl.when(count.sum() > 0).then(overall))
        squares = total.sum() + (count * (mean - overall) ** 2).sum()
        parts["total"] = (real.var(ddof=0) * real.count(), squares)
    elif measure.of == "distinct":
        parts["total"] = (value.drop_nulls().n_unique(), total)
    elif measure.of == "quantile":
        share = Fraction(str(measure.fraction))
        last = (value.count().cast(pl.Int64) - 1).clip(0)
        below = (last.cast(pl.Int128) * share.numerator // share.denominator).cast(pl.Int64)
        ordered = value.sort(nulls_last=True)
        parts["below"] = (ordered.get(below, null_on_oob=True), total)
        parts["above"] = (ordered.get((below + 1).clip(0, last), null_on_oob=True), total)
    return parts


def _finish(measure: Aggregate, count: int, *parts: Any) -> Statistic:
    if measure.of in ("count", "distinct"):
        return Statistic(parts[0] if parts else count, count)
    if count <= (measure.of == "std"):
        return Statistic(None, count)
    if measure.of == "std":
        return Statistic(math.sqrt(parts[1] / (count - 1)), count)
    if measure.of == "mean":
        return Statistic(
            Fraction(parts[0]) / count if measure.value.type.is_exact else parts[0] / count, count
        )
    if measure.of == "quantile":
        return Statistic(exact.interpolated(parts[0], parts[1], measure.fraction, count), count)
    return Statistic(parts[0], count)
