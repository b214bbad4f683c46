"""What history holds, as plain data."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from tabvet.model.results import Outcome

WHOLE = ""  # the slice that is all of a table


class Tally(Struct, frozen=True, array_like=True):
    """The commonest values or shapes with their counts, out of how many, and if they are all."""

    counts: dict[str, int]
    total: int
    whole: bool


class Summary(Struct, frozen=True, omit_defaults=True):
    """One column's statistics. A sensitive column has counts alone."""

    numbers: dict[str, float] = {}  # by name, such as `missing` or `mean`
    present: int = 0
    sampled: int = 0  # how many values the statistics that come from a sample rest on
    newest: datetime | None = None
    categories: Tally | None = None
    shapes: Tally | None = None


class Snapshot(Struct, frozen=True):
    """A slice of a table at one time. A day's partition is dated by its own midnight."""

    at: datetime
    rows: int
    columns: dict[str, Summary] = {}
    backfilled: bool = False


class StoredCheck(Struct, frozen=True, omit_defaults=True):
    id: str
    outcome: Outcome
    columns: tuple[str, ...] = ()
    observed: Any = None
    failure_count: int = 0


class Run(Struct, frozen=True, kw_only=True):
    """One check of one table. No `rows` means that it could not be read."""

    at: datetime
    outcome: Outcome
    rows: int | None
    schema: dict[str, str] = {}
    checks: tuple[StoredCheck, ...] = ()


class Past(Struct, frozen=True):
    """What is known of a table from before this run. Snapshots are by slice, oldest first."""

    last: Run | None = None
    snapshots: dict[str, list[Snapshot]] = {}
    # The days that were backfilled, which stand in for the whole table's runs before the first.
    days: list[Snapshot] = []


def slice_name(partition: str | None, where: str | None = None, value: str | None = None) -> str:
    """A name for the rows that a rule watches. A partition with no `value` is a day's."""
    part = partition and (f"{partition}={value}" if value else f"day of {partition}")
    return " where ".join(filter(None, [part or (where and "rows"), where]))
