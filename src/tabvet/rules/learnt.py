"""What the rules that learn from history share: which rows they watch, and against what."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from itertools import accumulate
from zoneinfo import ZoneInfo

from tabvet.expr import Expr, build, functions
from tabvet.model import grammar
from tabvet.model.errors import ContractError
from tabvet.model.runs import WHOLE, Past, Snapshot, slice_name
from tabvet.model.values import counted
from tabvet.rules.base import Count, Rule, Verdict
from tabvet.rules.scope import Scope
from tabvet.stats.bands import FEWEST_POINTS

UNWATCHED = Verdict(holds=None, message="only `tabvet check` consults history")
_SENSITIVITY = {"low": 0.6, "medium": 1.0, "high": 1.5}
_LEAP_YEAR = "2000-"


class LearntRule(Rule, kw_only=True):
    """A rule about the table, or one partition of it, compared with earlier runs."""

    partition: str | None = None
    days_ago: Count = 0
    sensitivity: float | str = "medium"
    exempt: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        try:
            valid = 0.1 <= 1 / self.width <= 10
        except (ValueError, ZeroDivisionError):
            valid = False
        if not valid:
            raise ValueError("'sensitivity' is low, medium, high, or a number from 0.1 to 10")
        if self.days_ago and (self.partition is None or self.days_ago > 3660):
            raise ValueError("'days_ago' needs a 'partition', and is at most 3660")
        for day in self.exempt:
            if _day_in(day) is None and _day_in(_LEAP_YEAR + day) is None:
                raise ValueError(f"exempt day {day!r} must be YYYY-MM-DD, or MM-DD for every year")

    @property
    def width(self) -> float:
        """What the band's reach is multiplied by."""
        return 1 / (_SENSITIVITY.get(str(self.sensitivity)) or float(self.sensitivity))

    def day(self, scope: Scope) -> date | None:
        """The day whose partition is watched, if it is a day's."""
        if self.partition is None or scope.partition is not None:
            return _day_in(scope.partition) if self.partition and scope.partition else None
        zone = getattr(scope.spellings.get(self.partition), "timezone", "UTC")
        now = scope.at if zone == "UTC" else scope.at.astimezone(ZoneInfo(zone))
        return now.date() - timedelta(self.days_ago)

    def moment(self, scope: Scope) -> datetime:
        """Where in its series this run's snapshot goes."""
        return midnight(day) if (day := self.day(scope)) else scope.at

    def slice(self, scope: Scope) -> str:
        return slice_name(self.partition, self.where, None if self.day(scope) else scope.partition)

    def watched(self, scope: Scope) -> Expr:
        """Which rows."""
        if self.partition is None:
            return scope.condition(self.where)
        value = scope.value(self.partition)
        if day := self.day(scope):
            inside = build.eq(day_of(value), day)
        else:
            inside = build.eq(value, scope.partition)
        return build.all_of([scope.condition(self.where), inside])

    def is_exempt(self, moment: datetime) -> bool:
        return bool(self.exempt) and not {f"{moment:%F}", f"{moment:%m-%d}"}.isdisjoint(self.exempt)

    def earlier(self, scope: Scope, rows: int) -> list[Snapshot]:
        """What to compare with, given how many rows there are now."""
        if scope.past is None:
            raise ContractError(
                "a learnt band needs history. Add `history: true` at the top of the contract."
            )
        name, now = self.slice(scope), self.moment(scope)
        found = scope.past.snapshots.get(name, [])
        if name == WHOLE:
            found = with_backfill(scope.past, now, rows)
        return [each for each in found if not self.is_exempt(each.at.astimezone(now.tzinfo))]

    def skipped(self, scope: Scope, known: int, observed: object = None) -> Verdict | None:
        """The verdict, if there is a reason not to judge."""
        if self.is_exempt(moment := self.moment(scope)):
            return Verdict(holds=None, observed=observed, message=f"{moment:%F} is exempt")
        if known >= FEWEST_POINTS:
            return None
        if scope.summarise is None:
            return UNWATCHED
        advice = "To learn from the data's own past: tabvet history backfill --by DATE_COLUMN"
        if scope.past and len(scope.past.days) > FEWEST_POINTS and self.partition is None:
            advice = f"To compare with the backfilled days, give {self.id} a 'partition'."
        return Verdict(
            holds=None,
            observed=observed,
            message=f"too little history: {counted(known, 'earlier run')} of the "
            f"{FEWEST_POINTS} needed, so {FEWEST_POINTS - known} more",
            advice=advice,
        )


def with_backfill(past: Past, now: datetime, rows: int) -> list[Snapshot]:
    """The whole table's snapshots, after the backfilled days that stand in for earlier ones.

    A table that holds one day at a time was like those days. One that is appended to was their
    running total. Its size tells which it is.
    """
    runs = past.snapshots.get(WHOLE, [])
    start, size = (runs[0].at, runs[0].rows) if runs else (now, rows)
    days = [day for day in past.days if day.at.date() < start.date()]
    if not days:
        return runs
    if accumulates(days, size):
        totals = accumulate(day.rows for day in days)
        days = [Snapshot(d.at, total, {}, True) for d, total in zip(days, totals, strict=True)]
    # They take the runs' time of day, so that the series is evenly spaced.
    hour = start - midnight(start.date())
    return [Snapshot(day.at + hour, day.rows, day.columns, True) for day in days] + runs


def accumulates(days: Sequence[Snapshot], rows: int) -> bool:
    """Whether a table of this size is nearer to all of these days than to one of them."""
    return rows**2 > sum(day.rows for day in days) * max(day.rows for day in days[-7:])


def day_of(value: Expr) -> Expr:
    """The day of a date or datetime, or of text that starts with one."""
    if value.type.kind == "text":
        return functions.cast(functions.substring(value, 1, 10), build.lit(date.min).type)
    return functions.date_of(value)


def midnight(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)


def _day_in(text: str) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(text) if re.fullmatch(grammar.DATE, text) else None
    return None
