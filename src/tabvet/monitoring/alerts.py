"""Deciding what each channel must be told of a run, and remembering what it was told."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from tabvet.contract.loading import Contract
from tabvet.contract.model import Channel
from tabvet.model.durations import read_duration
from tabvet.model.errors import did_you_mean
from tabvet.model.results import CheckResult, TableReport
from tabvet.model.threads import ahead
from tabvet.monitoring.delivery import Message, deliver, label_of
from tabvet.monitoring.store import Alerted, HistoryError, opened

Key = tuple[str, str]  # a table, and a check's id
# A daily run may start a little earlier than the day before, and is still due its reminder.
_EARLY = 0.98


class News(NamedTuple):
    """What one channel is told of one run."""

    at: datetime
    failing: dict[Key, CheckResult]
    recovered: list[Key]


def send_alerts(
    contract: Contract,
    tables: Sequence[TableReport],
    at: datetime,
    word: Callable[[News], Message],
    *,
    partial: bool,
) -> list[str]:
    """At most one message to each channel. Returns what went wrong, and never raises.

    `partial` says that not all checks ran, so that an absent one may still be failing.
    """

    def tell(channel: Channel) -> list[str]:
        troubles = [
            f"alerts to {label_of(channel)} name no table {n!r}.{did_you_mean(n, contract.tables)}"
            for n in channel.tables
            if n not in contract.tables
        ]
        watched = [t for t in tables if t.name in (channel.tables or [t.name])]
        told = _recall(contract, channel, troubles)
        news = _news(channel, watched, told, at, partial)
        due = [
            key for key, check in news.failing.items() if _due(channel, check, told.get(key), at)
        ]
        if not due and not news.recovered:
            return troubles
        changes: dict[Key, Alerted | None]
        if failure := deliver(channel, word(news)):
            troubles.append(f"the alert to {label_of(channel)} was not delivered: {failure}")
            changes = {key: _state(news.failing[key], None) for key in due}
        else:
            changes = {key: _state(check, at) for key, check in news.failing.items()}
            changes |= dict.fromkeys(news.recovered)
        return troubles + _remember(contract, channel, changes)

    channels = contract.spec.channels
    return [line for _, done in ahead(tell, channels, len(channels)) for line in done.result()]


def _news(
    channel: Channel,
    tables: Sequence[TableReport],
    told: Mapping[Key, Alerted],
    at: datetime,
    partial: bool,
) -> News:
    checks = {(table.name, check.id): check for table in tables for check in table.checks}
    alarming = {"error", "fail"} | ({"warn"} if channel.severity == "warning" else set())
    failing = {key: check for key, check in checks.items() if check.outcome in alarming}
    # A check that is gone from the contract is over. One that skipped, or never ran, is not.
    complete = {table.name for table in tables if table.rows is not None and not partial}
    recovered = [
        key
        for key in told
        if key not in failing
        and (checks[key].outcome != "skip" if key in checks else key[0] in complete)
    ]
    return News(at, failing, recovered)


def _due(channel: Channel, check: CheckResult, told: Alerted | None, at: datetime) -> bool:
    """A failure is news if it is new, of another outcome, twice as large, or due a reminder."""
    if told is None or told.sent_at is None or told.outcome != check.outcome:
        return True
    waited = abs(at - told.sent_at)
    interval: timedelta = read_duration(channel.repeat_after) * _EARLY
    return waited >= interval or check.failure_count >= 2 * max(told.failure_count, 1)


def _state(check: CheckResult, sent_at: datetime | None) -> Alerted:
    return Alerted(check.outcome, check.failure_count, sent_at)


def _recall(contract: Contract, channel: Channel, troubles: list[str]) -> dict[Key, Alerted]:
    if not contract.spec.keeps_history:
        return {}
    try:
        with opened(contract) as store:
            return store.alerted(_identity(channel))
    except HistoryError as error:
        troubles.append(f"earlier alerts are not known: {error}")
        return {}


def _remember(
    contract: Contract, channel: Channel, changes: Mapping[Key, Alerted | None]
) -> list[str]:
    if contract.spec.keeps_history:
        try:
            with opened(contract, write=True) as store:
                store.set_alerted(_identity(channel), changes)
        except HistoryError as error:
            return [f"the alert to {label_of(channel)} may be repeated: {error}"]
    return []


def _identity(channel: Channel) -> str:
    """A digest, in case a secret is written into the URL."""
    return hashlib.sha256(
        repr((channel.url, channel.severity, channel.tables)).encode()
    ).hexdigest()
