"""A delimited file as a table: blocks parsed side by side, and handed on in order."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import BinaryIO, NamedTuple, TypeVar

import polars as pl
from msgspec import structs

from tabvet.model import progress
from tabvet.model.threads import ahead
from tabvet.model.types import TEXT
from tabvet.model.values import counted
from tabvet.sources.decoding import at_line, open_text, skip, stored_offset
from tabvet.sources.delimited.blocks import (
    INDEX_BYTES,
    Block,
    Parsed,
    cut_blocks,
    made_up_header,
    parse_well_formed,
)
from tabvet.sources.delimited.doubts import doubts
from tabvet.sources.delimited.head import Head, read_head
from tabvet.sources.delimited.irregular import read_irregular
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import Resource
from tabvet.sources.stacked import stack
from tabvet.sources.table import LINE, ROW, Batch, RecordBlock, Table, numbered

OPENS = (".csv", ".tsv", ".tab", ".psv", ".txt")
# Under this size the careful reader is done before NumPy, which the proof needs, is imported.
# Strict text is expected to pass the proof, and often comes to a server that has NumPy loaded.
SMALL_FILE_BYTES = 4 << 20
MANY_FILES = 16
MOST_WORKERS = 6
# Short rows take many times their bytes once they are parsed.
BLOCK_ROWS = 150_000

R = TypeVar("R")


def read(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    parts: list[DelimitedTable] = []
    for file in files:
        parts.append(DelimitedTable(file, csv, like=parts[-1].top if parts else None))
    if len(parts) < MANY_FILES:
        return stack(parts, label)
    from tabvet.sources.delimited.many import ManyFiles

    return ManyFiles(parts, label)


class _Span(NamedTuple):
    """Where a block lay in the file, so that it can be read again by itself."""

    offset: int
    size: int
    row: int
    line: int
    line_index: list[int] | None


class DelimitedTable(Table):
    kind = "csv"
    repeatable = True

    def __init__(self, file: Resource, options: CsvOptions, like: Head | None = None) -> None:
        self.file, self.options, self.label = file, options, file.label
        self.files, self.paths = [file], (file.path,) if file.path else ()
        with open_text(self.file, self.options.encoding) as stream, at_line(self.label, 1):
            self.top = read_head(stream, options, like)
            # A stream that cannot seek is unpacked or decoded, so its size is not the file's.
            self.text_size = file.size if stream.seekable() else None
        self.schema = dict.fromkeys(self.top.names, TEXT)
        self.notes = tuple(self.top.notes)
        self._at = {name: at for at, name in enumerate(self.top.names)}
        self._spans: list[_Span] = []

    @property
    def dialect(self) -> CsvOptions:
        return structs.replace(
            self.options,
            delimiter=self.top.layout.delimiter.decode(),
            skip_rows=self.top.skip_rows or self.options.skip_rows,
            skip_spaces=self.top.layout.spaced or self.options.skip_spaces,
        )

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        return (batch for batch, _ in self.worked(columns, lambda rows: None))

    def worked(
        self, columns: Sequence[str], work: Callable[[pl.DataFrame], R]
    ) -> Iterator[tuple[Batch, R]]:
        """Each block is worked on by the thread that parsed it, so fewer are held at a time."""
        flaws = list(self.top.flaws)
        for span, parsed, result in self._parsed_blocks(lambda p: work(self._named(p, columns))):
            flaws += [
                structs.replace(
                    flaw,
                    row=None if flaw.row is None else flaw.row + span.row,
                    line=(flaw.line or 0) + span.line,
                )
                for flaw in parsed.flaws
            ]
            yield Batch(self.located(parsed, columns, span.row, span.line), flaws), result
            flaws = []

    def head(self, rows: int) -> pl.DataFrame:
        """From small blocks, since several are parsed ahead."""
        found = pl.DataFrame(schema=self.polars_schema())
        for _, _, named in self._parsed_blocks(lambda p: self._named(p, self.top.names), rows // 2):
            if found.vstack(named, in_place=True).height >= rows:
                break
        return found.head(rows)

    def records(self) -> Iterator[RecordBlock]:
        from tabvet.sources.delimited.extents import record_block

        with open_text(self.file, self.options.encoding) as stream:
            yield RecordBlock.without_records(stream.read(self.top.data_offset))
            for span, parsed, _ in self._parsed_blocks(lambda parsed: None):
                yield record_block(stream.read(span.size), parsed, span.row)
            yield RecordBlock.without_records(stream.read())

    def only_block(self) -> Block:
        """All the records of a file that is smaller than a block."""
        with open_text(self.file, self.options.encoding) as stream:
            skip(stream, self.top.data_offset)
            (block,) = cut_blocks(stream, self.top.layout, self.text_size, self.options.skip_footer)
        return block

    def _parsed_blocks(
        self, work: Callable[[Parsed], R], rows: int = BLOCK_ROWS
    ) -> Iterator[tuple[_Span, Parsed, R]]:
        def parse(block: Block) -> tuple[Parsed, R]:
            parsed = self._parse(block)
            return parsed, work(parsed)

        offset, row, line = self.top.data_offset, 1, self.top.data_line
        unfinished, spans = b"", []
        # Half the work on a block is done by its own thread, and each holds some 60 MB.
        workers = min(max(pl.thread_pool_size(), 2), MOST_WORKERS)
        with open_text(self.file, self.options.encoding) as stream:
            skip(stream, offset)
            size = min(rows, BLOCK_ROWS) * self.top.line_bytes
            size = min(size, self.text_size or size)
            blocks = cut_blocks(stream, self.top.layout, size, self.options.skip_footer)
            for block, guess in ahead(parse, blocks, workers):
                with at_line(self.label, line):
                    # Parsing ahead assumed that the block starts a record.
                    parsed, result = (
                        parse(block.after(unfinished)) if unfinished else guess.result()
                    )
                size = len(unfinished) + len(block.data) - block.start - len(parsed.unfinished)
                spans.append(_Span(offset, size, row, line, parsed.line_index))
                progress.report(self.label, stored_offset(stream), self.file.size)
                yield spans[-1], parsed, result
                unfinished, offset = parsed.unfinished, offset + size
                row, line = row + parsed.records, line + parsed.lines
        self._spans = spans
        if skipped := sum(bool(each.strip()) for each in block.tail.splitlines()):
            self.notes = (*self.top.notes, f"skipped {counted(skipped, 'line')} below the table")

    def pick(self, rows: pl.Series, columns: Sequence[str]) -> pl.DataFrame:
        """Reads only the blocks that hold the rows and, where it can, parses only their lines."""
        if not self._spans or rows.is_empty():
            return super().pick(rows, columns)
        header, starts = made_up_header(self.top.layout), [span.row for span in self._spans]
        found, records, row_numbers, line_numbers = [], [header], [], []
        with open_text(self.file, self.options.encoding) as stream:
            reached = 0
            for after, numbers in groupby(rows, lambda row: bisect_right(starts, row)):
                span, wanted = self._spans[after - 1], list(numbers)
                if stream.seekable() and len(wanted) <= len(span.line_index or ()):
                    records += map(
                        self.top.layout.unspaced, _lines_of(stream, span, wanted, len(header))
                    )
                    reached = stream.tell()
                    row_numbers += wanted
                    line_numbers += [row - span.row + span.line for row in wanted]
                    continue
                skip(stream, span.offset - reached)
                reached = span.offset + span.size
                block = Block(header + stream.read(span.size), len(header), True)
                whole = self.located(self._parse(block.ended()), columns, span.row, span.line)
                found.append(whole.filter(pl.col(ROW).is_in(wanted)))
        single = Parsed(
            parse_well_formed(b"".join(records), self.top.layout),
            records=len(row_numbers),
            lines=len(row_numbers),
            row_numbers=pl.Series(row_numbers, dtype=pl.Int64),
            line_numbers=pl.Series(line_numbers, dtype=pl.Int64),
        )
        return pl.concat([*found, self.located(single, columns, 0, 0)]).sort(ROW)

    def located(self, parsed: Parsed, columns: Sequence[str], row: int, line: int) -> pl.DataFrame:
        location = {
            ROW: _numbered(parsed.row_numbers, row, parsed.rows.height),
            LINE: _numbered(parsed.line_numbers, line, parsed.rows.height),
        }
        named = location | {name: parsed.rows.to_series(self._at[name]) for name in columns}
        return pl.DataFrame([column.alias(name) for name, column in named.items()])

    def _named(self, parsed: Parsed, columns: Sequence[str]) -> pl.DataFrame:
        # A frame with no columns would have no height.
        names = columns or self.top.names[:1]
        return pl.DataFrame([parsed.rows.to_series(self._at[name]).alias(name) for name in names])

    def _parse(self, block: Block) -> Parsed:
        layout, parsed = self.top.layout, None
        size = self.text_size or (len(block.data) if block.final else SMALL_FILE_BYTES)
        if layout.strict or size >= SMALL_FILE_BYTES:
            from tabvet.sources.delimited.regular import read_regular

            parsed = read_regular(block, layout)
        parsed = parsed or read_irregular(block, layout)
        if warnings := list(doubts(parsed, layout)):
            flaws = sorted([*parsed.flaws, *warnings], key=lambda flaw: flaw.line or 0)
            return parsed._replace(flaws=tuple(flaws))
        return parsed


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
        return numbered(first, count)
    return (offsets + first).cast(pl.get_index_type())
