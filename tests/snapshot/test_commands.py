import json
from pathlib import Path

import pytest

CONFIG = Path(".tabvet/config.yaml")
SAMPLE = Path(__file__).with_name("config-1.yaml")


def answer(result):
    return result.exit_code, json.loads(result.stdout)


def test_the_policy_comes_from_the_workspace(cli, write, as_input):
    given = json.dumps(as_input("id\n1\n1\n"))
    write("in.json", given)
    assert cli("snapshot", "in.json").exit_code == 0
    assert not CONFIG.parent.exists()
    assert answer(cli("config", "set", "snapshot.unique_columns", '["id"]')) == (0, ["id"])
    for arguments in ([], ["-"], ["in.json", "--json"]):
        status, report = answer(cli("snapshot", *arguments, input=given))
        assert (status, report["outcome"]) == (1, "fail")
    assert cli("config", "unset", "snapshot.unique_columns").exit_code == 0
    assert answer(cli("config", "get", "snapshot.unique_columns")) == (0, [])


def test_errors_are_json(cli, write, as_input):
    def refused(*arguments, given=""):
        status, reply = answer(cli("snapshot", *arguments, input=given))
        assert (status, list(reply), list(reply["error"])) == (2, ["error"], ["code", "message"])
        return reply["error"]["code"]

    assert refused() == refused("absent.json") == "INVALID_INPUT"
    assert refused(given=json.dumps(as_input("a,b\n1\n"))) == "DATA_INPUT_INVALID"
    assert refused(given=json.dumps(as_input("a\n1\n")) + " " * 2**20) == "DATA_INPUT_LIMIT"
    write(CONFIG, "snapshot: {max_rows: 0}")
    assert refused() == "DATA_CONFIG_INVALID"


@pytest.mark.parametrize(
    "change",
    [
        ("set", "snapshot.max_rows", "-1"),
        ("set", "snapshot.max_rows", "many"),
        ("set", "snapshot.max_row", "5"),
        ("set", "snapshot.__proto__", "{}"),
        ("set", "snapshot.numeric_ranges", '[{"column": "a", "min": NaN}]'),
        ("set", "lanes.a.tools", '["fix"]'),
        ("unset", "snapshot.max_row"),
        ("get", "snapshot.max_row"),
    ],
)
def test_a_bad_change_is_not_written(cli, write, change):
    write(CONFIG, SAMPLE.read_bytes())
    status, reply = answer(cli("config", *change))
    assert (status, reply["error"]["code"]) == (2, "DATA_CONFIG_INVALID")
    assert CONFIG.read_bytes() == SAMPLE.read_bytes()


def test_a_change_keeps_comments_and_awkward_values(cli, write):
    write(CONFIG, SAMPLE.read_bytes())
    names = ["007", "1e3", "2026-01-01", "NO", "null"]
    cli("config", "set", "snapshot.required_columns", json.dumps(names))
    policy = answer(cli("config", "get", "snapshot"))[1]
    assert policy["required_columns"] == names
    assert policy["numeric_ranges"] == [{"column": "score", "max": 1000, "min": 0.5}]
    assert "# what the importer can take" in CONFIG.read_text()


def test_a_bad_value_can_be_mended_but_a_newer_file_cannot(cli, write):
    write(CONFIG, "snapshot: {max_rows: 0}")
    assert answer(cli("config", "set", "snapshot.max_rows", "5")) == (0, 5)
    write(CONFIG, "version: 2")
    assert "newer tabvet" in cli("config", "set", "version", "1").stderr


def test_a_workspace_that_is_not_there_gives_no_default_policy(cli):
    assert cli("snapshot", "-c", "absent").exit_code == 2


@pytest.mark.parametrize(("name", "key"), [("input", "sources"), ("policy", "max_rows")])
def test_schemas(cli, name, key):
    assert key in answer(cli("snapshot", "--schema", name))[1]["properties"]
