import json
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import tabvet
from tabvet.agent.bounding import MAX_REPLY_BYTES, bounded

UNIQUE = {"snapshot": {"unique_columns": ["id"]}}
DENIED = "PERMISSION_DENIED"


def code(reply):
    return reply.get("error", {}).get("code")


def receipts(cli, *options):
    return json.loads(cli("receipts", "--json", *options).stdout)["receipts"]


def test_a_caller_cannot_change_the_policy(host, cli, snapshot):
    running = host(UNIQUE)
    cli("config", "unset", "snapshot")
    report = running.call("data_check", snapshot)
    assert report == tabvet.check_snapshot(snapshot, UNIQUE["snapshot"])
    assert code(running.call("data_check", snapshot | {"pack_config": {}})) == "INVALID_INPUT"
    assert code(running.call("check", {"contract": "other.yaml"})) == "INVALID_INPUT"
    assert code(running.call("fix", {})) == "UNKNOWN_TOOL"


def test_each_call_leaves_a_receipt_with_no_cell_in_it(host, cli, snapshot):
    running = host(UNIQUE, task="review", run="7", tools=["data_check"])
    report = running.call("data_check", snapshot)
    running.call("profile", {})
    running.call("data_check", {})
    running.close()
    assert code(running.call("data_check", snapshot)) == "HOST_CLOSED"
    kept = receipts(cli)
    assert [each["outcome"] for each in kept] == ["fail", "denied", "error", "denied"]
    assert {(each["task"], each["run"]) for each in kept} == {("review", "7")}
    assert kept[0]["policy_digest"] == report["configuration_digest"]
    assert [each["isolation"] and each["isolation"]["network"] for each in kept[:2]] == [
        "off",
        None,
    ]
    assert "secret" not in Path(".tabvet/receipts.jsonl").read_text()
    assert len(cli("receipts", "--last", 3).stdout.splitlines()) == 3

    def verify(report, *options):
        text = json.dumps(report, indent=2, sort_keys=True)
        return cli("receipts", "--verify", "-", *options, input=text).exit_code

    assert verify(report) == verify(report, "--id", kept[0]["id"]) == 0
    assert verify(report | {"outcome": "pass"}) == verify(report, "--id", kept[1]["id"]) == 1
    assert verify(report, "--id", "absent") == 2


def test_stored_receipts_outlast_a_torn_line_but_not_a_newer_version(host, cli, write):
    sample = Path(__file__).with_name("receipts-1.jsonl").read_text()
    write(".tabvet/receipts.jsonl", sample + sample[:40])
    host().call("fix")
    assert [each["tool"] for each in receipts(cli)] == ["data_check", "fix"]
    write(".tabvet/receipts.jsonl", sample.replace('"version":1', '"version":2'))
    assert "newer tabvet" in cli("receipts").stderr


def test_no_reply_without_a_receipt(host, write):
    write(".tabvet/receipts.jsonl/in-the-way", "")
    with pytest.raises(tabvet.TabvetError, match="reply is withheld"):
        host().call("fix")


@pytest.mark.parametrize(
    ("config", "task"),
    [
        ({"workspace": {"tools": []}}, {}),
        ({"workspace": {"paths": []}}, {}),
        ({"lanes": {"a": {"tools": ["check"]}}}, {"lane": "a"}),
        ({"lanes": {"default": {"paths": ["data"]}}}, {"paths": ["database"]}),
        ({"tools": {"data_check": {"paths": []}}}, {}),
        ({"deny": [{"tool": "data_check"}]}, {}),
        ({"lanes": {"a": {}}, "deny": [{"lane": "a"}]}, {"lane": "a"}),
        ({}, {"tools": []}),
        ({}, {"paths": []}),
        ({}, {"paths": ["../outside.csv"]}),
    ],
)
def test_any_level_can_deny(host, snapshot, config, task):
    running = host(config, **task)
    assert code(running.call("data_check", snapshot)) == DENIED
    assert "data_check" not in running.tools


def test_where_there_are_lanes_one_must_be_chosen(host):
    with pytest.raises(tabvet.TabvetError, match="Choose with --lane: reviewer"):
        host({"lanes": {"reviewer": {}}})


@pytest.mark.parametrize(
    "path",
    [
        "../outside.csv",
        "link.csv",
        "linked",
        "../*.csv",
        ".env",
        "-",
        "${HOME}/a.csv",
        "s3://b/a.csv",
    ],
)
def test_a_caller_cannot_leave_the_workspace(host, write, path):
    write(".env", "KEY=secret")
    Path("linked").mkdir()
    for link in ("link.csv", "linked/a.csv"):
        Path(link).symlink_to(Path("../outside.csv").resolve())
    assert code(host().call("profile", {"path": path})) == DENIED


def test_the_contract_cannot_lead_out_either(host, write):
    rule = "{rule: foreign_key, columns: [n], references: {table: b, columns: [n]}}"
    tables = f"a: {{source: data/plain.csv, rules: [{rule}]}}, b: {{source: ../outside.csv}}"
    write("tabvet.yaml", f"tables: {{{tables}}}")
    running = host()
    assert code(running.call("check", {"table": "a"})) == DENIED
    assert code(running.call("infer", {"table": "b"})) == DENIED


def test_a_scope_narrower_than_the_workspace(host, write):
    write("top.csv", "n\n1\n")
    write("data/hr/pay.csv", "n\n1\n")
    running = host({"deny": [{"path": "data/hr"}]}, paths=["data"])
    paths = ("data/plain.csv", "top.csv", "data/h*/*.csv")
    assert [code(running.call("infer", {"path": path})) for path in paths] == [None, DENIED, DENIED]


def test_sensitive_values_are_in_no_reply(host):
    running = host()
    for tool in ("check", "profile", "infer", "scan"):
        reply = running.call(tool, {"path": "data/peop*.csv"})
        assert (code(reply), "secret" in json.dumps(reply)) == (None, False)
    assert code(running.call("check", {"path": "data/people.csv", "table": "notes"})) == DENIED


def test_a_fix_is_for_a_person_to_run(host, cli):
    running = host()
    running.call("check", {"table": "people"})
    findings = running.call("scan", {"table": "people"})["findings"]
    assert {path.stem for path in Path(".tabvet").iterdir()} == {".gitignore", "receipts"}
    finding = next(each for each in findings if each["column"] == "city")
    _, *command = shlex.split(finding["approve_with"])
    cli(*command, "-o", "clean.csv")
    assert "paris " not in Path("clean.csv").read_text()
    assert code(running.call("scan", {"table": "people"})) is None


def test_a_call_that_overruns_is_stopped(host, snapshot):
    running = host({"tools": {"data_check": {"seconds": 0.001}}})
    snapshot["sources"][0]["content"] = "id\n" + f"{'x' * 99}\n" * 10_000
    assert [code(running.call("data_check", snapshot)) for _ in range(2)] == ["TIME_LIMIT"] * 2


def test_a_long_reply_is_cut_and_says_so():
    reply = bounded({"rows": 9, "checks": [{"value": "x" * 5000}] * 1000})
    assert len(json.dumps(reply, ensure_ascii=False).encode()) < MAX_REPLY_BYTES
    assert (reply["rows"], len(reply["checks"]), reply["omitted"]) == (9, 64, {"checks": 936})


def test_a_database_file_in_the_contract_needs_no_network(host, write):
    for path in ("in.sqlite", "../out.sqlite"):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript("create table t (n int); insert into t values (1)")
    table = "{source: {url: 'sqlite:///%s', table: t}, columns: {n: {min: 2}}}"
    write("tabvet.yaml", f"tables: {{a: {table % 'in.sqlite'}, b: {table % '../out.sqlite'}}}")
    assert host().call("check", {"table": "a"})["outcome"] == "fail"
    assert host().call("check", {"table": "b"})["error"]["code"] == "PERMISSION_DENIED"


def test_a_call_that_cannot_start_leaves_a_receipt(host, monkeypatch):
    assert host().answer(None).receipt.error == "UNKNOWN_TOOL"
    monkeypatch.setattr("tempfile.tempdir", "absent")
    assert host().answer("check").receipt.error == "TOOL_FAILED"
