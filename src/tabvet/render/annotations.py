"""A report as remarks pinned to lines of files, which is how CI services show one."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from tabvet.model.results import CheckResult, Failure, Report, TableReport
from tabvet.render import wording


class Place(NamedTuple):
    """A line of a file. The path starts at the repository's root, if the file is under it."""

    path: Path
    line: int


class Annotation(NamedTuple):
    """One listed failure, or a whole check where it lists none."""

    table: TableReport
    check: CheckResult
    rank: int  # among its check's
    text: str
    cell: Place | None
    rule: Place | None

    @property
    def place(self) -> Place | None:
        """The bad cell's line where there is one, else the contract's."""
        return self.cell or self.rule

    @property
    def level(self) -> Literal["warning", "error"]:
        return "warning" if self.check.outcome == "warn" else "error"


def annotations(report: Report) -> Iterator[Annotation]:
    for table in report.tables:
        for check in table.checks:
            if check.outcome in ("pass", "skip"):
                continue
            rule = contract_place(check)
            if not check.failures:
                yield Annotation(table, check, 0, headline(check), None, rule)
            for rank, failure in enumerate(check.failures):
                cell = _cell_place(table, failure)
                text = describe(table, failure, placed=cell is None)
                if check.failure_count > 1:
                    text += f" ({wording.printable(wording.finding(check))})"
                yield Annotation(table, check, rank, text, cell, rule)


def headline(check: CheckResult) -> str:
    expected = "" if check.outcome in ("skip", "error") else f"expected {check.expected}"
    return wording.printable("; ".join(filter(None, [wording.finding(check), expected])))


def describe(table: TableReport, failure: Failure, *, placed: bool = True) -> str:
    parts = (placed and wording.place(table, failure), wording.cells(failure), failure.reason)
    return wording.printable(": ".join(part for part in parts if part))


def contract_place(check: CheckResult) -> Place | None:
    file, _, line = (check.origin or "").rpartition(":")
    return _place(file, int(line)) if line.isdecimal() else None


def _cell_place(table: TableReport, failure: Failure) -> Place | None:
    if failure.line is None or not table.paths:
        return None
    return _place(failure.file or table.source, failure.line)


def _place(file: str, line: int) -> Place | None:
    if not os.path.isfile(file):
        return None
    whole = Path(os.path.abspath(file))
    roots = (Path(os.path.abspath(root)) for root in (os.environ.get("GITHUB_WORKSPACE", ""), ""))
    return Place(
        next((whole.relative_to(r) for r in roots if whole.is_relative_to(r)), whole), line
    )
