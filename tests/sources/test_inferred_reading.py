"""What `infer` makes of files as people save them."""

import polars as pl

import tabvet


def columns(inferred):
    return inferred.to_dict()["tables"]["t"]["columns"]


def test_points_group_thousands_beside_decimal_commas(write):
    inferred = tabvet.infer(write("t.csv", "price;count;ratio\n1.234,5;3.000;0.5\n0,25;20;1.125\n"))
    assert [each["type"] for each in columns(inferred).values()] == ["real", "int", "real"]
    assert columns(inferred)["count"]["thousands"] == "."


def test_one_misfit_in_a_short_table_is_pointed_out(write):
    text = "n\n" + "".join(f"{n}\n" for n in range(12)) + "Total\n"
    assert "line 14 has 'Total'" in tabvet.infer(write("t.csv", text)).notes[0]


def test_the_options_that_a_sheet_or_json_was_read_with_are_pinned(cli, write):
    pl.DataFrame({"a": [1]}).write_excel("sheet.xlsx")
    write("lines.jsonl", '{"a": "é"}\n'.encode("utf-16"))
    cli("infer", "sheet.xlsx", "--no-header", "--put")
    cli("infer", "lines.jsonl", "--encoding", "utf-16", "--put")
    assert cli("check").exit_code == 0
