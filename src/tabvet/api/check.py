"""`tabvet.check`."""

import os
from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from pathlib import Path

import polars as pl
from msgspec import structs

from tabvet.checking.run import Checked, Settings, check_targets, report_of
from tabvet.checking.targets import find_targets
from tabvet.contract.loading import DEFAULT_NAME, Contract, ContractLike
from tabvet.engines.studies import DEFAULT_EXAMPLES
from tabvet.model.errors import UsageError
from tabvet.model.results import ExportError, Report
from tabvet.model.values import instant
from tabvet.render.logger import log_report


def check(
    data: object = None,
    contract: ContractLike = DEFAULT_NAME,
    *,
    table: str | None = None,
    at: datetime | date | str | None = None,
    record: bool | None = None,
    variables: Mapping[str, object] | None = None,
    max_failures: int = DEFAULT_EXAMPLES,
    csv: dict[str, object] | None = None,
    digest: bool = False,
    select: Sequence[str] = (),
    failed_rows: str | os.PathLike[str] | None = None,
    split: str | os.PathLike[str] | None = None,
    partition: date | str | None = None,
    extremes: bool = False,
) -> Report:
    """Check data against a contract.

    Args:
        data: A path, glob, URL or frame, or a list of them. By default, each table's own source.
            From a database or an open connection, each table is read by its name. A dict gives
            each table's data by its name.
        contract: A contract file, a folder that has `tabvet.yaml`, a dict or a `Contract`.
        table: Which of the contract's tables to check against.
        at: The time of the run, which `:today` follows. By default, now.
        record: Whether to store the run in the contract's history, and send its alerts. By
            default, only a check of all the rules on a table's own source does.
        variables: Values for the `:NAME`s in conditions.
        max_failures: How many failures each check lists. Counts are always whole.
        csv: Overrides for the contract's `csv` options, such as `{"encoding": "cp1252"}`.
        digest: Whether to add each file's SHA-256 to the report.
        select: Run only the checks whose id, rule or column matches one of these patterns.
        failed_rows: A file to write every failure to: CSV, Parquet or JSON Lines.
        split: A folder to write the rows that passed and the quarantined ones to.
        partition: The partition that `volume` and `anomaly` watch, in place of the run's day.
        extremes: Whether range checks also find their column's minimum and maximum.

    Raises:
        TabvetError: The contract is wrong, or `data` cannot be opened. Failed checks never raise.
            If only `failed_rows` or `split` cannot be written, the error has the `report`.
    """
    exports = [Path(path) if path else None for path in (failed_rows, split)]
    if any(exports):
        from tabvet.checking import export

        export.require_format(exports[0] or Path())
    terms = Contract.load(contract)
    targets = find_targets(terms, as_list(data), table, csv)
    part = None if partition is None else str(partition)
    settings = Settings(clock(at), variables or {}, max_failures, digest, select, part, extremes)
    if record or terms.spec.keeps_history or terms.spec.alerts:
        from tabvet.api.monitored import check_monitored

        checked, troubles = check_monitored(targets, settings, record)
    else:
        checked, troubles = check_targets(targets, settings), []
    report = structs.replace(
        report_of(checked),
        at=settings.at,
        troubles=tuple(troubles),
        find_failing_rows=partial(_failing_rows, checked),
        find_rows=partial(_whole_rows, checked),
    )
    log_report(report)
    if any(exports):
        try:
            export.write(checked, *exports)
        except UsageError as error:
            refusal = ExportError(error.message, where=error.where)
            refusal.report = report
            raise refusal from error
    return report


def _failing_rows(checked: Sequence[Checked]) -> pl.DataFrame:
    from tabvet.checking.export import failures_frame

    return failures_frame(checked)


def _whole_rows(
    checked: Sequence[Checked], table: int, rows: Collection[int]
) -> dict[int, dict[str, str | None]]:
    from tabvet.checking.context import whole_rows

    return whole_rows(checked, table, rows)


def as_list(data: object) -> list[object]:
    if isinstance(data, list | tuple):
        if not data:
            raise UsageError("the list of data is empty")
        return list(data)
    return [] if data is None else [data]


def clock(at: datetime | date | str | None) -> datetime:
    try:
        return instant(at)
    except ValueError:
        raise UsageError(f"{at!r} is not a time. Write it like 2026-01-31T06:00Z.") from None
