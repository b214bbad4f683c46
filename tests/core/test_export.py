import csv
import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from support import contract

import tabvet
from tabvet.checking import failures

COLUMNS = {"id": {"type": "int", "unique": True}, "qty": {"type": "int", "max": 100}, "note": {}}
DIRTY = 'id,qty,note\r\n1,40,"a\nb"\r\n2,140,=1+1\r\n3,5\r\n1,x,007\r\n4,,"q"\r\n'


def rows_of(path, **dialect):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, **dialect))


def test_failed_rows_lists_every_failure_in_row_order(write):
    tabvet.check(write("t.csv", DIRTY), contract(COLUMNS), failed_rows="failed.csv")
    assert [(r["row"], r["line"], r["check"], r["value"]) for r in rows_of("failed.csv")] == [
        ("2", "4", "range:qty", "140"),
        ("3", "5", "structure", ""),
        ("4", "6", "unique:id", "1"),
        ("4", "6", "type:qty", "x"),
    ]


@pytest.mark.usefixtures("plan")
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_failed_rows_has_no_cap(suffix, monkeypatch):
    monkeypatch.setattr(failures, "_SORTED_AT_ONCE", 70)
    terms = contract({"n": {"min": 0, "unique": True}})
    tabvet.check(pl.DataFrame({"n": [-1] * 200}), terms, failed_rows=f"f.{suffix}")
    read = {"csv": pl.read_csv, "jsonl": pl.read_ndjson, "parquet": pl.read_parquet}[suffix]
    assert read(f"f.{suffix}")["row"].to_list() == sorted([*range(1, 201), *range(2, 201)])


def test_reports_keep_formulas_as_text_and_data_files_keep_their_values(write):
    data = write("t.csv", "s\n=1+1\n-5\n@x\n")
    tabvet.check(data, contract({"s": {"set": ["a"]}}), failed_rows="f.csv", split="out")
    assert [row["value"] for row in rows_of("f.csv")] == ["'=1+1", "-5", "'@x"]
    assert [row["s"] for row in rows_of("out/quarantined.csv")] == ["=1+1", "-5", "@x"]


def test_failed_rows_withholds_sensitive_values(write):
    terms = contract({"s": {"set": ["LISTED"], "sensitive": True}})
    report = tabvet.check(write("t.csv", "s\nSECRET\n"), terms, failed_rows="f.csv")
    for text in (Path("f.csv").read_text(), json.dumps(report.to_dict()), repr(report)):
        assert "set:s" in text
        assert "SECRET" not in text
        assert "LISTED" not in text


def test_split_adds_up_and_keeps_the_text(write):
    tabvet.check(write("t.csv", DIRTY), contract(COLUMNS), split="out")
    assert Path("out/passed.csv").read_bytes() == b'id,qty,note\r\n1,40,"a\nb"\r\n4,,"q"\r\n'
    held = rows_of("out/quarantined.csv")
    assert [(r["tabvet_line"], r["note"], r["tabvet_record"]) for r in held] == [
        ("4", "=1+1", ""),
        ("5", "", "3,5"),
        ("6", "007", ""),
    ]
    assert (
        held[2]["tabvet_reasons"] == "unique:id: repeats row 1; type:qty: expected a whole number"
    )


def test_split_keeps_the_header_delimiter_and_encoding(write):
    data = write("t.csv", "a;a;\n1;é;x\n-1;ü;y\n".encode("cp1252"))
    terms = contract({"a": {"type": "int", "min": 0}}, csv={"encoding": "cp1252"})
    tabvet.check(data, terms, split="out")
    assert Path("out/passed.csv").read_bytes() == "a;a;\n1;é;x\n".encode("cp1252")
    assert Path("out/quarantined.csv").read_text("utf-8").startswith("a;a;;tabvet_row")


@pytest.mark.parametrize("written", ["utf-8", "utf-16-be", "utf-16-le"])
def test_split_keeps_the_byte_order_and_its_mark(write, written):
    data = write("t.csv", "\ufeffa,b\n1,é\n-1,ü\n".encode(written))
    terms = contract({"a": {"type": "int", "min": 0}}, csv={"encoding": written[:6]})
    tabvet.check(data, terms, split="out")
    assert Path("out/passed.csv").read_bytes() == "\ufeffa,b\n1,é\n".encode(written)


def test_split_of_several_files_names_each(write):
    write("in/1.csv", "n,s\n1,a\n-1,b\n")
    write("in/2.csv", "n,s\n-2,c\n2,d\n")
    tabvet.check("in", contract({"n": {"type": "int", "min": 0}}), split="out")
    assert [row["s"] for row in rows_of("out/passed.csv")] == ["a", "d"]
    assert [Path(row["tabvet_file"]).name for row in rows_of("out/quarantined.csv")] == [
        "1.csv",
        "2.csv",
    ]


def test_split_of_json_lines_keeps_each_line(write):
    data = write("t.jsonl", '{"n": 1.50, "u": {"id": 1}}\n{"n":\n{"n":-5}\n')
    tabvet.check(data, contract({"n": {"type": "real", "min": 0}}), split="out")
    assert Path("out/passed.jsonl").read_text() == '{"n": 1.50, "u": {"id": 1}}\n'
    assert pl.read_ndjson("out/quarantined.jsonl")["record"].to_list() == ['{"n":', '{"n":-5}']


@pytest.mark.parametrize("given", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_split_of_a_frame_keeps_its_types(given):
    noon = datetime(2026, 1, 1, 12, tzinfo=ZoneInfo("Asia/Tokyo"))
    frame = pl.DataFrame({"x": pl.Series([40, 140, None], dtype=pl.Int16), "at": [noon] * 3})
    tabvet.check(given(frame), contract({"x": {"max": 100}}), split="out")
    assert pl.read_parquet("out/passed.parquet").equals(frame[[0, 2]])
    assert pl.read_parquet("out/quarantined.parquet").select("x", "at").equals(frame[[1]])


def test_a_warning_quarantines_nothing(write):
    data = write("t.csv", "n\n-1\n")
    tabvet.check(
        data, contract({"n": {"type": "int", "min": 0, "severity": "warning"}}), split="out"
    )
    assert Path("out/passed.csv").read_text() == "n\n-1\n"


@pytest.mark.parametrize("output", [{"failed_rows": "passed.csv"}, {"split": "."}])
def test_an_input_is_never_overwritten(write, output):
    data = write("passed.csv", DIRTY)
    with pytest.raises(tabvet.TabvetError, match="this is an input"):
        tabvet.check(data, contract(COLUMNS), **output)
    assert data.read_bytes() == DIRTY.encode()
    assert [path.name for path in Path().iterdir()] == ["passed.csv"]


def test_failed_rows_lists_every_failing_group():
    terms = contract(rules=[{"rule": "rows", "min": 2, "by": "n"}])
    report = tabvet.check(pl.DataFrame({"n": range(30)}), terms)
    assert (len(report.checks[-1].failures), report.failing_rows().height) == (10, 30)


def test_split_of_part_of_a_file_keeps_its_header_and_delimiter(write):
    terms = contract({"a": {"type": "int", "max": 1}}, where="a > 0")
    tabvet.check(write("t.csv", "a;a\n0;x\n1;y\n2;z\n"), terms, split="out")
    assert Path("out/passed.csv").read_text() == "a;a\n1;y\n"


def test_rows_do_not_pass_rules_that_lack_their_column(write):
    data, bounded = write("t.csv", "id,amount\n1,-5\n"), {"type": "int", "min": 0}
    with pytest.raises(tabvet.TabvetError, match="no column 'qty'"):
        tabvet.check(data, contract({"qty": bounded}), split="out")
    assert not Path("out/passed.csv").exists()
    tabvet.check(data, contract({"qty": {**bounded, "optional": True}}), split="out")
    assert Path("out/passed.csv").read_bytes() == data.read_bytes()


def test_a_refused_split_still_gives_the_report_and_the_failed_rows(cli, write):
    write("t.csv", "a\n1\n")
    write("tabvet.yaml", "tables: {t: {source: t.csv, columns: {b: {not_null: true}}}}")
    result = cli("check", "--split", "out", "--failed-rows", "f.csv", "-o", "r.json")
    assert (result.exit_code, "fail   schema" in result.stdout) == (2, True)
    assert "nothing is split" in result.stderr
    assert pl.read_csv("f.csv")["check"].to_list() == ["schema"]
    assert (Path("r.json").exists(), Path("out").exists()) == (True, False)
    with pytest.raises(tabvet.TabvetError) as refused:
        tabvet.check(split="out")
    assert refused.value.report.outcome == "fail"


@pytest.mark.parametrize("option", ["-o", "--failed-rows"])
@pytest.mark.parametrize("source", ["in/u.csv", "in", "'in/*.csv'", "'${FOLDER}/u.csv'"])
def test_no_output_replaces_the_source_of_another_table(cli, write, monkeypatch, option, source):
    monkeypatch.setenv("FOLDER", "in")
    other = write("in/u.csv", "a\n1\n")
    write("t.csv", "a\n1\n")
    write("tabvet.yaml", f"tables: {{t: {{source: t.csv}}, u: {{source: {source}}}}}")
    assert cli("check", "--table", "t", option, other).exit_code == 2
    assert other.read_text() == "a\n1\n"


RECONCILED = {
    "tables": {
        "ledger": {"source": "ledger.csv"},
        "t": {
            "columns": {"id": {"type": "int"}, "n": {"type": "int"}},
            "rules": [{"rule": "reconcile", "against": "ledger", "key": "id"}],
        },
    }
}


def test_every_row_that_fails_reconcile_is_listed_and_quarantined(write):
    write("ledger.csv", "id,n\n" + "".join(f"{n},1\n" for n in range(-1, 30)))
    data = write("t.csv", "id,n\n" + "".join(f"{n},{n % 2}\n" for n in range(31)))
    report = tabvet.check(data, RECONCILED, table="t", split="out")
    assert report.failing_rows()["row"].to_list() == [None, *range(1, 32, 2)]
    assert pl.read_csv("out/passed.csv")["id"].to_list() == list(range(1, 30, 2))


def test_a_database_that_fails_reconcile_is_not_split(write):
    write("ledger.csv", "id,n\n1,1\n")
    with closing(sqlite3.connect("t.db")) as database:
        database.executescript("create table t (id int, n int); insert into t values (1, 2)")
    with pytest.raises(tabvet.TabvetError, match="nothing is split"):
        tabvet.check("t.db#t", RECONCILED, table="t", split="out")
