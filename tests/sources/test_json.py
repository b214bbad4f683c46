import gzip
import json
from datetime import datetime
from decimal import Decimal
from unittest.mock import patch

import polars as pl
import pytest
from sources.reading import column, flaws, fuzz, record_texts, rows
from support import checks, failing_lines

from tabvet.model.errors import SourceError
from tabvet.sources import flatten
from tabvet.sources.json import splitting, table
from tabvet.sources.opening import open_table
from tabvet.sources.resources import InMemory
from tabvet.sources.table import LINE, ROW


@pytest.fixture(autouse=True, params=["by pattern", "one by one"])
def either_parser(request, monkeypatch):
    monkeypatch.setattr(table, "FEWEST_FOR_PATTERN", 1 if request.param == "by pattern" else 10**9)


def test_nested_objects_are_flattened(write):
    path = write("t.jsonl", '{"user":{"id":1},"tags":["a", 1.50]}\n{"user":null}\n')
    assert rows(path) == [{"user.id": 1, "tags": '["a",1.50]'}, {"user.id": None, "tags": None}]


def test_a_dotted_key_does_not_overwrite_a_nested_one(write):
    assert rows(write("t.jsonl", '{"a.b":1,"a":{"b":2}}')) == [{"a.b": 1, "a.b_2": 2}]


def test_a_late_key_is_a_column(write):
    path = write("t.ndjson", '{"n":1}\n' * 50_000 + '{"n":2,"memo":"x"}\n')
    assert column(path, "memo")[-2:] == [None, "x"]


def test_mixed_types_are_kept_as_written(write):
    values = ["1", '"x"', "1.50", "true", "1e3", "12345678901234567890123", '""', "null", "NaN"]
    path = write("t.jsonl", "".join(f'{{"v":{value}}}\n' for value in values))
    assert column(path, "v") == ["1", "x", "1.50", "true", "1e3", values[5], "", None, None]


def test_numbers_need_no_type_and_are_shown_as_written(write):
    found = checks(write("t.jsonl", '{"v":2}\n{"v":-1.50}\n'), {"v": {"min": 0}})
    assert found["range:v"].failures[0].value == "-1.50"


def test_whole_floats_as_pandas_writes_them_fit_int(write):
    found = checks(write("t.json", '[{"v":2.0},{"v":null}]'), {"v": {"type": "int"}})
    assert found["type:v"].outcome == "pass"


def test_a_bad_line_is_named_and_the_rest_are_checked(write):
    found = checks(write("t.jsonl", '{"n":1}\n{"n":\n{"n":-5}\n'), {"n": {"min": 0}})
    assert (failing_lines(found["structure"]), failing_lines(found["range:n"])) == ([2], [3])


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("[1]", "is not a JSON object"),
        ('{"n":1,"n":2}', "has the key 'n' twice"),
        ('{"n":"\\ud800"}', "has half of a surrogate pair, which is no character"),
        ('{"n":1}{"n":2}', "is not valid JSON: extra data at character 8"),
    ],
)
def test_what_would_lose_data_is_a_flaw(write, line, reason):
    assert flaws(write("t.jsonl", f'{{"n":1}}\n\n{line}\n')) == ("fail", [(3, reason)])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"a":1},\n{"a":', "t.json:2: the array is never closed"),
        ('[{"a":1}]\n[{"a":2}]', "t.json:2: more follows"),
        ('[{"a":1}}', "t.json:1: .*bracket"),
        ('{\n "data": [{"a":1}]\n}', "t.json:1: .*array of objects"),
        (b'[{"a":1},\n{"a":"\xe9"}]', "t.json:2: .*--encoding"),
        ('{"a":1}\n'.encode("utf-16-le"), "t.json:1: .*--encoding"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(write, text, message):
    with pytest.raises(SourceError, match=message):
        open_table(write("t.json", text))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("// exported", "a comment"),
        ("```json", "a Markdown fence"),
        ("{'a': 1}", "a single quote"),
        ('{"a": None}', "Python's None"),
        ('{"a": 1, }', "a comma too many"),
        ('{"a": 1},', "a comma too many"),
        ('{"a": 1,', "expecting property name"),
    ],
)
def test_a_habit_that_json_forbids_is_named(write, line, cause):
    outcome, [(_, reason)] = flaws(write("t.jsonl", f'{{"a": 1}}\n{line}\n'))
    assert outcome == "fail"
    assert cause in reason


def test_infinity_is_no_number_as_in_other_text(write):
    path = write("t.jsonl", '{"a": 1.5}\n{"a": -Infinity}\n')
    [failure] = checks(path, columns={"a": {"type": "real"}})["type:a"].failures
    assert (failure.line, failure.value) == (2, "-Infinity")


def test_rows_inside_one_object_are_pointed_out(write):
    assert "one object" in open_table(write("t.json", '{"data": [{"a": 1}, {"a": 2}]}')).notes[0]


def test_an_empty_array_has_no_rows(write):
    assert (
        checks(write("t.json", " [ ]\n"), rules=[{"rule": "rows", "min": 1}])["rows"].observed == 0
    )


def test_json_is_told_by_its_content(write):
    assert rows(write("export.gz", gzip.compress(b'\xef\xbb\xbf[ {"a":1}]'))) == [{"a": 1}]
    assert rows(write("t.json", '{"a":1}\r\n{"a":2}')) == [{"a": 1}, {"a": 2}]


def test_files_of_a_glob_may_differ_in_types(write):
    for at, text in enumerate(['{"v":null}', "", '{"v":1}', '{"v":2.5}']):
        write(f"in/{at}.jsonl", text)
    assert (column("in", "v"), flaws("in")) == ([None, "1", "2.5"], ("pass", []))


def test_documents_from_python(monkeypatch):
    monkeypatch.setattr(flatten, "BATCH_CELLS", 4)
    documents = [{"at": datetime(2031, 1, 2), "fee": Decimal("1.10")}, {"id": range(2)}, {}]
    read = flatten.table_of_documents(documents, "db", "mongodb")
    assert read.implied_types == {"fee": "decimal"}
    assert read.scan().collect().rows() == [
        (datetime(2031, 1, 2), "1.10", None),
        (None, None, "range(0, 2)"),
        (None, None, None),
    ]


VALUES = [
    None,
    True,
    0,
    -7,
    2**70,
    1.5,
    1e-9,
    "",
    "null",
    'q"',
    "\\",
    "é😀\n\0",
    "],{",
    [],
    [1, "a b"],
]
VALUES += [["\n"], [[1]], {}, {"x": 1}, {"x": {"y": "z"}, "w": None}]


def leaves(document, above=""):
    for key, value in document.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{above}{key}.")
        elif value is not None:
            yield above + key, value


def as_text(value):
    plain = isinstance(value, str)
    return value if plain else json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def compare(chance):
    keys = chance.choice([["a"], ["a", 'é"', "c$"], list("abcdefghij")])
    pool, is_array = chance.choices(VALUES, k=3), chance.random() < 0.5
    style = {"ensure_ascii": chance.random() < 0.5, "indent": is_array and chance.choice([0, 1])}
    style["indent"] = style["indent"] or None
    ending, text, expected, bad = chance.choice(["\n", "\r\n", "\r"]), "[" * is_array, [], []
    for row in range(1, chance.choice([1, 4, 12]) + 1):
        document = {key: chance.choice(pool) for key in keys if chance.random() < 0.95}
        written = json.dumps(document, **style).replace("\n", ending)
        text += "," * (is_array and row > 1) + ending * chance.choice([not is_array, 1, 2])
        line = text.count(ending) + 1
        if row > 1 and not is_array and chance.random() < 0.1:
            written = written[: chance.randrange(1, len(written))]
            bad.append((row, line))
        else:
            expected.append((row, line, {k: as_text(v) for k, v in leaves(document)}))
        text += written
    data = (text + "]" * is_array + ending * chance.randrange(2)).encode()

    with patch.object(splitting, "BLOCK_BYTES", chance.choice([30, 300, 1 << 16])):
        read = table.JsonTable(InMemory(data, "t.json"), "utf-8")
        if not is_array:
            lines = [line for line in text.split(ending) if line]
            assert [each.rstrip("\r\n") for _, each in record_texts(read, data)] == lines
    batches = list(read.batches(list(read.schema)))
    assert [(f.row, f.line) for batch in batches for f in batch.flaws] == bad, data
    assert [
        (row.pop(ROW), row.pop(LINE), {k: as_text(v) for k, v in row.items() if v is not None})
        for row in pl.concat(batch.rows for batch in batches).to_dicts()
    ] == expected, data


def test_agrees_with_the_json_module_at_any_block_size():
    fuzz(compare, 60)


def test_numbers_stay_as_written_when_a_later_block_makes_their_column_text(write, monkeypatch):
    monkeypatch.setattr(splitting, "BLOCK_BYTES", 32)
    path = write("t.jsonl", '{"i":-7,"r":0.1}\n' * 9 + '{"i":"x\\"","r":1.50}\n')
    assert rows(path) == [{"i": "-7", "r": "0.1"}] * 9 + [{"i": 'x"', "r": "1.50"}]
