"""The careful way: take a block's odd lines apart one by one, and leave the rest to Polars."""

from itertools import accumulate

import polars as pl

from tabvet.model.values import counted
from tabvet.sources.delimited.blocks import (
    TOO_LONG,
    Block,
    Parsed,
    UnreadableError,
    parse_well_formed,
)
from tabvet.sources.delimited.records import (
    MAX_RECORD_BYTES,
    Layout,
    Record,
    count_lines,
    read_record,
)
from tabvet.sources.table import Flaw

# Past this, the pattern for a whole line outgrows the regex engine.
_WIDEST_FOR_PATTERN = 200


def read_irregular(block: Block, layout: Layout) -> Parsed:
    """Any block. Its sound records are rewritten as well-formed text, and that is parsed."""
    body = block.data[block.start :]
    require_text(body)
    lines = body.splitlines(keepends=True)
    offsets = [0, *accumulate(map(len, lines))]
    if len(body) > MAX_RECORD_BYTES and len(longest := max(lines, key=len)) > MAX_RECORD_BYTES:
        raise UnreadableError(lines.index(longest), TOO_LONG)

    sound = _Sound(block.data[: block.start])
    flaws: list[Flaw] = []
    line, unfinished = 0, b""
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
            line += 1
            continue
        if (record := read_record(body, offsets[odd], layout, final=block.final)) is None:
            unfinished = body[offsets[odd] :]
            break
        written = body[offsets[odd] : record.end]
        if flaw := _flaw(record, written, layout, sound.records, odd):
            flaws.append(flaw)
        if flaw and flaw.fatal:
            sound.records += 1
        else:
            sound.add_record(record, layout, odd)
        line += max(count_lines(written), 1)
    return Parsed(
        parse_well_formed(b"".join(sound.pieces), layout),
        records=sound.records,
        lines=line,
        row_numbers=pl.Series(sound.row_numbers, dtype=pl.Int64),
        line_numbers=pl.Series(sound.line_numbers, dtype=pl.Int64),
        flaws=tuple(flaws),
        unfinished=unfinished,
    )


def require_text(data: bytes) -> None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        if len(data) > MAX_RECORD_BYTES and error.end == len(data):
            return  # cut inside a character, in a line that is refused for its length
        raise UnreadableError(
            count_lines(data[: error.start]),
            "these bytes are not UTF-8. If the file is text, name its encoding with "
            "--encoding or csv: {encoding: ...}, such as cp1252 or utf-16.",
        ) from None


class _Sound:
    """The sound records of a block, as well-formed text, and where each came from."""

    def __init__(self, header: bytes) -> None:
        self.pieces = [header]
        self.records = 0
        self.row_numbers: list[int] = []
        self.line_numbers: list[int] = []

    def add_lines(self, text: bytes, lines: range) -> None:
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self._add(text, lines)

    def add_record(self, record: Record, layout: Layout, line: int) -> None:
        fields = (b'"%s"' % field.replace(b'"', b'""') for field in record.fields)
        self._add(layout.delimiter.join(fields) + b"\n", range(line, line + 1))

    def _add(self, text: bytes, lines: range) -> None:
        self.pieces.append(text)
        self.row_numbers.extend(range(self.records, self.records + len(lines)))
        self.line_numbers.extend(lines)
        self.records += len(lines)


def _odd_lines(lines: list[bytes], layout: Layout) -> list[int]:
    """The lines that are not, each by itself, a strict record of full width."""
    if layout.width > _WIDEST_FOR_PATTERN:
        separators = layout.width - 1
        return [
            at
            for at, line in enumerate(lines)
            if b'"' in line or line.count(layout.delimiter) != separators
        ]
    mark = f"\\x{layout.delimiter[0]:02x}"
    field = f'(?:[^"{mark}]*|(?:"[^"]*")+)'
    pattern = f"^{field}(?:{mark}{field}){{{layout.width - 1}}}[\r\n]*$"
    text = pl.Series(lines, dtype=pl.Binary).cast(pl.String)
    return (~text.str.contains(pattern)).arg_true().to_list()


def _flaw(record: Record, written: bytes, layout: Layout, row: int, line: int) -> Flaw | None:
    fault = record.fault
    if not fault and len(record.fields) != layout.width:
        fault = f"has {counted(len(record.fields), 'field')}, not {layout.width:,}"
    if not fault and record.has_bare_quote:
        fault = "has a quote inside an unquoted field"
        if not layout.strict:
            return Flaw(reason=f"{fault}, read as a literal", fatal=False, row=row, line=line)
    return Flaw(reason=fault, row=row, line=line, record=written) if fault else None
