"""What history holds, as plain data."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from msgspec import Struct, structs

from tabvet.model.names import fold
from tabvet.model.results import Outcome

WHOLE = ""  # the slice that is all of a table
DETAILED_RUNS = 90  # how many of the latest runs have their columns' statistics read
_COUNTS = ("missing", "unfit", "distinct", "variety")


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
    # For each later column: in how many sampled rows this one is less, of those where they differ.
    below: dict[str, tuple[int, int]] = {}

    def merged(self, other: "Summary") -> "Summary":
        """Where both have a statistic, the other's."""
        fields = {name: value for name, value in structs.asdict(other).items() if value}
        return structs.replace(self, **fields | {"numbers": self.numbers | other.numbers})

    def counts_alone(self) -> "Summary":
        counts = {name: number for name, number in self.numbers.items() if name in _COUNTS}
        return Summary(counts, self.present, self.sampled)


class Snapshot(Struct, frozen=True):
    """A slice of a table at one time. A day's partition is dated by its own midnight."""

    at: datetime
    rows: int
    columns: dict[str, Summary] = {}
    backfilled: bool = False

    def without(self, sensitive: Collection[str]) -> "Snapshot":
        """Less all that tells of the values in the columns with these folded names."""
        hidden = {n: s.counts_alone() for n, s in self.columns.items() if fold(n) in sensitive}
        return structs.replace(self, columns=self.columns | hidden)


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

    def without(self, sensitive: Collection[str]) -> "Run":
        """Less what was observed of the columns with these folded names."""
        checks = (
            structs.replace(check, observed=None)
            if any(fold(name) in sensitive for name in check.columns)
            else check
            for check in self.checks
        )
        return structs.replace(self, checks=tuple(checks))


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


def partition_of(slice: str | None) -> str | None:
    """The column, from the name of a slice that is a whole day's partition."""
    return slice and slice.removeprefix("day of ")
