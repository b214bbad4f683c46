"""`infer --put` and `--widen` on a contract that a person has worked on."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tabvet


def text():
    return Path("tabvet.yaml").read_text(encoding="utf-8")


def tables():
    return tabvet.Contract.load().to_dict()["tables"]


@pytest.fixture
def terms(write):
    """Write a contract whose table `t` has these lines."""

    def terms(*lines):
        body = "".join(f"    {line}\n" for line in ("source: t.csv", *lines))
        write("tabvet.yaml", f"tables:\n  t:\n{body}")

    return terms


SHARED = """\
tables:
  t:
    source: t.csv
    columns: &all
      a: &id {type: int, not_null: true, min: &least 0}
      b:
        <<: *id
        why: ours  # beside b
      # above gone
      gone: {type: int}  # beside gone
      # above c
      c: &spare {type: int, max: 007}
      1: {type: int, min: *least}
    rules:
      # above a rule
      - {rule: assert, condition: "a > :least"}  # beside a rule
  # above copy
  copy: {columns: *all}
  other:
    columns: {z: *id}
"""


@pytest.mark.parametrize("widen", [False, True])
def test_anchors_and_comments_survive(write, widen):
    write("tabvet.yaml", SHARED)
    before = tables()
    result = tabvet.infer(write("t.csv", "a,b,c,1\n1,2.5,3,4\n,3,4,5\n"), put=True, widen=widen)
    after = tables()
    assert (after["copy"], after["other"]) == (before["copy"], before["other"])
    assert after["t"]["columns"]["b"] == {"type": "real", "not_null": True, "min": 0, "why": "ours"}
    assert "not_null" not in after["t"]["columns"]["a"]
    assert result.digest == tabvet.Contract.load().digest
    for kept in ("beside b", "above gone", "beside gone", "above c\n", "above copy", "max: 007"):
        assert kept in text()
    for kept in ("above a rule", "beside a rule", "&least 0", "&spare", "*id"):
        assert kept in text()


def test_comments_outlive_a_column(write, terms):
    terms("columns:", "  gone: {type: int}  # beside", "  # above", "  c: {regex: 'a #b'}")
    tabvet.infer(write("t.csv", "c\na #b\n"), put=True)
    assert list(tables()["t"]["columns"]) == ["c"]
    assert [text().count(each) for each in ("# beside", "# above", "#b")] == [1, 1, 1]


def test_line_ends_and_a_file_of_comments_are_kept(write):
    write("tabvet.yaml", "# Ours.\r\n")
    tabvet.infer(write("t.csv", "c\n1\n"), put=True)
    assert Path("tabvet.yaml").read_bytes().startswith(b"# Ours.\r\nversion: 1\r\n")


def test_indentation_stays_and_comments_keep_their_place(write):
    lines = ["tables:", "t:", "    columns:", "        c: {missing: [-9]}", "# of u", "u: {}"]
    write("tabvet.yaml", "\n    ".join(lines) + "\n")
    tabvet.infer(write("t.csv", "c\n1\n"), put=True, exact=True)
    assert "\n            c: {missing: [-9], type: int" in text()
    assert text().index("column_order") < text().index(" columns:")
    tabvet.infer("t.csv", put=True, replace=True)
    assert text().count("# of u") == 1


def test_a_json_contract_stays_json(write):
    path = write("c.json", '{"tables": {"t": {"columns": {"c": {"why": "ours"}}}}}')
    tabvet.infer(write("t.csv", "c\n1\n"), path, put=True)
    assert json.loads(path.read_text())["tables"]["t"]["columns"]["c"]["type"] == "int"


def test_any_name_is_read_back(write):
    names = ["<<", "null", "1", "a: b", "#x", " y", "*a", "x\x85y", "x\u2028y"]
    write("t.csv", ",".join(names) + "\n" + ",".join("1" * len(names)) + "\n")
    tabvet.infer("t.csv", put=True)
    tabvet.infer("t.csv", put=True, ranges=True)
    assert list(tables()["t"]["columns"]) == names


def test_a_column_in_another_letter_case_keeps_its_rules(write, terms):
    terms("columns: {Id: {unique: true}}")
    tabvet.infer(write("t.csv", "id\n1\n"), put=True)
    assert tables()["t"]["columns"] == {"Id": {"unique": True, "type": "int", "not_null": True}}


def test_put_replaces_earlier_suggestions_and_the_source(write):
    for name, words in (("a.csv", "x\ny\n"), ("b.csv", "p\nq\n")):
        tabvet.infer(write(name, "s\n" + words * 9), table="t", put=True, suggest=True, exact=True)
    assert tables()["t"]["columns"]["s"]["set"] == ["p", "q"]
    assert tabvet.check().outcome == "pass"
    tabvet.infer("b.csv", put=True)
    assert tables()["t"].keys() == {"source", "csv", "columns", "rules"}


def test_a_suggestion_never_replaces_what_a_person_wrote(write, terms):
    terms("columns: {s: {set: [x, y, z]}}")
    for _ in range(2):
        tabvet.infer(write("t.csv", "s\n" + "x\ny\n" * 9), put=True, suggest=True)
    assert tables()["t"]["columns"]["s"]["set"] == ["x", "y", "z"]


def test_put_leaves_a_contract_that_can_be_checked(write, terms):
    terms("columns: {n: {type: int, min: 0}}")
    assert "type:n" in tabvet.infer(write("t.csv", "n\nx\n"), put=True).notes[-1]
    assert tabvet.check().outcome == "fail"
    terms("columns: {n: {type: int}}", "rules: [{rule: assert, condition: n > 0}]")
    before = text()
    with pytest.raises(tabvet.TabvetError, match="nothing is changed"):
        tabvet.infer("t.csv", put=True)
    assert text() == before


@pytest.mark.parametrize("header", ["mail", "Mail", "e_mail"])
@pytest.mark.parametrize("flags", [[], ["--put"], ["--put", "--widen"]])
def test_sensitive_values_enter_no_contract(cli, write, terms, header, flags):
    terms("columns: {mail: {type: text, set: [a], sensitive: true}}")
    write("t.csv", f"{header}\n" + "MARKER\n" * 30)
    result = cli("infer", "t.csv", "--suggest", "--ranges", *flags)
    assert result.exit_code == 0
    assert "MARKER" not in result.output + text()
    assert "sensitive: true" in text()


def test_a_sensitive_name_is_respected_in_a_new_table(write, terms):
    terms("columns: {pay: {sensitive: true}}")
    assert "4711" not in repr(tabvet.infer(write("march.csv", "pay\n4711\n"), ranges=True))


def test_widen_finds_the_table_as_check_does(cli, write):
    tabvet.infer(write("t.csv", "a,c\n1,2\n"), put=True, exact=True)
    assert cli("check", write("march.csv", "a,b,c\n,1,2\n")).exit_code == 1
    cli("infer", "march.csv", "--put", "--widen")
    assert list(tables()) == ["t"]
    assert tables()["t"]["column_order"] is True
    assert cli("check", "t.csv", "march.csv", "--fail-on", "warn").exit_code == 0


@pytest.mark.parametrize(
    ("column", "old", "new", "type"),
    [
        ("type: decimal, precision: 4, scale: 2", "1.25", "1.255", "decimal"),
        ("type: int, leading_zeros: true", "007", "1.5", "real"),
        ("type: real, set: [1.5]", "1.50", "x", "text"),
        ("type: int, primary_key: true", "1", "1\n1", "int"),
        ("type: text, max_length: 1", "a", "abc", "text"),
        (
            "type: datetime, timezone: Asia/Tokyo, set: ['2026-01-01 10:00']",
            *["2026-01-01 10:00", "2026-01-01 12:00"],
            "datetime",
        ),
    ],
)
def test_widen_serves_what_a_person_wrote(write, terms, column, old, new, type):
    terms(f"columns: {{c: {{{column}}}}}")
    files = [write("t.csv", f"c\n{old}\n"), write("new.csv", f"c\n{new}\n")]
    tabvet.infer("new.csv", put=True, widen=True)
    assert tables()["t"]["columns"]["c"]["type"] == type
    assert tabvet.check(files).outcome == "pass"


CELLS = [
    "",
    "1",
    "-7",
    "007",
    "1.5",
    "1,5",
    "1,234",
    "1.234,5",
    "NA",
    "-",
    "true",
    "x",
    "$5",
    "5 kg",
]
CELLS += ["2026-01-05", "13/01/2026", "2026-01-05 10:00:00.5", "10:00", " ", "1e30"]
SOME_CELLS = st.lists(st.sampled_from(CELLS), max_size=2)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(SOME_CELLS, SOME_CELLS)
def test_a_widened_contract_passes_the_old_data_and_the_new(write, old, new):
    files = [
        write(name, "k,c\n" + "".join(f'1,"{cell}"\n' for cell in cells * 6))
        for name, cells in (("old.csv", old), ("new.csv", new))
    ]
    write("tabvet.yaml", "")
    tabvet.infer("old.csv", put=True, ranges=True, suggest=True, exact=True)
    tabvet.infer("new.csv", put=True, widen=True)
    assert tabvet.check(files).outcome == "pass", text()
