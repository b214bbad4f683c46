"""Cutting a stream into the texts of its records."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import numpy as np
import polars as pl

from tabvet.sources.decoding import (
    Offsets,
    UnreadableError,
    count_lines,
    line_offsets,
    require_text,
)
from tabvet.sources.table import MAX_RECORD_BYTES, TOO_LONG

BLOCK_BYTES = 4 << 20
SPACE = " \t\r\n"

_STRUCTURAL = bytes(byte in b'"{}[],' for byte in range(256))
_DEPTH_STEP = np.array([(byte in b"{[") - (byte in b"}]") for byte in range(256)], np.int8)
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\[")


class Piece(NamedTuple):
    """A stretch of the file, and its records: their `text`, `line`, `start` and `end`."""

    data: bytes
    records: pl.DataFrame


def lines(stream: BinaryIO, encoding: str) -> Iterator[Piece]:
    """Each line that is not blank is a record."""
    carried, line = stream.read(len(codecs.BOM_UTF8)), 1
    if carried == codecs.BOM_UTF8:
        none = np.zeros(0, int)
        yield _piece(carried, none, none, none, line, encoding)
        carried = b""
    while True:
        data = carried + (more := stream.read(BLOCK_BYTES))
        # A last CR may be half of a CRLF.
        cut = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1 if more else len(data)
        data, carried = data[:cut], data[cut:]
        offsets = line_offsets(data)
        piece = _piece(data, offsets[:-1], offsets[1:], offsets, line, encoding)
        yield piece._replace(records=piece.records.filter(pl.col("text") != ""))
        line += len(offsets) - 2
        if len(carried) > MAX_RECORD_BYTES:
            raise UnreadableError(line - 1, TOO_LONG)
        if not more:
            return


def elements(stream: BinaryIO, encoding: str) -> Iterator[Piece]:
    """Each element of the one array is a record."""
    data = stream.read(max(BLOCK_BYTES, 1 << 16))
    opening = _OPENING.match(data)
    assert opening
    data, line, is_first = data[opening.end() :], count_lines(opening[0]) + 1, True
    while True:
        ends, closed = _element_ends(data)
        starts = np.concatenate([[0], ends + 1])
        done, data = data[: starts[-1]], data[starts[-1] :]
        piece = _piece(done, starts[:-1], ends, line_offsets(done), line, encoding)
        if closed and not done.endswith(b"]"):
            raise UnreadableError(line - 1 + count_lines(done), "this bracket closes nothing")
        is_empty = is_first and closed and piece.records["text"].to_list() == [""]
        yield piece._replace(records=piece.records.clear()) if is_empty else piece
        line, is_first = line + count_lines(done), is_first and not done
        if closed:
            break
        more = stream.read(BLOCK_BYTES) if len(data) <= MAX_RECORD_BYTES else None
        if not more:
            cut_off = "the array is never closed: the file is cut off, or a quote or bracket is"
            reason = TOO_LONG if more is None else f"{cut_off} unmatched from here on"
            raise UnreadableError(line - 1 + _blank_lines(data), reason)
        data += more
    while data := data or stream.read(BLOCK_BYTES):
        if data.strip():
            raise UnreadableError(line - 1 + _blank_lines(data), "more follows the array's end")
        data, line = b"", line + count_lines(data)


def _element_ends(data: bytes) -> tuple[Offsets, bool]:
    """Where the commas between elements stand, then the closing bracket if it is there."""
    if b"\\" in data:
        data = data.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    places = np.flatnonzero(np.frombuffer(data.translate(_STRUCTURAL), bool))
    marks = np.frombuffer(data, np.uint8)[places]
    is_quote = marks == ord('"')
    outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    places, marks = places[outside], marks[outside]
    depth = _DEPTH_STEP[marks].cumsum(dtype=np.int32)
    is_end = (depth == 0) & (marks == ord(","))
    if closed := bool((depth < 0).any()):
        closing = int((depth < 0).argmax())
        is_end[closing], is_end[closing + 1 :] = True, False
    return places[is_end], closed


def _piece(
    data: bytes, starts: Offsets, ends: Offsets, lines: Offsets, line: int, encoding: str
) -> Piece:
    """`lines` has the data's `line_offsets`, and `line` the number of its first line."""
    whole = pl.lit(pl.Series([data], dtype=pl.Binary))
    written = pl.select(whole.bin.slice(pl.Series(starts), pl.Series(ends - starts))).to_series()
    try:
        text = written.cast(pl.String).str.strip_chars_start(SPACE)
    except pl.exceptions.ComputeError:
        require_text(data, encoding, first_line=line - 1)
        raise
    begins = ends - text.str.len_bytes().to_numpy()
    numbers = np.searchsorted(lines[:-1], begins, side="right") + (line - 1)
    if (too_long := ends - begins > MAX_RECORD_BYTES).any():
        raise UnreadableError(int(numbers[too_long.argmax()]) - 1, TOO_LONG)
    return Piece(data, pl.DataFrame({"text": text, "line": numbers, "start": starts, "end": ends}))


def _blank_lines(data: bytes) -> int:
    return count_lines(data[: len(data) - len(data.lstrip())])
