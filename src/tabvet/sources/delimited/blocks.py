"""Cutting a stream into blocks that, almost always, hold whole records."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import polars as pl

from tabvet.sources.delimited.records import MAX_RECORD_BYTES, Layout
from tabvet.sources.table import Flaw

BLOCK_BYTES = 6 << 20
INDEX_BYTES = 1 << 15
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

    def ended(self) -> "Block":
        """The last block loses its closing blank lines, and gains a line end if it has none."""
        if not self.final:
            return self
        body = self.data[self.start :].rstrip(b"\r\n")
        return self._replace(data=b"".join((self.data[: self.start], body, b"\n" if body else b"")))


class Parsed(NamedTuple):
    """A block's rows. All numbers count from 0 at the block's start; None stands for 0, 1, 2..."""

    rows: pl.DataFrame
    records: int
    lines: int
    row_numbers: pl.Series | None = None
    line_numbers: pl.Series | None = None
    flaws: tuple[Flaw, ...] = ()
    unfinished: bytes = b""  # the start of a record that goes on in the next block
    # With a record on each line: the line ends so far, at each INDEX_BYTES of the block's data.
    line_index: list[int] | None = None


class UnreadableError(Exception):
    """Reading cannot go on past this line, counted from 0 at the block's start."""

    def __init__(self, line: int, reason: str) -> None:
        self.line, self.reason = line, reason


TOO_LONG = f"this record is longer than the limit of {MAX_RECORD_BYTES >> 20} MiB"


def made_up_header(layout: Layout) -> bytes:
    filler = b"b" if layout.delimiter == b"a" else b"a"
    return layout.delimiter.join([filler] * layout.width) + b"\n"


def parse_well_formed(data: bytes, layout: Layout, *, quoted_empties: bool = True) -> pl.DataFrame:
    """Text columns named by position, with empty fields as nulls. Skips the made-up header."""
    return pl.read_csv(
        data,
        has_header=False,
        skip_lines=1,
        separator=layout.delimiter.decode(),
        schema=dict.fromkeys(map(str, range(layout.width)), pl.String),
        null_values="" if quoted_empties else None,
        raise_if_empty=False,
    )


def cut_blocks(stream: BinaryIO, layout: Layout, size: int | None) -> Iterator[Block]:
    """The rest of a buffered stream, of about `size` bytes. Blank lines at its end are dropped."""
    header = made_up_header(layout)
    # One buffer for all reads: fresh memory for each would cost more than the reading.
    buffer = bytearray(min(BLOCK_BYTES, max(size or BLOCK_BYTES, 1 << 16)))
    carried = b""
    while (filled := stream.readinto(buffer)) == len(buffer):  # type: ignore[attr-defined]
        # A line that is over the limit is handed on unfinished, to be refused by its number.
        cut = _likely_record_end(buffer, layout.delimiter)
        if cut or len(carried) > MAX_RECORD_BYTES:
            yield Block(b"".join((header, carried, memoryview(buffer)[:cut])), len(header), False)
            carried = b""
        carried += buffer[cut:]
    yield Block(b"".join((header, carried, memoryview(buffer)[:filled])), len(header), True).ended()


def _likely_record_end(chunk: bytearray, delimiter: bytes) -> int:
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


def _last_line_end(chunk: bytearray, before: int) -> int:
    """Past the end of the last line that is not blank and ends before this offset, or 0."""
    newline = chunk.rfind(b"\n", 0, max(before, 0))
    end = max(newline, chunk.rfind(b"\r", newline + 1, max(before, 0)))
    while end > 0 and chunk[end - 1] in b"\r\n":
        end -= 1
    return 0 if end <= 0 else end + 1 + chunk.startswith(b"\r\n", end)
