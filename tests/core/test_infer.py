import csv
import json
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tabvet
from tabvet.profiling import typing


def save(cells, name="t.csv"):
    with open(name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["id", "c"], *enumerate(cells, 1)])
    return name


def table_of(inferred):
    (table,) = inferred.to_dict()["tables"].values()
    return json.loads(json.dumps(table))


def whole(type, **options):
    return {"type": type, **options, "not_null": True}


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ("true|FALSE", whole("bool")),
        ("1|-2| 3", whole("int")),
        ("1|2.5|1e3", whole("real")),
        ("2026-01-31", whole("date")),
        ("2026-01-31T10:00|2026-01-31 10:00:00Z", whole("datetime")),
        ("10:00|23:59:59", whole("time")),
        ("2026-02-30", whole("text")),
        ("0042|1200|42", whole("text")),
        ("003.10|120.5", whole("text")),
        ("+4915112|12", whole("text")),
        ("1234567890123456789", whole("text")),
        ("1||2", {"type": "int"}),
        ("1|NA|-|\\N|#N/A", {"type": "int", "missing": ["NA", "#N/A", "-", "\\N"]}),
        ("1.5|NaN", {"type": "real", "missing": ["NaN"]}),
        ("red|NA|null", {"type": "text", "missing": ["NA"]}),
        ("EU|NA|US", whole("text")),
        ("|", {}),
        ("31.01.2026|01.02.2026", whole("date", format="%d.%m.%Y")),
        ("1/31/2026 3:04 PM", whole("datetime", format="%m/%d/%Y %I:%M %p")),
        ("5 May 2026|6 May 2026", whole("date", format="%d %b %Y")),
        ("01/02/2026|03/04/2026", whole("text")),
        ("1,5|2", whole("real", decimal_mark=",")),
        ("1.234,5|2", whole("real", decimal_mark=",", thousands=".")),
        ("1,234|987", whole("int", thousands=",")),
        ("1,234|5,678", whole("text")),
        ("1\u00a0234,5", whole("real", decimal_mark=",", thousands="\u00a0")),
        ("$1,200.50|-$3", whole("real", thousands=",", prefix="$")),
        ("5 kg|7 kg", whole("int", suffix="kg")),
        ("12,5 €|3 €", whole("real", decimal_mark=",", suffix="€")),
        ("5%|7.5%", whole("real", suffix="%")),
        ("5 kg|7 lb", whole("text")),
        ("5 kg|7", whole("text")),
        ("12A|14A", whole("text")),
        ("1.2.10|1.3.11", whole("text")),
    ],
)
def test_narrowest_type(cells, expected):
    assert table_of(tabvet.infer(save(cells.split("|"))))["columns"]["c"] == expected


@pytest.mark.parametrize(
    ("usual", "late", "type"),
    [
        ("1", "1.5", "real"),
        ("1.5", "007", "text"),
        ("", "2026-01-01", "date"),
        ("01/02/2026", "13/02/2026", "date"),
    ],
)
def test_every_row_counts(usual, late, type, monkeypatch):
    monkeypatch.setattr(typing, "_SAMPLE_CELLS", 1)
    assert table_of(tabvet.infer(save([usual] * 100 + [late])))["columns"]["c"]["type"] == type


def test_says_when_it_will_not_guess():
    (note,) = tabvet.infer(save(["01/02/2026"])).notes
    assert "day-first or month-first" in note


def test_says_when_nearly_all_fit():
    (note,) = tabvet.infer(save([*range(30), "12o", *range(30)])).notes
    assert "line 32 has '12o'" in note
    assert "c: {type: int}" in note


CELLS = [
    "",
    "1",
    "-7",
    "007",
    "1.5",
    "1,5",
    "1,234",
    "NA",
    "-",
    "true",
    "2026-01-05",
    "13/01/2026",
    "01/02/2026",
    "2026-01-05 10:00:00.123456789",
    "10:00",
    "$5",
    "5 kg",
    " ",
    "x",
    "1e999",
    "0.1000000000000000055",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(CELLS), max_size=3))
def test_an_inferred_contract_passes_its_own_data(cells):
    inferred = tabvet.infer(save(cells * 6), ranges=True, suggest=True, exact=True)
    assert tabvet.check(None, inferred).outcome == "pass"


def test_frames_keep_their_stored_types():
    frame = pl.DataFrame(
        {
            "d": [Decimal("12345678901234567890.10")],
            "at": pl.Series([1_700_000_000_123_456_789]).cast(pl.Datetime("ns", "Asia/Tokyo")),
            "x": [float("inf")],
            "n": [2**63 - 1],
            "list": [[1]],
            "old": [datetime(1, 1, 1)],
        }
    )
    inferred = tabvet.infer(frame, ranges=True)
    types = [column.get("type") for column in table_of(inferred)["columns"].values()]
    assert types == ["decimal", "datetime", "real", "int", None, "datetime"]
    assert tabvet.check(frame, inferred).outcome == "pass"


def test_flags(cli, write):
    write("t.txt", "1\t2026-01-05\n3\t2026-01-07\n")
    result = cli("infer", "t.txt", "-d", "tab", "--no-header", "--exact", "--ranges", "--json")
    assert result.stdout.count("\n") == 1
    assert json.loads(result.stdout)["tables"]["t"] == {
        "source": "t.txt",
        "csv": {"delimiter": "tab", "header": False},
        "extra_columns": "fail",
        "column_order": True,
        "columns": {
            "V1": whole("int", min=1, max=3),
            "V2": whole("date", min="2026-01-05", max="2026-01-07"),
        },
        "rules": [{"rule": "rows", "min": 2, "max": 2}],
    }
    assert "later dates will fail" in result.stderr


def test_suggestions_come_with_evidence():
    frame = pl.DataFrame(
        {
            "order_id": range(60),
            "amount": range(60),
            "status": ["paid", "NO"] * 30,
            "sku": [f"SKU-{n // 2:05}" for n in range(60)],
            "mail": [f"u{n // 2}@example.com" for n in range(60)],
        }
    )
    columns = table_of(tabvet.infer(frame, suggest=True))["columns"]
    assert columns["order_id"] == whole("int", unique=True, why="all 60 values differ")
    assert columns["amount"] == whole("int")
    assert columns["status"]["set"] == ["NO", "paid"]
    assert columns["sku"]["regex"] == "[A-Z]{3}-[0-9]{5}"
    assert columns["mail"]["kind"] == "email"


def test_several_files_give_one_contract_that_passes_them_all(write):
    pl.DataFrame({"n": [1], "d": ["x"]}).write_parquet("c.parquet")
    files = [write("a.csv", "n,d\n1,2026-01-01\n"), write("b.csv", "n;d;e\n1.5;;x\n"), "c.parquet"]
    inferred = tabvet.infer(files, table="t", exact=True, ranges=True)
    assert table_of(inferred)["columns"]["n"]["type"] == "real"
    assert [table.outcome for table in tabvet.check(files, inferred).tables] == ["pass"] * 3


@pytest.mark.parametrize(
    ("content", "line"), [("a,b\n1,2\n3,4\n5\n6,7\n", 4), (b"a,b\n\x89\xff,1\n", 2)]
)
def test_a_file_that_is_not_csv_exits_2_with_the_line(cli, write, content, line):
    result = cli("infer", write("t.csv", content))
    assert result.exit_code == 2
    assert f"t.csv:{line}: " in result.stderr


HANDWRITTEN = """\
# Our tables.
version: 1
tables:
  other:
    columns:
      code: {set: [007, NO, NULL, +5, 1.50]}  # as typed
  orders:
    source: t.csv
    columns:
      id: {type: text, unique: true, why: the key}
      c: {type: datetime, timezone: Asia/Tokyo, sensitive: true}  # local
      gone: {type: int}
    rules:
      - {rule: assert, name: positive, condition: id > 0}
"""


def test_put_keeps_what_a_person_wrote(cli, write):
    write("tabvet.yaml", HANDWRITTEN)
    result = cli("infer", save(["2026-01-05 10:00"]), "--put", "--ranges")
    text = Path("tabvet.yaml").read_text()
    for kept in (
        "# Our tables.",
        "[007, NO, NULL, +5, 1.50]}  # as typed",
        "# local",
        "name: positive",
    ):
        assert kept in text
    columns = tabvet.Contract.load().to_dict()["tables"]["orders"]["columns"]
    assert columns == {
        "id": whole("int", unique=True, why="the key", min=1, max=1),
        "c": whole("datetime", timezone="Asia/Tokyo", sensitive=True),
    }
    assert "-      gone: {type: int}" in result.stdout
    assert "unchanged" in cli("infer", "t.csv", "--put", "--ranges").stderr


def test_replace_starts_the_table_afresh(cli, write):
    write("tabvet.yaml", HANDWRITTEN)
    cli("infer", save(["x"]), "--put", "--replace")
    text = Path("tabvet.yaml").read_text()
    assert "as typed" in text
    assert "positive" not in text


def test_put_keeps_a_format_that_a_person_chose(write):
    write(
        "tabvet.yaml",
        'tables: {t: {source: t.csv, columns: {c: {type: date, format: "%d/%m/%Y"}}}}',
    )
    inferred = tabvet.infer(save(["01/02/2026"]), put=True)
    assert table_of(inferred)["columns"]["c"] == whole("date", format="%d/%m/%Y")


def test_the_source_is_relative_to_the_contract(cli):
    cli("infer", save([1]), "--put", "-c", "conf/tabvet.yaml")
    assert "source: ../t.csv" in Path("conf/tabvet.yaml").read_text()
    assert cli("check", "-c", "conf").exit_code == 0


def test_widen_loosens_only_what_fails(cli, write):
    write("old.csv", "id,n,s,k,gone\n1,5,a,1,x\n2,6,b,2,x\n")
    write("new.csv", "id;n;s;k;added\n3;0.5;c;;y\n4;6;a;NA;y\n4;6;a;2;y\n")
    cli("infer", "old.csv", "--put", "--ranges", "--exact")
    write("tabvet.yaml", Path("tabvet.yaml").read_text().replace("s: {", "s: {set: [a, b], "))
    cli("infer", "new.csv", "--table", "old", "--put", "--widen")
    table = table_of(tabvet.Contract.load())
    assert table["columns"]["n"] == whole("real", min=0.5, max=6)
    assert table["columns"]["s"] == whole("text", set=["a", "b", "c"])
    assert table["columns"]["k"] == {"type": "int", "min": 1, "max": 2, "missing": ["NA"]}
    assert table["rules"] == [{"rule": "rows", "min": 2, "max": 3}]
    assert cli("check", "old.csv", "new.csv", "--fail-on", "warn").exit_code == 0


def test_a_database_is_inferred_table_by_table(cli):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript(
            "create table a(n int); create table b(s text); insert into a values (1)"
        )
    for _ in range(2):
        assert cli("infer", "shop.db", "--put").exit_code == 0
    tables = tabvet.Contract.load().to_dict()["tables"]
    assert tables["a"]["source"] == {"url": "shop.db", "table": "a"}
    assert list(tables) == ["a", "b"]
    assert cli("check").exit_code == 0


def test_suggestions_pass_over_dates_that_python_cannot_hold():
    days = pl.Series([4_000_000, *range(99)]).cast(pl.Date)
    contract = tabvet.infer(pl.DataFrame({"id": range(100), "day": days}), suggest=True)
    assert contract.to_dict()["tables"]["data"]["columns"]["id"]["unique"]
