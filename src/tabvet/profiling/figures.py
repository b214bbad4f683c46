"""Figures: small aggregates that say what they mean, and leave the drawing to a renderer."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import polars as pl

from tabvet import analytics
from tabvet.expr.to_polars import col
from tabvet.model.errors import TabvetError, did_you_mean
from tabvet.profiling.saving import jsonable, save_json
from tabvet.sources.frames import to_polars_frame

FIGURES_VERSION = 1
MAX_ROWS = 5000
Intent = Literal[
    "breakdown", "composition", "distribution", "trend", "comparison", "matrix", "flow"
]
DimType = Literal["nominal", "ordinal", "temporal"]
Dim = str | tuple[str, DimType]


class FigureError(TabvetError, ValueError):
    """A figure that could not be drawn truthfully."""


class Figures:
    """A set of figures, and the measures that they show."""

    def __init__(self, path: str | os.PathLike[str] = "figures.json") -> None:
        self.path = Path(path)
        self.measures: dict[str, dict[str, Any]] = {}
        self.figures: dict[str, dict[str, Any]] = {}

    def declare_measure(
        self,
        key: str,
        unit: str | None = None,
        direction: str | None = None,
        target: float | None = None,
        warn: float | None = None,
        label: str | None = None,
        description: str | None = None,
    ) -> None:
        """Say what a measure is. The unit `ratio` is shown as a percentage.

        `direction` says which way is good: `higher_is_better`, `lower_is_better` or `neutral`.
        `target` and `warn` are levels that charts mark.
        """
        said = {"unit": unit, "direction": direction, "target": target, "warn": warn}
        self.measures[key] = jsonable(said | {"label": label or key, "description": description})

    def add(
        self,
        key: str,
        *,
        intent: Intent,
        frame: object,
        dims: Sequence[Dim],
        measures: Sequence[str],
        scope: Mapping[str, Any] | None = None,
        of: str | None = None,
        title: str | None = None,
        max_rows: int = MAX_ROWS,
    ) -> dict[str, Any]:
        """Add an aggregate that has one row for each combination of `dims`, and give the figure.

        `frame` is a Polars or pandas frame, or a list of dicts. `of` names the measure that the
        figure explains. A figure replaces an earlier one of the same key and scope.
        """
        _require(intent, get_args(Intent), "intent")
        typed = [(dim, None) if isinstance(dim, str) else dim for dim in _several(dims)]
        measures = list(_several(measures))
        if not typed or not measures:
            raise FigureError(f"it has no {'measures' if typed else 'dims'}", where=key)
        if max_rows < 1:
            raise FigureError("max_rows must be at least 1", where=key)
        names = [name for name, _ in typed]
        rows = _rows(frame, [*names, *measures], key)
        tuples = Counter(repr(row[: len(names)]) for row in rows)
        if repeated := [each for each, count in tuples.items() if count > 1]:
            raise FigureError(
                f"the dimension tuple {repeated[0]} is repeated. Aggregate by {', '.join(names)}.",
                where=key,
            )
        return self._keep(
            key,
            scope,
            intent=intent,
            title=title,
            of=of,
            dims=[
                {"name": name, "type": _require(type or "nominal", get_args(DimType), "dim type")}
                for name, type in typed
            ],
            measures=measures,
            rows=rows[:max_rows],
            truncated=len(rows) > max_rows,
        )

    def add_raw(
        self,
        key: str,
        *,
        option: Mapping[str, Any],
        scope: Mapping[str, Any] | None = None,
        title: str | None = None,
    ) -> dict[str, Any]:
        """Store an ECharts option as given. Reports leave it out: its meaning is unknown."""
        return self._keep(key, scope, intent="raw", title=title, option=option)

    def to_dict(self) -> dict[str, Any]:
        """Raises `FigureError` for a measure that was never declared."""
        for figure in self.figures.values():
            for measure in (*figure.get("measures", ()), figure.get("of")):
                if measure is not None and measure not in self.measures:
                    hint = did_you_mean(measure, self.measures) or " Call declare_measure()."
                    raise FigureError(
                        f"the measure {measure!r} is not declared.{hint}", where=figure["key"]
                    )
        figures = list(self.figures.values())
        return {"version": FIGURES_VERSION, "measures": self.measures, "figures": figures}

    def save(self) -> Path:
        return save_json(self.path, self.to_dict())

    def _keep(self, key: str, scope: object, **fields: object) -> dict[str, Any]:
        figure: dict[str, Any] = jsonable({"key": key, "scope": scope, **fields})
        self.figures[repr((key, figure["scope"]))] = figure
        return figure

    @staticmethod
    def top_n(
        frame: object,
        by: str,
        n: int,
        other: bool = False,
        label: str = "Other",
        dim: str | None = None,
    ) -> pl.DataFrame:
        """The `n` rows with the greatest `by`, ranked in the engine. A LazyFrame is not loaded.

        `other` adds a row, with `label` in the column `dim`, that sums the rest. That is right for
        counts and sums, and wrong for means and ratios. `dim` may be left out where only one
        column can be it.
        """
        lazy = frame if isinstance(frame, pl.LazyFrame) else _frame(frame).lazy()
        schema = lazy.collect_schema()
        if not schema:
            return pl.DataFrame()
        _require(by, schema.names(), "column")
        if not other:
            return analytics.top_k(lazy, by, n)
        dim = _require(dim, schema.names(), "column") if dim else _only_dim(schema, by)
        if len(top := analytics.top_k(lazy, by, n + 1)) <= n:
            return top
        lazy, name = lazy.with_columns(col(dim).cast(pl.String)), col(dim)
        # A real "Other" joins the tail, or the figure would have two.
        top = top.head(n).with_columns(name.cast(pl.String)).filter(name.ne_missing(label))
        summed = [each for each in analytics.numeric_columns(lazy) if each != dim]
        totals = analytics.agg(lazy, {each: col(each).sum() for each in summed})
        tail = {dim: label} | {each: totals[each] - top[each].sum() for each in summed}
        return pl.concat([top, pl.DataFrame([tail])], how="diagonal_relaxed")


top_n = Figures.top_n


def _only_dim(schema: pl.Schema, by: str) -> str:
    others = [name for name in schema if name != by]
    candidates = [name for name in others if not schema[name].is_numeric()] or others
    if len(candidates) != 1:
        choice = " or ".join(map(repr, candidates)) or "a column of labels"
        raise FigureError(f"the column to label is ambiguous. Pass dim=: {choice}.")
    return candidates[0]


def _several(given: Any) -> Any:
    return [given] if isinstance(given, str) else given or ()


def _require(word: str, known: Sequence[str], what: str) -> str:
    if word not in known:
        hint = did_you_mean(str(word), known, otherwise="Use")
        raise FigureError(f"unknown {what} {word!r}.{hint}")
    return word


def _frame(frame: object) -> pl.DataFrame:
    if isinstance(frame, list):
        return pl.DataFrame(frame, infer_schema_length=None, strict=False)
    return to_polars_frame(frame)


def _rows(frame: object, names: Sequence[str], key: str) -> list[list[Any]]:
    if isinstance(frame, pl.LazyFrame):
        raise TypeError(f"{key}: a figure takes no LazyFrame. Aggregate it, and collect() that.")
    records = frame if isinstance(frame, list) else to_polars_frame(frame).to_dicts()
    known = list({name: None for record in records for name in record})
    for name in names if records else ():
        _require(name, known, "column")
    return [jsonable([record.get(name) for name in names]) for record in records]
