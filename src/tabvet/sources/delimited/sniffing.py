"""What the first rows show of a file's dialect: its delimiter, title rows and spacing."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from tabvet.sources.options import CsvOptions
from tabvet.sources.titles import SAMPLE_ROWS, title_rows

SAMPLE_BYTES = 1 << 16
# A tie goes to the earlier. Commas are the likeliest of these to stand inside values.
DELIMITERS = "\t;|,"


class Sniffed(NamedTuple):
    delimiter: str
    title_lines: int = 0
    spaced: bool = False
    assumed: bool = False  # that the delimiter is this one, and not a comma
    assumed_spaces: bool = False


class _Reading(NamedTuple):
    """The sample as one delimiter divides it, from its header down."""

    delimiter: str
    title_lines: int
    rows: list[list[str]]

    @property
    def agreement(self) -> float:
        """The share of rows that are as wide as the header; none for a single column."""
        widths = Counter(map(len, self.rows))
        width = len(self.rows[0]) if self.rows else 1
        return widths[width] / len(self.rows) if width > 1 else 0


def sniff(sample: bytes, options: CsvOptions, known: str | None, *, whole: bool) -> Sniffed:
    """`whole` says that the file ends where the sample does."""
    lines = _lines(sample, whole)
    titles = options.header and options.skip_rows is None and not options.strict
    best = _read(lines, known, titles) if known else _best_reading(lines, titles)
    spaced = options.skip_spaces
    if spaced is None:
        spaced = not options.strict and _is_spaced(lines[best.title_lines :], best.delimiter)
    assumed = not known and best.delimiter != ","
    return Sniffed(
        best.delimiter, best.title_lines, spaced, assumed, spaced and not options.skip_spaces
    )


def likelier_delimiter(sample: bytes, whole: bool) -> str | None:
    """The delimiter that divides most rows alike, if there is one."""
    best = _best_reading(_lines(sample, whole), titles=True)
    return best.delimiter if best.agreement > 0.5 else None


def _lines(sample: bytes, whole: bool) -> list[str]:
    text = io.StringIO(sample.decode(errors="replace"), newline="")
    lines = [line for _, line in zip(range(SAMPLE_ROWS * 4), text, strict=False)]
    return lines if whole else lines[:-1] or lines


def _best_reading(lines: list[str], titles: bool) -> _Reading:
    top = "".join(lines[:SAMPLE_ROWS])
    readings = [_read(lines, mark, titles) for mark in DELIMITERS if mark in top]
    # What divides the very first line needs no title rows to explain it.
    return max(
        (reading for reading in readings if reading.agreement),
        key=lambda each: (round(each.agreement, 1), -each.title_lines, len(each.rows[0])),
        default=_Reading(",", 0, []),
    )


def _read(lines: list[str], delimiter: str, titles: bool) -> _Reading:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows, lines_above = [], [0]
    with suppress(csv.Error):
        for _, row in zip(range(SAMPLE_ROWS), reader, strict=False):
            rows.append(row)
            lines_above.append(reader.line_num)
    skipped = title_rows(rows) if titles else 0
    return _Reading(delimiter, lines_above[skipped], [r for r in rows[skipped:] if r not in _BLANK])


_BLANK: tuple[list[str], ...] = ([], [""])


def _is_spaced(lines: list[str], delimiter: str) -> bool:
    """Whether a space follows each separator that an unquoted value follows, from the header on."""
    if delimiter == " " or len(lines) < 2 or f"{delimiter} " not in lines[0]:
        return False
    outside = re.sub(r'"[^"]*"', '"', "".join(lines[:SAMPLE_ROWS]))
    mark = re.escape(delimiter)
    return f"{delimiter} " in outside and not re.search(rf'{mark}[^ "\r\n{mark}]', outside)
