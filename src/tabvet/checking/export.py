"""Writing out what a check found: every failure, or the rows split by their verdict."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.checking.failures import all_failures
from tabvet.checking.run import Checked
from tabvet.checking.targets import input_files
from tabvet.model import spreadsheets
from tabvet.model.errors import UsageError
from tabvet.model.files import refuse_overwrite, replacing

_FORMATS = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", "")


def require_format(failed_rows: Path) -> None:
    if failed_rows.suffix.lower() not in _FORMATS:
        message = "failed rows are written as .csv, .tsv, .jsonl or .parquet"
        raise UsageError(message, where=str(failed_rows))


def write(checked: Sequence[Checked], failed_rows: Path | None, split: Path | None) -> None:
    inputs = input_files(checked[0].target.contract, (each.report for each in checked))
    # First, since they are most wanted where the split is refused.
    if failed_rows:
        refuse_overwrite(failed_rows, inputs)
        _write_failures(checked, failed_rows)
    if split:
        from tabvet.checking.quarantine import write_split

        write_split(checked, split, inputs)


def failures_frame(checked: Sequence[Checked]) -> pl.DataFrame:
    return pl.concat(_failures(checked))


def _failures(checked: Sequence[Checked]) -> Iterator[pl.DataFrame]:
    return (frame for each in checked for frame in all_failures(each))


def _write_failures(checked: Sequence[Checked], path: Path) -> None:
    suffix = path.suffix.lower()
    with replacing(path) as draft, draft.open("wb") as file:
        if suffix == ".parquet":
            with Spool() as spool:
                for frame in _failures(checked):
                    spool.append(frame)
                spool.scan().sink_parquet(file)
            return
        for at, frame in enumerate(_failures(checked)):
            if suffix in (".jsonl", ".ndjson"):
                frame.write_ndjson(file)
            else:
                separator = "\t" if suffix == ".tsv" else ","
                _inert(frame).write_csv(file, include_header=not at, separator=separator)


def _inert(frame: pl.DataFrame) -> pl.DataFrame:
    """`spreadsheets.inert`, on every text."""
    text = pl.col(pl.String)
    risky = text.str.contains(spreadsheets.FORMULA_START) & ~text.str.contains(spreadsheets.NUMBER)
    return frame.with_columns(pl.when(risky).then("'" + text).otherwise(text).name.keep())
