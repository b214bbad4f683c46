"""Splitting a table into the rows that passed and the quarantined ones. The two add up to it."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import polars as pl

from tabvet import analytics
from tabvet.analytics.spill import Spool
from tabvet.checking.failures import all_failures, in_report_order
from tabvet.checking.run import Checked
from tabvet.expr.to_polars import col
from tabvet.model.errors import UsageError
from tabvet.model.files import refuse_overwrite, replacing_together
from tabvet.model.names import usable_names
from tabvet.sources.delimited.table import DelimitedTable
from tabvet.sources.lazy import LazyTable
from tabvet.sources.restricted import Restricted
from tabvet.sources.stacked import Stacked
from tabvet.sources.table import FILE, LINE, ROW, Batch, RecordBlock, Table

_REASONS, _RECORD = "__tabvet_reasons", "__tabvet_record"


def write_split(checked: Sequence[Checked], folder: Path, inputs: Sequence[Path]) -> None:
    """With several tables, each gets a folder. No file appears until all are complete."""
    names = usable_names([quote(each.report.name, safe=" ").strip(".") for each in checked])
    with replacing_together(folder) as files, ExitStack() as stack:
        for name, each in zip(names, checked, strict=True):
            _require_judged(each)
            assert each.scope
            table = _settled(in_report_order(each.scope.table), stack)
            if table is not each.scope.table:
                _require_no_reconciliation(each)
            suffix = table.kind if table.kind in ("csv", "jsonl") else "parquet"
            if suffix == "jsonl" and table.records() is None:
                suffix = "parquet"
            home = folder / name if len(checked) > 1 else folder
            paths = home / f"passed.{suffix}", home / f"quarantined.{suffix}"
            for path in paths:
                refuse_overwrite(path, inputs)
            good, bad = map(files.draft, paths)
            writer = {"csv": _split_csv, "jsonl": _split_lines, "parquet": _split_parquet}[suffix]
            with good.open("wb") as passed, bad.open("wb") as held, _reasons(each, table) as why:
                writer(table, why, passed, held)
            table.require_unchanged()


def _require_judged(checked: Checked) -> None:
    """Rows that a rule never saw must not be handed on as having passed."""
    if broken := next((c for c in checked.report.checks if c.outcome == "error"), None):
        raise UsageError(f"nothing is split, since {broken.id} could not run: {broken.message}")
    assert checked.scope
    optional = {name for name, spec in checked.target.terms.spec.columns.items() if spec.optional}
    if absent := [name for name in checked.scope.unknown if name not in optional]:
        raise UsageError(
            f"nothing is split, since there is no column {absent[0]!r} for its rules to judge",
            where=checked.report.source,
        )


def _require_no_reconciliation(checked: Checked) -> None:
    """Its rows were numbered in an earlier reading, if at all."""
    for check in checked.report.checks:
        by_rows = check.rule == "reconcile" and checked.verdicts[check.id].every_failure
        if by_rows and check.failure_count and check.severity == "error":
            raise UsageError(
                f"nothing is split, since the rows that fail {check.id} cannot be found again in "
                "a source without an order. Split an extract of it.",
                where=checked.report.source,
            )


def _settled(table: Table, stack: ExitStack) -> Table:
    """A database may give its rows in another order each time, so they are read just once."""
    if table.repeatable or table.columnar() is not None:
        return table
    spool = stack.enter_context(Spool())
    for rows in _stored_rows(table):
        spool.append(rows.select(map(col, table.schema)))
    return LazyTable(spool.scan(), table.label, "frame", cheap=True)


def _stored_rows(table: Table) -> Iterator[pl.DataFrame]:
    """At least one batch, in the source's own types."""
    if (whole := table.as_stored()) is None:
        yield from map(_with_malformed, table.batches(list(table.schema)))
    else:
        yield pl.DataFrame(schema=whole.collect_schema())
        yield from analytics.batches(whole)


def _reasons(checked: Checked, table: Table) -> Spool:
    """Each quarantined row's number and reasons, in order. A warning quarantines nothing."""
    spool = Spool()
    for failures in all_failures(checked, table):
        grave = failures.filter(pl.col("row").is_not_null(), severity="error")
        reasons = (pl.col("check") + ": " + pl.col("reason")).str.join("; ").alias(_REASONS)
        spool.append(grave.group_by(pl.col("row").alias(ROW), maintain_order=True).agg(reasons))
    return spool


class _Cursor:
    """Hands out the reasons in step with a pass over the rows."""

    def __init__(self, reasons: Spool) -> None:
        self._coming = analytics.batches(reasons.scan())
        self._held = pl.DataFrame(schema=reasons.scan().collect_schema())

    def beside(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows, which are the next in order, each with its reasons or null."""
        last = rows[ROW][-1] if rows.height else 0
        while self._held.is_empty() or self._held[ROW][-1] < last:
            if (more := next(self._coming, None)) is None:
                break
            self._held = pl.concat([self._held, more])
        due = self._held[ROW].search_sorted(last, "right")
        reasons, self._held = self._held[:due], self._held[due:]
        numbered = rows.with_columns(pl.col(ROW).cast(pl.Int64))
        return numbered.join(reasons, on=ROW, how="left", maintain_order="left")


def _parted(rows: pl.DataFrame, table: Table) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows that passed, and the others with where they stood and why they are held."""
    added = [name for name in (FILE, ROW, LINE, _REASONS, _RECORD) if name in rows]
    names = usable_names([*table.schema, *(name.removeprefix("__") for name in added)])
    data, sound = list(map(col, table.schema)), pl.col(_REASONS).is_null()
    extra = (pl.col(old).alias(new) for old, new in zip(added, names[len(data) :], strict=True))
    return rows.filter(sound).select(data), rows.filter(~sound).select(*data, *extra)


def _split_parquet(table: Table, reasons: Spool, passed: BinaryIO, held: BinaryIO) -> None:
    cursor = _Cursor(reasons)
    with Spool() as good, Spool() as bad:
        for rows in _stored_rows(table):
            for spool, part in zip((good, bad), _parted(cursor.beside(rows), table), strict=True):
                spool.append(part)
        good.scan().sink_parquet(passed)
        bad.scan().sink_parquet(held)


def _split_csv(table: Table, reasons: Spool, passed: BinaryIO, held: BinaryIO) -> None:
    source = _first_file(table)
    separator = (source.dialect and source.dialect.separator) or ","
    header = list(table.schema)
    if isinstance(source, DelimitedTable) and list(source.schema) == header:
        header = list(source.top.header or header)
    records, cursor = table.records(), _Cursor(reasons)
    for at, batch in enumerate(table.batches(list(table.schema))):
        good, bad = _parted(cursor.beside(_with_malformed(batch)), table)
        for file, rows in ((held, bad), (passed, good))[: 2 if records is None else 1]:
            if not at:
                text = io.StringIO()
                names = [*header, *rows.columns[len(header) :]]
                csv.writer(text, delimiter=separator, lineterminator="\n").writerow(names)
                file.write(text.getvalue().encode())
            rows.write_csv(file, include_header=False, separator=separator)
    if records is not None:
        for _ in _copy_passed(records, _Cursor(reasons), passed, table):
            pass


def _first_file(table: Table) -> Table:
    if isinstance(table, Restricted):
        return _first_file(table.whole)
    return table.parts[0] if isinstance(table, Stacked) else table


def _split_lines(table: Table, reasons: Spool, passed: BinaryIO, held: BinaryIO) -> None:
    for text, dropped in _copy_passed(table.records() or (), _Cursor(reasons), passed, table):
        spans = dropped.select("start", "end").iter_rows()
        written = [text[start:end].decode().rstrip("\r\n") for start, end in spans]
        record = pl.Series(written, dtype=pl.String)
        dropped.select(row=ROW, reasons=_REASONS, record=record).write_ndjson(held)


def _copy_passed(
    blocks: Iterable[RecordBlock], cursor: _Cursor, file: BinaryIO, table: Table
) -> Iterator[tuple[bytes, pl.DataFrame]]:
    """Copy the text less its quarantined records, and yield each block with where those lie."""
    encode = table.encoder()
    for block in blocks:
        spans = pl.DataFrame({ROW: block.rows, "start": block.starts, "end": block.ends})
        dropped = cursor.beside(spans).drop_nulls(_REASONS)
        kept = zip([0, *dropped["end"]], [*dropped["start"], len(block.text)], strict=True)
        text = b"".join(block.text[start:end] for start, end in kept)
        file.write(encode(text))
        yield block.text, dropped


def _with_malformed(batch: Batch) -> pl.DataFrame:
    """A malformed record has no cells, so its whole text stands in a column of its own."""
    lost = [flaw for flaw in batch.flaws if flaw.fatal and flaw.row is not None]
    rows = batch.rows.with_columns(pl.lit(None, pl.String).alias(_RECORD))
    if not lost:
        return rows
    found: dict[str, Sequence[object]] = {
        ROW: [flaw.row for flaw in lost],
        LINE: [flaw.line for flaw in lost],
        FILE: [flaw.file for flaw in lost],
        _RECORD: [(flaw.record or b"").decode().rstrip("\r\n") for flaw in lost],
    }
    others = pl.DataFrame([pl.Series(n, v, rows.schema[n]) for n, v in found.items() if n in rows])
    return pl.concat([rows, others], how="diagonal").sort(ROW)
