import gzip
import json
import sqlite3
from datetime import date
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tabvet
from tabvet.cleaning import DETECTORS, Session, StaleApprovalError
from tabvet.model.errors import UsageError


def allow(session, *detectors):
    """Allow the fixes of these detectors, other than filling in empty cells."""
    scan = session.scan()
    ids = [f.id for f in scan.findings if f.detector in detectors and f.kind != "empty"]
    return session.apply(scan.digest, dict.fromkeys(ids, "allow"))


def content(session):
    return session.table().paths[0].read_bytes()


def test_only_the_fixed_fields_change(people):
    original, session = people.read_bytes(), Session(people)
    version = allow(session, "missing", "label", "placeholder", "duplicate_id").version
    assert content(session) == (
        b"id,name,sex,age,city\r\n"
        b'1,"Ann",Female,34,Oslo\r\n'
        b"2,Bob,Male,,Oslo\r\n"
        b'3,"Cy, Jr",Male,,Bergen\r\n'
        b'5,"Ed\nEdson",Male,41,Oslo\r\n'
        b"6,Flo,Female,,Oslo\r\n"
        b"7,Gus,Male,52,Bergen"
    )
    assert (version.number, version.cells_changed, version.rows_dropped) == (1, 5, 1)
    assert people.read_bytes() == original
    assert [finding.kind for finding in session.scan().findings] == ["empty"]


def test_looking_writes_nothing(people):
    session = Session(people)
    session.scan(), session.versions(), session.log(), session.always_allowed()
    assert list(Path().iterdir()) == [people]


@pytest.mark.parametrize(
    ("name", "csv", "before", "after"),
    [
        ("t.csv", {}, b"\xef\xbb\xbfa;b\n1; x\n2\n3;y\n\n", b"\xef\xbb\xbfa;b\n1;x\n2\n3;y\n\n"),
        ("t.csv", {}, b"a\n1\nNA\n3\n", b'a\n1\n""\n3\n'),
        ("t.csv", {}, b'a,b\n1," say ""hi"""\n2,y\n', b'a,b\n1,"say ""hi"""\n2,y\n'),
        ("t.csv", {}, b'"a ",b\r\n1,x\r\n2,y\r\n', b'"a",b\r\n1,x\r\n2,y\r\n'),
        ("t.csv", {"encoding": "cp1252"}, b"a,b\n1,\xe9 \n2,\xf8\n", b"a,b\n1,\xe9\n2,\xf8\n"),
        *(
            (
                "t.csv",
                {"encoding": "utf-16"},
                *(t.encode(order) for t in ("\ufeffa,b\n1,é \n", "\ufeffa,b\n1,é\n")),
            )
            for order in ("utf-16-le", "utf-16-be")
        ),
        ("t.csv", {}, b'a, b, c\n1, "x,y", 1\n2, "z", NA\n', b'a, b, c\n1, "x,y", 1\n2, "z", \n'),
        ("t.csv.gz", {}, gzip.compress(b"a,b\n1,x \n2,y\n", mtime=0), b"a,b\n1,x\n2,y\n"),
        (
            "t.jsonl",
            {},
            b'{"u": {"n": "x ", "k": 1.50}, "a": "NA"}\n\n{"u":null,  "a":2}\n{"a":3}',
            b'{"u": {"n": "x", "k": 1.50}, "a": null}\n\n{"u":null,  "a":2}\n{"a":3}',
        ),
    ],
)
def test_a_file_keeps_its_form(write, name, csv, before, after):
    session = Session(write(name, before), csv=csv)
    allow(session, "missing", "label")
    assert content(session) == after


def test_parquet_keeps_its_types():
    frame = pl.DataFrame(
        {
            "age": pl.Series([30, 999, 41, 35], dtype=pl.Int16),
            "sex": pl.Series(["Male", "male", "Male", "Female"], dtype=pl.Categorical),
            "fee": [Decimal("1.10"), Decimal("2.20"), Decimal("-999.00"), Decimal("3.00")],
            "born": [date(1990, 1, 1), date(1900, 1, 1), date(1985, 5, 5), date(1999, 1, 1)],
            "tags": [[1], [2], [], None],
        }
    )
    frame.write_parquet("t.parquet")
    session = Session("t.parquet")
    allow(session, "placeholder", "label")
    after = pl.read_parquet(session.table().paths[0])
    assert after.schema == frame.schema
    assert after.null_count().row(0) == (1, 0, 1, 1, 1)
    assert after["sex"].to_list() == ["Male", "Male", "Male", "Female"]


def test_changed_cells_follow_rows_through_drops(people):
    session = Session(people)
    allow(session, "duplicate_id")
    allow(session, "label")
    changes = session.changes(0, 2)
    assert changes.cells.rows() == [
        (3, "city", " Bergen", "Bergen"),
        (3, "sex", "male", "Male"),
        (4, "sex", "MALE", "Male"),
    ]
    assert changes.dropped.to_list() == [4]
    back = session.changes(2, 0)
    assert (back.cells.row(2), back.restored.to_list()) == ((5, "sex", "Male", "MALE"), [4])


def test_a_trim_yields_to_a_fuller_fix(write):
    session = Session(write("t.csv", "n,sex\n1,Male\n2,Male\n3,male \n"))
    allow(session, "label")
    assert content(session).endswith(b"3,Male\n")


def test_a_fix_that_changes_nothing_makes_no_version(write):
    session = Session(write("t.csv", "n,name\n1,Ann\n2,\n"))
    (finding,) = (scan := session.scan()).findings
    assert session.apply(scan.digest, {finding.id: "allow"}).version is None
    assert (len(session.versions()), len(session.log())) == (1, 1)


def test_bad_verdicts_change_nothing(people):
    session = Session(people)
    scan = session.scan()
    first, second = (finding.id for finding in scan.findings[:2])
    with pytest.raises(UsageError, match="must be 'allow' or 'skip'"):
        session.apply(scan.digest, {first: "allow", second: "modify"})
    with pytest.raises(StaleApprovalError, match="no finding"):
        session.apply(scan.digest, {first: "allow", "label-00000000": "allow"})
    people.write_bytes(people.read_bytes().replace(b"Ann", b"Ada"))
    with pytest.raises(StaleApprovalError, match="has changed"):
        session.apply(scan.digest, {first: "allow"})
    assert (len(session.versions()), session.log()) == (1, [])


def test_an_approval_is_for_one_exact_fix(people):
    session = Session(people)
    scan = session.scan()
    placeholder = next(f for f in scan.findings if f.detector == "placeholder")
    dropping = session.choose(placeholder.id, 0)
    assert (dropping.fix.op, dropping.risk) == ("drop_rows", "high")
    with pytest.raises(StaleApprovalError):
        session.apply(scan.digest, {placeholder.id: "allow"})


def test_the_log_cannot_be_rewritten_and_a_newer_ledger_is_refused(people):
    allow(Session(people), "label")
    database = sqlite3.connect(".tabvet/cleaning.sqlite", isolation_level=None)
    with pytest.raises(sqlite3.IntegrityError, match="append-only"):
        database.execute("DELETE FROM log")
    database.execute("PRAGMA user_version = 2")
    database.close()
    with pytest.raises(UsageError, match="newer tabvet"):
        Session(people).versions()


def test_sensitive_values_appear_nowhere(people, write):
    secret = "{sensitive: true}"
    write("tabvet.yaml", f"tables: {{t: {{columns: {{sex: {secret}, age: {secret}}}}}}}")
    session = Session(people)
    scan = session.scan()
    applied = allow(session, "label", "placeholder")
    shown = [scan, session.changes(), applied, session.recipe(), *session.log()]
    text = json.dumps([each.to_dict() for each in shown], ensure_ascii=False) + repr(scan)
    assert not any(value in text for value in ("Male", "MALE", "'999'", '"999"', "'34'", "'41'"))
    assert b"MALE" not in content(session)


CELLS = st.sampled_from(
    ["1", "2", "999", "-1", "NA", "", " x", "X", "x", '"a,b"', '"q""\n"', "3 kg"]
)
TABLES = st.lists(st.lists(CELLS, min_size=3, max_size=3).map(",".join), min_size=1, max_size=12)
PROPERTY = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])


@PROPERTY
@given(rows=TABLES, end=st.sampled_from(["\n", "\r\n"]))
def test_undo_restores_the_bytes_and_the_recipe_redoes_them(write, tmp_path_factory, rows, end):
    path = write("t.csv", end.join(["id,b,c", *rows, ""]))
    session = Session(path, workspace=tmp_path_factory.mktemp("workspace"))
    states = [content(session)]
    while allow(session, *DETECTORS).version:
        states.append(content(session))
        assert len(states) < 8, "the loop does not settle"
    recipe = session.recipe()
    tabvet.replay(recipe, path, "again.csv", allow=[step.id for step in recipe.steps])
    assert Path("again.csv").read_bytes() == states[-1]
    for state in reversed(states[:-1]):
        session.undo()
        assert content(session) == state


@PROPERTY
@given(rows=TABLES)
def test_no_rule_approves_high_or_warning(write, tmp_path_factory, rows):
    path = write("t.csv", "\n".join(["id,b,c", *rows, ""]))
    session = Session(path, workspace=tmp_path_factory.mktemp("workspace"))
    for detector in DETECTORS:
        session.always_allow(detector)
    scan = session.scan()
    applied = session.apply(scan.digest, {}, automatic=[each.id for each in scan.findings])
    assert [each.finding for each in applied.decisions] == [
        each for each in scan.findings if each.risk in ("low", "medium")
    ]
    assert not applied.version or not applied.version.rows_dropped


def test_a_column_that_is_marked_sensitive_later_is_withheld_from_the_past(write):
    rows = [
        f"k{n % 4},{'' if n == 9 else 'v' + str(n % 4)},{'Secret' if n else 'SECRET'}"
        for n in range(40)
    ]
    path = write("t.csv", "\n".join(["key_id,v,word", *rows]))
    allow(Session(path), "label", "dependency")

    def shown():
        session = Session(path)
        return json.dumps(
            [e.to_dict() for e in (session.recipe(), *session.log(), *session.versions())]
        )

    assert "Secret" in shown() and '"k1"' in shown()
    write(
        "tabvet.yaml",
        "tables: {t: {columns: {word: {sensitive: true}, key_id: {sensitive: true}}}}",
    )
    assert "secret" not in shown().lower() and '"k1"' not in shown()
    assert Session(path).recipe().notes == (
        "2 of the fixes are left out, since they list sensitive values",
    )


def test_a_sensitive_column_keeps_the_name_that_the_contract_knows(write):
    write("tabvet.yaml", "tables: {t: {columns: {prÃ©nom: {sensitive: true}}}}")
    found = Session(write("t.csv", "prÃ©nom,annÃ©e\nAnn,1\n")).scan().findings
    assert [each.column for each in found if each.kind == "name"] == ["annÃ©e"]


def test_replay_drops_no_row_for_a_blank_that_its_round_fills(write):
    rows = [f"k{n % 4},{'' if n == 9 else 'v' + str(n % 4)},{n}" for n in range(40)]
    session = Session(path := write("t.csv", "\n".join(["key_id,v,n", *rows, "k9,,40", ""])))
    filled, empty = session.scan().findings
    assert empty.evidence == "2 of 41 cells are empty; other findings have a fix for 1 of them"
    dropping = session.choose(empty.id, len(empty.alternatives) - 1)
    made = session.apply(session.scan().digest, {filled.id: "allow", dropping.id: "allow"}).version
    assert (made.cells_changed, made.rows_dropped) == (1, 1)
    tabvet.replay(session.recipe(), path, "again.csv", allow=[filled.id, dropping.id])
    assert Path("again.csv").read_bytes() == content(session)


def test_findings_about_no_cell_say_where(write):
    write("tabvet.yaml", "tables: {t: {columns: {a: {}}}}")
    scan = Session(write("t.csv", "a,b\n1,2\n3\n4,5\n6\n")).scan()
    assert {each.evidence for each in scan.findings} >= {
        "2 malformed records not scanned; the first is at line 3",
        "schema warns: 'b' is not in the contract",
    }
    assert tabvet.scan("t.csv", None).exit_code() == 1


def test_a_recipe_that_renames_a_sensitive_column_does_not_show_it(people, write):
    write("tabvet.yaml", "tables: {t: {columns: {sex: {sensitive: true}}}}")
    rename = {"op": "rename_column", "column": "sex", "to": "gender"}
    recipe = {"version": 1, "steps": [{"id": "a", "risk": "medium", "fix": rename}]}
    result = tabvet.replay(recipe, people, "renamed.csv")
    assert "gender" in [each.column for each in result.remaining.findings]
    assert "male" not in json.dumps(result.to_dict()).lower()
