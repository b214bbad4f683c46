"""A JSON file as a table. It is parsed once, since any record may bring a new column."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import polars as pl

from tabvet.model import progress
from tabvet.model.threads import ahead
from tabvet.sources.decoding import UnreadableError, at_line, open_text, require_text, stored_offset
from tabvet.sources.flatten import TOO_DEEP, KeyPath, column_keys, flatten
from tabvet.sources.json import splitting
from tabvet.sources.json.exact import is_too_deep, parse_object
from tabvet.sources.json.shapes import read_alike
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import Resource
from tabvet.sources.stacked import stack
from tabvet.sources.staged import BATCH_CELLS, Cells, Stage, StagedTable
from tabvet.sources.table import (
    LINE,
    MAX_COLUMNS,
    ROW,
    TOO_WIDE,
    Flaw,
    RecordBlock,
    Table,
    numbered,
)

OPENS = (".json", ".jsonl", ".ndjson", rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"')
# A pattern takes as long to compile as this many records take to parse.
FEWEST_FOR_PATTERN = 500
_MOST_SHAPES = 8
_FEW_RECORDS = 1000
_ARRAY = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[\s*(.?)")
_OBJECT_OVER_LINES = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{ *[\r\n]")


def read(files: list[Resource], label: str, source: Source, csv: CsvOptions) -> Table:
    return stack([JsonTable(file, csv.encoding) for file in files], label)


class _Parsed(NamedTuple):
    location: pl.DataFrame
    columns: dict[KeyPath, Cells]
    flaws: list[Flaw]


class JsonTable(StagedTable):
    def __init__(self, file: Resource, encoding: str) -> None:
        self.file, self.encoding = file, encoding
        stage, records = Stage(), 0
        with at_line(file.label, 1):
            with open_text(file, encoding) as stream:
                self._is_array = _is_array(stream.read(1 << 16), file, encoding)
            with open_text(file, encoding) as stream:
                for piece, parsing in ahead(
                    lambda each: _parse(each.records), self._pieces(stream)
                ):
                    _add(stage, piece.records, parsing.result())
                    records += piece.records.height
                    progress.report(file.label, stored_offset(stream), file.size)
        super().__init__(
            stage, column_keys(stage), file.label, "json" if self._is_array else "jsonl"
        )
        if not self.schema:
            self.notes = ("the file has no object with a key, and so no columns",)
        elif not self._is_array and ".json" in file.suffixes and records == 1:
            self.notes = ("the file is one object, and so one row. Rows need an array at the top",)

    def records(self) -> Iterator[RecordBlock] | None:
        return None if self._is_array else self._record_blocks()

    def _record_blocks(self) -> Iterator[RecordBlock]:
        with at_line(self.label, 1), open_text(self.file, self.encoding) as stream:
            for data, records in self._pieces(stream):
                yield RecordBlock(data, records[ROW].cast(int), records["start"], records["end"])

    def _pieces(self, stream: BinaryIO) -> Iterator[splitting.Piece]:
        split, row = splitting.elements if self._is_array else splitting.lines, 1
        for data, records in split(stream, self.encoding):
            line = records["line"].cast(pl.get_index_type()).alias(LINE)
            yield splitting.Piece(data, records.hstack([numbered(row, len(line)).alias(ROW), line]))
            row += len(line)


def _is_array(top: bytes, file: Resource, encoding: str) -> bool:
    if 0 in top[:2]:
        require_text(top[:2], encoding, nuls=False)
    if _OBJECT_OVER_LINES.match(top):
        raise UnreadableError(
            0, "this object runs over lines. Give an array of objects, or one object on each line."
        )
    opening = _ARRAY.match(top)
    return bool(opening and (opening[1] in b"{]" or ".json" in file.suffixes))


def _add(stage: Stage, records: pl.DataFrame, parsed: _Parsed | None) -> None:
    if parsed is None:
        size = min(records.height // 2, _FEW_RECORDS)
        for fewer in records.iter_slices(size):
            _add(stage, fewer, _parse(fewer))
        return
    stage.add(*parsed)
    if len(stage.kinds) > MAX_COLUMNS:
        surplus = parsed.columns[list(stage.kinds)[MAX_COLUMNS]].text
        line = parsed.location[LINE][surplus.is_not_null().arg_max() or 0]
        raise UnreadableError(line - 1, TOO_WIDE)


def _parse(records: pl.DataFrame) -> _Parsed | None:
    """None if the records' keys vary so much that they make too many cells for one batch."""
    parts, rest = [], records
    for attempt in range(_MOST_SHAPES + 1):
        if rest.height < FEWEST_FOR_PATTERN:
            break
        model = _documents(rest.head(1))[0]
        found = model and read_alike(rest["text"], *model.values(), same_kinds=not attempt)
        if found:
            parts.append(_Parsed(rest.filter(found[0]).select(ROW, LINE), found[1], []))
            rest = rest.filter(~found[0])
        elif first := _parse_each(rest.head(1)):
            parts, rest = [*parts, first], rest.slice(1)
    last = _parse_each(rest)
    paths = {path for part in (*parts, last) if part for path in part.columns}
    if last and (len(paths) * records.height <= BATCH_CELLS or records.height == 1):
        return _merged([*parts, last])
    return None


def _parse_each(records: pl.DataFrame) -> _Parsed | None:
    documents, flaws = _documents(records)
    if (columns := flatten(list(documents.values()))) is None:
        return None
    sound = records.filter(pl.col(ROW).is_in(list(documents))) if flaws else records
    return _Parsed(sound.select(ROW, LINE), columns, flaws)


def _documents(records: pl.DataFrame) -> tuple[dict[int, dict[str, Any]], list[Flaw]]:
    documents, flaws = {}, []
    for text, row, line in records.select("text", ROW, LINE).iter_rows():
        if is_too_deep(text):
            raise UnreadableError(line - 1, TOO_DEEP)
        try:
            documents[row] = parse_object(text)
        except ValueError as error:
            flaws.append(Flaw(reason=str(error), row=row, line=line, record=text.encode()))
    return documents, flaws


def _merged(parts: list[_Parsed]) -> _Parsed:
    flaws = [flaw for part in parts for flaw in part.flaws]
    parts = [part for part in parts if part.location.height] or parts[:1]
    if len(parts) == 1:
        return parts[0]._replace(flaws=flaws)
    location = pl.concat(part.location for part in parts)
    order = location[ROW].arg_sort()
    absent = [Cells(pl.Series(dtype=pl.String).clear(part.location.height), ()) for part in parts]
    columns = {}
    for path in dict.fromkeys(path for part in parts for path in part.columns):
        pieces = [part.columns.get(path, none) for part, none in zip(parts, absent, strict=True)]
        kinds = {kind for piece in pieces for kind in piece.kinds}
        columns[path] = Cells(pl.concat(piece.text for piece in pieces)[order], kinds)
    return _Parsed(location[order], columns, flaws)
