"""The top of a file: its delimiter, its header, and where the data starts."""

import codecs
import csv
from typing import BinaryIO, NamedTuple

from tabvet.model.names import usable_names
from tabvet.sources.delimited.blocks import TOO_LONG, UnreadableError
from tabvet.sources.delimited.irregular import require_text
from tabvet.sources.delimited.records import (
    MAX_COLUMNS,
    MAX_RECORD_BYTES,
    Layout,
    count_lines,
    line_end,
    read_record,
)
from tabvet.sources.options import CsvOptions
from tabvet.sources.table import Flaw

SAMPLE_BYTES = 1 << 16
DELIMITERS = ",;\t|"


class Head(NamedTuple):
    layout: Layout
    header: list[str]  # as written; empty where there is none
    names: list[str]
    data_offset: int  # in bytes of UTF-8
    data_line: int  # from 1
    flaws: list[Flaw]


def read_head(stream: BinaryIO, options: CsvOptions) -> Head:
    sample = stream.read(SAMPLE_BYTES)
    while True:
        more = stream.read(len(sample))
        if (head := _head_of(sample, options, final=not more)) is not None:
            return head
        if len(sample) > MAX_RECORD_BYTES:
            raise UnreadableError(options.skip_rows or 0, TOO_LONG)
        sample += more


def _head_of(sample: bytes, options: CsvOptions, *, final: bool) -> Head | None:
    """None if the sample ends before the first record does."""
    start = len(codecs.BOM_UTF8) if sample.startswith(codecs.BOM_UTF8) else 0
    for _ in range(min(options.skip_rows or 0, len(sample))):
        start = line_end(sample, start)
    while sample.startswith((b"\r", b"\n"), start):
        start = line_end(sample, start)
    if start == len(sample) and final:
        raise UnreadableError(0, "the file is empty: it has no header and no rows")
    delimiter = (options.separator or _detect_delimiter(sample[start:])).encode()
    record = read_record(sample, start, Layout(delimiter, MAX_COLUMNS), final=final)
    if record is None or (record.end == len(sample) and not final):
        return None
    require_text(sample[: record.end])
    line = count_lines(sample[:start])
    if record.fault:
        raise UnreadableError(line, f"cannot read the first record: {record.fault}")
    if len(record.fields) > MAX_COLUMNS:
        raise UnreadableError(line, f"more columns than the limit of {MAX_COLUMNS:,}")

    layout = Layout(delimiter, len(record.fields), options.strict)
    if not options.header:
        return Head(layout, [], usable_names([""] * layout.width), start, line + 1, [])
    header = [field.decode() for field in record.fields]
    names = usable_names(header)
    flaws = [
        Flaw(
            reason=f"column {position} {'repeats a' if written.strip() else 'has no'} name, "
            f"and is read as {name!r}",
            fatal=options.strict,
            line=line + 1,
        )
        for position, (written, name) in enumerate(zip(header, names, strict=True), 1)
        if written != name
    ]
    return Head(layout, header, names, record.end, count_lines(sample[: record.end]) + 1, flaws)


def _detect_delimiter(sample: bytes) -> str:
    lines = sample.decode(errors="replace").splitlines()[:50]
    present = [mark for mark in DELIMITERS if lines and mark in lines[0]]
    if len(present) > 1:
        widths = {mark: [len(row) for row in csv.reader(lines, delimiter=mark)] for mark in present}
        return max(present, key=lambda m: widths[m].count(widths[m][0]) * (widths[m][0] > 1))
    return present[0] if present else ","
