import json
import zipfile

import pytest
from sources.reading import column, flaws, rows

from tabvet.contract.document import MAX_YAML_BYTES, read_yaml
from tabvet.model.errors import ContractError, SourceError
from tabvet.sources.json import table as json_table
from tabvet.sources.opening import open_table
from tabvet.sources.table import MAX_COLUMNS, MAX_RECORD_BYTES
from tabvet.sources.workbooks import package

# A file with one long value, and the line that it is on.
LONG_VALUES = [
    ("t.csv", "a,b\n1,x\n2,%s\n3,y\n", 3),
    ("t.jsonl", '{"b":"x"}\n{"b":"%s"}\n', 2),
    ("t.json", '[{"b":"x"},\n{"b":"%s"}]', 2),
]


@pytest.mark.parametrize(("name", "text", "line"), LONG_VALUES)
def test_a_field_of_one_mebibyte_is_read(write, name, text, line):
    assert len(column(write(name, text % ("é" * 2**19)), "b")[1]) == 2**19


@pytest.mark.parametrize("size", [MAX_RECORD_BYTES + 1, 2 * MAX_RECORD_BYTES])
@pytest.mark.parametrize(("name", "text", "line"), [*LONG_VALUES, ("t.csv", "\na,%s\n", 2)])
def test_a_longer_record_is_refused_with_its_line(write, name, text, line, size):
    with pytest.raises(SourceError, match=f"{name}:{line}: .* 16 MiB"):
        rows(write(name, text % ("x" * size)))


def test_a_quote_left_open_past_the_limit_costs_one_record(write):
    path = write("t.csv", 'a,b\n1,"x\n' + f"2,{'y' * 1000}\n" * 20_000 + '3,z"\n')
    assert flaws(path)[1] == [(2, "a quote is not closed within the limit of 16 MiB a record")]


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_the_most_columns(write, name):
    def wide(count):
        names = [f"c{at}" for at in range(count)]
        as_csv = f"{','.join(names)}\n" * 2
        return write(name, as_csv if name == "t.csv" else json.dumps(dict.fromkeys(names, "x")))

    assert len(rows(wide(MAX_COLUMNS))[0]) == MAX_COLUMNS
    with pytest.raises(SourceError, match=f"{name}:1: more columns than the limit of 16,384"):
        open_table(wide(MAX_COLUMNS + 1))


@pytest.mark.parametrize(("opening", "closing"), [('{"a":', "}"), ("[", "]")])
def test_the_deepest_json(write, opening, closing):
    def nested(depth):
        return write("t.jsonl", f'{{}}\n{{"a":{opening * (depth - 1)}1{closing * (depth - 1)}}}')

    assert len(rows(nested(64))) == 2
    for depth in (65, 100_000):
        with pytest.raises(SourceError, match=r"t\.jsonl:2: nested deeper than the limit of 64"):
            open_table(nested(depth))


def test_a_workbook_that_unpacks_too_far(monkeypatch):
    monkeypatch.setattr(package, "MAX_UNPACKED_BYTES", 1000)
    with zipfile.ZipFile("t.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/sharedStrings.xml", " " * 1001)
    with pytest.raises(SourceError, match="unpacks to more than the limit"):
        open_table("t.xlsx")


ALIASES = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * (MAX_YAML_BYTES + 1), "limit of 8 MiB"),
        (ALIASES, "once aliases are expanded"),
        ("a: &a [*a]", "nested more than 64 deep"),
        ("[" * 65 + "x" + "]" * 65, "nested more than 64 deep"),
        ("- " * 100_000 + "x", "not valid YAML"),
    ],
    ids=["size", "aliases", "loop", "depth", "deeper than the stack"],
)
def test_yaml_limits(text, message):
    with pytest.raises(ContractError, match=message):
        read_yaml(text, "tabvet.yaml")


def test_keys_that_are_really_ids_are_refused_where_they_become_too_many(write, monkeypatch):
    monkeypatch.setattr(json_table, "MAX_COLUMNS", 50)
    monkeypatch.setattr(json_table, "BATCH_CELLS", 400)
    path = write("t.jsonl", "".join(f'{{"by_id":{{"k{at}":1}}}}\n' for at in range(100)))
    with pytest.raises(SourceError, match=r"t\.jsonl:50: more columns"):
        open_table(path)
