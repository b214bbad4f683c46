"""What must be known of a zipped workbook before Calamine, which holds a whole sheet, reads it."""

import posixpath
import re
from collections.abc import Iterator
from functools import reduce
from xml.etree import ElementTree
from zipfile import ZipFile

from tabvet.model.errors import SourceError
from tabvet.sources.table import Flaw

MAX_UNPACKED_BYTES = 1 << 30
MAX_SHEET_CELLS = 50_000_000

_WORKBOOK, _RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_DIMENSION = re.compile(rb'<dimension ref="(?:\w+:)?([A-Z]+)([0-9]+)"')
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)([0-9]+)"[^>/]*><[vif]')
_UNCALCULATED = re.compile(
    rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def require_bounded(package: ZipFile, label: str) -> None:
    if sum(part.file_size for part in package.infolist()) > MAX_UNPACKED_BYTES:
        raise SourceError(
            f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB. Save it as CSV.",
            where=label,
        )


def survey(package: ZipFile, sheet: str, label: str) -> list[Flaw]:
    """Refuse an xlsx sheet that spans too many cells, and find its formulas that have no result."""
    flaws: list[Flaw] = []
    width = height = 0
    is_small = None
    for text in _rows_of(package, sheet):
        if is_small is None:
            stated = _DIMENSION.search(text)
            is_small = bool(stated and 1 < _column(stated[1]) * int(stated[2]) <= MAX_SHEET_CELLS)
        # A stated size counts formatted empty cells too, so a large one proves nothing.
        if not is_small and (cells := _FILLED_CELL.findall(text)):
            width = max(width, *map(_column, {letters for letters, _ in cells}))
            height = int(cells[-1][1])
        if width * height > MAX_SHEET_CELLS:
            raise SourceError(
                f"its values reach column {width:,} and row {height:,}, more than the limit of "
                f"{MAX_SHEET_CELLS:,} cells. Look for a stray value far from the table.",
                where=label,
            )
        if b"<f" in text:
            flaws += [
                Flaw(
                    reason=f"cell {cell.decode()} has a formula but no saved result, and is read "
                    "as empty. Open the workbook in a spreadsheet and save it.",
                    fatal=False,
                )
                for cell in _UNCALCULATED.findall(text)
            ]
    return flaws


def _rows_of(package: ZipFile, sheet: str) -> Iterator[bytes]:
    """A sheet's XML, in pieces that end between cells. Nothing for other formats than xlsx."""
    if not {_WORKBOOK, _RELATIONS} <= set(package.namelist()):
        return
    workbook, relations = (ElementTree.fromstring(package.read(n)) for n in (_WORKBOOK, _RELATIONS))
    entry = next(each for each in workbook.iterfind(".//{*}sheet") if each.get("name") == sheet)
    targets = {each.get("Id"): each.get("Target", "") for each in relations}
    target = next(targets[value] for key, value in entry.items() if key.endswith("}id"))
    with package.open(posixpath.normpath(posixpath.join("/xl", target))[1:]) as stream:
        carried = b""
        while more := stream.read(1 << 20):
            whole, end, carried = (carried[-(1 << 20) :] + more).rpartition(b"</c>")
            yield whole + end


def _column(letters: bytes) -> int:
    return reduce(lambda number, letter: number * 26 + letter - ord("A") + 1, letters, 0)
