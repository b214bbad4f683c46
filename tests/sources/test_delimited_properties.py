"""The reader against the standard library's, on generated files, at any block size.

Set TABVET_FUZZ_SECONDS to keep going with new seeds for that long.
"""

import csv
import gzip
import io
from unittest.mock import patch

import polars as pl
import pytest
from sources.reading import fuzz, record_texts

from tabvet.model.errors import SourceError
from tabvet.sources.delimited import blocks, irregular, regular, table
from tabvet.sources.delimited.many import ManyFiles
from tabvet.sources.delimited.table import DelimitedTable
from tabvet.sources.options import CsvOptions
from tabvet.sources.resources import InMemory
from tabvet.sources.stacked import Stacked
from tabvet.sources.table import LINE, ROW

PIECES = ["a", "b7", "é", "字", " ", "", "", "\ufeff", "x^", "#", "\0", "\\", "long " * 20]
SPECIAL = ['"', '""', "\n", "\r\n", "\r", ",", ";", "\t"]


def generated(chance):
    """A header and a body, which is well formed unless it is then damaged."""
    delimiter, width = chance.choice(",;\t|"), chance.choice([1, 2, 2, 3, 5])
    pieces = PIECES + SPECIAL * chance.choice([0, 0, 1])
    endings = chance.choice([["\n"], ["\n"], ["\r\n"], ["\r"], ["\n", "\r\n", "\r"]])
    always_quoted = chance.choice([0, 0.3, 1])

    def field():
        text = "".join(chance.choices(pieces, k=chance.randrange(4)))
        quoted = chance.random() < always_quoted or set(text) & {*'"\r\n', delimiter}
        return '"{}"'.format(text.replace('"', '""')) if quoted else text

    body = "".join(
        delimiter.join(field() for _ in range(width)) + chance.choice(endings)
        for _ in range(chance.choice([0, 1, 3, 12, 30]))
    )
    for _ in range(chance.choice([0, 0, 1, 2, 6])):
        at = chance.choice([chance.randint(0, len(body)), len(body)])
        inserted = chance.choice(['"', '"', delimiter, "\n", "\n \n", "\r", "x", ""])
        body = body[:at] + inserted + body[at + chance.randrange(2) :]
    return delimiter, width, delimiter.join(f"c{at}" for at in range(width)) + "\r\n", body


def oracle(body, delimiter, width, footer):
    """Each record's line, text and values. A malformed one has no values."""
    lines = io.StringIO(body, newline="").readlines()
    for remaining in range(footer, -1, -1):
        while lines and not lines[-1].strip("\r\n \t" + delimiter):
            lines.pop()
        lines = lines[:-1] if remaining else lines
    records, at = [], 0
    while at < len(lines):
        reader = csv.reader(lines[at:], delimiter=delimiter, strict=True)
        try:
            fields, taken = next(reader) or [""], reader.line_num
        except csv.Error:
            fields, taken = [], 1
        if width == 1 or lines[at].replace(delimiter, "x").strip("\r\n \t"):
            values = tuple(field or None for field in fields) if len(fields) == width else None
            records.append((at + 2, "".join(lines[at : at + taken]), values))
        at += taken
    return records


@pytest.mark.parametrize("quick", [True, False], ids=["quick", "careful"])
def test_agrees_with_the_csv_module_at_any_block_size(quick):
    def trial(chance):
        step = chance.choice([64, 128, 1 << 15])
        with (
            patch.object(table, "SMALL_FILE_BYTES", 0 if quick else 1 << 30),
            patch.object(blocks, "BLOCK_BYTES", chance.choice([7, 40, 150, 700, 1 << 16])),
            patch.object(irregular, "_WIDEST_FOR_PATTERN", chance.choice([0, 200])),
            patch.object(regular, "INDEX_BYTES", step),
            patch.object(table, "INDEX_BYTES", step),
        ):
            compare(chance)

    fuzz(trial, 250)


def compare(chance):
    delimiter, width, header, body = generated(chance)
    footer, text = chance.choice([0, 0, 0, 1, 2]), (header + body).encode()
    expected = list(enumerate(oracle(body, delimiter, width, footer), 1))
    file = InMemory(gzip.compress(text) if chance.random() < 0.2 else text, "t.csv")
    options = CsvOptions(delimiter=delimiter, skip_rows=0, skip_footer=footer)
    read = DelimitedTable(file, options)

    batches = list(read.batches(list(read.schema)))
    rows = pl.concat(batch.rows for batch in batches)
    assert rows.columns[:2] == [ROW, LINE]
    assert rows.rows() == [(row, line, *found) for row, (line, _, found) in expected if found], text
    fatal = [(f.row, f.line) for batch in batches for f in batch.flaws if f.fatal]
    assert fatal == [(row, line) for row, (line, _, values) in expected if not values], text

    some = rows.filter(pl.Series([chance.random() < 0.2 for _ in range(rows.height)], dtype=bool))
    assert read.pick(some[ROW], list(read.schema)).rows() == some.rows(), text

    assert record_texts(read, text) == [(row, written) for row, (_, written, _) in expected], text


def everything(read):
    batches = list(read.batches(list(read.schema)))
    rows = pl.concat(batch.rows for batch in batches).to_dicts()
    return rows, [flaw for batch in batches for flaw in batch.flaws], read.notes


def test_what_is_detected_does_not_depend_on_the_reader_or_the_block_size():
    def trial(chance):
        delimiter, _, header, body = generated(chance)
        text = chance.choice(["", "", "\ufeff", "Title\n\n", "#\n", "sep=;\n", body[:30]])
        text += header.replace("\r", chance.choice(["", delimiter])) + body
        text = text.replace(delimiter, delimiter + chance.choice(["", "", " "])).encode()
        options = CsvOptions(strict=chance.random() < 0.3, header=chance.random() < 0.9)

        def outcome():
            try:
                read = DelimitedTable(InMemory(text, "t.csv"), options)
                return everything(read), record_texts(read, text)
            except SourceError as error:
                return str(error)

        expected = outcome()
        with (
            patch.object(table, "SMALL_FILE_BYTES", 0),
            patch.object(blocks, "BLOCK_BYTES", chance.choice([7, 150, 1 << 16])),
        ):
            assert outcome() == expected, text

    fuzz(trial, 120)


def test_small_files_read_together_as_they_do_apart():
    def trial(chance):
        delimiter, _, header, body = generated(chance)
        lines = body.splitlines(keepends=True)
        cuts = sorted(chance.randint(0, len(lines)) for _ in range(3))
        texts = [
            "\n" * chance.randrange(2) + header + "".join(lines[start:end])
            for start, end in zip([0, *cuts], [*cuts, None], strict=True)
        ]
        options = CsvOptions(delimiter=delimiter, skip_rows=0)
        parts = [
            DelimitedTable(InMemory(text.encode(), f"{at}.csv"), options)
            for at, text in enumerate(texts)
        ]
        assert everything(ManyFiles(parts, "*")) == everything(Stacked(parts, "*")), texts

    fuzz(trial, 80)
