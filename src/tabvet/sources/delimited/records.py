"""The exact reader: one record at a time, naming whatever is wrong with it."""

import re
from functools import lru_cache
from typing import NamedTuple

from tabvet.sources.table import MAX_RECORD_BYTES

LONE_RETURN = "ends in a carriage return with no line feed"

# One space after a separator is layout, and so are more of them before a quote.
_SPACING = re.compile(rb' *+(?=")| ?')
_QUOTED = re.compile(rb'"([^"]*+(?:""[^"]*+)*+)"')
_REST_OF_LINE = re.compile(rb"[^\r\n]*+(?:\r\n?|\n)?")
# A record that runs over lines and this far past its width has surely lost a quote.
_SURPLUS_FIELDS = 64
_OPEN_TOO_LONG = f"a quote is not closed within the limit of {MAX_RECORD_BYTES >> 20} MiB a record"


class Layout(NamedTuple):
    """What is needed to read the records below the header."""

    delimiter: bytes
    width: int
    strict: bool = False
    spaced: bool = False  # a space follows each separator
    padding: int = 0  # how much of the width is empty, unnamed columns at the right
    encoding: str = "utf-8"

    def unspaced(self, text: bytes) -> bytes:
        """Lines that have no quotes, less the space after each separator."""
        return text.replace(self.delimiter + b" ", self.delimiter) if self.spaced else text


class Record(NamedTuple):
    """`end` is the offset past its line end. With a `fault`, it is just its first line."""

    fields: list[bytes]
    end: int
    fault: str | None = None
    has_bare_quote: bool = False


@lru_cache
def _unquoted(delimiter: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"[^\r\n%s]*+" % re.escape(delimiter))


def line_end(data: bytes | bytearray, start: int) -> int:
    match = _REST_OF_LINE.match(data, start)
    assert match
    return match.end()


def read_record(data: bytes, start: int, layout: Layout, *, final: bool) -> Record | None:
    """The record at `start`, or None if it runs past `data` and more is to come.

    A record whose quoting is broken costs only its first line, so that a quote left open cannot
    take the sound records after it along.
    """
    first_line_end = line_end(data, start)
    line = data[start:first_line_end]
    if b'"' not in line:
        return Record(layout.unspaced(line).rstrip(b"\r\n").split(layout.delimiter), first_line_end)
    fields: list[bytes] = []
    at, has_bare_quote = start, False
    while True:
        if data.startswith(b'"', at):
            match = _QUOTED.match(data, at, start + MAX_RECORD_BYTES)
            if not match and not final and len(data) - start < MAX_RECORD_BYTES:
                return None
            if not match and len(data) - start >= MAX_RECORD_BYTES:
                return Record([], first_line_end, _OPEN_TOO_LONG)
            if not match or (at > first_line_end and len(fields) > layout.width + _SURPLUS_FIELDS):
                return Record([], first_line_end, "a quote is opened and never closed")
            fields.append(match[1].replace(b'""', b'"'))
        else:
            match = _unquoted(layout.delimiter).match(data, at)
            assert match
            fields.append(match[0])
            has_bare_quote |= b'"' in match[0]
        at = match.end()
        following = data[at : at + 1]
        if following in (b"\r", b"\n", b""):
            return Record(fields, line_end(data, at), has_bare_quote=has_bare_quote)
        if following != layout.delimiter:
            if at > first_line_end:
                return Record([], first_line_end, "a quote is opened and not properly closed")
            return Record(
                [], first_line_end, f"field {len(fields)} has text after its closing quote"
            )
        at += 1
        if layout.spaced and (spacing := _SPACING.match(data, at)):
            at = spacing.end()
