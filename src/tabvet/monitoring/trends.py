"""History as a result: each table's runs, and the band that their rows were expected in."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property, partial
from typing import Any

from msgspec import Struct, structs, to_builtins

from tabvet.contract.loading import TableContract
from tabvet.model.display import Displayed
from tabvet.model.results import Outcome
from tabvet.model.runs import DETAILED_RUNS, WHOLE, Past, Run, Snapshot, StoredCheck, slice_name
from tabvet.monitoring.store import Store
from tabvet.monitoring.watch import backfilled_slice, sensitive_columns
from tabvet.rules.learnt import accumulates, midnight, with_backfill
from tabvet.rules.volume import Volume
from tabvet.stats.bands import FEWEST_POINTS, MOST_POINTS, Band

HISTORY_VERSION = 1


class Entry(Struct, frozen=True, kw_only=True, dict=True):
    """A run, or a backfilled day, which has no outcome. Only the latest have the details."""

    at: datetime
    rows: int | None
    outcome: Outcome | None = None
    backfilled: bool = False
    find_band: Callable[[], Band | None] | None = None
    schema: dict[str, str] = {}
    checks: tuple[StoredCheck, ...] = ()
    columns: dict[str, dict[str, float]] = {}

    @cached_property
    def band(self) -> Band | None:
        """Fitted only when asked for, since that takes far longer than reading the run."""
        return self.find_band() if self.find_band else None

    @property
    def unusual(self) -> bool:
        return self.band is not None and self.rows is not None and self.band.excludes(self.rows)

    def to_dict(self) -> dict[str, Any]:
        checks = [structs.asdict(check) | {"columns": list(check.columns)} for check in self.checks]
        fields = {name.removeprefix("find_"): each for name, each in structs.asdict(self).items()}
        band = self.band and self.band._asdict()
        return fields | {"at": to_builtins(self.at), "band": band, "checks": checks}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entry) and self.to_dict() == other.to_dict()


class TableHistory(Struct, frozen=True):
    """`slices` has the series of the partitions and filters that rules watch. All oldest first."""

    name: str
    total: int
    runs: tuple[Entry, ...]
    slices: dict[str, tuple[Entry, ...]]
    accumulates: bool = False  # it holds many days, so backfilled days are smaller than its runs

    def to_dict(self) -> dict[str, Any]:
        return structs.asdict(self) | {
            "runs": [entry.to_dict() for entry in self.runs],
            "slices": {name: [e.to_dict() for e in each] for name, each in self.slices.items()},
        }


class History(Displayed, Struct, frozen=True):
    """What has been recorded of a contract's tables."""

    tables: tuple[TableHistory, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"version": HISTORY_VERSION, "tables": [table.to_dict() for table in self.tables]}


def table_history(
    store: Store, terms: TableContract, last: int | None = None, detailed: int = DETAILED_RUNS
) -> TableHistory:
    name, hidden = terms.name, sensitive_columns(terms)
    detailed = min(detailed, last or detailed)
    rules = {
        slice_name(rule.partition, rule.where): rule
        for rule in terms.rules
        if isinstance(rule, Volume)
    }

    def entries(
        slice: str, shown: Sequence[Snapshot], known: Sequence[Snapshot], banded: int = detailed
    ) -> list[Entry]:
        rule = rules.get(slice) or rules.get(WHOLE, Volume())
        return [
            Entry(
                at=each.at,
                rows=each.rows,
                backfilled=each.backfilled,
                find_band=partial(_band, rule, known, each.at)
                if at >= len(shown) - banded
                else None,
                columns={n: s.numbers for n, s in each.without(hidden).columns.items()},
            )
            for at, each in enumerate(shown)
        ]

    whole = store.snapshots(name, WHOLE, MOST_POINTS + detailed, detailed)
    outlines = store.outlines(name)
    days = []
    if backfilled := backfilled_slice(store, name):
        first = midnight(outlines[0].at.date()) if outlines else None
        days = store.snapshots(name, backfilled, -1, max(detailed - len(outlines), 0), first)
    known = with_backfill(Past(None, {WHOLE: whole}, days), whole[0].at, 0) if whole else []
    measured = {entry.at: entry for entry in entries(WHOLE, whole, known)}
    recent = {run.at: run.without(hidden) for run in store.runs(name, detailed)}
    runs = entries(backfilled or WHOLE, days, days, detailed - len(outlines))
    runs += [_entry(recent.get(run.at, run), measured.get(run.at)) for run in outlines]
    slices = {}
    for slice in store.slices(name):
        if slice != WHOLE and (outlines or slice != backfilled) and detailed:
            series = store.snapshots(name, slice, MOST_POINTS + detailed, detailed)
            slices[slice] = tuple(entries(slice, series[-detailed:], series))
    grows = bool(days and whole) and accumulates(days, whole[0].rows)
    return TableHistory(name, len(runs), tuple(runs[-(last or 0) :]), slices, grows)


def _band(rule: Volume, series: Sequence[Snapshot], at: datetime) -> Band | None:
    points = rule.points([s for s in series if s.at < at and not rule.is_exempt(s.at)], at)
    return None if len(points) < FEWEST_POINTS or rule.is_exempt(at) else rule.band(points, at)


def _entry(run: Run, measured: Entry | None) -> Entry:
    return structs.replace(measured or Entry(at=run.at, rows=run.rows), **structs.asdict(run))
