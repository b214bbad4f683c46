import json
import re
import shlex
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "agents.md").read_text(encoding="utf-8")


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.S)[1]


def test_the_library_example():
    exec(block("python"), names := {})
    assert names["report"]["outcome"] == "pass"


def test_the_commands(cli):
    *settings, piped = map(shlex.split, block("sh").splitlines())
    assert [cli(*words[1:]).exit_code for words in settings] == [0, 0]
    report = json.loads(cli(piped[-1], input=piped[2]).stdout)
    assert [each["outcome"] for each in report["sources"][0]["checks"]] == ["pass", "pass"]


def test_the_scopes_and_the_clients_command(cli, write):
    write(".tabvet/config.yaml", block("yaml"))
    words = json.loads(block("json"))["mcpServers"]["tabvet"]["args"]
    listed = cli(*words[:-1], ".", "--lane", "reviewer", "--json")
    assert json.loads(listed.stdout) == {"tools": ["data_check", "check", "profile"]}
