import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from sources.reading import column, flaws, notes, rows
from support import checks, failing_rows

from tabvet.model.errors import SourceError
from tabvet.sources.opening import open_table, read_files
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.resources import InMemory

TABLE = [["id", "name", "price"], [1, "Zoë", 1.5], [2, "007", 3]]
ROWS = [{"id": 1, "name": "Zoë", "price": "1.5"}, {"id": 2, "name": "007", "price": "3"}]


def workbook(path="t.xlsx", **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for row in cells:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "cells",
    [
        TABLE,
        [["Price list"], [], *TABLE],
        [["Price list"], ["Made", date(2031, 1, 2)], [], *TABLE],
        [[], [], *([None, *row] for row in TABLE)],
        [["Price list"], *([None, *row] for row in TABLE)],
        [*TABLE[:2], [], [" "], TABLE[2], ["", "", "", "", " "]],
    ],
)
def test_the_table_is_found_in_its_sheet(cells):
    assert rows(workbook(Data=cells)) == ROWS


@pytest.mark.parametrize("data", ["t.xlsx", "*.xlsx"])
def test_a_failure_has_the_row_that_the_sheet_shows(cli, write, data):
    workbook("a.xlsx", Data=TABLE[:2])
    workbook(Data=[[], ["Price list"], [], *TABLE[:2], [], TABLE[2]])
    write("tabvet.yaml", "tables: {t: {where: id > 0, columns: {id: {type: int, max: 1}}}}")
    assert f"t.xlsx row {2 + ('*' in data)} (sheet row 7)" in cli("check", data).stdout


def test_the_csv_options_apply():
    path = workbook(Data=[["a", "b", "c"], *TABLE, [], ["Total", None, 4.5]])
    assert rows(path, skip_rows=1, skip_footer=1) == ROWS
    assert column(workbook(Data=TABLE[1:]), "V1", header=False) == [1, 2]


@pytest.mark.parametrize(("content", "cause"), [("", "is empty"), ("a,b\n1,2\n", "name it .csv")])
def test_a_file_that_is_no_workbook(write, content, cause):
    with pytest.raises(SourceError, match=cause):
        open_table(write("t.xlsx", content))


def test_a_workbook_that_is_named_as_text():
    with pytest.raises(SourceError, match=r"name it \.xlsx"):
        open_table(workbook("t.csv", Data=TABLE))


def test_choosing_a_sheet():
    path = workbook(Empty=[], Data=TABLE, **{"Q1 2031": [["x"], [9], [], [8]]})
    assert rows(path) == ROWS
    assert "read the sheet 'Data'" in notes(path)
    assert column("t.xlsx#Q1 2031", "x") == [9, None, 8]
    assert rows(Source(url=path, sheet="data")) == ROWS
    with pytest.raises(SourceError, match=r"no sheet 'Date'\. Did you mean 'Data'"):
        open_table("t.xlsx#Date")
    with pytest.raises(SourceError, match="the sheet is empty"):
        open_table("t.xlsx#Empty")


def test_times_and_the_1904_date_system():
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    for row in [["at", "day"], [0.3125, 44196]]:
        book.active.append(row)
    book.active["A2"].number_format, book.active["B2"].number_format = "hh:mm", "yyyy-mm-dd"
    book.save("t.xlsx")
    assert rows("t.xlsx") == [{"at": time(7, 30), "day": date(2025, 1, 1)}]


def test_a_mixed_column_keeps_every_cell():
    cells = [1e-12, 12, True, date(2031, 1, 2), time(7, 30), timedelta(hours=30), "#N/A", " x"]
    texts = ["1e-12", "12", "true", "2031-01-02", "07:30:00", "30:00:00", "#N/A", " x"]
    assert column(workbook(Data=[["v"], *([cell] for cell in cells)]), "v") == texts


def test_late_text_and_errors_fail_their_type_alone():
    path = workbook(Data=[["day"], *[[date(2031, 1, 2)]] * 1500, ["soon"], ["#DIV/0!"]])
    found = checks(path, {"day": {"type": "date", "not_null": True}})
    assert failing_rows(found["type:day"]) == [1501, 1502]
    assert found["not_null:day"].outcome == "pass"


def test_midnight_fits_both_date_and_datetime():
    path = workbook(Data=[["at"], [datetime(2031, 1, 2)], [datetime(2031, 1, 2, 9, 30)]])
    assert failing_rows(checks(path, {"at": {"type": "datetime"}})["type:at"]) == []
    assert failing_rows(checks(path, {"at": {"type": "date"}})["type:at"]) == [2]


def test_a_formula_with_no_result_warns():
    outcome, found = flaws(workbook(Data=[["a", "b"], [1, "=A2+1"]]))
    assert (outcome, found[0][1][:21]) == ("warn", "cell B2 has a formula")


def test_a_stray_far_cell_is_refused_before_it_fills_memory():
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "a", 1
    book.save("t.xlsx")
    with pytest.raises(SourceError, match="stray value"):
        open_table("t.xlsx")


@pytest.mark.parametrize("kept", [0, 10, 2000])
def test_a_damaged_workbook_is_refused(write, kept):
    with open(workbook(Data=TABLE), "rb") as whole:
        path = write("cut.xlsx", whole.read(kept))
    with pytest.raises(SourceError, match=r"cut\.xlsx: (cannot read it as a workbook|.* is empty)"):
        open_table(path)


def test_a_workbook_with_no_path_and_no_extension():
    with open(workbook(Data=TABLE), "rb") as file:
        table = read_files([InMemory(file.read(), "up")], "up", Source(url="up"), CsvOptions())
    assert rows(table) == ROWS


def test_open_document():
    def cell(attributes, shown):
        return f"<table:table-cell {attributes}><text:p>{shown}</text:p></table:table-cell>"

    text = 'office:value-type="string"'
    error = f'{text} office:string-value="" calcext:value-type="error"'
    cells = [
        cell(text, "v"),
        cell('office:value-type="float" office:value="2"', "2,00"),
        cell('office:value-type="date" office:date-value="2031-01-02"', "2.1."),
        cell('office:value-type="time" office:time-value="PT07H30M00S"', "7:30"),
        cell(f'table:formula="of:=NA()" {error}', "#N/A"),
    ]
    body = "".join(f"<table:table-row>{each}</table:table-row>" for each in cells)
    with zipfile.ZipFile("t.ods", "w") as package:
        package.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        package.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        package.writestr(
            "content.xml",
            "<office:document-content><office:body><office:spreadsheet>"
            f'<table:table table:name="S">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert column("t.ods", "v") == ["2", "2031-01-02", "07:30:00", "#N/A"]
