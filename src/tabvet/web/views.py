"""The grid's rows: chosen, ordered, and with their suspect cells marked."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

import msgspec
import numpy as np
import polars as pl

from tabvet.cleaning import Finding
from tabvet.cleaning.texts import as_text
from tabvet.contract.model import ColumnSpec
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import to_polars
from tabvet.model.errors import UsageError, did_you_mean
from tabvet.model.types import OTHER, TEXT
from tabvet.sources.table import ROW
from tabvet.web.rows import Integers, Rows

LONGEST_CELL = 1000
_EXACT_FLOATS = 2.0**53

Count = Annotated[int, msgspec.Meta(ge=0, le=2**32)]
Limit = Annotated[int, msgspec.Meta(ge=0, le=1000)]


class View(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Rows that have the text `search` and belong to `finding`, in the order of column `sort`."""

    sort: str | None = None
    descending: bool = False
    search: str = ""
    finding: str | None = None


EVERYTHING = View()


class Sheet:
    """One version of a table as the grid shows it. Sensitive cells never leave it."""

    def __init__(self, rows: Rows, specs: Mapping[str, ColumnSpec]) -> None:
        self.rows, self._specs, self._schema = rows, specs, rows.table.schema
        self._places = {name: at for at, name in enumerate(self._schema)}
        self._sorted = lru_cache(1)(self._sort)
        self._matching = lru_cache(1)(self._match)
        self._arranged = lru_cache(2)(self._arrange)
        self._arranging = threading.Lock()

    def close(self) -> None:
        self.rows.close()
        for cache in (self._sorted, self._matching, self._arranged):
            cache.cache_clear()

    def columns(self) -> list[dict[str, Any]]:
        return [
            {"name": name, "masked": spec.sensitive, "sortable": self._is_legible(name)}
            for name, spec in self._specs.items()
        ]

    def page(
        self, view: View, only: Finding | None, offset: int, limit: int, marked: Sequence[Finding]
    ) -> dict[str, Any]:
        positions = self._positions(view, only)
        if positions is None:
            total, complete = self.rows.reach(offset + limit)
            wanted = list(range(offset, min(offset + limit, total)))
        else:
            complete, total = True, len(positions)
            wanted = positions[offset : offset + limit].tolist()
        masked = [spec.sensitive for spec in self._specs.values()]
        rows: list[dict[str, Any]] = [
            {"row": number, "cells": list(map(shown_cell, cells, masked)), "marks": []}
            for number, cells in self.rows.read(wanted)
        ]
        numbers = np.array([row["row"] for row in rows], np.uint32)
        for finding in marked:
            for at, mark in self._marks(finding, numbers):
                rows[at]["marks"].append(mark)
        return {"stamp": self.rows.stamp, "total": total, "complete": complete, "rows": rows}

    def locate(self, view: View, only: Finding | None, row: int) -> int | None:
        """How far down the view the row with this number is, if it is there."""
        found, at = _looked_up(self.rows.numbers(up_to=row), np.array([row]))
        if not len(found):
            return None
        if (positions := self._positions(view, only)) is not None:
            at = np.flatnonzero(positions == at[0])
        return int(at[0]) if len(at) else None

    def _marks(self, finding: Finding, numbers: Any) -> Iterator[tuple[int, dict[str, Any]]]:
        found, at = _looked_up(finding.rows.to_numpy(), numbers)
        if len(found):
            column = self._places.get(finding.column or "")
            for place, proposed in zip(found, finding.cells["proposed"].gather(at), strict=True):
                shown = shown_cell(proposed, finding.sensitive)
                yield place, {"finding": finding.id, "column": column, "proposed": shown}

    def _positions(self, view: View, only: Finding | None) -> Integers | None:
        """The positions of the view's rows, in its order. None is all, in the table's own."""
        if view.sort is None and not view.search and only is None:
            return None
        with self._arranging:  # one at a time, since a sort holds a whole column
            return self._arranged(view, only)

    def _arrange(self, view: View, only: Finding | None) -> Integers:
        numbers = self.rows.numbers()
        kept = self._matching(view.search) if view.search else np.ones(len(numbers), bool)
        if only is not None:
            kept = kept & np.isin(numbers, only.rows.to_numpy())
        if view.sort is None:
            return np.flatnonzero(kept)
        order = self._sorted(view.sort, view.descending)
        return np.compress(kept[order], order)

    def _match(self, text: str) -> Any:
        names = list(filter(self._is_legible, self._schema))
        pattern = f"(?i){pl.escape_regex(text)}"
        tests = [as_text(name, self._schema[name]).str.contains(pattern) for name in names]
        has_it = pl.any_horizontal(pl.col(ROW).is_null(), *tests).fill_null(False)
        return self._computed(names, [has_it]).to_series().to_numpy()

    def _sort(self, name: str, descending: bool) -> Integers:
        """Numbers by their size, then other values, then missing ones. Ties keep their order."""
        if name not in self._schema:
            raise UsageError(f"there is no column {name!r}.{did_you_mean(name, self._schema)}")
        if not self._is_legible(name):
            raise UsageError(f"{name!r} is sensitive or nested, so the grid is not sorted by it")
        stored, spec = self._schema[name], self._specs[name]
        text = as_text(name, stored)
        if stored == TEXT and spec.type in (None, "text"):
            value = text.str.strip_chars().cast(pl.Float64, strict=False).fill_nan(None)
            settled = value.abs() < _EXACT_FLOATS
        else:
            value = to_polars(Column(name, stored, spec).value)
            settled = value.is_not_null()
        rest = pl.when(settled).then(None).otherwise(text)
        keys = self._computed([name], [value.alias("value"), rest.alias("rest")])
        by = [key.name for key in keys if key.count()] or ["value"]
        order = pl.arg_sort_by(by, descending=descending, nulls_last=True, maintain_order=True)
        return keys.select(order).to_series().to_numpy()

    def _computed(self, columns: list[str], expressions: list[pl.Expr]) -> pl.DataFrame:
        table = self.rows.table
        whole = pl.concat(batch.rows.select(expressions) for batch in table.batches(columns))
        table.require_unchanged()
        return whole

    def _is_legible(self, name: str) -> bool:
        # Searching or sorting a masked column would give its values away.
        return not self._specs[name].sensitive and self._schema[name] != OTHER


def _looked_up(ascending: Any, wanted: Any) -> tuple[Integers, Integers]:
    """For those of `wanted` that are there: their places in `wanted`, and in `ascending`."""
    at = np.searchsorted(ascending, wanted)
    inside = np.flatnonzero(at < len(ascending))
    found = inside[ascending[at[inside]] == wanted[inside]]
    return found, at[found]


def shown_cell(text: str | None, masked: bool = False) -> str | None:
    if masked or text is None:
        return None
    return text if len(text) <= LONGEST_CELL else text[:LONGEST_CELL] + "…"
