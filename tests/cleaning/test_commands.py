import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import tabvet
from tabvet.cleaning import Session

SAMPLES = Path(__file__).with_name("samples")
CONTRACT = """# ours
tables:
  people:
    source: people.csv
    extra_columns: ignore
    columns:
      age: {type: int}
"""


def ids(cli, data, *detectors):
    findings = json.loads(cli("scan", data, "--json").stdout)["findings"]
    return [each["id"] for each in findings if each["detector"] in detectors]


def test_scan(people, cli, write):
    done = cli("scan", people, "--json", "--detectors", "label", "--max-cells", 1)
    case = json.loads(done.stdout)["findings"][1]
    assert (done.exit_code, case["risk"], case["count"], case["truncated"]) == (
        1,
        "medium",
        2,
        True,
    )
    assert case["cells"] == [
        {"row": 3, "line": 4, "column": "sex", "value": "male", "proposed": "Male"}
    ]
    assert ids(cli, people, "label") == ids(cli, people, "label")
    assert cli("scan", write("clean.csv", "a,b\n1,x\n2,y\n")).exit_code == 0
    assert "\x1b" not in cli("scan", write("odd.csv", "a,b\n1,\x1b[2J \n2,y\n")).stdout


def test_yes_takes_low_fixes_and_saved_rules_until_revoked(people, cli):
    def risks_left():
        done = json.loads(cli("fix", people, "--yes", "--json").stdout)
        return {(each["detector"], each["risk"]) for each in done["remaining"]}

    assert ("label", "medium") in risks_left()
    cli("always", "label", "placeholder", "duplicate_id", "missing")
    cli("always", "--revoke", "placeholder")
    assert risks_left() == {
        ("placeholder", "medium"),
        ("duplicate_id", "high"),
        ("missing", "warning"),
    }


def test_applying_twice_changes_nothing_more(people, cli):
    named = ids(cli, people, "label", "duplicate_id")
    for output in ("a.csv", "b.csv"):
        assert cli("fix", people, "--allow", *named, "-o", output).exit_code == 0
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes() != people.read_bytes()
    assert json.loads(cli("versions", "--json").stdout)["current"] == 1


def test_asking_goes_round_after_round(people, cli):
    # Two low fixes, then the case, the placeholder, the id and the empty cell.
    done = cli("fix", people, "-o", "out.csv", input="\n\nmodify\nw\na\ns\ns\n")
    assert "not one of the choices" in done.stderr
    assert pl.read_csv("out.csv")["age"].to_list() == [34, None, None, 28, 41, None, 52]
    assert Session(people).always_allowed() == ["label"]
    cli("log", "-o", "log.csv")
    with open("log.csv", newline="") as file:
        log = list(csv.DictReader(file))
    assert [entry["verdict"] for entry in log] == ["allow"] * 4 + ["skip"] * 2
    assert (log[0]["version_before"], log[0]["version_after"]) == ("0", "1")


def test_allowing_what_has_no_fix_skips_it(cli, write):
    done = cli("fix", write("t.csv", "n,name\n1,Ann\n2,\n"), input="a\n")
    assert "No fix is proposed" in done.stderr
    assert [entry.verdict for entry in Session("t.csv").log()] == ["skip"]


def test_with_no_answers_nothing_changes(people, cli):
    assert "Nothing changed" in cli("fix", people, input="").stdout
    assert not Path(".tabvet").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-o", "people.csv"], "this is an input"),
        (["--recipe", "people.csv"], "this is an input"),
        (["-o", "out.xlsx"], "cannot write this format"),
        (["--repoint"], "needs a contract"),
        (["--allow", "label-00000000"], "no finding"),
        (["--digest", "0" * 64], "has changed"),
    ],
)
def test_refusals_come_before_any_change(people, cli, flags, message):
    done = cli("fix", people, "--yes", *flags)
    assert (done.exit_code, Path(".tabvet").exists()) == (2, False)
    assert message in done.stderr


def test_repointing(people, cli, write):
    contract, original = write("tabvet.yaml", CONTRACT), people.read_bytes()
    assert cli("check").exit_code == 1
    assert cli("fix", "--yes", "--repoint").exit_code == cli("check").exit_code == 0
    cli("fix", people, "--allow", *ids(cli, people, "duplicate_id"), "--repoint")
    people.write_bytes(original + b"\r\n8,Hal,Male,30,Oslo")
    assert "has changed since it was cleaned" in (done := cli("check")).stdout
    assert done.exit_code == 1
    people.write_bytes(original)
    cli("undo")
    assert (cli("check").exit_code, tabvet.check().tables[0].rows) == (0, 7)
    cli("undo")
    assert contract.read_text() == CONTRACT
    assert not list(Path().glob("*.cleaned-*"))
    assert "nothing to undo" in cli("undo").stderr


def test_undo_restores_a_source_whose_original_has_changed(people, cli, write):
    contract = write("tabvet.yaml", CONTRACT)
    cli("fix", "--yes", "--repoint")
    people.write_text("age\n1\n")
    assert (cli("undo").exit_code, contract.read_text()) == (0, CONTRACT)


def test_other_sources_become_parquet_or_csv(cli, write):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript(
            "CREATE TABLE t (n INT, s TEXT); INSERT INTO t VALUES (1, 'a '), (2, 'b');"
        )
    write("parts/1.csv", "n,s\n1,a \n"), write("parts/2.csv", "n,s\n2,b\n")
    for source in ("shop.db#t", "parts"):
        assert cli("fix", source, "--yes", "-o", "out.csv").exit_code == 0
        assert Path("out.csv").read_text() == "n,s\n1,a\n2,b\n"
        assert Session(source).version().file.endswith(".parquet")
    write("parts/3.csv", "n,s\n3\n4,c \n")
    assert "malformed records" in cli("fix", "parts", "--yes").stderr


def test_replay_goes_by_value_and_operation(people, cli, write):
    named = ids(cli, people, "label", "placeholder", "duplicate_id")
    cli("fix", people, "--yes", "--allow", *named, "--recipe", "r.yaml")
    june = write(
        "june.csv", "city,age,Sex,id\nBodø ,null,mALE,8\nOslo,999,Male,8\nOslo,20,Male,9\n"
    )
    done = cli("replay", "r.yaml", june, "-o", "out.csv", "--json")
    assert (
        Path("out.csv").read_text()
        == "city,age,Sex,id\nBodø,,Male,8\nOslo,,Male,8\nOslo,20,Male,9\n"
    )
    assert "duplicate_id" in [each["detector"] for each in json.loads(done.stdout)["remaining"]]
    cli("replay", "r.yaml", june, "-o", "out.csv", "--allow", named[-1])
    assert pl.read_csv("out.csv")["id"].to_list() == [8, 9]
    done = cli("replay", "r.yaml", write("other.csv", "a\n1\n"), "-o", "no.csv")
    assert (done.exit_code, Path("no.csv").exists()) == (2, False)


def test_a_recipe_cannot_understate_a_risk():
    recipe = {"version": 1, "steps": [{"id": "a", "risk": "low", "fix": {"op": "drop_rows"}}]}
    frame = pl.DataFrame({"n": [1, 1]})
    with pytest.warns(UserWarning, match="left out"):
        assert tabvet.replay(recipe, frame).height == 2
    assert tabvet.replay(recipe, frame, allow=["a"]).height == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2", "newer tabvet"),
        ("version: 1\nsteps:\n  - {id: a, risk: low, fix: {op: trim, colum: x}}", "r.yaml:3"),
        ("version: 1\nsteps:\n  - {id: a, risk: low, fix: {op: eval, column: x}}", "eval"),
        (
            "version: 1\nsteps:\n  - {id: a, risk: low, fix: {op: clamp, column: x, min: a}}",
            "r.yaml:3",
        ),
        ("[1]", "mapping"),
    ],
)
def test_a_bad_recipe(people, cli, write, text, message):
    done = cli("replay", write("r.yaml", text), people, "-o", "out.csv")
    assert done.exit_code == 2
    assert message in done.stderr


@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table])
def test_a_frame_comes_back_as_its_own_kind(kind):
    frame = kind(
        {"id": [1, 1, 2, 3], "sex ": [" male", "F", None, "Male"], "age": [30, 5, 999, 40]}
    )
    cleaned = tabvet.replay(SAMPLES / "recipe-1.yaml", frame, allow=["repeats", "fill"])
    assert type(cleaned) is type(frame)
    rows = cleaned.collect() if kind is pl.LazyFrame else pl.DataFrame(cleaned)
    assert rows.columns == ["id", "sex", "age"]
    assert rows.rows() == [(1, "Male", 30), (2, None, 35), (3, "Male", 40)]


def test_pandas_keeps_its_index_and_types():
    frame = pd.DataFrame(
        {"age": pd.array([30, 999, 41, 35], "Int16"), "any": [1, " x", 2.5, None]},
        index=list("abcd"),
    )
    named = [each.id for each in tabvet.scan(frame).findings if each.detector == "placeholder"]
    cleaned = tabvet.fix(frame, allow=named, yes=True).data
    assert (list(cleaned.index), list(cleaned.dtypes)) == (list("abcd"), list(frame.dtypes))
    assert (cleaned["any"].to_list(), cleaned["age"].isna().sum()) == ([1, "x", 2.5, None], 1)
    assert frame["age"]["b"] == 999


def test_a_workspace_of_format_1_opens(write):
    shutil.copytree(SAMPLES / "workspace-1", ".tabvet")
    session = Session(write("t.csv", "n,s\n1,a \n2,b\n"))
    assert session.table().head(1).rows() == [("1", "a")]
    assert session.changes().cells.rows() == [(1, "s", "a ", "a")]
    assert (session.log()[0].verdict, session.recipe().steps[0].fix.op) == ("allow", "trim")


def test_an_id_is_refused_once_the_data_has_changed(people, cli):
    approved = ids(cli, people, "label")
    people.write_bytes(people.read_bytes().replace(b"Gus", b"Guy"))
    done = cli("fix", people, "--allow", *approved)
    assert (done.exit_code, len(Session(people).versions())) == (2, 1)
    assert "the data or the fix has changed" in done.stderr


def test_a_repointed_contract_works_without_the_state_folder(people, cli, write):
    contract = write("tabvet.yaml", CONTRACT)
    cli("fix", "--yes", "--repoint")
    shutil.rmtree(".tabvet")
    assert cli("check").exit_code == 0
    people.write_text("age\n1\n")
    assert "has changed since it was cleaned" in cli("check").stdout
    assert (cli("undo").exit_code, contract.read_text()) == (0, CONTRACT)


def test_a_replayed_fill_ignores_placeholders_as_the_scan_did(write):
    data = write("t.csv", "n,age\n1,34\n2,999\n3,28\n4,41\n5,\n6,30\n")
    approved = [finding.id for finding in tabvet.scan(data).findings]
    tabvet.fix(data, allow=approved, output="fixed.csv", recipe="r.yaml")
    tabvet.replay("r.yaml", data, "again.csv", allow=approved)
    assert Path("again.csv").read_text() == Path("fixed.csv").read_text()
    assert "5,30\n" in Path("again.csv").read_text()


def test_options_take_a_lone_value_or_numbers(write):
    data = write("t.csv", "s,n\ntbc,1\nt,7\nx,50\n")
    scan = tabvet.scan(data, missing_tokens="tbc", placeholders=[7], valid_ranges={"n": (0, 9)})
    assert [finding.page()[0]["value"] for finding in scan.findings] == ["tbc", "7", "50"]


def test_a_workbook_is_fixed_and_left_as_it_was(cli):
    book = openpyxl.Workbook()
    for row in [("n", "s"), (1, "a "), ("N/A", "b"), (3, "c")]:
        book.active.append(row)
    book.save("book.xlsx")
    before = Path("book.xlsx").read_bytes()
    assert cli("fix", "book.xlsx", "--yes", "-o", "out.csv").exit_code == 0
    assert Path("out.csv").read_text() == "n,s\n1,a\n,b\n3,c\n"
    assert Path("book.xlsx").read_bytes() == before


def test_a_contract_repeats_no_fix_and_checks_the_file_written(cli, write):
    write("t.csv", "id,s\n1,a \n1,b\n")
    write("tabvet.yaml", "tables: {t: {source: t.csv, columns: {id: {unique: true}, s: {}}}}")
    fixes = {finding.detector: finding.fix for finding in tabvet.scan().findings}
    assert (fixes["duplicate_id"].op, fixes["contract"]) == ("drop_rows", None)
    done = cli("fix", "--yes", "-o", "fixed.csv")
    assert (done.exit_code, "fixed.csv:3" in done.stdout) == (1, True)


def test_the_advice_to_fix_mentions_the_options_that_the_findings_rest_on(people, cli):
    assert cli("scan", people).stderr.endswith("tabvet fix people.csv\n")
    advice = cli("scan", people, "-d", ",", "--id", "name").stderr
    assert advice.endswith("tabvet fix people.csv (with the same --delim, --id)\n")
