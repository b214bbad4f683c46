import math
from collections.abc import Sequence
from datetime import datetime

from tabvet.engines.measures import Aggregate, Study, ask
from tabvet.model.runs import Snapshot
from tabvet.model.values import counted
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.base import Count, bounds_phrase, require_bounds
from tabvet.rules.grouped import within
from tabvet.rules.learnt import LearntRule
from tabvet.stats import bands
from tabvet.stats.bands import Band, Point


@rule("volume")
class Volume(LearntRule):
    """The number of rows is between `min` and `max` or, with neither, as history leads to expect.

    With `partition`, only the rows of the run's day in that column count: the day of `--at`, less
    `days_ago`, or the value given as `--partition`. The learnt band follows weekday and trend,
    needs `history: true` and seven earlier runs, and narrows with `sensitivity` (`low`, `medium`,
    `high` or a number). Days in `exempt` are neither judged nor learnt from.

        {rule: volume, partition: placed_at, days_ago: 1, exempt: [12-25, 2026-11-26]}
    """

    min: Count | None = None
    max: Count | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.learns:
            require_bounds(self.min, self.max)

    @property
    def learns(self) -> bool:
        return self.min is None and self.max is None

    def expectation(self) -> str:
        if self.learns:
            return "rows within the band learnt from history"
        return f"{bounds_phrase(self.min, self.max)} rows"

    def assess(self, scope: Scope) -> Study[Verdict]:
        rows = (yield from ask(Aggregate("count", where=self.watched(scope))))[()].value
        now = self.moment(scope)
        scope.snapshots.setdefault(self.slice(scope), Snapshot(now, rows))
        found = counted(rows, "row")
        if self.partition:
            found += f" for {self.day(scope) or scope.partition}"
        if self.learns:
            points = self.points(self.earlier(scope, rows), now)
            if skipped := self.skipped(scope, len(points), rows):
                return skipped
            low, usual, high = self.band(points, now)
            holds = low <= rows <= high
            found += f", where {low:,} to {high:,} were expected"
            if not holds and usual:
                found += f" ({rows / usual - 1:+.0%} on the usual {usual:,})"
        elif skipped := self.skipped(scope, bands.FEWEST_POINTS, rows):
            return skipped
        else:
            holds = within(rows, self.min, self.max)
        advice = None if holds else "Find out whether rows were lost or doubled: tabvet history"
        return Verdict(
            holds=holds,
            observed=rows,
            tested=rows,
            failed=int(not holds),
            message=found,
            advice=advice,
        )

    def points(self, earlier: Sequence[Snapshot], now: datetime) -> list[Point]:
        recent = earlier[-bands.MOST_POINTS :]
        return bands.usable([Point(s.at.timestamp(), s.rows) for s in recent], now.timestamp())

    def band(self, points: Sequence[Point], now: datetime) -> Band:
        """In whole rows."""
        low, usual, high = bands.size_band(points, now.timestamp()).scaled(self.width)
        return Band(math.floor(max(low, 0) + 0.5), round(usual), math.floor(high + 0.5))
