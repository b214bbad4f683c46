"""Cutting a stream into blocks that, almost always, hold whole records."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import polars as pl

from tabvet.sources.delimited.records import Layout, line_end
from tabvet.sources.table import MAX_RECORD_BYTES, Flaw

BLOCK_BYTES = 10 << 20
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
    tail: bytes = b""  # after the last block: the footer, blank lines and bare separators

    def after(self, unfinished: bytes) -> "Block":
        """This block, with the end of the previous one put before it."""
        data = b"".join((self.data[: self.start], unfinished, self.data[self.start :]))
        return self._replace(data=data)

    def ended(self) -> "Block":
        """The last block gains a line end if it has none."""
        unended = self.final and not self.data.endswith((b"\n", b"\r"))
        return self._replace(data=self.data + b"\n") if unended else self


class Parsed(NamedTuple):
    """A block's rows. All numbers count from 0 at the block's start; None stands for 0, 1, 2..."""

    rows: pl.DataFrame
    records: int
    lines: int
    row_numbers: pl.Series | None = None
    line_numbers: pl.Series | None = None
    flaws: tuple[Flaw, ...] = ()
    unfinished: bytes = b""  # the start of a record that goes on in the next block
    multiline: bool = False  # whether any record has a line break inside it
    # With a record on each line: the line ends so far, at each INDEX_BYTES of the block's data.
    line_index: list[int] | None = None

    def warning(self, at: int, reason: str) -> Flaw:
        """A harmless flaw in one of the `rows`."""
        row = at if self.row_numbers is None else self.row_numbers[at]
        line = at if self.line_numbers is None else self.line_numbers[at]
        return Flaw(reason=reason, fatal=False, row=row, line=line)


def made_up_header(layout: Layout) -> bytes:
    filler = b"b" if layout.delimiter == b"a" else b"a"
    return layout.delimiter.join([filler] * layout.width) + b"\n"


def parse_well_formed(data: bytes, layout: Layout, *, quoted_empties: bool = True) -> pl.DataFrame:
    """Text columns named by position, with empty fields as nulls. Skips the made-up header."""
    return pl.read_csv(
        data,
        has_header=False,
        skip_rows=1,  # after `skip_lines`, it would still drop a byte-order mark
        separator=layout.delimiter.decode(),
        schema=dict.fromkeys(map(str, range(layout.width)), pl.String),
        null_values="" if quoted_empties else None,
        raise_if_empty=False,
    )


def cut_blocks(stream: BinaryIO, layout: Layout, size: int | None, footer: int) -> Iterator[Block]:
    """The rest of a buffered stream less its last `footer` lines, in blocks of up to `size`."""
    header = made_up_header(layout)
    # One buffer for all reads: fresh memory for each would cost more than the reading.
    buffer = bytearray(min(BLOCK_BYTES, max(size or BLOCK_BYTES, 1 << 16)))
    carried, unbroken = bytearray(), 0
    while (filled := stream.readinto(buffer)) == len(buffer):  # type: ignore[attr-defined]
        cut = _likely_record_end(buffer, layout, footer)
        unbroken = 0 if cut or _line_start(buffer, filled) else unbroken + filled
        # A line that is over the limit is handed on unfinished, to be refused by its number.
        if cut or unbroken > MAX_RECORD_BYTES:
            whole = memoryview(buffer)[: cut or filled]
            yield from _divided(Block(b"".join((header, carried, whole)), len(header), False))
            carried.clear()
        carried += memoryview(buffer)[cut:]
    rest = b"".join((carried, memoryview(buffer)[:filled]))
    end = content_end(rest, len(rest), layout, footer)
    last = Block(b"".join((header, memoryview(rest)[:end])), len(header), True, rest[end:])
    yield from _divided(last.ended())


def _divided(block: Block) -> Iterator[Block]:
    """Blank lines that were held back by the million, in blocks that are not too many lines."""
    data, at = block.data, block.start
    if len(data) - at <= 2 * BLOCK_BYTES:
        yield block
        return
    header = data[:at]
    while (end := line_end(data, min(at + BLOCK_BYTES // 16, len(data)))) < len(data):
        yield Block(header + data[at:end], block.start, False)
        at = end
    yield block._replace(data=header + data[at:])


def content_end(data: bytes | bytearray, before: int, layout: Layout, footer: int) -> int:
    """Past the last line that says anything, not counting the last `footer` that do; or 0."""
    filler = b"\r\n" if layout.strict else b"\r\n \t" + layout.delimiter
    end = before
    for remaining in range(footer, -1, -1):
        if layout.strict and not remaining:
            return end
        while end and not (kept := len(data[max(end - 4096, 0) : end].rstrip(filler))):
            end = max(end - 4096, 0)
        if not end:
            return 0
        end = max(end - 4096, 0) + kept
        end = _line_start(data, end) if remaining else line_end(data, end)
    return end


def _likely_record_end(chunk: bytearray, layout: Layout, footer: int) -> int:
    """The last line end that seems to be outside quotes. A wrong guess only costs time.

    Whatever may yet turn out to be the file's tail is left for the next block.
    """
    # The last byte may be half of a CRLF.
    whole_lines = _line_start(chunk, len(chunk) - 1)
    whole_lines += chunk.startswith(b"\r\n", whole_lines - 1)
    fallback = cut = content_end(chunk, whole_lines, layout, footer)
    searched, edges = cut, (layout.delimiter, b"\n", b"\r")
    for _ in range(_QUOTES_TO_LOOK_BACK):
        last = first = chunk.rfind(b'"', 0, searched)
        while first > 0 and chunk[first - 1] == ord('"'):
            first -= 1
        if last < 0:
            break
        if (last - first) % 2:  # an even run is escaped quotes or an empty field, and tells nothing
            searched = first
        elif chunk[first - 1 : first] in edges and chunk[last + 1 : last + 2] not in edges:
            searched = cut = _line_start(chunk, first)
        else:
            break
    return cut or fallback


def _line_start(data: bytes | bytearray, at: int) -> int:
    newline = data.rfind(b"\n", 0, at)
    return max(newline, data.rfind(b"\r", newline + 1, at)) + 1
