from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import structs

from tabvet.engines.measures import Statistic, Study, ask
from tabvet.expr import build
from tabvet.model.durations import read_duration, spell_duration
from tabvet.model.errors import ContractError
from tabvet.model.values import instant
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.grouped import GroupedRule

# Clocks differ by minutes, and zones by half an hour or more. A date may be a zone ahead.
_LEEWAY = {"datetime": timedelta(minutes=20), "date": timedelta(hours=14)}
_NO_TIMESTAMPS = "no timestamps"
_LATE = "Find out why the data is late, then check again."


@rule("freshness")
class Freshness(GroupedRule):
    """The newest timestamp is at most `max_age` old, at the time of the run (`--at`).

    `max_age` is written `90m`, `25h`, `2d` or `1w`. A date counts from its midnight in the
    column's `timezone`. With no `column`, the file's modification time is judged. No timestamps
    fails, and so does a newest one over 20 minutes into the future, which usually means a wrong
    `timezone`. What is observed is the age in seconds.

        {rule: freshness, column: placed_at, max_age: 25h, why: daily load plus an hour}
    """

    max_age: str
    column: str | None = None

    def __post_init__(self) -> None:
        read_duration(self.max_age)
        if self.column is None and (self.where or self.by):
            raise ValueError("'where' and 'by' need a 'column'")

    def subjects(self) -> tuple[str, ...]:
        return () if self.column is None else (self.column,)

    def expectation(self) -> str:
        return f"at most {self.max_age} old"

    def assess(self, scope: Scope) -> Study[Verdict]:
        if self.column is None:
            if (modified := scope.table.modified) is None:
                raise ContractError("this source has no modification time. Name a 'column'.")
            return self._verdict(scope.at, instant(modified), _LEEWAY["datetime"], "modified")
        column = scope.column(self.column)
        value = build.require(column.value, "datetime", "date")
        groups = yield from ask(self.aggregate(scope, "max", value))
        if not any(rows for _, rows in groups.values()):
            return Verdict(holds=False, tested=0, failed=1, message=_NO_TIMESTAMPS, advice=_LATE)
        leeway, zone = _LEEWAY[value.type.kind], column.spelling.timezone
        verdicts = {
            group: self._verdict(scope.at, moment_of(newest, zone), leeway, "newest")
            for group, (newest, rows) in groups.items()
            if rows
        }
        if not self.by:
            verdict = structs.replace(verdicts[()], tested=groups[()].rows)
            withheld = structs.replace(verdict, observed=None, message=None)
            return withheld if value.sensitive else verdict
        ages = {
            group: Statistic(verdicts[group].message if rows else _NO_TIMESTAMPS, rows)
            for group, (_, rows) in groups.items()
        }
        fresh = {verdict.message for verdict in verdicts.values() if verdict.holds}
        return self.judge(scope, ages, fresh.__contains__, hidden=value.sensitive)

    def _verdict(self, now: datetime, newest: datetime, leeway: timedelta, label: str) -> Verdict:
        age = now - newest
        holds = -leeway <= age <= read_duration(self.max_age)
        found = f"{spell_duration(age)} {'in the future' if age < timedelta() else 'old'}"
        hint = "; is the column's 'timezone' right?" if age < -leeway and self.column else ""
        stamp = newest.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "seconds")
        return Verdict(
            holds=holds,
            observed=round(age.total_seconds()),
            failed=int(not holds),
            message=f"{found} ({label} {stamp} UTC){hint}",
            advice=None if holds or hint else _LATE,
        )


def moment_of(value: datetime | date, zone: str) -> datetime:
    """An engine's timestamp, which is in UTC, or a date's midnight in its column's zone."""
    if isinstance(value, datetime):
        return instant(value)
    return datetime.combine(value, time(), ZoneInfo(zone))
