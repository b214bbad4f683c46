"""Every failure of a checked table, uncapped, in row order and bounded memory."""

from collections.abc import Iterator
from math import ceil
from threading import Lock
from typing import Any

import polars as pl
from msgspec import structs

from tabvet import analytics
from tabvet.analytics.spill import Spool, partitioned
from tabvet.checking.run import Checked
from tabvet.engines.local.engine import LocalEngine
from tabvet.engines.local.tallies import OTHER_ROW
from tabvet.engines.measures import RowMeasure
from tabvet.expr import build, functions
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Field
from tabvet.model.results import CheckResult
from tabvet.model.types import OTHER
from tabvet.model.values import spell
from tabvet.rules.base import OTHER_ROW as OTHER_ROW_PHRASE
from tabvet.sources.databases.table import DatabaseTable
from tabvet.sources.table import FILE, LINE, ROW, Table, without_far_times

SCHEMA = pl.Schema(
    {
        "table": pl.String,
        "file": pl.String,
        "row": pl.Int64,
        "line": pl.Int64,
        "key": pl.String,
        "check": pl.String,
        "severity": pl.String,
        "column": pl.String,
        "value": pl.String,
        "reason": pl.String,
    }
)
_SORTED_AT_ONCE = 1_000_000


def all_failures(checked: Checked, table: Table | None = None) -> Iterator[pl.DataFrame]:
    """Frames of `SCHEMA`; at least one. Sensitive values are null, as in any report.

    The checks that failed run again, on `table` if given, and this time keep every row. Unless it
    is given, a database's rows have a key in place of a number, and come in its order. A given
    table that is not the one checked may hold newer rows, so there every row check runs again.
    """
    key, scope = None, checked.scope
    is_newer = bool(table and scope and table is not scope.table)
    if table is None and scope:
        table = in_report_order(scope.table)
        key = table.key if isinstance(table, DatabaseTable) else None
    with Spool() as spool:
        found = _Gatherer(checked, spool, key, is_newer)
        if table and scope:
            try:
                found.gather(table)
            finally:  # if it has changed, that is also the cause of any error
                scope.require_unchanged()
        parts = max(ceil(found.count / _SORTED_AT_ONCE), 1)
        span = pl.col("row").fill_null(0) // (found.last_row // parts + 1)
        with partitioned(spool.scan(), span, parts) as pieces:
            for piece in pieces:
                rows = piece.sort("row", "line", "order", maintain_order=True).drop("order")
                unnumbered = rows.with_columns(row=pl.lit(None, pl.Int64))
                yield analytics.collect(rows if key is None else unnumbered)


def in_report_order(table: Table) -> Table:
    """So that of two equal rows, the one blamed is the one that the report names."""
    return table.in_key_order() if isinstance(table, DatabaseTable) else table


class _Gatherer:
    def __init__(
        self, checked: Checked, spool: Spool, key: tuple[Field, ...] | None, recheck: bool
    ) -> None:
        self.checked, self.spool, self.key = checked, spool, key
        self.count = self.last_row = 0
        self._suspect = [
            check
            for check in checked.report.checks
            if check.failure_count or (recheck and checked.verdicts[check.id].evidence)
        ]
        self._order = {check.id: at for at, check in enumerate(self._suspect)}
        self._askers: dict[RowMeasure, list[tuple[CheckResult, str, tuple[Field, ...]]]] = {}
        self._lock = Lock()
        spool.append(pl.DataFrame(schema={**SCHEMA, "order": pl.Int64}))

    def gather(self, table: Table) -> None:
        for check in self._suspect:
            evidence = self.checked.verdicts[check.id].evidence
            for measure, reason in evidence:
                keyed = (
                    structs.replace(measure, show=build.fields_of(*measure.show, *self.key))
                    if self.key
                    else measure
                )
                self._askers.setdefault(keyed, []).append((check, reason, measure.show))
            if check.rule == "structure":
                self._gather_flaws(table, check)
            elif not evidence:
                self._gather_listed(check)
        if self._askers:
            LocalEngine(table, 1, on_failing=self._take).measure(self._askers)

    def _take(self, measure: RowMeasure, rows: pl.DataFrame) -> None:
        place = {"file": FILE, "row": ROW, "line": LINE}
        named = [pl.lit(f"{f.name}=") + _written((f,)).fill_null("") for f in self.key or ()]
        for check, reason, show in self._askers[measure]:
            before, compared, after = reason.partition(OTHER_ROW_PHRASE)
            other = pl.lit(f"{before}row ") + pl.col(OTHER_ROW).cast(pl.String) + after
            if self.key is not None:
                other = pl.lit(f"{before}an earlier row{after}")
            found = rows.select(
                **{name: pl.col(column) for name, column in place.items() if column in rows},
                key=pl.concat_str(named, separator=", ") if named else None,
                column=pl.lit(", ".join(field.name for field in show) or None),
                value=_written(show),
                reason=other if compared else pl.lit(reason),
            )
            self._add(check, found)

    def _gather_flaws(self, table: Table, check: CheckResult) -> None:
        names = ("file", "row", "line", "reason")
        for batch in table.batches([]):
            for fatal in (True, False):
                flaws = [flaw for flaw in batch.flaws if flaw.fatal == fatal]
                found = {name: [getattr(flaw, name) for flaw in flaws] for name in names}
                severity = pl.lit("error" if fatal else "warning")
                self._add(check, pl.DataFrame(found).with_columns(severity=severity))

    def _gather_listed(self, check: CheckResult) -> None:
        """A check that asked for no measure of rows lists its failures itself."""
        verdict = self.checked.verdicts[check.id]
        listed: list[dict[str, Any]] = [
            {
                "row": each.row,
                "key": _named(each.key) or None,
                "column": each.column,
                "value": _named(each.values) if check.rule == "sql" else each.value,
                "reason": _with_group(each.group, each.reason),
            }
            for each in (verdict.every_failure() if verdict.every_failure else verdict.failures)
        ]
        whole = {"column": ", ".join(check.columns) or None, "reason": f"expected {check.expected}"}
        observed = None if check.observed is None else spell(check.observed)
        self._add(
            check, pl.DataFrame(listed or [whole | {"value": observed}], infer_schema_length=None)
        )

    def _add(self, check: CheckResult, found: pl.DataFrame) -> None:
        if found.is_empty():
            return
        report = self.checked.report
        defaults = {
            "table": report.name,
            "file": report.source,
            "check": check.id,
            "severity": "warning" if check.outcome == "warn" else check.severity,
        }
        whole = found.with_columns(
            pl.lit(None).alias(name) for name in SCHEMA if name not in found
        ).select(
            *(
                pl.col(name).cast(dtype).fill_null(pl.lit(defaults.get(name), dtype))
                for name, dtype in SCHEMA.items()
            ),
            order=pl.lit(self._order[check.id], pl.Int64),
        )
        with self._lock:
            self.spool.append(whole)
            self.count += whole.height
            self.last_row = max(self.last_row, whole.select(pl.col("row").max()).item() or 0)


def _named(cells: dict[str, str | None] | None) -> str:
    return ", ".join(f"{name}={value or ''}" for name, value in (cells or {}).items())


def _with_group(group: dict[str, str | None] | None, reason: str) -> str:
    return f"{reason} where {_named(group)}" if group else reason


def _written(fields: tuple[Field, ...]) -> pl.Expr:
    if not fields or any(field.is_sensitive for field in fields):
        return pl.lit(None, pl.String)
    texts = list(map(_text, fields))
    return (
        texts[0]
        if len(texts) == 1
        else pl.concat_str([t.fill_null("") for t in texts], separator=", ")
    )


def _text(field: Field) -> pl.Expr:
    if field.type == OTHER:
        return to_polars(field).map_elements(spell, pl.String)
    unzoned = structs.replace(field, type=structs.replace(field.type, zone=None))
    text = to_polars(functions.text(unzoned))

    def of_times(cells: pl.Series) -> pl.Series:
        """Polars cannot write the times that some databases store for infinity."""
        near, far = without_far_times(cells.alias(""))
        texts = near.to_frame(field.name).select(text.alias("text")).to_series()
        return texts.scatter(list(far), list(far.values())) if far else texts

    return to_polars(field).map_batches(of_times, pl.String) if field.type.has_date else text
