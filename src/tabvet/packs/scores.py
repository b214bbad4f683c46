"""The profile's four quality scores, as accumulators: `add` frames, and then `finalize`.

The frames count as one table. So a key that is in two of them repeats, and outlier fences come
from the whole column.
"""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any, Literal, Self

import polars as pl

from tabvet import analytics
from tabvet.analytics.spill import Spool
from tabvet.engines.studies import engine_for, run_study
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import col
from tabvet.model.values import instant
from tabvet.packs.records import Record, metric, scope_of
from tabvet.profiling.duplicates import repeated_keys, repeated_rows
from tabvet.profiling.facts import Depth
from tabvet.profiling.profile import examine
from tabvet.profiling.quality import MAX_AGE_DAYS, Standards, scored
from tabvet.profiling.results import ColumnProfile, Profile, as_plain
from tabvet.profiling.subjects import Names, Subject
from tabvet.sources.frames import from_frame, to_polars_frame


class Score:
    """A score runs from 0 to 1, where 1 is best. One below `cutoff` earns a recommendation."""

    name: str
    title: str

    def __init__(self, cutoff: float | None, depth: Depth | None = None, **standards: Any) -> None:
        self._standards = Standards(
            cutoffs={} if cutoff is None else {self.name: cutoff}, **standards
        )
        self._depth = depth or Depth()
        self._lazy: list[pl.LazyFrame] = []
        self._spools: dict[str, Spool] = {}

    @property
    def ratios(self) -> dict[str, str]:
        """The metrics that are shares, with their labels."""
        return {f"{self.name}_score": self.title}

    def add(self, frame: object) -> Self:
        """A LazyFrame is read at the end. Other frames are set aside, on disk if they are many."""
        if isinstance(frame, pl.LazyFrame):
            self._lazy.append(frame)
        else:
            rows = to_polars_frame(frame)
            self._spools.setdefault(repr(rows.schema), Spool()).append(rows)
        return self

    def finalize(self, dataset: str = "data") -> tuple[list[Record], list[Record]]:
        """The metrics and the recommendations. An estimated metric has a `<key>_method`."""
        frames = [*self._lazy, *(spool.scan() for spool in self._spools.values())]
        whole = self._narrowed(pl.concat(frames or [pl.LazyFrame()], how="diagonal_relaxed"))
        if not whole.collect_schema():
            return [], []
        profile = scored(self._profile(Subject(from_frame(whole), dataset)), self._standards)
        method: str | None = profile.score_method(self.name)
        metrics = self._metrics(profile, method, self._of_table(profile), scope_of(dataset))
        for column in profile.columns:
            method = column.outliers_method if self.name == "outliers" else None
            scope = scope_of(dataset, column.name)
            metrics += self._metrics(column, method, self._of_column(column), scope)
        return metrics, [as_plain(r) for r in profile.recommendations if r.type == self.name]

    def _metrics(
        self, of: Profile | ColumnProfile, method: str | None, details: Record, scope: Record
    ) -> list[Record]:
        if self.name not in of.scores:
            return []
        values = {f"{self.name}_score": of.scores[self.name], **details}
        estimate = None if method == "exact" else method
        return [
            m
            for key, value in values.items()
            for m in metric(key, as_plain(value), scope, estimate)
        ]

    def _narrowed(self, whole: pl.LazyFrame) -> pl.LazyFrame:
        return whole

    def _profile(self, subject: Subject) -> Profile:
        return examine(subject, self._depth, count_repeats=False).profile

    def _of_table(self, profile: Profile) -> Record:
        return {}

    def _of_column(self, column: ColumnProfile) -> Record:
        return {}


class Completeness(Score):
    """The share of cells that are not missing. A column that a frame lacks is missing there."""

    name = title = "completeness"

    def __init__(self, *, cutoff: float | None = None) -> None:
        super().__init__(cutoff)

    def _narrowed(self, whole: pl.LazyFrame) -> pl.LazyFrame:
        # Only whether a cell is there matters, and that is cheaper to profile than its value.
        cells = (
            col(name).fill_nan(None) if dtype.is_float() else col(name)
            for name, dtype in whole.collect_schema().items()
        )
        return whole.select(pl.when(cell.is_not_null()).then(cell.is_not_null()) for cell in cells)

    def _of_column(self, column: ColumnProfile) -> Record:
        return {"missing": column.missing}


class Duplicates(Score):
    """The share of rows that repeat no earlier one: in `key`, or else wholly."""

    name, title = "duplicates", "uniqueness"

    def __init__(self, key: Names = None, *, cutoff: float | None = None) -> None:
        super().__init__(cutoff)
        self._key = key

    def _profile(self, subject: Subject) -> Profile:
        table, key = subject.table, subject.stored_names(self._key)
        columns = [Column(name, table.schema[name]) for name in key or table.schema]
        study = repeated_keys(columns) if key else repeated_rows(table, columns)
        found = run_study(engine_for(table), study)
        return Profile(
            name=subject.name, source="", engine="", rows=0, columns=(), duplicates=found
        )

    def _of_table(self, profile: Profile) -> Record:
        found = profile.duplicates
        assert found
        return {"duplicates": found.count} | ({"repeated_keys": found.top} if found.key else {})


class Outliers(Score):
    """The share of numbers within their column's fences: 1.5 IQRs out, or 3 standard deviations."""

    name, title = "outliers", "within fences"

    def __init__(
        self,
        method: Literal["iqr", "zscore"] = "iqr",
        threshold: float | None = None,
        *,
        exact: bool = False,
        cutoff: float | None = None,
    ) -> None:
        super().__init__(cutoff, Depth(exact, 0, method, threshold))

    def _narrowed(self, whole: pl.LazyFrame) -> pl.LazyFrame:
        return whole.select(map(col, analytics.numeric_columns(whole)))

    def _of_table(self, profile: Profile) -> Record:
        return {"outliers": sum(column.outliers or 0 for column in profile.columns)}

    def _of_column(self, column: ColumnProfile) -> Record:
        low, high = column.fences or (None, None)
        return {"outliers": column.outliers, "lower_fence": low, "upper_fence": high}


class Timeliness(Score):
    """1 while a column's latest date is at most `max_age_days` old, and then falling with age.

    `years` names numeric columns that hold calendar years. The table scores as its freshest column.
    """

    name = title = "timeliness"

    def __init__(
        self,
        years: str | Sequence[str] = (),
        *,
        max_age_days: float = MAX_AGE_DAYS,
        at: datetime | date | str | None = None,
        cutoff: float | None = None,
    ) -> None:
        years = [years] if isinstance(years, str) else years
        super().__init__(cutoff, at=instant(at), years=years, max_age_days=max_age_days)

    def _narrowed(self, whole: pl.LazyFrame) -> pl.LazyFrame:
        years = Subject(from_frame(whole), "").stored_names(self._standards.years)
        return whole.select(map(col, dict.fromkeys([*analytics.temporal_columns(whole), *years])))

    def _of_column(self, column: ColumnProfile) -> Record:
        return {"earliest": column.min, "latest": column.max, "age_days": column.age_days}
