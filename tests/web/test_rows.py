import gzip
import sqlite3
from contextlib import closing
from datetime import date

import polars as pl
import pytest


def test_any_row_of_a_long_table_can_be_had(serve, write):
    lines = "".join(f'{n},"line\none {n}"\n' for n in range(1, 400_001))
    table = serve(write("long.csv", "n,note\n" + lines)).table()
    assert table.post("/locate", row=333_333).json()["position"] == 333_332
    page = table.post("/rows", offset=399_998).json()
    assert (page["total"], page["complete"]) == (400_000, True)
    assert [row["cells"] for row in page["rows"]] == [
        [str(n), f"line\none {n}"] for n in (399_999, 400_000)
    ]


def test_a_malformed_record_keeps_its_number(serve, write):
    table = serve(write("t.csv", "a,b\n1,x\n2,y,z\n3,w\n")).table()
    assert [row["row"] for row in table.post("/rows").json()["rows"]] == [1, 3]
    assert [table.post("/locate", row=n).json()["position"] for n in (2, 3, 4)] == [None, 1, None]


def test_sorting_puts_numbers_then_text_then_missing(serve, write):
    values = ["10", "", "b", "9007199254740993", "9", "a", "9007199254740992", "-1.5", "9"]
    text = "^v.*$,n\n" + "".join(f"{value},{n}\n" for n, value in enumerate(values))
    table = serve(write("t.csv", text)).table()
    assert "".join(table.column(1, sort="^v.*$")) == "748063521"
    assert "".join(table.column(1, sort="^v.*$", descending=True)) == "360487251"
    assert "Did you mean 'n'" in table.post("/rows", view={"sort": "N"}).text


def test_sorting_follows_the_contracts_spelling(serve, write):
    write(
        "tabvet.yaml", "version: 1\ntables: {t: {columns: {d: {type: date, format: '%d.%m.%Y'}}}}"
    )
    table = serve(write("t.csv", "d\n01.02.2031\nsoon\n31.01.2031\n")).table()
    assert table.column(0, sort="d") == ["31.01.2031", "01.02.2031", "soon"]


def test_the_filter_is_plain_text_in_any_case(serve, write):
    table = serve(write("t.csv", "a,b\nÄ.c,1\näbc,2\n,ä.\n")).table()
    assert table.column(1, search="ä.") == ["1", "ä."]
    assert table.column(1, search="(") == []


def test_a_pin_finds_its_row_in_any_view(serve, people):
    table = serve(people).table()
    id = table.scan()[1]["label", "gender"]["id"]
    for view in ({}, {"sort": "score"}, {"sort": "age", "descending": True, "finding": id}):
        for index, row in enumerate((7, 61, 133, 199)):
            position = table.post("/locate", view=view, pin=id, index=index).json()["position"]
            (found,) = table.post("/rows", view=view, offset=position, limit=1).json()["rows"]
            assert found["row"] == row
            assert found["marks"] == [{"finding": id, "column": 1, "proposed": "Male"}]
    assert table.post("/locate", view={"search": "female"}, pin=id).json()["position"] is None
    assert table.post("/locate", pin=id, index=4).status_code == 400


def test_typed_and_nested_columns_are_shown(serve):
    columns = {
        "n": [10, 9],
        "on": [date(2031, 1, 2), None],
        "tags": [["a"], None],
        "no": [None] * 2,
    }
    pl.DataFrame(columns).write_parquet("t.parquet")
    table = serve("t.parquet").table()
    rows = table.post("/rows", view={"sort": "n"}).json()["rows"]
    assert [row["cells"] for row in rows] == [
        ["9", *[None] * 3],
        ["10", "2031-01-02", "['a']", None],
    ]
    assert table.column(0, search="2031", sort="no") == ["10"]


@pytest.mark.parametrize(
    ("name", "content", "cells"),
    [
        ("t.csv.gz", gzip.compress(b"a\n1\n", mtime=0), ["1"]),
        ("t.csv", b"a\n", []),
        ("t.json", b'[{"a":2}]', ["2"]),
    ],
)
def test_dropped_files_open(serve, name, content, cells):
    app = serve()
    table = app.table(app.upload(name, content).json()["id"])
    assert table.column(0) == table.column(0, sort="a") == cells
    assert table.scan()[0]["findings"] == []


def test_a_table_of_a_dropped_database_can_be_chosen(serve, tmp_path):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("CREATE TABLE a (n); CREATE TABLE b AS SELECT 'x' AS n")
    app = serve()
    table = app.table(app.upload("shop.db", (tmp_path / "shop.db").read_bytes()).json()["id"])
    assert table.get().status_code == 400
    assert app.put(table.base + "/reading", json={"csv": {}, "part": "b"}).is_success
    assert table.column(0) == ["x"]


def test_a_late_fault_is_not_taken_for_the_end(serve, write):
    app = serve(write("t.csv", b"a\n" + b"plain text\n" * 900_000 + b"caf\xe9\n"))
    table = app.table()
    assert "UTF-8" in table.post("/rows", offset=900_000).json()["error"].upper()
    assert table.post("/rows", limit=0).status_code == 400
    app.put(table.base + "/reading", json={"csv": {"encoding": "cp1252"}})
    assert table.post("/rows", offset=900_000).json()["rows"][0]["cells"] == ["café"]
