"""Four scores from a profile, each from 0 to 1, and what to do about the low ones."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from msgspec import structs

from tabvet.model.errors import UsageError, did_you_mean
from tabvet.model.values import brief, counted, instant, spell
from tabvet.profiling.results import ColumnProfile, Level, Profile, Recommendation, worst_first

# A score below its cut-off earns a recommendation.
CUTOFFS = {"completeness": 0.95, "duplicates": 1.0, "outliers": 0.95, "timeliness": 1.0}
MAX_AGE_DAYS = 365


@dataclass(frozen=True)
class Standards:
    """What the table is held to. `years` names the numeric columns that hold calendar years."""

    at: datetime = field(default_factory=lambda: instant(None))
    years: Sequence[str] = ()
    max_age_days: float = MAX_AGE_DAYS
    cutoffs: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for score, cutoff in self.cutoffs.items():
            if score not in CUTOFFS:
                hint = did_you_mean(score, CUTOFFS, otherwise="Use")
                raise UsageError(f"there is no score {score!r}.{hint}")
            if not 0 <= cutoff <= 1:
                raise UsageError(f"a cut-off is between 0 and 1, not {cutoff:g}")
        if not self.max_age_days > 0:
            raise UsageError("the greatest age must be above 0 days")

    def falls_short(self, scores: Mapping[str, float], score: str) -> bool:
        return scores.get(score, 1) < self.cutoffs.get(score, CUTOFFS[score])


def scored(profile: Profile, standards: Standards) -> Profile:
    """The profile with its scores and recommendations."""
    columns = tuple(_scored_column(column, profile.rows, standards) for column in profile.columns)
    fenced = [column for column in columns if column.outliers is not None]
    repeats = profile.duplicates
    scores = {
        "completeness": _share(sum(c.missing for c in columns), profile.rows * len(columns)),
        "duplicates": _share(repeats.count, repeats.rows) if repeats else None,
        "outliers": _share(sum(c.outliers or 0 for c in fenced), sum(map(_finite, fenced))),
        # One recent column shows that the table is kept up, however old the birth dates in it are.
        "timeliness": max((c.scores["timeliness"] for c in _dated(columns)), default=None),
    }
    profile = structs.replace(profile, columns=columns, scores=_known(scores))
    advice = worst_first(_recommendations(profile, standards))
    return structs.replace(profile, recommendations=tuple(advice))


def _scored_column(column: ColumnProfile, rows: int, standards: Standards) -> ColumnProfile:
    age = _age_days(column, standards)
    scores = {
        "completeness": _share(column.missing, rows),
        "outliers": None if column.outliers is None else _share(column.outliers, _finite(column)),
        "timeliness": None if age is None else min(standards.max_age_days / max(age, 1e-9), 1.0),
    }
    return structs.replace(column, age_days=age, scores=_known(scores))


def _age_days(column: ColumnProfile, standards: Standards) -> int | None:
    """Whole days since the latest value. A year lasts until its end."""
    latest = column.max
    if column.name in standards.years and latest is not None:
        if column.type not in ("int", "real", "decimal") or not 1 <= latest <= 9999:
            raise UsageError(f"column {column.name!r} does not hold years, such as 2026")
        latest = date(math.floor(latest), 12, 31)
    if not isinstance(latest, date):
        return None
    return max((standards.at - instant(latest)).days, 0)


def _share(bad: int, of: int) -> float | None:
    return 1 - bad / of if of else None


def _finite(column: ColumnProfile) -> int:
    return column.count - (column.infinite or 0)


def _known(scores: Mapping[str, float | None]) -> dict[str, float]:
    return {name: score for name, score in scores.items() if score is not None}


def _dated(columns: Sequence[ColumnProfile]) -> list[ColumnProfile]:
    return [column for column in columns if column.age_days is not None]


def _recommendations(profile: Profile, standards: Standards) -> Iterator[Recommendation]:
    def advise(score: str, column: ColumnProfile | None, content: str) -> Recommendation:
        value = (column or profile).scores[score]
        level: Level = "high" if value < 0.5 else "warning" if value < 0.9 else "info"
        perimeter = "column" if column else "dataset"
        scope = {"perimeter": perimeter, "value": (column or profile).name}
        return Recommendation(score, level, content, scope)

    if (repeats := profile.duplicates) and standards.falls_short(profile.scores, "duplicates"):
        what = f"the key ({', '.join(repeats.key)}) of an" if repeats.key else "an"
        found = counted(repeats.count, "row repeats", "rows repeat")
        step = "Look for a load that ran twice, and add a `unique` rule."
        yield advise("duplicates", None, f"{found} {what} earlier row. {step}")
    for column in profile.columns:
        if standards.falls_short(column.scores, "completeness"):
            yield advise("completeness", column, _incomplete(column, profile.rows))
        if standards.falls_short(column.scores, "outliers"):
            found = "≈" * column.is_estimated("outliers") + counted(column.outliers or 0, "outlier")
            where = ", outside {} to {}".format(*map(brief, column.fences)) if column.fences else ""
            step = "Look for mixed units or placeholders, or set `min` and `max`."
            yield advise("outliers", column, f"{column.name} has {found}{where}. {step}")
    if standards.falls_short(profile.scores, "timeliness"):
        column = min(_dated(profile.columns), key=lambda column: column.age_days or 0)
        found = f"{spell(column.max)}, {counted(column.age_days or 0, 'day')} ago"
        step = "If the table should be current, check its feed and add a `freshness` rule."
        yield advise("timeliness", column, f"The latest {column.name} is {found}. {step}")


def _incomplete(column: ColumnProfile, rows: int) -> str:
    if column.missing == rows:
        return f"{column.name} has no values. Fill it at the source, or drop it."
    return (
        f"{column.name} is missing in {column.missing:,} of {counted(rows, 'row')}. "
        "If that is normal, pin the share with a `complete` rule."
    )
