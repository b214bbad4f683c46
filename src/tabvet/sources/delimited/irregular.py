"""The careful way: take a block's odd lines apart one by one, and leave the rest to Polars."""

import re
from bisect import bisect_left
from itertools import accumulate

import polars as pl

from tabvet.model.values import counted
from tabvet.sources.decoding import UnreadableError, require_text
from tabvet.sources.delimited.blocks import (
    Block,
    Parsed,
    parse_well_formed,
)
from tabvet.sources.delimited.records import (
    LONE_RETURN,
    Layout,
    Record,
    read_record,
)
from tabvet.sources.table import MAX_RECORD_BYTES, TOO_LONG, Flaw

# Past this, the pattern for a whole line outgrows the regex engine.
_WIDEST_FOR_PATTERN = 200
_EMPTY_LINES = re.compile(rb"[\r\n]+")


def read_irregular(block: Block, layout: Layout) -> Parsed:
    """Any block. Its sound records are rewritten as well-formed text, and that is parsed."""
    body = block.data[block.start :]
    require_text(body, layout.encoding)
    lines = body.splitlines(keepends=True)
    offsets = [0, *accumulate(map(len, lines))]
    if len(body) > MAX_RECORD_BYTES and len(longest := max(lines, key=len)) > MAX_RECORD_BYTES:
        raise UnreadableError(lines.index(longest), TOO_LONG)

    sound = _Sound(block.data[: block.start], layout)
    flaws: list[Flaw] = []
    line, unfinished, multiline = 0, b"", False
    for odd in (*_odd_lines(lines, layout), len(lines)):
        if odd < line:
            continue  # inside the record before
        sound.add_lines(body[offsets[line] : offsets[odd]], range(line, odd))
        line = odd
        if odd == len(lines):
            break
        if layout.width > 1 and not lines[odd].replace(layout.delimiter, b"x").strip():
            if layout.strict:
                flaws.append(Flaw(reason="a blank line", line=odd))
            elif empty := _EMPTY_LINES.match(body, offsets[odd + 1]):
                odd = bisect_left(offsets, empty.end(), odd) - 1
            line = odd + 1
            continue
        if (record := read_record(body, offsets[odd], layout, final=block.final)) is None:
            unfinished = body[offsets[odd] :]
            break
        written = body[offsets[odd] : record.end]
        if len(written) > MAX_RECORD_BYTES:
            raise UnreadableError(odd, TOO_LONG)
        if flaw := _flaw(record, written, layout, sound.records, odd):
            flaws.append(flaw)
        if flaw and flaw.fatal:
            sound.records += 1
        else:
            sound.add_record(record, odd)
        line = bisect_left(offsets, record.end, odd)
        multiline |= line > odd + 1
    return Parsed(
        parse_well_formed(b"".join(sound.pieces), layout),
        records=sound.records,
        lines=line,
        row_numbers=pl.Series(sound.row_numbers, dtype=pl.Int64),
        line_numbers=pl.Series(sound.line_numbers, dtype=pl.Int64),
        flaws=tuple(flaws),
        unfinished=unfinished,
        multiline=multiline,
    )


class _Sound:
    """The sound records of a block, as well-formed text, and where each came from."""

    def __init__(self, header: bytes, layout: Layout) -> None:
        self.layout = layout
        self.pieces = [header]
        self.records = 0
        self.row_numbers: list[int] = []
        self.line_numbers: list[int] = []

    def add_lines(self, text: bytes, lines: range) -> None:
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self._add(self.layout.unspaced(text), lines)

    def add_record(self, record: Record, line: int) -> None:
        fields = (b'"%s"' % field.replace(b'"', b'""') for field in record.fields)
        self._add(self.layout.delimiter.join(fields) + b"\n", range(line, line + 1))

    def _add(self, text: bytes, lines: range) -> None:
        self.pieces.append(text)
        self.row_numbers.extend(range(self.records, self.records + len(lines)))
        self.line_numbers.extend(lines)
        self.records += len(lines)


def _odd_lines(lines: list[bytes], layout: Layout) -> list[int]:
    """The lines that are not, each by itself, a strict record of full width."""
    mark = f"\\x{layout.delimiter[0]:02x}"
    field = f'[^"\r{mark}]*' if layout.spaced else f'(?:[^"\r{mark}]*|(?:"[^"]*")+)'
    end = "(?:\r\n)?" if layout.strict else "[\r\n]*"
    text = pl.Series(lines, dtype=pl.Binary).cast(pl.String)
    if layout.width <= _WIDEST_FOR_PATTERN:
        plain = text.str.contains(f"^{field}(?:{mark}{field}){{{layout.width - 1}}}{end}$")
    else:
        separators = text.str.replace_all('"[^"]*"', "").str.count_matches(mark)
        plain = text.str.contains(f"^{field}(?:{mark}{field})*{end}$")
        plain &= separators == layout.width - 1
    return (~plain).arg_true().to_list()


def _flaw(record: Record, written: bytes, layout: Layout, row: int, line: int) -> Flaw | None:
    fault = record.fault
    if not fault and len(record.fields) != layout.width:
        fault = f"has {counted(len(record.fields), 'field')}, not {layout.width:,}"
        if len(record.fields) > layout.width and not any(record.fields[layout.width :]):
            fault += ": it ends in a separator that the first line lacks"
    if not fault and layout.strict and written.endswith(b"\r"):
        fault = LONE_RETURN
    if not fault and record.has_bare_quote:
        fault = "has a quote inside an unquoted field"
        if not layout.strict:
            return Flaw(reason=f"{fault}, read as a literal", fatal=False, row=row, line=line)
    return Flaw(reason=fault, row=row, line=line, record=written) if fault else None
