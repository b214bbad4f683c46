"""Telling the title and comment rows above a table from its header, in text and in sheets."""

import re
from collections import Counter
from collections.abc import Sequence

Row = Sequence[str]

SAMPLE_ROWS = 100
_NUMBER_OR_DATE = re.compile(r" *[-+$€£]?[.,]?[0-9][0-9.,:/ T%-]*")
_YEAR = re.compile("(19|20)[0-9]{2}")
_COMMENT = ("#", "//")


def title_rows(rows: Sequence[Row]) -> int:
    """How many of these first rows stand above the header. In doubt, none.

    A header is never taken for a title just for being short. It must say far less than the row
    below it, and that row must look like a header itself.
    """
    if not rows or (not _is_comment(rows[0]) and _filled(rows[0]) == max(map(len, rows))):
        return 0
    table = [row for row in rows if _filled(row) and not _is_comment(row)]
    widths = Counter(map(len, table))
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    used = max((_filled(row) for row in table if len(row) == width), default=0)
    return _slight_rows(rows, width, used) or _rows_set_apart(rows, used)


def _rows_set_apart(rows: Sequence[Row], used: int) -> int:
    """Wordier titles need an empty row below them, and then a header over numbers."""
    full = next((at for at, row in enumerate(rows) if _filled(row) >= used), 0)
    if not full or _filled(rows[full - 1]) or any(len(_numbers(row)) > 1 for row in rows[:full]):
        return 0
    return full if _are_names(rows[full]) and _heads_numbers(rows[full], rows[full + 1 :]) else 0


def _slight_rows(rows: Sequence[Row], width: int, used: int) -> int:
    """Comments, and rows that fill at most half of the table's width."""
    skipped = next((at for at, row in enumerate(rows) if not _is_title(row, width, used)), 0)
    above, header, below = rows[:skipped], rows[skipped], rows[skipped + 1 :]
    titles = [row for row in above if _filled(row) and not _is_comment(row)]
    if not skipped or len(header) != width:
        return 0
    set_apart = not _filled(above[-1])
    if not _are_names(header):
        return skipped if set_apart and _filled(header) == used > 2 else 0
    bare = used > 2 and all(_filled(row) == 1 for row in titles)
    return skipped if not titles or set_apart or bare or _heads_numbers(header, below) else 0


def _is_title(row: Row, width: int, used: int) -> bool:
    filled = _filled(row)
    if _is_comment(row):  # unless it is a header such as `#,name` or `# id,name`
        return len(row) != width or filled < used or (width == 1 and row[0].startswith("# "))
    # A lone name in the second of two columns is a header with an unnamed index.
    return not filled or (filled <= used // 2 and (bool(row[0].strip()) or used > 2))


def _are_names(row: Row) -> bool:
    numbers = _numbers(row)
    return len(numbers) < _filled(row) and all(map(_YEAR.fullmatch, numbers)) and len(numbers) != 1


def _heads_numbers(header: Row, below: Sequence[Row]) -> bool:
    """Whether a word stands over a column of numbers or dates."""
    for at, name in enumerate(header):
        cells = [row[at] for row in below if len(row) == len(header) and row[at].strip()]
        if name.strip() and not _numbers([name]) and len(_numbers(cells)) * 2 > len(cells):
            return True
    return False


def _numbers(cells: Row) -> list[str]:
    return [cell for cell in cells if _NUMBER_OR_DATE.fullmatch(cell)]


def _is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith(_COMMENT)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
