"""A sheet as a table."""

import zipfile
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import Any

import polars as pl
import python_calamine as calamine

from tabvet.expr.columns import LARGEST_WHOLE_FLOAT
from tabvet.model.errors import SourceError, TabvetError, did_you_mean
from tabvet.model.names import match_names, usable_names
from tabvet.model.values import counted, spell
from tabvet.sources.lazy import first_line
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import Resource
from tabvet.sources.stacked import stack
from tabvet.sources.staged import Cells, Stage, StagedTable, cells_of
from tabvet.sources.table import ROW, Flaw, Table, name_flaws, numbered
from tabvet.sources.titles import SAMPLE_ROWS, title_rows
from tabvet.sources.workbooks.package import require_bounded, survey

OPENS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", rb"PK\x03\x04|\xd0\xcf\x11\xe0")
IS_BINARY = HAS_PARTS = True
_BATCH_CELLS = 300_000
Row = Sequence[Any]


def read(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    wanted = source.sheet or source.table
    table = stack([_read_sheet(file, wanted, csv) for file in files], label)
    table.label += f"#{wanted}" if wanted else ""
    return table


def _read_sheet(file: Resource, wanted: str | None, options: CsvOptions) -> Table:
    with _reading(file), file.open() as stream:
        package = zipfile.ZipFile(stream) if zipfile.is_zipfile(stream) else None
        if package:
            require_bounded(package, file.label)
        with file.open() as again, calamine.CalamineWorkbook.from_filelike(again) as book:
            names = _candidates(book, wanted, file.label)
            for name in names:
                flaws = survey(package, name, file.label) if package else []
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                if sheet.start is not None:
                    break
            else:
                raise SourceError("the sheet is empty: it has no header", where=file.label)
    file.require_unchanged()
    table = _tabulated(sheet, options, flaws, file.label)
    if others := [each for each in names if each != name]:
        also = f"choose another ({', '.join(others)}) with {file.name}#NAME"
        table.notes = (f"read the sheet {name!r}; {also}", *table.notes)
        table.sheets = (name, *others)
    return table


def _candidates(book: Any, wanted: str | None, label: str) -> list[str]:
    """The named sheet, else the visible ones."""
    sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if wanted is None:
        return [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
    if matched := match_names([wanted], names):
        return [matched[wanted]]
    hint = did_you_mean(wanted, names, otherwise="It has:")
    raise SourceError(f"there is no sheet {wanted!r}.{hint}", where=label)


def _tabulated(sheet: Any, options: CsvOptions, flaws: list[Flaw], label: str) -> Table:
    rows = sheet.iter_rows(preserve_errors=True, empty_as_none=True)
    above = max(options.skip_rows or 0, sheet.start[0])
    top = list(islice(rows, above, above + SAMPLE_ROWS))
    texts = [["" if cell is None else spell(_plain(cell)) for cell in row] for row in top]
    detects = options.header and options.skip_rows is None and not options.strict
    skipped = title_rows(texts) if detects else 0
    first = next((at for at in range(skipped, len(top)) if any(texts[at])), None)
    if first is None:
        raise SourceError("nothing is left once its first rows are skipped", where=label)
    header = texts[first] if options.header else [""] * len(texts[first])

    stage = Stage()
    start = first + options.header
    data = _data_rows(enumerate(chain(top[start:], rows), above + start + 1), options.skip_footer)
    size, row, sheet_rows = _BATCH_CELLS // len(header), 1, list[int]()
    while (batch := list(islice(data, size))) or row == 1:
        columns = zip(*(cells for _, cells in batch), strict=True) if batch else [()] * len(header)
        location = pl.DataFrame({ROW: numbered(row, len(batch))})
        stage.add(location, dict(enumerate(map(_cells, columns))))
        sheet_rows += (number for number, _ in batch)
        row += size

    used = [at for at, name in enumerate(header) if name.strip() or stage.kinds[at]] or [0]
    kept = range(used[0], used[-1] + 1)
    header = [header[at] for at in kept]
    names = usable_names(header)
    table = StagedTable(stage, dict(zip(names, kept, strict=True)), label, "excel")
    table.sheet_rows = sheet_rows
    table.flaws = flaws + (
        name_flaws(header, names, None, options.strict) if options.header else []
    )
    unread = sheet.end[0] + 1 - above - start - len(sheet_rows)
    said = [
        (skipped, f"skipped {counted(above + first, 'row')} above the table"),
        (unread, f"skipped {counted(unread, 'empty or closing row')}"),
    ]
    table.notes = tuple(note for is_so, note in said if is_so)
    return table


def _data_rows(rows: Iterator[tuple[int, Row]], footer: int) -> Iterator[tuple[int, Row]]:
    """Less the footer and empty rows. In a single column, inner ones are missing values."""
    held: deque[tuple[int, Row, bool]] = deque()
    filled = 0
    for number, row in rows:
        is_filled = any(map(_is_filled, row))
        if is_filled and not footer and not held:
            yield number, row
            continue
        if is_filled or len(row) == 1:
            held.append((number, row, is_filled))
        filled += is_filled
        while filled > footer:
            filled -= held[0][2]
            yield held.popleft()[:2]


def _is_filled(cell: object) -> bool:
    return bool(cell.strip()) if isinstance(cell, str) else cell is not None


def _cells(values: Sequence[Any]) -> Cells:
    classes = set(map(type, values)) - {type(None)}
    if classes >= {date, datetime}:  # Calamine gives midnight as a date
        counts = Counter(map(type, values))
        if counts[datetime] > counts[date]:
            values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    if classes <= {float}:
        return _numbers(pl.Series(values, dtype=pl.Float64))
    if classes == {str}:
        return Cells.all_of("text", pl.Series(values, dtype=pl.String).replace("", None))
    if classes <= {bool, date, datetime, time}:
        return cells_of(values)
    return cells_of(list(map(_plain, values)))


def _numbers(values: pl.Series) -> Cells:
    whole = (values == values.floor()) & (values.abs() <= LARGEST_WHOLE_FLOAT)
    text = (
        values.cast(pl.Int64, strict=False).cast(pl.String).zip_with(whole, values.cast(pl.String))
    )
    return Cells(text, ["int" if is_whole else "real" for is_whole in whole.drop_nulls().unique()])


def _plain(cell: Any) -> Any:
    """A cell as the sheet shows it: every number is stored as a float, and `#N/A` is a value."""
    if type(cell) is float and cell.is_integer() and abs(cell) <= LARGEST_WHOLE_FLOAT:
        return int(cell)
    if isinstance(cell, calamine.CellError):
        return cell.value
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' if cell.days < 0 else ''}{hours:02}{str(rest)[1:]}"
    return None if cell == "" else cell


@contextmanager
def _reading(file: Resource) -> Iterator[None]:
    try:
        yield
    except calamine.PasswordError:
        raise SourceError("it has a password. Save a copy without one.", where=file.label) from None
    except (TabvetError, KeyboardInterrupt):
        raise
    except BaseException as error:  # from zip, zlib, XML or Calamine, whose panics are no Exception
        reason = f"cannot read it as a workbook: {first_line(error)}"
        if "detect file format" in reason:
            reason += ". If it is delimited text, name it .csv; if a zip archive, unpack it."
        raise SourceError(reason, where=file.label) from None
