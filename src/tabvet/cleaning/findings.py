"""What a scan finds: evidence, one proposed fix, and the cells that it is about."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import msgspec
import polars as pl

from tabvet.cleaning.fixes import DropRows, Edit, Fix, Risk, graver, is_by_value
from tabvet.model.display import Displayed
from tabvet.model.errors import UsageError, did_you_mean

SCAN_VERSION = 1
DEFAULT_CELLS = 20
WITHHELD = "the values are sensitive"
_FEW_CELLS = 2_000  # Python counts these in less time than Polars takes to start


class Example(NamedTuple):
    """A value, what the fix makes of it, and how many cells have it."""

    before: str | None
    after: str | None
    cells: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Finding:
    """One kind of fault in one column.

    `cells` has every cell's `row`, `line`, `value` and `proposed`, sensitive or not: it is what
    gets applied. Show people `page`, `examples` and `to_dict`, which withhold what is sensitive.
    """

    detector: str
    kind: str  # which of the detector's findings this is
    column: str | None
    risk: Risk
    evidence: str
    fix: Fix | None
    cells: pl.DataFrame = field(repr=False)
    alternatives: tuple[Fix, ...] = ()
    bias: str | None = None  # how unevenly dropping its rows would fall
    sensitive: bool = False
    chosen: bool = False  # the fix is not the detector's own proposal
    explanation: str | None = None  # a language model's
    origin: str = ""  # the digest of the original data

    @property
    def count(self) -> int:
        return self.cells.height or 1  # a column's name is no cell

    @property
    def topic(self) -> tuple[str, str, str | None]:
        """What stays the same while the cells come and go."""
        return self.detector, self.kind, self.column

    @cached_property
    def id(self) -> str:
        """The same for as long as the original data, the fix and its number of cells are."""
        meaning = [self.origin, self.topic, self.count, self.shown_fix()]
        digest = hashlib.sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()
        return f"{self.detector}-{digest[:8]}"

    @property
    def caution(self) -> str | None:
        return self.bias if isinstance(self.fix, DropRows) else None

    @property
    def rows(self) -> pl.Series:
        """The numbers of all its rows, ascending."""
        return self.cells["row"]

    def page(self, offset: int = 0, limit: int | None = DEFAULT_CELLS) -> list[dict[str, Any]]:
        hidden = {"value": None, "proposed": None} if self.sensitive else {}
        return [
            {"row": row, "line": line, "column": self.column, "value": value, "proposed": proposed}
            | hidden
            for row, line, value, proposed in self.cells.slice(offset, limit).rows()
        ]

    def examples(self, limit: int = 5) -> list[Example]:
        """The commonest changes."""
        if self.sensitive or self.column is None:
            return []
        pairs = self.cells[["value", "proposed"]]
        if pairs.height <= _FEW_CELLS:
            return [Example(a, b, n) for (a, b), n in Counter(pairs.rows()).most_common(limit)]
        counts = pairs.group_by("value", "proposed", maintain_order=True).len()
        top = counts.sort("len", descending=True, maintain_order=True).head(limit)
        return [Example(*pair) for pair in top.rows()]

    @property
    def description(self) -> str | None:
        """The fix in words."""
        return (self.shown_fix() or {}).get("description")

    def shown_fix(self, fix: Fix | None = None) -> dict[str, Any] | None:
        if (fix := fix or self.fix) is None:
            return None
        if self.sensitive and is_by_value(fix):
            return {"op": fix.op, "column": self.column, "description": fix.describe_discreetly()}
        return fix.to_dict() | {"description": fix.describe()}

    def choosing(self, alternative: int) -> Self:
        """With another of its fixes. The risk never falls, and no rule approves the result."""
        if not 0 <= alternative < len(self.alternatives):
            raise UsageError(f"{self.id} has no alternative {alternative}")
        fix = self.alternatives[alternative]
        others = [each for each in (*self.alternatives, self.fix) if each and each is not fix]
        return replace(
            self,
            fix=fix,
            alternatives=tuple(others),
            risk=graver(self.risk, fix.least_risk()),
            cells=with_proposals(self.cells, fix),
            chosen=True,
        )

    def to_dict(self, max_cells: int | None = DEFAULT_CELLS) -> dict[str, Any]:
        cells = self.page(0, max_cells)
        notes = {"caution": self.caution, "explanation": self.explanation}
        return {
            "id": self.id,
            "detector": self.detector,
            "column": self.column,
            "risk": self.risk,
            "count": self.count,
            "evidence": self.evidence,
            "fix": self.shown_fix(),
            "alternatives": [self.shown_fix(fix) for fix in self.alternatives],
            **{name: note for name, note in notes.items() if note},
            "truncated": len(cells) < self.cells.height,
            "cells": cells,
        }


def with_proposals(cells: pl.DataFrame, fix: Fix | None) -> pl.DataFrame:
    if isinstance(fix, Edit):
        return fix.proposals(cells)
    return cells.with_columns(proposed=pl.lit(None, pl.String))


@dataclass(frozen=True, repr=False, kw_only=True)
class Scan(Displayed):
    """A table's findings, the safest first. Approvals are bound to its `digest`."""

    source: str
    digest: str
    rows: int
    findings: tuple[Finding, ...]
    notes: tuple[str, ...] = ()
    max_cells: int | None = DEFAULT_CELLS

    @cached_property
    def _by_id(self) -> dict[str, Finding]:
        return {finding.id: finding for finding in self.findings}

    def finding(self, id: str) -> Finding:
        if id not in (known := self._by_id):
            raise UsageError(
                f"there is no finding {id!r}.{did_you_mean(id, known)} An id is refused once the "
                "data or the fix has changed. `tabvet scan --current` lists those that hold now.",
                where=self.source,
            )
        return known[id]

    def exit_code(self) -> int:
        return int(bool(self.findings))

    def to_dict(self) -> dict[str, Any]:
        return {
            "version": SCAN_VERSION,
            "source": self.source,
            "digest": self.digest,
            "rows": self.rows,
            "notes": list(self.notes),
            "findings": [finding.to_dict(self.max_cells) for finding in self.findings],
        }
