"""A table's profile: plain data that every format renders."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct, structs

from tabvet.engines.shift import PROFILE_VERSION, Bins
from tabvet.model.display import Displayed
from tabvet.model.values import plain
from tabvet.stats.fences import Fences

Level = Literal["info", "warning", "high"]


def as_plain(value: Any) -> Any:
    """As strict JSON, with every struct as an object of all its fields."""
    if value is None or type(value) in (int, str):  # most of a wide table's profile
        return value
    if isinstance(value, Bins):
        return plain(msgspec.to_builtins(value))
    if isinstance(value, Struct):
        return as_plain(structs.asdict(value))
    if isinstance(value, dict):
        return {str(key): as_plain(item) for key, item in value.items()}
    return [as_plain(item) for item in value] if isinstance(value, list | tuple) else plain(value)


class Frequency(Struct, frozen=True):
    value: Any
    count: int


class Bin(Struct, frozen=True):
    """From `low`, and short of `high`. The last bin includes its `high`."""

    low: Any
    high: Any
    count: int


class ColumnProfile(Struct, frozen=True, kw_only=True):
    """`count` is of the values that fit the type. What does not apply, or is withheld, is None."""

    name: str
    type: str | None
    sensitive: bool = False
    count: int
    missing: int
    invalid: int = 0
    distinct: int | None = None
    distinct_method: str | None = None
    min: Any = None
    max: Any = None
    mean: float | None = None
    std: float | None = None
    quantiles: dict[str, Any] | None = None
    quantiles_method: str | None = None
    histogram: tuple[Bin, ...] | None = None
    histogram_method: str | None = None
    top_values: tuple[Frequency, ...] | None = None
    top_values_method: str | None = None
    zeros: int | None = None
    negatives: int | None = None
    nan: int | None = None
    infinite: int | None = None
    empty: int | None = None
    min_length: int | None = None
    mean_length: float | None = None
    max_length: int | None = None
    shapes: tuple[Frequency, ...] | None = None
    shapes_method: str | None = None
    outliers: int | None = None
    outliers_method: str | None = None
    fences: Fences | None = None
    age_days: int | None = None
    scores: dict[str, float] = {}
    distribution: Bins | None = None
    distribution_method: str | None = None

    def is_estimated(self, of: str) -> bool:
        return getattr(self, f"{of}_method") not in (None, "exact")


class RepeatedKey(Struct, frozen=True):
    key: dict[str, str | None]
    count: int


class Duplicates(Struct, frozen=True, kw_only=True):
    """`count` of the `rows` repeat an earlier one: in their `key`, or else wholly."""

    key: tuple[str, ...] = ()
    rows: int
    count: int
    top: tuple[RepeatedKey, ...] = ()


class Recommendation(Struct, frozen=True):
    """`type` names the score that prompted it. `scope` has a `perimeter` and its `value`."""

    type: str
    level: Level
    content: str
    scope: dict[str, str]


def worst_first(advice: Iterable[Recommendation]) -> list[Recommendation]:
    """Each recommendation once."""
    once = {(each.type, each.content): each for each in advice}.values()
    return sorted(once, key=lambda each: (each.level != "high", each.level != "warning"))


class Profile(Displayed, Struct, frozen=True, kw_only=True):
    """What a table holds, and how good it looks. Each score is from 0 to 1, and 1 is best."""

    name: str
    source: str
    engine: str
    rows: int
    columns: tuple[ColumnProfile, ...]
    duplicates: Duplicates | None = None
    scores: dict[str, float] = {}
    recommendations: tuple[Recommendation, ...] = ()
    notes: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()  # the files read, so that no output replaces one; not rendered

    def __getitem__(self, name: str) -> ColumnProfile:
        return {column.name: column for column in self.columns}[name]

    def score_method(self, score: str) -> str:
        """How the counts behind a score of the table were found."""
        methods = (column.outliers_method for column in self.columns if score == "outliers")
        return next((method for method in methods if method and method != "exact"), "exact")

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = as_plain(self)
        del fields["paths"]
        fields["scores"] |= {f"{score}_method": self.score_method(score) for score in self.scores}
        return {"version": PROFILE_VERSION, **fields}
