"""Thresholds proposed from history, each with its evidence. Only a person's word writes one."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from msgspec import Struct, structs

from tabvet.contract.loading import Contract, TableContract
from tabvet.model.display import Displayed
from tabvet.model.durations import spell_duration
from tabvet.model.errors import UsageError
from tabvet.model.names import fold
from tabvet.model.runs import DETAILED_RUNS, WHOLE, Past, Snapshot, partition_of, slice_name
from tabvet.model.values import counted, plain
from tabvet.monitoring.store import Store
from tabvet.monitoring.watch import backfilled_slice, sensitive_columns
from tabvet.rules.freshness import Freshness
from tabvet.rules.learnt import accumulates, with_backfill
from tabvet.rules.volume import Volume
from tabvet.stats.bands import FEWEST_POINTS, MOST_POINTS

WINDOW = timedelta(days=30)
MARGIN = Decimal("0.2")
_WEEKLY = 1.3  # the busiest weekday over the quietest, past which fixed bounds fit badly
_HOUR, _DAY = timedelta(hours=1), timedelta(days=1)


class Proposal(Struct, frozen=True):
    """A rule as it would be written. `current` is what the check of that id expects today."""

    table: str
    id: str
    rule: dict[str, Any]
    evidence: str
    current: str | None = None


class Calibration(Displayed, Struct, frozen=True):
    """Proposals for a contract. `notes` says where history was too short to make one."""

    proposals: tuple[Proposal, ...]
    notes: tuple[str, ...]
    path: Path | None

    def accept(self, proposal: Proposal, reason: str) -> None:
        """Write one proposal into the contract, with the evidence and the reason as its `why`."""
        from tabvet.contract.editing import editing

        if self.path is None:
            raise UsageError("only a contract that is a file can be written to")
        terms = Contract.load(self.path).table(proposal.table)
        ids = [rule.id for rule in terms.rules[len(terms.rules) - len(terms.spec.rules) :]]
        why = f"{reason.strip().rstrip('.')}. " * bool(reason.strip()) + proposal.evidence
        with editing(self.path) as document:
            table = document["tables"][proposal.table] = document["tables"][proposal.table] or {}
            rules = table["rules"] = table.get("rules") or []
            if proposal.id in ids:
                written = rules[ids.index(proposal.id)]
                for bound in {"min", "max"} - proposal.rule.keys():
                    written.pop(bound, None)
                written.update(proposal.rule, why=why)
            else:
                rules.append(proposal.rule | {"why": why})

    def to_dict(self) -> dict[str, Any]:
        proposals = [structs.asdict(each) for each in self.proposals]
        return {"version": 1, "proposals": proposals, "notes": list(self.notes)}


def proposals_for(store: Store, terms: TableContract, before: datetime | None) -> list[Proposal]:
    """None at all means that history is too short."""

    def stored(slice: str | None) -> list[Snapshot]:
        if slice is None:
            return []
        found = store.snapshots(terms.name, slice, MOST_POINTS, DETAILED_RUNS, before)
        return [each.without(sensitive_columns(terms)) for each in found]

    backfilled = backfilled_slice(store, terms.name)
    runs, days = stored(WHOLE), stored(backfilled)
    # With no run to go by, a table that could be backfilled is taken to hold many days.
    by_day = bool(days) and (not runs or accumulates(days, runs[0].rows))
    whole = (
        runs
        if by_day or not runs
        else with_backfill(Past(None, {WHOLE: runs}, days), runs[0].at, 0)
    )
    volumes = [rule for rule in terms.rules if isinstance(rule, Volume)]
    found: list[Proposal | None] = []
    for rule in volumes or [Volume(partition=partition_of(backfilled) if by_day else None)]:
        slice = slice_name(rule.partition, rule.where)
        found.append(
            _volume(terms.name, rule, (whole or days) if slice == WHOLE else stored(slice))
        )
    detailed = [each for each in _recent(whole) if each.columns]
    if len(detailed) < FEWEST_POINTS:
        detailed = [each for each in _recent(days) if each.columns]
    if len(detailed) >= FEWEST_POINTS:
        found += [_freshness(terms, detailed), *_ranges(terms, detailed)]
    current = {rule.id: rule.expectation() for rule in terms.rules}
    return [structs.replace(each, current=current.get(each.id)) for each in found if each]


def _recent(series: Sequence[Snapshot]) -> list[Snapshot]:
    return [each for each in series if each.at > series[-1].at - WINDOW]


def _span(series: Sequence[Snapshot]) -> str:
    return f"{counted(len(series), 'run')} from {series[0].at:%F} to {series[-1].at:%F}"


def _volume(table: str, rule: Volume, series: Sequence[Snapshot]) -> Proposal | None:
    recent = _recent([each for each in series if not rule.is_exempt(each.at)])
    if len(recent) < FEWEST_POINTS:
        return None
    # A load that failed would set the minimum to nothing, which could never catch the next.
    empty = sum(not each.rows for each in recent)
    failed = empty if empty <= len(recent) / 10 else 0
    counts = sorted(each.rows for each in recent)[failed:]
    low, high = counts[0], counts[-1]
    written: dict[str, Any] = {"rule": "volume"}
    written |= {"partition": rule.partition} if rule.partition else {}
    seen = f"In {_span(recent)} there were {low:,} to {high:,} rows"
    seen += f", but for {counted(failed, 'empty run')}" if failed else ""
    if weekdays := _weekday_levels(recent):
        quiet, busy = (
            min(weekdays, key=weekdays.__getitem__),
            max(weekdays, key=weekdays.__getitem__),
        )
        evidence = (
            f"{seen}, about {weekdays[quiet]:,.0f} on {quiet}s and {weekdays[busy]:,.0f} on "
            f"{busy}s, so the learnt weekday band fits better than fixed bounds."
        )
        return Proposal(table, rule.id, written, evidence)
    written |= {"min": math.floor(low * (1 - MARGIN)), "max": math.ceil(high * (1 + MARGIN))}
    evidence = f"{seen}; the bounds are the lowest less 20% and the highest plus 20%."
    return Proposal(table, rule.id, written, evidence)


def _weekday_levels(series: Sequence[Snapshot]) -> dict[str, float]:
    """Each weekday's median, if weekdays explain most of the differences between days."""
    by_weekday = defaultdict(list)
    for each in series:
        by_weekday[f"{each.at:%A}"].append(each.rows)
    levels = {day: median(rows) for day, rows in by_weekday.items()}
    if min(map(len, by_weekday.values())) < 2:
        return {}
    low, high = min(levels.values()), max(levels.values())
    noise = median(abs(each.rows - levels[f"{each.at:%A}"]) for each in series)
    return levels if high > _WEEKLY * low and high - low > 5 * noise else {}


def _freshness(terms: TableContract, series: Sequence[Snapshot]) -> Proposal | None:
    arrivals: dict[str, dict[datetime, None]] = defaultdict(dict)
    for each in series:
        for name, summary in each.columns.items():
            # A date of delivery or expiry lies ahead, and says nothing of arrival.
            if summary.newest and summary.newest <= each.at + _DAY:
                arrivals[name][summary.newest] = None
    rule = next((r for r in terms.rules if isinstance(r, Freshness) and r.column), None)
    names = [n for n in arrivals if rule is None or fold(n) == fold(rule.column or "")]
    name = max(names, key=lambda n: (len(arrivals[n]), max(arrivals[n])), default="")
    if len(arrivals[name]) < 3 or (rule and (rule.where or rule.by)):
        return None
    gaps = [after - before for before, after in pairwise(sorted(arrivals[name]))]
    ages = [
        each.at - newest
        for each in series
        if not each.backfilled and name in each.columns and (newest := each.columns[name].newest)
    ]
    usual, longest = sorted(gaps)[len(gaps) // 2], max(gaps)
    evidence = (
        f"In {_span(series)} the newest {name} moved on every {spell_duration(usual)} "
        f"as a rule, and {spell_duration(longest)} at the longest"
    )
    if ages and max(ages) > longest:
        longest = max(ages)
        evidence += f"; it was up to {spell_duration(longest)} old when checked"
    elif not ages and all(gap % _DAY == timedelta() for gap in gaps) and _is_date(terms, name):
        longest += _DAY
        evidence += "; a date counts from its midnight, which adds a day"
    hours = math.ceil((longest + max(_HOUR, longest / 25)) / _HOUR)
    written = {"rule": "freshness", "column": rule.column if rule else name, "max_age": f"{hours}h"}
    id = rule.id if rule else f"freshness:{name}"
    return Proposal(terms.name, id, written, f"{evidence}. The limit adds at least an hour.")


def _is_date(terms: TableContract, name: str) -> bool:
    return name not in terms.spec.columns or terms.spec.columns[name].type != "datetime"


def _ranges(terms: TableContract, series: Sequence[Snapshot]) -> Iterator[Proposal]:
    bounded = {fold(r.subjects()[0]) for r in terms.rules if r.rule == "range"}
    for name in series[-1].columns:
        known = [s.columns[name].numbers for s in series if name in s.columns]
        lows, highs = ([Decimal(repr(n[of])) for n in known if of in n] for of in ("min", "max"))
        if fold(name) in bounded or min(len(lows), len(highs)) < FEWEST_POINTS:
            continue
        if all(before < after for before, after in pairwise(highs)):  # a counter outgrows any bound
            continue
        low, high = min(lows), max(highs)
        reach = MARGIN * ((high - low) or abs(high))
        least = _rounded(low - reach, reach, ROUND_FLOOR)
        written = {"rule": "range", "column": name, "min": max(least, 0) if low >= 0 else least}
        written["max"] = _rounded(high + reach, reach, ROUND_CEILING)
        evidence = (
            f"In {_span(series)} it ran from {plain(low)} to {plain(high)}; the bounds add 20% of "
            f"that span on each side{', but stay at or above zero' * (least < 0 <= low)}."
        )
        yield Proposal(terms.name, f"range:{name}", written, evidence)


def _rounded(bound: Decimal, reach: Decimal, rounding: str) -> Any:
    """Outwards, to two digits of the margin."""
    step = Decimal(1).scaleb(reach.adjusted() - 1)
    return plain((bound / step).to_integral_value(rounding) * step)
