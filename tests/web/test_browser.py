"""The app as a person uses it. Any script error or breach of the content policy fails a test."""

import json
import re
import threading
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect
from servers import browser

from tabvet.cleaning import ScanOptions
from tabvet.cleaning.findings import with_proposals
from tabvet.cleaning.fixes import Replace

pytestmark = pytest.mark.service("browser")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    with browser.serve() as chromium:
        yield chromium


@pytest.fixture
def visit(serve, chromium):
    context, errors = chromium.new_context(viewport={"width": 1280, "height": 720}), []
    context.on("weberror", lambda event: errors.append(event.error))
    context.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))

    def visit(app):
        page = context.new_page()
        page.goto(app.access.url)
        return page

    yield visit
    context.close()
    assert not errors


def finding(page, detector, column, risk=None):
    level = f".risk-{risk}" if risk else ""
    return page.locator(f'.finding{level}[data-detector="{detector}"][data-column="{column}"]')


def press(place, name):
    place.get_by_role("button", name=name, exact=isinstance(name, str)).click()


def fix_and_run(page, version):
    press(page, re.compile(r"Fix \d+ & run"))
    expect(page.locator(".version")).to_have_text(f"version {version}")
    expect(page.locator(".checklist > header")).to_contain_text("finding")


def expect_flash(page, row, text):
    cell = page.locator(f'.row[data-row="{row}"] .flash').filter(has_text=text)
    expect(cell).to_be_in_viewport(ratio=0.95)


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def test_a_dropped_file_is_scanned_and_each_fault_has_its_risk(serve, visit, people):
    page = visit(serve())
    expect(page.get_by_text("Drop a file here")).to_be_visible()
    drop = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "people.csv"));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
    }"""
    page.evaluate(drop, people.read_text())
    for detector, column, risk, verdict in [
        ("missing", "score", "low", "allow"),
        ("placeholder", "age", "medium", "pending"),
        ("label", "gender", "medium", "pending"),
        ("duplicate_id", "id", "high", "pending"),
    ]:
        row = finding(page, detector, column, risk)
        expect(row.locator(".badge")).to_have_text(risk)
        expect(row).to_have_attribute("data-verdict", verdict)
    expect(finding(page, "label", "gender").locator(".change")).to_have_text("MALE→Male")
    expect(page.locator('.row[data-row="12"] .suspect')).to_have_text("999")


def test_the_pin_lands_in_nested_json_lines_with_nulls(serve, visit, write):
    def record(n):
        kind = "ADMIN" if n in (140, 260) else None if n % 7 == 0 else ("admin", "guest")[n % 2]
        return {"n": n % 50, "user": None if n % 11 == 0 else {"kind": kind}}

    lines = write("events.jsonl", "".join(json.dumps(record(n)) + "\n" for n in range(1, 301)))
    page = visit(serve())
    page.locator("input[type=file]").set_input_files(lines)
    pin = finding(page, "label", "user.kind").locator(".pin")
    pin.click()
    expect_flash(page, 140, "ADMIN")
    page.get_by_role("columnheader", name="n", exact=True).click()
    pin.click()
    expect_flash(page, 260, "ADMIN")


def test_each_pin_cycles_by_itself(serve, visit, people):
    page = visit(serve(people))
    pin, other = (
        finding(page, *at).locator(".pin") for at in [("label", "gender"), ("placeholder", "age")]
    )
    for step, row in zip((1, 2, 3, 4, 1), (7, 61, 133, 199, 7), strict=True):
        expect(pin).to_have_attribute("title", f"Go to {step} of 4")
        pin.click()
        expect_flash(page, row, "MALE")
        expect(pin).to_have_text(f"{step} of 4")
    other.click()
    expect_flash(page, 12, "999")
    expect(pin).to_have_attribute("title", "Go to 2 of 4")


def test_a_pin_whose_row_is_not_there_says_so(serve, visit, people):
    app = serve(people)
    page = visit(app)
    press(finding(page, "placeholder", "age"), "Show only these rows")
    expect(page.get_by_role("rowheader")).to_have_text(["12", "150", "171"])
    pin = finding(page, "label", "gender").locator(".pin")
    pin.click()
    expect(page.get_by_role("status")).to_contain_text("Row 7 is not among")
    assert not page.locator(".flash").count()
    press(page, "Clear the filter")
    expect_flash(page, 7, "MALE")
    expect(page.locator(".flash")).to_have_count(0)

    scan, found = app.table().scan()
    app.table().apply(scan, {found["label", "gender"]["id"]: "allow"})
    pin.click()
    expect(page.get_by_role("status")).to_contain_text("That row is gone")
    assert not page.locator(".flash").count()


def test_two_rounds_of_allowing_and_skipping(serve, visit, people):
    page = visit(serve(people))
    press(finding(page, "label", "gender"), "Allow")
    press(finding(page, "label", "city"), "Skip")
    press(finding(page, "duplicate_id", "id"), "Skip")
    expect(page.get_by_role("button", name="Fix 2 & run")).to_be_enabled()
    fix_and_run(page, 1)
    expect(finding(page, "label", "gender")).to_have_count(0)
    expect(finding(page, "label", "city")).to_have_attribute("data-verdict", "skip")
    press(finding(page, "placeholder", "age"), "Allow")
    press(finding(page, "duplicate_id", "id"), "Allow")
    fix_and_run(page, 2)
    expect(page.locator(".size")).to_contain_text("199 rows")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    kept = [
        line for line in people.read_text().splitlines(True) if not line.startswith("1019,Male")
    ]
    cleaned = "".join(kept).replace("MALE", "Male").replace("n/a", "").replace(",999,", ",,")
    assert Path(download.value.path()).read_text() == cleaned
    tab(page, "Versions")
    expect(page.locator(".decisions tbody tr")).to_have_count(6)


def test_the_shield_stops_scans_and_is_remembered(serve, visit, people):
    shield = visit(serve()).get_by_role("switch")
    shield.click()
    expect(shield).not_to_be_checked()
    scans = []
    page = visit(serve(people, scanning={"advisor": lambda scan: scans.append(scan) or scan}))
    expect(page.locator(".version")).to_have_text("original")
    expect(page.locator(".checklist")).to_be_hidden()
    assert not scans
    for _ in range(2):
        press(page, "Scan")
        expect(finding(page, "label", "gender")).to_be_visible()
        press(page, "Close the checklist")


def test_a_fix_that_changes_nothing_makes_no_version(serve, visit, people):
    def idle(scan):
        (label,) = (each for each in scan.findings if each.column == "gender")
        fix = Replace(column="gender", values={"MALE": "MALE"})
        return replace(
            scan, findings=(replace(label, fix=fix, cells=with_proposals(label.cells, fix)),)
        )

    page = visit(serve(people, scanning={"advisor": idle}))
    press(page, "Allow")
    press(page, "Fix 1 & run")
    expect(page.get_by_role("status")).to_contain_text("changed nothing")
    expect(page.locator(".version")).to_have_text("original")


def test_warnings_and_high_risks_stay_pending_under_always_allow(serve, visit, people):
    app = serve(people, scanning={"options": ScanOptions(valid_ranges={"score": "0..97"})})
    for detector in ("outlier", "duplicate_id"):
        app.put("/api/always", json={"detector": detector, "allowed": True})
    page = visit(app)
    label = finding(page, "label", "gender")
    label.get_by_label("Always allow").check()
    expect(label).to_have_attribute("data-verdict", "allow")
    page.reload()
    expect(label).to_have_attribute("data-verdict", "allow")
    fix_and_run(page, 1)
    for risky in (
        finding(page, "outlier", "score", "warning"),
        finding(page, "duplicate_id", "id", "high"),
    ):
        expect(risky).to_have_attribute("data-verdict", "pending")
        expect(risky.get_by_label("Always allow")).to_have_count(0)
    press(page, "tabvet")
    press(page, "Revoke label")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(2)


def test_another_fix_can_be_chosen(serve, visit, people):
    page = visit(serve(people))
    empty = finding(page, "missing", "score", "warning")
    empty.get_by_label("Use another fix").select_option(index=1)
    chosen = page.locator(".finding:focus")
    expect(chosen.locator(".proposal")).to_contain_text("Fill with the mean")
    expect(chosen).to_have_attribute("data-verdict", "pending")


def test_undo(serve, visit, people):
    page = visit(serve(people))
    press(finding(page, "label", "gender"), "Allow")
    fix_and_run(page, 1)
    tab(page, "Versions")
    expect(page.get_by_role("region", name="Changed cells")).to_contain_text("MALE→Male")
    press(page, "Undo")
    expect(page.get_by_role("list", name="Timeline")).to_contain_text("undone")
    tab(page, "Data")
    expect(page.locator('.row[data-row="7"] .suspect')).to_have_text("MALE")


def test_markup_stays_text_on_every_tab(serve, visit, write):
    cell, name = "<i class=stray>x</i>", "<b class=stray>name</b>"
    page = visit(
        serve(
            write(
                "t.csv", f"n,{name}\n0, {cell}\n" + "".join(f"{n},{cell}\n" for n in range(1, 30))
            )
        )
    )
    expect(page.get_by_role("gridcell", name=cell).first).to_be_visible()
    expect(page.locator(".finding")).to_contain_text(name)
    assert not page.locator(".stray").count()
    fix_and_run(page, 1)
    tab(page, "Checks")
    press(page, "Infer and save a contract")
    for title in ("Checks", "Versions", "Profile"):
        tab(page, title)
        expect(page.locator(".report")).to_contain_text(name)
        assert not page.locator(".stray").count()
    expect(page.locator(".chart svg").first).to_be_attached()


def test_of_two_tabs_applying_at_once_one_wins(serve, visit, people, monkeypatch):
    from tabvet.web.workbench import Workbench

    both, apply = threading.Barrier(2, timeout=30), Workbench.working
    app = serve(people)
    pages = [visit(app), visit(app)]
    press(finding(pages[0], "label", "gender"), "Allow")
    press(finding(pages[1], "placeholder", "age"), "Allow")

    def together(bench):
        both.wait()
        monkeypatch.setattr(Workbench, "working", apply)
        return apply(bench)

    monkeypatch.setattr(Workbench, "working", together)
    for page in pages:
        press(page, "Fix 3 & run")
    for page in pages:
        expect(page.locator(".version")).to_have_text("version 1")
        expect(page.locator(".checklist > header")).to_contain_text("finding")
    assert sorted(page.get_by_text("nothing was applied").count() for page in pages) == [0, 1]
    assert len(app.table().get("/versions").json()["versions"]) == 2


def test_the_contract_is_checked_after_a_fix(serve, visit, people, write):
    columns = "{gender: {set: [Male, Female]}, city: {sensitive: true}}"
    write(
        "tabvet.yaml", f"version: 1\ntables: {{staff: {{source: people.csv, columns: {columns}}}}}"
    )
    page = visit(serve())
    press(page, re.compile("staff"))
    press(finding(page, "label", "gender"), "Allow")
    fix_and_run(page, 1)
    expect(page.locator(".outcome")).to_contain_text("The contract holds")
    assert "Oslo" not in page.content()


def test_the_keyboard_is_enough(serve, visit, people):
    page = visit(serve(people))
    expect(finding(page, "label", "gender")).to_be_visible()
    page.get_by_role("grid").focus()
    for key in ("ArrowDown", "ArrowUp", "Enter", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("rowheader").first).to_have_text("200")
    page.get_by_label("Go to row").fill("61")
    page.keyboard.press("Enter")
    expect(page.get_by_role("grid")).to_be_focused()
    for key in ("ArrowRight", "Enter", "a", "Control+Enter"):
        page.keyboard.press(key)
    expect(page.locator(".outcome")).to_contain_text("7 cells changed")


def test_a_table_too_tall_for_a_browser_scrolls_to_its_end(serve, visit, write):
    app = serve(write("tall.csv", "n\n" + "".join(f"{n}\n" for n in range(1, 1_200_001))))
    app.put("/api/settings", json={"auto_scan": False})
    page = visit(app)
    expect(page.locator(".size")).to_have_text("1,200,000 rows · 1 column")
    grid = page.get_by_role("grid")
    grid.hover()
    page.mouse.wheel(0, 300)
    expect(page.get_by_role("rowheader").first).to_have_text("11")
    grid.evaluate("grid => grid.scrollTop = grid.scrollHeight")
    expect(page.get_by_role("gridcell", name="1200000")).to_be_in_viewport(ratio=0.95)
    page.get_by_label("Go to row").fill("777,777")
    page.keyboard.press("Enter")
    expect_flash(page, 777777, "777777")


def test_an_unreadable_file_can_be_read_another_way(serve, visit, write):
    page = visit(serve())
    page.locator("input[type=file]").set_input_files(write("t.csv", b"drink\ncaf\xe9\n"))
    expect(page.get_by_text("This table cannot be read")).to_be_visible()
    page.get_by_label("Encoding").select_option("cp1252")
    press(page, "Read it this way")
    expect(page.get_by_role("gridcell")).to_have_text("café")


def test_a_workbook_has_a_menu_of_sheets_each_with_its_own_versions(serve, visit, tmp_path):
    book = openpyxl.Workbook()
    for sheet, city in ((book.active, " Oslo"), (book.create_sheet("Peru"), "Lima")):
        for row in (["n", "city"], [1, city]):
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    page = visit(serve())
    page.locator("input[type=file]").set_input_files(tmp_path / "book.xlsx")
    fix_and_run(page, 1)
    for sheet, city, version in (("Peru", "Lima", "original"), ("Sheet", "Oslo", "version 1")):
        page.get_by_role("combobox", name="Sheet").select_option(sheet)
        expect(page.get_by_role("gridcell", name=city)).to_be_visible()
        expect(page.locator(".version")).to_have_text(version)
        expect(page.locator("body")).not_to_contain_text("#NAME")
