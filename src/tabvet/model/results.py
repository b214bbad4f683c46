"""The report: plain data that every format renders."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from msgspec import Struct, structs

from tabvet.model.display import Displayed
from tabvet.model.errors import TabvetError, UsageError
from tabvet.model.values import plain

if TYPE_CHECKING:
    import polars as pl

Outcome = Literal["pass", "warn", "fail", "skip", "error"]
Severity = Literal["error", "warning"]

REPORT_VERSION = 1
WORST_FIRST: tuple[Outcome, ...] = ("error", "fail", "warn", "skip", "pass")


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """A skip counts only where there is nothing else."""
    return min(set(outcomes) - {"skip"}, key=WORST_FIRST.index, default="skip")


def _as_dict(result: Struct, optional: tuple[str, ...]) -> dict[str, Any]:
    """The fields in order, less the optional ones that are not set."""
    fields = structs.asdict(result)
    for name in optional:
        if fields[name] in (None, (), {}):
            del fields[name]
    return fields


class Failure(Struct, frozen=True, kw_only=True):
    """One failing row, record or group. `value` is as written, and None if sensitive."""

    row: int | None = None
    line: int | None = None
    column: str | None = None
    value: str | None = None
    reason: str
    first_row: int | None = None
    sheet_row: int | None = None
    file: str | None = None
    key: dict[str, str | None] | None = None
    values: dict[str, str | None] | None = None
    group: dict[str, str | None] | None = None

    @property
    def cells(self) -> dict[str, str | None]:
        """The failing cells by column, whether one or several."""
        return self.values or ({self.column: self.value} if self.column else {})

    def to_dict(self) -> dict[str, Any]:
        return _as_dict(self, optional=("first_row", "sheet_row", "file", "key", "values", "group"))


class CheckResult(Struct, frozen=True, kw_only=True):
    """The verdict of one rule. `message` says why it skipped or erred; `advice`, what to do."""

    id: str
    rule: str
    columns: tuple[str, ...] = ()
    outcome: Outcome
    severity: Severity = "error"
    why: str | None = None
    expected: str
    observed: Any = None
    rows_tested: int | None = None
    failure_count: int = 0
    first_failure_row: int | None = None
    truncated: bool = False
    failures: tuple[Failure, ...] = ()
    message: str | None = None
    advice: str | None = None
    origin: str | None = None  # the contract's `file:line`; not in JSON
    extremes: tuple[Any, Any] | None = None  # of a range's column, if asked for; not in JSON

    def to_dict(self) -> dict[str, Any]:
        fields = _as_dict(self, optional=("message", "advice"))
        del fields["origin"], fields["extremes"]
        return fields | {
            "columns": list(self.columns),
            "observed": plain(self.observed),
            "failures": [failure.to_dict() for failure in self.failures],
        }


class TableReport(Struct, frozen=True, kw_only=True):
    """One table's checks. `notes` says what was assumed or skipped in reading it."""

    name: str
    source: str
    engine: str
    rows: int | None
    checks: tuple[CheckResult, ...]
    notes: tuple[str, ...] = ()
    digests: dict[str, str] | None = None
    paths: tuple[Path, ...] = ()  # the files read, so that no output replaces one; not rendered

    @property
    def outcome(self) -> Outcome:
        return worst(check.outcome for check in self.checks)

    def to_dict(self) -> dict[str, Any]:
        fields = _as_dict(self, optional=("notes", "digests"))
        checks = [check.to_dict() for check in fields.pop("checks")]
        del fields["paths"]
        notes = {"notes": list(self.notes)} if self.notes else {}
        return fields | notes | {"outcome": self.outcome, "checks": checks}


class Report(Displayed, Struct, frozen=True, kw_only=True):
    """The result of checking one or more tables. Reports of the same findings are equal."""

    contract_digest: str
    tables: tuple[TableReport, ...]
    at: datetime | None = None  # the time of the run; not in JSON
    troubles: tuple[str, ...] = ()  # with recording or alerting, which never change the verdict
    find_failing_rows: "Callable[[], pl.DataFrame] | None" = None
    # From a table's position and row numbers, to those rows' cells.
    find_rows: Callable[[int, Collection[int]], dict[int, dict[str, str | None]]] | None = None

    @property
    def checks(self) -> list[CheckResult]:
        return [check for table in self.tables for check in table.checks]

    @property
    def outcome(self) -> Outcome:
        return worst(table.outcome for table in self.tables)

    @property
    def counts(self) -> Counter[Outcome]:
        return Counter(check.outcome for check in self.checks)

    @property
    def passed(self) -> bool:
        return self.exit_code() == 0

    def exit_code(self, fail_on: Iterable[str] = ()) -> int:
        """0 passed, 1 failed, 2 could not tell. `fail_on` names further outcomes that fail."""
        if self.outcome in ("error", "skip"):
            return 2
        return int(bool(self.counts.keys() & {"fail", *fail_on}))

    def raise_for_failures(self) -> Self:
        """Raise `ChecksFailed` unless the report passed. Gives the report, for chaining."""
        if not self.passed:
            raise ChecksFailed(self)
        return self

    def failing_rows(self) -> "pl.DataFrame":
        """Every failure, not only those listed, as a Polars frame. The data is read again."""
        if self.find_failing_rows is None:
            raise UsageError("this report has no way back to its data. Check the data again.")
        return self.find_failing_rows()

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": REPORT_VERSION,
            "outcome": self.outcome,
            "contract_digest": self.contract_digest,
            "tables": [table.to_dict() for table in self.tables],
        } | ({"troubles": list(self.troubles)} if self.troubles else {})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Report) and self.to_dict() == other.to_dict()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled report leaves its data behind."""
        kept = {name: value for name, value in structs.asdict(self).items() if not callable(value)}
        return partial(Report, **kept), ()


class ExportError(UsageError):
    """The data was checked, with `report` as the result, but its rows were not written out."""

    report: Report


class ChecksFailed(TabvetError, AssertionError):
    """The data did not pass. The message is the report as a terminal shows it."""

    def __init__(self, report: Report) -> None:
        super().__init__(repr(report))
        self.report = report

    def __reduce__(self) -> tuple[Any, ...]:
        return ChecksFailed, (self.report,)
