"""A delimited file as a table: blocks parsed side by side, and handed on in order."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import BinaryIO

import polars as pl
from msgspec import structs

from tabvet.model import progress
from tabvet.model.errors import SourceError
from tabvet.model.types import TEXT
from tabvet.sources.delimited.blocks import Block, Parsed, UnreadableError, cut_blocks
from tabvet.sources.delimited.head import read_head
from tabvet.sources.delimited.irregular import read_irregular
from tabvet.sources.delimited.regular import read_regular
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import Resource
from tabvet.sources.stacked import stack
from tabvet.sources.table import LINE, ROW, Batch, Table

# Under this size the careful reader is done before NumPy, which the proof needs, is imported.
SMALL_FILE_BYTES = 4 << 20
_MOST_WORKERS = 4


def read(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    return stack([DelimitedTable(file, csv) for file in files], label)


class DelimitedTable(Table):
    kind = "csv"

    def __init__(self, file: Resource, options: CsvOptions) -> None:
        self.file, self.options, self.label = file, options, file.label
        self.paths = (file.path,) if file.path else ()
        with file.open() as stream, self._at_line(1):
            self.top = read_head(stream, options)
        self.schema = dict.fromkeys(self.top.names, TEXT)

    @property
    def dialect(self) -> CsvOptions:
        """The options, with all that was detected filled in."""
        return structs.replace(self.options, delimiter=self.top.layout.delimiter.decode())

    def batches(self, columns: Sequence[str]) -> Iterator[Batch]:
        position = {name: at for at, name in enumerate(self.top.names)}
        row, line, flaws = 1, self.top.data_line, list(self.top.flaws)
        with self.file.open() as stream:
            stream.read(self.top.data_offset)
            unfinished, done = b"", self.top.data_offset
            for block, reading in self._read_ahead(stream):
                with self._at_line(line):
                    parsed = (
                        self._parse(block.after(unfinished)) if unfinished else reading.result()
                    )
                flaws += [
                    structs.replace(
                        flaw,
                        row=None if flaw.row is None else flaw.row + row,
                        line=(flaw.line or 0) + line,
                    )
                    for flaw in parsed.flaws
                ]
                height, fields = parsed.rows.height, parsed.rows.get_columns()
                located = {
                    ROW: _numbered(parsed.row_numbers, row, height),
                    LINE: _numbered(parsed.line_numbers, line, height),
                }
                done += len(block.data) - block.start
                progress.report(self.label, done, self.file.size)
                yield Batch(
                    pl.DataFrame(located | {n: fields[position[n]] for n in columns}), flaws
                )
                row, line, flaws = row + parsed.records, line + parsed.lines, []
                unfinished = parsed.unfinished

    def _read_ahead(self, stream: BinaryIO) -> Iterator[tuple[Block, Future[Parsed]]]:
        """Each block, being parsed on the assumption that it starts a record."""
        workers = min(pl.thread_pool_size(), _MOST_WORKERS)
        pending: deque[tuple[Block, Future[Parsed]]] = deque()
        with ThreadPoolExecutor(workers) as pool:
            for block in cut_blocks(stream, b"", self.top.layout):
                pending.append((block, pool.submit(self._parse, block)))
                if len(pending) > workers:
                    yield pending.popleft()
            yield from pending

    def _parse(self, block: Block) -> Parsed:
        small = self.file.size is not None and self.file.size < SMALL_FILE_BYTES
        proven = None if small else read_regular(block, self.top.layout)
        return proven or read_irregular(block, self.top.layout)

    @contextmanager
    def _at_line(self, first: int) -> Iterator[None]:
        try:
            yield
        except UnreadableError as error:
            raise SourceError(error.reason, where=f"{self.label}:{first + error.line}") from None


def _numbered(offsets: pl.Series | None, first: int, count: int) -> pl.Series:
    if offsets is None:
        return pl.int_range(first, first + count, dtype=pl.get_index_type(), eager=True)
    return (offsets + first).cast(pl.get_index_type())
