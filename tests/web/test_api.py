import re
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tabvet
from tabvet.web.routes import ROUTES

HERE = Path(__file__).parent


def untouched(table):
    return table.get("/versions").json()["current"] == 0 and not table.get("/log").json()["entries"]


def test_a_round_of_fixes_and_its_undo(serve, people):
    original, table = people.read_bytes(), serve(people).table()
    scan, found = table.scan()
    label, age, trim = found["label", "gender"], found["placeholder", "age"], found["label", "city"]
    verdicts = {label["id"]: "allow", age["id"]: "skip"}
    version = table.apply(scan, verdicts, automatic=[trim["id"]]).json()["version"]
    cleaned = original.replace(b"MALE", b"Male").replace(b" Oslo", b"Oslo")
    download = table.get("/download", what=".csv")
    assert download.content == cleaned
    assert "people.clean.csv" in download.headers["content-disposition"]
    assert table.get("/changes", version=1, limit=1).json()["cells"] == [
        {"row": 7, "column": "gender", "before": "MALE", "after": "Male"}
    ]
    assert "low risk" in table.get("/download", what="log").text
    Path("recipe.yaml").write_bytes(table.get("/download", what="recipe").content)
    tabvet.replay("recipe.yaml", people, output="replayed.csv")
    assert Path("replayed.csv").read_bytes() == cleaned
    remaining = table.scan()[1]
    assert ("label", "gender") not in remaining
    assert remaining["placeholder", "age"]["skipped"]
    assert table.post("/locate", pin=label["id"]).status_code == 409
    assert table.post("/undo", digest=scan["digest"]).status_code == 409
    assert table.post("/undo", digest=version["digest"]).json()["current"] == 0
    assert table.get("/download", what=".csv").content == original == people.read_bytes()


@pytest.mark.parametrize("verdict", ["modify", "ALLOW", "", None, True])
def test_an_unknown_verdict_changes_nothing(serve, people, verdict):
    table = serve(people).table()
    scan, _ = table.scan()
    first, second = (each["id"] for each in scan["findings"][:2])
    assert table.apply(scan, {first: "allow", second: verdict}).status_code == 400
    assert untouched(table)


def test_a_stale_approval_changes_nothing(serve, people):
    table = serve(people).table()
    scan, found = table.scan()
    assert table.apply(scan, {"label-00000000": "allow"}).status_code == 409
    people.write_bytes(people.read_bytes().replace(b"1001,", b"7001,"))
    assert table.apply(scan, {found["label", "gender"]["id"]: "allow"}).status_code == 409
    assert untouched(table)
    assert table.column(0)[0] == "7001"


@pytest.mark.parametrize("verdict", ["allow", "skip"])
def test_of_equal_submits_one_counts(serve, people, verdict):
    table = serve(people).table()
    scan, found = table.scan()
    verdicts = {found["label", "gender"]["id"]: verdict}
    with ThreadPoolExecutor() as pool:
        statuses = pool.map(lambda _: table.apply(scan, verdicts).status_code, range(3))
    assert sorted(statuses) == [200, 409, 409]
    assert len(table.get("/log").json()["entries"]) == 1


def test_no_rule_approves_what_is_risky(serve, people):
    app = serve(people)
    table = app.table()
    scan, _ = table.scan()
    for detector in {each["detector"] for each in scan["findings"]}:
        app.put("/api/always", json={"detector": detector, "allowed": True})
    risky = [each["id"] for each in scan["findings"] if each["risk"] in ("high", "warning")]
    assert risky
    assert table.apply(scan, {}, automatic=risky).json() == {"decisions": [], "version": None}


def test_scans_queue_while_the_grid_answers(serve, people):
    entered, release, calls = threading.Event(), threading.Event(), []

    def slow(scan):
        calls.append(scan)
        entered.set()
        release.wait(30)
        return scan

    table = serve(people, scanning={"advisor": slow}).table()
    with ThreadPoolExecutor() as pool:
        scans = [pool.submit(table.scan) for _ in range(2)]
        assert entered.wait(30)
        assert table.get("/progress").json()["progress"]["stage"] == "scanning"
        assert table.column(0)[0] == "1001"
        release.set()
    assert scans[0].result() == scans[1].result()
    assert len(calls) == 1


def test_sensitive_values_reach_only_the_download(serve, people, write):
    table = serve(people).table()
    assert "Oslo" in table.column(3)
    write("tabvet.yaml", "version: 1\ntables: {p: {columns: {city: {sensitive: true, set: [x]}}}}")
    scan, found = table.scan()
    replies = [
        table.post("/scan"),
        table.post("/rows"),
        table.get("/profile"),
        table.get("/checks"),
    ]
    replies.append(table.apply(scan, {found["label", "city"]["id"]: "allow"}))
    replies += [table.get("/changes", version=1), table.get("/versions"), table.get("/log")]
    replies += [table.get("/download", what=what) for what in ("recipe", "log")]
    assert [each.url.path for each in replies if "Oslo" in each.text or each.is_error] == []
    assert table.column(0, search="Oslo") == []
    assert table.post("/rows", view={"sort": "city"}).status_code == 400
    assert table.app.put(table.base + "/reading", json={"csv": {"header": False}}).is_error
    assert "Oslo" in table.get("/download", what=".csv").text


def test_a_saved_contract_fits_the_cleaned_version(serve, people, write):
    other = "# ours\nversion: 1\ntables:\n  people: {columns: {a: {}, b: {}, city: SECRET}}\n"
    write("tabvet.yaml", other.replace("SECRET", "{sensitive: true}"))
    table = serve(people).table()
    assert table.get("/checks").json()["report"] is None
    scan, _ = table.scan()
    table.apply(scan, {}, automatic=[each["id"] for each in scan["findings"]])
    assert table.post("/contract").json()["table"] == "people_2"
    terms = tabvet.Contract.load("tabvet.yaml").tables["people_2"].spec
    assert (terms.source, terms.columns["score"].type) == ("people.csv", "int")
    assert terms.columns["city"].sensitive
    assert Path("tabvet.yaml").read_text().startswith("# ours")
    assert table.get("/checks").json()["report"]["outcome"] == "pass"
    assert table.post("/contract").status_code == 400


def test_checks_in_the_app_record_no_history(serve, people, write):
    write("tabvet.yaml", "version: 1\nhistory: true\ntables: {p: {source: people.csv}}")
    tabvet.check()
    table = serve(table="p").table()
    assert table.get("/checks").json()["report"]["outcome"] == "pass"
    history = table.get("/history").json()
    assert len(history["report"]["tables"][0]["runs"]) == 1
    assert "200" in history["html"]


def test_a_file_dropped_again_has_its_versions(serve, people):
    app = serve()
    table = app.table(app.upload("people.csv", people.read_bytes()).json()["id"])
    scan, found = table.scan()
    table.apply(scan, {found["label", "gender"]["id"]: "allow"})
    later = serve()
    (offer,) = later.get("/api/workspace").json()["tables"]
    assert later.upload("people.csv", people.read_bytes()).json()["id"] == offer["id"]
    assert later.table(offer["id"]).get("/versions").json()["current"] == 1


def test_stored_settings_open_and_newer_ones_are_refused(serve, write):
    app = serve()
    shutil.copy(HERE / "app-1.json", write(".tabvet/app.json", ""))
    assert app.get("/api/workspace").json()["auto_scan"] is False
    write(".tabvet/app.json", '{"version": 2}')
    assert "newer tabvet" in app.put("/api/settings", json={"auto_scan": True}).json()["error"]


def test_every_address_is_documented():
    page = (HERE.parents[1] / "docs" / "app.md").read_text(encoding="utf-8")
    served = {(method, route.path) for route in ROUTES for method in route.methods - {"HEAD"}}
    assert set(re.findall(r"^\| `([A-Z]+) /api([^`?]+)", page, re.M)) == served


def test_a_download_is_named_after_the_whole_of_the_file(serve, people):
    app = serve()
    table = app.table(app.upload("people.2024.csv", people.read_bytes()).json()["id"])
    headers = table.get("/download", what=".csv").headers
    assert 'filename="people.2024.clean.csv"' in headers["content-disposition"]


def test_masked_columns_cannot_be_unmasked_before_the_table_is_first_shown(serve, people, write):
    write("tabvet.yaml", "tables: {t: {columns: {city: {sensitive: true}}}}")
    app = serve()
    table = app.table(app.upload("people.csv", people.read_bytes()).json()["id"])
    assert app.put(f"{table.base}/reading", json={"csv": {"header": False}}).status_code == 400
    assert set(table.column(3)) == {None}
