import bz2
import gzip
import lzma
import os
import threading
from importlib import import_module

import pytest
from sources.reading import column, flaws, notes, record_texts, rows
from support import checks, failing_lines, failing_rows

from tabvet.model.errors import SourceError
from tabvet.sources import decoding
from tabvet.sources.delimited.table import DelimitedTable
from tabvet.sources.opening import open_table
from tabvet.sources.options import CsvOptions
from tabvet.sources.resources import InMemory

pytestmark = pytest.mark.usefixtures("either_reader")

CLEAN = 'id,name,price\n1,Zoë,1.50\n2,"Lee, ""J""",\n3,Al,7\n'
ROWS = [
    {"id": "1", "name": "Zoë", "price": "1.50"},
    {"id": "2", "name": 'Lee, "J"', "price": None},
    {"id": "3", "name": "Al", "price": "7"},
]


def separated_by(mark):
    return CLEAN.replace(",", mark).replace(f"Lee{mark} ", "Lee, ")


# Each variant, and what the report says of it.
VARIANTS = {
    "semicolon": (separated_by(";"), "';' as the delimiter"),
    "tab": (separated_by("\t"), "tab as the delimiter"),
    "bar": (separated_by("|"), "'|' as the delimiter"),
    "crlf": (CLEAN.replace("\n", "\r\n"), ""),
    "cr": (CLEAN.replace("\n", "\r"), ""),
    "mixed line ends": (CLEAN.replace("\n", "\r\n", 1).replace("0\n", "0\r"), ""),
    "no last line end": (CLEAN.rstrip(), ""),
    "byte-order mark": ("\ufeff" + CLEAN, ""),
    "sep line": ("\ufeffsep=^\r\n" + separated_by("^"), "1 line above"),
    "title": ("Price list\n" + CLEAN, "1 line above"),
    "titles with separators": ("Prices, 2031\nMade by us\n\n" + separated_by(";"), "3 lines above"),
    "title with the separator": ("Prices, 2031\n\n" + CLEAN, "2 lines above"),
    "padded title": ("Price list,,\n,,\n" + CLEAN, "2 lines above"),
    "comments": ('# made today, by "us"\n# second\n' + CLEAN, "2 lines above"),
    "blank lines": ("\n  \n" + CLEAN.replace("\n", "\n\n   \n"), ""),
    "bare separators": (CLEAN + ",,\n,,\r\n\n", "2 lines below"),
    "empty columns": (CLEAN.replace("\n", ",,\n"), "2 empty columns"),
    "spaces, but for quotes": (separated_by(", ").replace(', "L', ',"L'), "space after"),
    "spaces": (separated_by(", "), "space after each separator"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_reads_like_the_clean_file(write, name):
    text, note = VARIANTS[name]
    path = write("t.csv", text)
    assert rows(path) == ROWS
    assert flaws(path) == ("pass", [])
    assert note in notes(path) if note else not notes(path)
    table = open_table(path)
    assert open_table(path, table.dialect).scan().collect().to_dicts() == ROWS
    assert [row for row, _ in record_texts(table, text.encode())] == [1, 2, 3]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a,b\n1,2,3\n4,5,6\n", ["a", "b"]),
        ("a,b\nx,y,z\nu,v,w\n", ["a", "b"]),
        ("amount\n1,5\n2,5\n", ["amount"]),
        ("name\nLee, J\nAl\nBo\n", ["name"]),
        ("name\nLee, J\nDoe, K\n", ["name"]),
        ("#,name\n1,x\n", ["#", "name"]),
        ("# id,name\n1,x\n", ["# id", "name"]),
        (",name\n0,x\n1,y\n", ["V1", "name"]),
        (",,n\na,x,1\nb,y,2\n", ["V1", "V2", "n"]),
        ("a,,\nx,1,z\nu,2,w\n", ["a", "V2", "V3"]),
        ("a,\n1,2\n", ["a", "V2"]),
        ("a,b\n\nx,y\n1,2\n", ["a", "b"]),
        ("a;b,c\n1;2,5\n3;4\n", ["a", "b,c"]),
        ('"a;b",c\n"1;2",3\n', ["a;b", "c"]),
    ],
)
def test_a_header_is_not_taken_for_a_title(write, text, names):
    assert list(open_table(write("t.csv", text)).schema) == names


def test_a_value_keeps_its_own_leading_space(write):
    assert column(write("t.csv", "a,b\n1, x\n"), "b") == [" x"]
    assert column(write("t.csv", "a, b\n1, x\n2,y\n"), " b") == [" x", "y"]
    assert column(write("t.csv", "a, b\n1, x\n"), " b", skip_spaces=False) == [" x"]


def test_blank_lines_in_a_single_column_are_missing_values(write):
    assert column(write("t.csv", "n\n1\n\n3\n\n\n"), "n") == ["1", None, "3"]


def test_an_inner_row_of_separators_is_a_row(write):
    assert column(write("t.csv", "n,spare\n3,\n,\n8,\n"), "n") == ["3", None, "8"]


def test_the_footer_is_counted_without_blank_lines(write):
    assert rows(write("t.csv", CLEAN + "\nTotal,,8.5\n\nPage 1\n,,\n"), skip_footer=2) == ROWS


def test_lines_count_titles_and_quoted_line_breaks(write):
    path = write("t.csv", 'Stock\n\nid,note,qty\n1,"a\nb",5\n2,c,-1\n')
    found = checks(path, {"qty": {"type": "int", "min": 0}})["range:qty"]
    assert (failing_rows(found), failing_lines(found)) == ([2], [6])


def test_a_late_value_under_no_name_is_reported(write):
    path = write("t.csv", "a,b,\n" + "1,2,\n" * 20_000 + "1,2,3\n")
    assert flaws(path) == (
        "warn",
        [(20_002, "has a value in column 3, which has no name and is not read")],
    )


def test_a_wrongly_pinned_delimiter_wins_and_is_named(write):
    path = write("t.csv", "a;b\n1;2\n")
    assert rows(path, delimiter=",") == [{"a;b": "1;2"}]
    assert "seems to be separated by ';'" in flaws(path, delimiter=",")[1][0][1]


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ("2", "has 1 field, not 2"),
        ("2,x,y", "has 3 fields, not 2"),
        ("2,x,", "has 3 fields, not 2: it ends in a separator that the first line lacks"),
        ('2,"x', "a quote is opened and never closed"),
        ('2,"x"y', "field 2 has text after its closing quote"),
    ],
)
def test_a_malformed_record_fails_alone(write, record, reason):
    path = write("t.csv", f"a,b\n1,x\n{record}\n3,z\n")
    assert flaws(path) == ("fail", [(3, reason)])
    assert column(path, "a") == ["1", "3"]


def test_a_bare_quote_is_a_literal_and_warns(write):
    path = write("t.csv", 'a,b\n1,5" pipe\n2,6" pipe\n')
    assert column(path, "b") == ['5" pipe', '6" pipe']
    assert flaws(path)[0] == "warn"


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ('a,b,c\n1,"x,5\n2,y,6\n3,z",7\n', "warn"),
        ('a,b,c\r\n1,"x,5\r\n2,z",7\r\n', "warn"),
        ('a,b,c\n1,"Dear Al, hello\nwell, yes, no\nbye, Bo",7\n', "pass"),
    ],
)
def test_a_quoted_field_that_swallows_records_warns(write, text, outcome):
    found = flaws(write("t.csv", text))
    assert (found[0], [line for line, _ in found[1]]) == (outcome, [2] * (outcome == "warn"))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('a,b\n1,5" pipe\n', 2),
        ('a",b\n1,2\n', 1),
        ("a,b\n1,2\n\n3,4\n", 3),
        ("a,b\n1,2\n\n", 3),
        ("\na,b\n1,2\n", 1),
        ("a,b\n1,2\r3,4\n", 2),
        ("a,b\r1,2\n", 1),
        ("a,a\n1,2\n", 1),
        ("a,b,\n1,2,\n", 1),
        ("Title\na,b\n", 2),
        ("sep=,\na,b\n", 1),
    ],
)
def test_strict_fails_each_departure_at_its_line(write, text, line):
    outcome, found = flaws(write("t.csv", text), strict=True, delimiter=",")
    assert (outcome, found[0][0]) == ("fail", line)


def test_strict_skips_nothing():
    options = CsvOptions(strict=True, delimiter=",")
    table = DelimitedTable(InMemory(b"a, b\r\n1, 2\n,", "t"), options)
    assert table.scan().collect().to_dicts() == [{"a": "1", " b": " 2"}, {"a": None, " b": None}]
    table = DelimitedTable(InMemory(b" \n1\n\n", "t"), options)
    assert table.scan().collect().rows() == [("1",), (None,)]


@pytest.mark.parametrize("module", [gzip, bz2, lzma, import_module(decoding._ZSTD)])
def test_compressed_files(write, module):
    packed = module.compress(CLEAN.encode())
    assert rows(write("T.CSV.GZ", packed)) == ROWS
    with pytest.raises(SourceError, match=r"cut\.csv\.gz: cannot read it to its end"):
        rows(write("cut.csv.gz", packed[:-6]))


@pytest.mark.parametrize(
    ("encoding", "line"), [("cp1252", 2), ("utf-16", 1), ("utf-16-le", 1), ("utf-32", 1)]
)
def test_another_encoding_is_read_only_when_named(write, encoding, line):
    path = write("t.csv", CLEAN.encode(encoding))
    assert rows(path, encoding=encoding) == ROWS
    with pytest.raises(SourceError, match=f"t.csv:{line}: .*--encoding"):
        rows(path)


def test_bytes_outside_the_named_encoding_name_their_line(write):
    with pytest.raises(SourceError, match=r"t\.csv:3: these bytes are not cp1252"):
        rows(write("t.csv", b"a\n\xe9\n\x81\n"), encoding="cp1252")


@pytest.mark.parametrize("text", ["", "\n\n", "\ufeff", "  "])
def test_an_empty_file_is_refused(write, text):
    with pytest.raises(SourceError, match="the file is empty"):
        open_table(write("t.csv", text))


@pytest.mark.parametrize("name", ["a b [1].CSV", "данные/表.csv", "50% #1.tsv", "no_extension"])
def test_awkward_paths(write, name):
    assert rows(write(name, CLEAN)) == ROWS


def test_standard_input_can_be_read_twice(cli, write):
    write("tabvet.yaml", "version: 1\ntables: {t: {columns: {a: {unique: true}}}}")
    result = cli("check", "-", input=gzip.compress(b"a\n1\n1\n"))
    assert result.exit_code == 1
    assert "<stdin>:3" in result.stdout


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(write):
    os.mkfifo("pipe")
    threading.Thread(target=write, args=("pipe", CLEAN), daemon=True).start()
    assert rows("pipe") == rows("pipe") == ROWS


def test_a_file_that_changes_gives_no_verdict(write):
    table = open_table(write("t.csv", CLEAN))
    write("t.csv", CLEAN + "4,Bo,1\n")
    found = checks(table)["structure"]
    assert (found.outcome, "changed while" in found.message) == ("error", True)


def test_the_files_of_a_glob_are_named_in_failures(write):
    write("in/1.csv", "a,b\n1,x\n")
    write("in/2.csv", "b;a\ny;1\nz\n")
    write("in/3.csv", "a,c\n2,x\n")
    found = checks("in/*.csv", {"a": {"unique": True}})
    places = [(f.file, f.line) for id in ("unique:a", "structure") for f in found[id].failures]
    assert places == [("in/2.csv", 2), ("in/2.csv", 3), ("in/3.csv", None)]
    assert "lacks 'b', adds 'c'" in found["structure"].failures[1].reason
    assert open_table("in").dialect.delimiter is None
    assert notes("in") == "in/2.csv: read with ';' as the delimiter"
