"""A delimited file as a table: blocks parsed side by side, and handed on in order."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import BinaryIO, NamedTuple

import polars as pl
from msgspec import structs

from tabvet.model import progress
from tabvet.model.errors import SourceError
from tabvet.model.threads import ahead
from tabvet.model.types import TEXT
from tabvet.sources.delimited.blocks import (
    INDEX_BYTES,
    Block,
    Parsed,
    UnreadableError,
    cut_blocks,
    made_up_header,
    parse_well_formed,
)
from tabvet.sources.delimited.head import read_head
from tabvet.sources.delimited.irregular import read_irregular
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import Resource
from tabvet.sources.stacked import stack
from tabvet.sources.table import LINE, ROW, Batch, Table

# Under this size the careful reader is done before NumPy, which the proof needs, is imported.
SMALL_FILE_BYTES = 4 << 20


def read(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    return stack([DelimitedTable(file, csv) for file in files], label)


class _Span(NamedTuple):
    """Where a block lay in the file, so that it can be read again by itself."""

    offset: int
    size: int
    row: int
    line: int
    final: bool
    line_index: list[int] | None


class DelimitedTable(Table):
    kind = "csv"
    repeatable = True

    def __init__(self, file: Resource, options: CsvOptions) -> None:
        self.file, self.options, self.label = file, options, file.label
        self.paths = (file.path,) if file.path else ()
        with file.open() as stream, self._at_line(1):
            self.top = read_head(stream, options)
        self.schema = dict.fromkeys(self.top.names, TEXT)
        self._spans: list[_Span] = []

    @property
    def dialect(self) -> CsvOptions:
        """The options, with all that was detected filled in."""
        return structs.replace(self.options, delimiter=self.top.layout.delimiter.decode())

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        offset, row, line = self.top.data_offset, 1, self.top.data_line
        flaws, unfinished, spans = list(self.top.flaws), b"", []
        with self.file.open() as stream:
            stream.read(offset)
            blocks = cut_blocks(stream, self.top.layout, self.file.size)
            for block, guess in ahead(self._parse, blocks):
                size = len(unfinished) + len(block.data) - block.start
                with self._at_line(line):
                    # Parsing ahead assumed that the block starts a record.
                    parsed = self._parse(block.after(unfinished)) if unfinished else guess.result()
                flaws += [
                    structs.replace(
                        flaw,
                        row=None if flaw.row is None else flaw.row + row,
                        line=(flaw.line or 0) + line,
                    )
                    for flaw in parsed.flaws
                ]
                spans.append(_Span(offset, size, row, line, block.final, parsed.line_index))
                progress.report(self.label, offset + size, self.file.size)
                yield Batch(self._located(parsed, columns, row, line), flaws)
                unfinished, flaws = parsed.unfinished, []
                offset += size - len(unfinished)
                row, line = row + parsed.records, line + parsed.lines
        self._spans = spans

    def pick(self, rows: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        """Reads only the blocks that hold the rows and, where it can, parses only their lines."""
        if not self._spans or rows.is_empty():
            return super().pick(rows, columns)
        header, starts = made_up_header(self.top.layout), [span.row for span in self._spans]
        found, records, row_numbers, line_numbers = [], [header], [], []
        with self.file.open() as stream:
            for after, numbers in groupby(rows, lambda row: bisect_right(starts, row)):
                span, wanted = self._spans[after - 1], list(numbers)
                if span.line_index and len(wanted) <= len(span.line_index):
                    records += _lines_of(stream, span, wanted, len(header))
                    row_numbers += wanted
                    line_numbers += [row - span.row + span.line for row in wanted]
                    continue
                stream.seek(span.offset)
                block = Block(header + stream.read(span.size), len(header), span.final)
                whole = self._located(self._parse(block.ended()), columns, span.row, span.line)
                found.append(whole.filter(pl.col(ROW).is_in(wanted)))
        single = Parsed(
            parse_well_formed(b"".join(records), self.top.layout),
            records=len(row_numbers),
            lines=len(row_numbers),
            row_numbers=pl.Series(row_numbers, dtype=pl.Int64),
            line_numbers=pl.Series(line_numbers, dtype=pl.Int64),
        )
        return pl.concat([*found, self._located(single, columns, 0, 0)]).sort(ROW)

    def _located(self, parsed: Parsed, columns: Sequence[str], row: int, line: int) -> pl.DataFrame:
        fields = dict(zip(self.top.names, parsed.rows.get_columns(), strict=True))
        location = {
            ROW: _numbered(parsed.row_numbers, row, parsed.rows.height),
            LINE: _numbered(parsed.line_numbers, line, parsed.rows.height),
        }
        return pl.DataFrame(location | {name: fields[name] for name in columns})

    def _parse(self, block: Block) -> Parsed:
        if self.file.size is None or self.file.size >= SMALL_FILE_BYTES:
            from tabvet.sources.delimited.regular import read_regular

            if proven := read_regular(block, self.top.layout):
                return proven
        return read_irregular(block, self.top.layout)

    @contextmanager
    def _at_line(self, first: int) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            raise SourceError(error.reason, where=f"{self.label}:{first + error.line}") from None


def _lines_of(stream: BinaryIO, span: _Span, rows: list[int], header: int) -> Iterator[bytes]:
    """These rows' lines, from a block with a record on each. `header` is the made-up size."""
    assert span.line_index
    for row in rows:
        ends_before = row - span.row + 1
        step = bisect_left(span.line_index, ends_before)
        start = max(step * INDEX_BYTES - header, 0)
        stream.seek(span.offset + start)
        for _ in range(ends_before - (span.line_index[step - 1] if start else 1)):
            stream.readline()
        yield stream.readline().rstrip(b"\r\n") + b"\n"


def _numbered(offsets: pl.Series | None, first: int, count: int) -> pl.Series:
    if offsets is None:
        return pl.int_range(first, first + count, dtype=pl.get_index_type(), eager=True)
    return (offsets + first).cast(pl.get_index_type())
