"""The report, and shedding examples until it fits."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from tabvet.snapshot.cells import Sheet, read_sheet
from tabvet.snapshot.encoding import encode, sha256
from tabvet.snapshot.envelope import read_snapshot
from tabvet.snapshot.errors import DATA_INPUT_LIMIT, SnapshotError
from tabvet.snapshot.faults import Fault, Measured
from tabvet.snapshot.policy import Policy

MAX_FAILURES = 1000
MAX_REPORT_BYTES = 900_000
LONGEST_VALUE = 256


class SnapshotReport(dict[str, Any]):
    """The report as plain data. A pass says only that the configured checks passed."""

    def to_dict(self) -> dict[str, Any]:
        return dict(self)

    def exit_code(self) -> int:
        return int(self["outcome"] != "pass")


def check(content: bytes, policy: Policy) -> SnapshotReport:
    snapshot = read_snapshot(content, policy.max_bytes)
    sheets = [read_sheet(source, policy) for source in snapshot.sources]
    measured, configuration = Measured(sheets, policy), policy.to_dict()
    sources = list(_sources(sheets, measured, configuration))
    checks = [each for source in sources for each in source["checks"]]
    report = SnapshotReport(
        outcome="fail" if any(each["failure_count"] for each in checks) else "pass",
        configuration=configuration,
        configuration_digest=sha256(encode(configuration)),
        reported_failure_limit=MAX_FAILURES,
        sources=sources,
    )
    while len(encode(report)) > MAX_REPORT_BYTES:
        if not report["reported_failure_limit"]:
            raise SnapshotError(
                DATA_INPUT_LIMIT,
                f"the report is larger than {MAX_REPORT_BYTES} bytes even with no failure listed. "
                "Send fewer sources or columns at a time.",
            )
        report["reported_failure_limit"] //= 2
        _shed(checks, report["reported_failure_limit"])
    return report


def _sources(
    sheets: Sequence[Sheet], measured: Measured, configuration: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    wanted = [
        *(("required_column", name) for name in configuration["required_columns"]),
        *(("not_null", name) for name in configuration["not_null_columns"]),
        *(("unique", name) for name in configuration["unique_columns"]),
        *(("numeric_range", each["column"]) for each in configuration["numeric_ranges"]),
    ]
    room = MAX_FAILURES
    for sheet in sheets:
        checks = []
        for kind, column in wanted:
            faults = measured.faults(sheet, kind, column)
            listed = min(faults.total, room, configuration["max_reported_failures"])
            first, room = list(islice(faults.each, listed or 1)), room - listed
            checks.append(
                {
                    "check": kind,
                    "column": column,
                    "outcome": "fail" if faults.total else "pass",
                    "failure_count": faults.total,
                    "first_failure_row": first[0].row if first else None,
                    "truncated": listed < faults.total,
                    "failures": [_failure(sheet, column, fault) for fault in first[:listed]],
                }
            )
        counts = {column: measured.counts(sheet, column) for column in sheet.columns}
        yield {
            "source_id": sheet.id,
            "source_digest": sheet.digest,
            "row_count": sheet.rows,
            "columns": sheet.columns,
            "profile": [
                {"column": column, "null_count": nulls, "distinct_count": distinct}
                for column, (nulls, distinct) in counts.items()
            ],
            "checks": checks,
        }


def _failure(sheet: Sheet, column: str, fault: Fault) -> dict[str, Any]:
    value = None if fault.cell is None else sheet.value(fault.cell)
    return {
        "row": fault.row,
        "column": column,
        "value": value[:LONGEST_VALUE] if isinstance(value, str) else value,
        "reason": fault.reason,
        **({"first_row": fault.first_row} if fault.first_row else {}),
    }


def _shed(checks: Sequence[dict[str, Any]], room: int) -> None:
    for each in checks:
        del each["failures"][room:]
        room -= len(each["failures"])
        each["truncated"] = len(each["failures"]) < each["failure_count"]
