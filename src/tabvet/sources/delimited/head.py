"""The top of a file: its delimiter, its header, and where the data starts."""

import codecs
import re
from typing import BinaryIO, NamedTuple

from tabvet.model.names import usable_names
from tabvet.model.values import counted
from tabvet.sources.decoding import UnreadableError, count_lines, require_text
from tabvet.sources.delimited.blocks import content_end
from tabvet.sources.delimited.records import LONE_RETURN, Layout, line_end, read_record
from tabvet.sources.delimited.sniffing import SAMPLE_BYTES, Sniffed, likelier_delimiter, sniff
from tabvet.sources.options import CsvOptions
from tabvet.sources.table import MAX_COLUMNS, MAX_RECORD_BYTES, TOO_LONG, TOO_WIDE, Flaw, name_flaws

_DECLARED = re.compile(rb'(?i)("?)sep=([^"\r\n\x80-\xff])\1\2*(?=[\r\n])')
_EMPTY_LINES = re.compile(rb"[\r\n]*+")
_BLANK_LINES = re.compile(rb"(?: *+[\r\n])*+")


class Head(NamedTuple):
    layout: Layout
    header: list[str]  # as written; empty where there is none
    names: list[str]  # for all but the layout's padding
    data_offset: int  # in bytes of UTF-8
    data_line: int  # from 1
    skip_rows: int  # the lines above the header, if any of them says something
    flaws: list[Flaw]
    notes: list[str]
    line_bytes: int  # about how long the first lines are
    # All that is above the data, if it is a header that the rows below could not have altered.
    plain: bytes | None = None


def read_head(stream: BinaryIO, options: CsvOptions, like: Head | None = None) -> Head:
    """`like` is the head of another file of the table. It serves if this one starts the same."""
    sample = stream.read(SAMPLE_BYTES)
    if like and like.plain and sample.startswith(like.plain):
        return like
    while True:
        more = stream.read(len(sample))
        if (head := _head_of(sample + more, options, final=not more)) is not None:
            return head
        sample += more


def _head_of(sample: bytes, options: CsvOptions, *, final: bool) -> Head | None:
    """None if the sample ends before the first record does."""
    top = start = len(codecs.BOM_UTF8) if sample.startswith(codecs.BOM_UTF8) else 0
    declared = None if options.strict else _DECLARED.match(sample, start)
    for _ in range(min(options.skip_rows or bool(declared), len(sample))):
        start = line_end(sample, start)
    skips = start > top
    blank = (_EMPTY_LINES if options.strict else _BLANK_LINES).match(sample, start)
    assert blank
    start = blank.end()
    if final and not sample[start:].strip(b"" if options.strict else b" "):
        what = "nothing is left once its first lines are skipped" if skips else "the file is empty"
        raise UnreadableError(0, f"{what}: it has no header and no rows")

    whole = final and len(sample) - start <= SAMPLE_BYTES
    known = options.separator or (declared and declared[2].decode())
    top_rows = sample[start : start + SAMPLE_BYTES]
    found = sniff(top_rows, options, known, whole=whole)
    for _ in range(found.title_lines):
        start, skips = line_end(sample, start), True
    layout = Layout(found.delimiter.encode(), MAX_COLUMNS, options.strict, found.spaced)
    record, line = read_record(sample, start, layout, final=final), count_lines(sample[:start])
    if record and record.end - start > MAX_RECORD_BYTES:
        raise UnreadableError(line, TOO_LONG)
    if record is None or (record.end == len(sample) and not final):
        return None
    require_text(sample[: record.end], options.encoding, nuls=False)
    if record.fault:
        raise UnreadableError(line, f"cannot read the first record: {record.fault}")
    if len(record.fields) > MAX_COLUMNS:
        raise UnreadableError(line, TOO_WIDE)

    header = [field.decode() for field in record.fields] if options.header else []
    layout = layout._replace(width=len(record.fields), encoding=options.encoding)
    if header and not header[-1].strip() and not options.strict:
        below = sample[record.end : record.end + SAMPLE_BYTES]
        layout = layout._replace(padding=_padding(header, below, layout))
    names = usable_names(header[: layout.width - layout.padding] or [""] * layout.width)
    flaws = name_flaws(header, names, line + 1, options.strict)
    if options.strict:
        flaws += _departures(blank[0], line, sample[start : record.end], record.has_bare_quote)
    notes = _notes(found, layout, line if skips and options.skip_rows is None else 0)
    if layout.width == 1 and (doubt := _doubt_of_one_column(top_rows, options, whole)):
        notes.append(doubt)
        flaws += [] if options.strict else [Flaw(reason=doubt, fatal=False, line=line + 1)]
    offset = record.end if options.header else start
    data_line = count_lines(sample[:offset]) + 1
    skipped, line_bytes = line if skips else 0, len(top_rows) // (count_lines(top_rows) + 1) + 1
    head = Head(layout, header, names, offset, data_line, skipped, flaws, notes, line_bytes)
    above = sample[:offset]
    is_plain = header == names and len(names) > 1 and not line and above.endswith(b"\n")
    is_spaced = layout.delimiter + b" " in above
    return head._replace(plain=above) if is_plain and not is_spaced else head


def _padding(header: list[str], below: bytes, layout: Layout) -> int:
    """How many columns at the right have neither a name nor, in the first rows, a value."""
    used = max((at for at, name in enumerate(header, 1) if name.strip()), default=layout.width)
    at, end = 0, content_end(below, len(below), layout, 0)
    while at < end and (record := read_record(below, at, layout, final=True)):
        if any(record.fields[used:]):
            used = max(at for at, field in enumerate(record.fields, 1) if field)
        at = record.end
    return max(layout.width - used, 0) if end else 0


def _departures(blank: bytes, above: int, first: bytes, has_bare_quote: bool) -> list[Flaw]:
    """What `strict` refuses down to the first record, which has `above` lines above it."""
    found = [
        (blank, "a blank line", above - count_lines(blank)),
        (has_bare_quote, "has a quote inside an unquoted field", above),
        (first.endswith(b"\r"), LONE_RETURN, above),
    ]
    return [Flaw(reason=reason, line=line + 1) for is_so, reason, line in found if is_so]


def _notes(found: Sniffed, layout: Layout, skipped: int) -> list[str]:
    said = [
        (found.assumed, f"read with {_shown(found.delimiter)} as the delimiter"),
        (skipped, f"skipped {counted(skipped, 'line')} above the table"),
        (found.assumed_spaces, "skipped the space after each separator"),
        (layout.padding, f"left out {counted(layout.padding, 'empty column')} at the right"),
    ]
    return [note for is_so, note in said if is_so]


def _doubt_of_one_column(top_rows: bytes, options: CsvOptions, whole: bool) -> str | None:
    pinned = options.separator
    if pinned and (likely := likelier_delimiter(top_rows, whole)):
        return (
            f"the delimiter is pinned to {_shown(pinned)}, but the file seems to be separated by "
            f"{_shown(likely)}. Pass --delim {_shown(likely)}, or change or remove csv: delimiter"
        )
    if not pinned and (likely := likelier_delimiter(top_rows[line_end(top_rows, 0) :], whole)):
        return (
            f"read as one column, but the rows below the first hold {_shown(likely)}. If the first "
            "is a title, set csv: {skip_rows: 1}; if all is well, pin csv: delimiter"
        )
    return None


def _shown(delimiter: str) -> str:
    return "tab" if delimiter == "\t" else repr(delimiter)
