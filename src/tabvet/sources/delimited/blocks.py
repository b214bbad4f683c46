"""Cutting a stream into blocks that, almost always, hold whole records."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import polars as pl

from tabvet.sources.delimited.records import MAX_RECORD_BYTES, Layout
from tabvet.sources.table import Flaw

BLOCK_BYTES = 8 << 20
_QUOTES_TO_LOOK_BACK = 200


class Block(NamedTuple):
    """Whole lines, in `data[start:]`.

    Before them stands a made-up header. Polars then never meets the user's bytes first, where it
    would drop a byte-order mark or take `x^` for the start of compressed data.
    """

    data: bytes
    start: int
    final: bool

    def after(self, unfinished: bytes) -> "Block":
        """This block, with the end of the previous one put before it."""
        data = b"".join((self.data[: self.start], unfinished, self.data[self.start :]))
        return self._replace(data=data)


class Parsed(NamedTuple):
    """A block's rows. All numbers count from 0 at the block's start; None stands for 0, 1, 2..."""

    rows: pl.DataFrame
    records: int
    lines: int
    row_numbers: pl.Series | None = None
    line_numbers: pl.Series | None = None
    flaws: tuple[Flaw, ...] = ()
    unfinished: bytes = b""  # the start of a record that goes on in the next block


class UnreadableError(Exception):
    """Reading cannot go on past this line, counted from 0 at the block's start."""

    def __init__(self, line: int, reason: str) -> None:
        self.line, self.reason = line, reason


TOO_LONG = f"this record is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB"


def made_up_header(layout: Layout) -> bytes:
    filler = b"b" if layout.delimiter == b"a" else b"a"
    return layout.delimiter.join([filler] * layout.width) + b"\n"


def cut_blocks(stream: BinaryIO, carried: bytes, layout: Layout) -> Iterator[Block]:
    """Blocks of `carried` and then the stream. Blank lines at the very end are dropped."""
    header = made_up_header(layout)
    chunk = carried + stream.read(BLOCK_BYTES)
    carried = b""
    while following := stream.read(BLOCK_BYTES):
        if cut := _likely_record_end(chunk, layout.delimiter):
            yield Block(b"".join((header, carried, memoryview(chunk)[:cut])), len(header), False)
            carried, chunk = chunk[cut:], following
        elif len(chunk) > MAX_RECORD_BYTES:
            yield Block(header + carried + chunk, len(header), False)  # to be refused, by its line
            carried, chunk = b"", following
        else:
            carried, chunk = b"", carried + chunk + following
    last = (carried + chunk).rstrip(b"\r\n")
    yield Block(b"".join((header, last, b"\n" if last else b"")), len(header), True)


def _likely_record_end(chunk: bytes, delimiter: bytes) -> int:
    """The last line end that seems to be outside quotes. A wrong guess only costs time."""
    fallback = cut = _last_line_end(chunk, len(chunk) - 1)
    searched, edges = cut, (delimiter, b"\n", b"\r")
    for _ in range(_QUOTES_TO_LOOK_BACK):
        last = first = chunk.rfind(b'"', 0, searched)
        while first > 0 and chunk[first - 1] == ord('"'):
            first -= 1
        if last < 0:
            break
        if (last - first) % 2:  # an even run is escaped quotes or an empty field, and tells nothing
            searched = first
        elif chunk[first - 1 : first] in edges and chunk[last + 1 : last + 2] not in edges:
            searched = cut = _last_line_end(chunk, first)
        else:
            break
    return cut or fallback


def _last_line_end(chunk: bytes, before: int) -> int:
    """Past the end of the last line that is not blank and ends before this offset, or 0."""
    newline = chunk.rfind(b"\n", 0, max(before, 0))
    end = max(newline, chunk.rfind(b"\r", newline + 1, max(before, 0)))
    while end > 0 and chunk[end - 1] in b"\r\n":
        end -= 1
    return 0 if end <= 0 else end + 1 + chunk.startswith(b"\r\n", end)
