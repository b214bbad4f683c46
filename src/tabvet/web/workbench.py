"""One table, open in the app. Every tab that shows it shares this."""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tabvet.cleaning import Finding, Scan, Session, StaleApprovalError, may_always_allow
from tabvet.cleaning.rewriting import natural_suffix
from tabvet.model import progress
from tabvet.model.errors import SourceError, UsageError
from tabvet.model.types import OTHER
from tabvet.sources.options import Source
from tabvet.sources.table import Table
from tabvet.web.rows import Rows
from tabvet.web.views import EVERYTHING, Count, Limit, Sheet, View, shown_cell

_EXAMPLES = 100


class Offer(NamedTuple):
    """A table that can be opened: `data`, else the source of the contract's `table`."""

    id: str
    origin: Literal["file", "contract", "upload"]
    data: str | None
    table: str | None
    csv: dict[str, object]
    dropped: datetime | None = None

    @property
    def name(self) -> str:
        return Path(str(Source(url=self.data))).name if self.data else str(self.table)

    def to_dict(self) -> dict[str, Any]:
        return {"id": self.id, "name": self.name, "origin": self.origin, "dropped": self.dropped}


class Workbench:
    def __init__(self, offer: Offer, contract: Path, scanning: Mapping[str, Any]) -> None:
        self.offer, self.contract, self._scanning = offer, contract, scanning
        self.progress: dict[str, Any] | None = None
        self._first_offer = offer
        self._session: tuple[object, Session] | None = None
        self._sheet: Sheet | None = None
        self._scanned: tuple[Table, Scan] | None = None
        self._sheets: Sequence[str] = ()  # of a workbook
        self._has_masked = False
        self._round = _new_round()
        self._opening, self._turn = threading.RLock(), threading.RLock()

    @property
    def session(self) -> Session:
        """A new one whenever the contract changes, since it may now call a column sensitive."""
        with self._opening:
            written = self.contract.stat().st_mtime_ns if self.contract.exists() else None
            if self._session is None or self._session[0] != (written, self.offer):
                session = Session(
                    self.offer.data,
                    self.contract if written or self.offer.table else None,
                    table=self.offer.table,
                    csv=self.offer.csv,
                    workspace=self.contract.parent,
                    **self._scanning,
                )
                self._session = (written, self.offer), session
            return self._session[1]

    def read_as(self, csv: dict[str, object], part: str | None) -> None:
        """Change how the file is read. `part` is a sheet, or a table of a database file."""
        first = self._first_offer
        if part and first.origin != "upload":
            raise UsageError("name the sheet or table on the command line, or in the contract")
        with suppress(SourceError):  # it may be unreadable as it is read now
            self.sheet()
        if self._has_masked and _given(csv) != _given(self.offer.csv):
            # Read another way, they would go by other names, and be shown.
            raise UsageError("it has sensitive columns, so say how it is read in the contract")
        if part in self._sheets[:1]:  # by its plain name, under which its versions are kept
            part = None
        self.offer = first._replace(csv=csv, data=f"{first.data}#{part}" if part else first.data)

    def describe(self) -> dict[str, Any]:
        session, sheet = self.session, self.sheet()
        table, terms = sheet.rows.table, session.subject.terms
        natural = natural_suffix(table)
        fits_csv = natural == ".parquet" and OTHER not in table.schema.values()
        return self.offer.to_dict() | {
            "stamp": sheet.rows.stamp,
            "columns": sheet.columns(),
            "notes": self._notes(table.notes),
            "sheets": list(self._sheets) if self.offer.origin == "upload" else [],
            "part": self.offer.name.partition("#")[2] or None,
            "csv": self.offer.csv,
            "contract_table": terms and terms.name,
            "downloads": [natural, ".csv"] if fits_csv else [natural],
        }

    def _notes(self, notes: Sequence[str]) -> list[str]:
        """The page has a menu of sheets in place of the advice on naming one."""
        has_menu = self.offer.origin == "upload"
        return [note for note in notes if not (has_menu and note.endswith("#NAME"))]

    @contextmanager
    def working(self) -> Iterator[Session]:
        """For long work, which takes turns and tells of its progress."""

        def note(subject: str, done: int, total: int | None) -> None:
            stage = "scanning" if subject.startswith("scanning ") else "reading"
            self.progress = {"stage": stage, "done": done, "total": total}

        with self._turn, progress.listening(note):
            try:
                yield self.session
            finally:
                self.progress = None

    # The grid

    def sheet(self) -> Sheet:
        with self._opening:
            session = self.session
            table = session.table()
            if self._sheet is None or self._sheet.rows.table is not table:
                if self._sheet:
                    self._sheet.close()
                self._sheet = Sheet(Rows(table), session.subject.specs(table.schema))
                self._has_masked = any(column["masked"] for column in self._sheet.columns())
                self._sheets = table.sheets or self._sheets
            return self._sheet

    def page(
        self, *, view: View = EVERYTHING, offset: Count = 0, limit: Limit = 100
    ) -> dict[str, Any]:
        sheet = self.sheet()
        findings = self._findings(sheet)
        only = _named(findings, view.finding) if view.finding else None
        return sheet.page(view, only, offset, limit, list(findings.values()))

    def locate(
        self,
        *,
        view: View = EVERYTHING,
        row: Count | None = None,
        pin: str | None = None,
        index: Count = 0,
    ) -> dict[str, Any]:
        """Where a row is in the view: the one with this number, or a finding's `index`th."""
        sheet = self.sheet()
        findings = self._findings(sheet)
        if pin is not None:
            if index >= len(rows := _named(findings, pin).rows):
                raise UsageError(f"{pin} has only {len(rows):,} cells")
            row = rows[index]
        if row is None:
            raise UsageError("give a row, or a finding as `pin`")
        only = _named(findings, view.finding) if view.finding else None
        return {"stamp": sheet.rows.stamp, "row": row, "position": sheet.locate(view, only, row)}

    def _findings(self, sheet: Sheet) -> dict[str, Finding]:
        """Those of the last scan, if it was of this very data."""
        if self._scanned is None or self._scanned[0] is not sheet.rows.table:
            return {}
        return {finding.id: finding for finding in self._scanned[1].findings}

    # The checklist

    def scan(self) -> dict[str, Any]:
        with self.working() as session:
            rows, scan = self.sheet().rows, session.scan()
            self._scanned = (rows.table, scan) if session.table() is rows.table else None
            ticked = session.preapproved(scan)
            last_verdict = {entry.finding: entry.verdict for entry in session.log()}
            findings = [
                finding.to_dict(0)
                | {
                    "cells": len(finding.rows),
                    "examples": [
                        {"before": shown_cell(before), "after": shown_cell(after), "cells": cells}
                        for before, after, cells in finding.examples(_EXAMPLES)
                    ],
                    "preapproved": ticked.get(finding.id),
                    "skipped": last_verdict.get(finding.id) == "skip",
                    "may_always_allow": may_always_allow(finding),
                }
                for finding in scan.findings
            ]
            return {
                "stamp": rows.stamp,
                "digest": scan.digest,
                "round": self._round,
                "rows": scan.rows,
                "notes": self._notes(scan.notes),
                "always_allowed": session.always_allowed(),
                "findings": findings,
            }

    def choose(self, *, finding: str, alternative: int) -> dict[str, Any]:
        with self.working() as session:
            chosen = session.choose(finding, alternative)
            return self.scan() | {"chosen": chosen.id}

    def apply(
        self, *, digest: str, round: str, verdicts: dict[str, str], automatic: tuple[str, ...] = ()
    ) -> dict[str, Any]:
        """A round is answered once. The digest alone lets a repeat through if nothing changed."""
        with self.working() as session:
            if round != self._round:
                raise StaleApprovalError(
                    "this checklist has been answered already, so nothing was applied"
                )
            applied = session.apply(digest, verdicts, automatic=automatic)
            self._round = _new_round()
            return applied.to_dict()


def _named(findings: Mapping[str, Finding], id: str) -> Finding:
    if id not in findings:
        raise StaleApprovalError("the data has changed, and that finding's rows are gone")
    return findings[id]


def _given(csv: Mapping[str, object]) -> dict[str, object]:
    return {option: value for option, value in csv.items() if value is not None}


def _new_round() -> str:
    return os.urandom(6).hex()
