import json
import os
import re
import subprocess
import sys
from pathlib import Path

import click
import pytest

import tabvet
from tabvet.cli.main import cli as root


def commands(group=root, words=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*words, name))
        else:
            yield (*words, name)


def process(*arguments, env=None, **options):
    words = [sys.executable, "-m", "tabvet", *arguments]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run(words, env=os.environ | (env or {}), **options)


@pytest.fixture
def orders(write):
    write("tabvet.yaml", "tables: {orders: {source: o.csv, columns: {n: {type: int, min: 0}}}}")
    return lambda cell: write("o.csv", f"n\n1\n{cell}\n")


def test_version(cli):
    assert cli("--version").stdout == f"tabvet {tabvet.__version__}\n"


@pytest.mark.parametrize("words", list(commands()), ids=" ".join)
def test_every_command_has_examples_and_quiet(cli, words):
    text = cli(*words, "--help").stdout
    assert "--quiet" in text
    assert f"tabvet {words[0]}" in text.partition("Example")[2]


@pytest.mark.parametrize("words", [("-q", "check"), ("check", "--quiet")])
def test_quiet_leaves_only_what_is_wrong(cli, orders, words):
    orders(2)
    assert cli(*words).output == ""
    assert json.loads(cli(*words, "--json").stdout)["outcome"] == "pass"
    orders(-2)
    result = cli(*words)
    assert (result.exit_code, result.stderr) == (1, "")
    assert "range:n" in result.stdout
    assert "pass" not in result.stdout


def test_no_color_is_obeyed_on_a_terminal(orders):
    pty = pytest.importorskip("pty")
    orders(-2)

    def on_a_terminal(no_color, *arguments):
        reader, terminal = pty.openpty()
        process(*arguments, env={"NO_COLOR": no_color}, stdout=terminal, stderr=terminal)
        with open(reader, "rb", buffering=0) as screen, open(terminal, "wb"):
            return screen.read(1 << 16)

    assert b"\x1b[31m" in on_a_terminal("", "check")
    assert b"\x1b[31m" not in on_a_terminal("1", "check")
    assert b"\x1b" not in on_a_terminal("1", "check", "-c", "nowhere.yaml")


@pytest.mark.parametrize(("cell", "verdict"), [(2, 0), (-2, 1)])
def test_a_closed_pipe_keeps_the_verdict(orders, cell, verdict):
    orders(cell)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        done = process("check", "-q", "--json", stdout=closed)
    assert (done.returncode, done.stderr) == (verdict, b"")


def test_text_survives_a_narrow_code_page(orders):
    orders("東京")
    done = process("check", env={"PYTHONIOENCODING": "cp1252"})
    assert (done.returncode, rb"\u6771" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("tabvet che", "plain,check"),
        ("tabvet check --table or", "plain,orders"),
        ("tabvet check o", "file,o"),
        ("tabvet rules uniq", "plain,unique"),
    ],
)
def test_completion(cli, orders, monkeypatch, typed, offered):
    assert "_TABVET_COMPLETE=bash_complete" in cli("completion", "bash").stdout
    monkeypatch.setenv("_CLI_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", typed)
    monkeypatch.setenv("COMP_CWORD", str(typed.count(" ")))
    assert cli().stdout.split() == [offered]


def test_rules_lists_and_explains(cli):
    assert "No key repeats." in cli("rules").stdout
    assert json.loads(cli("rules", "set", "--json").stdout)["required"] == ["column", "values"]
    assert "Did you mean 'unique'" in cli("rules", "uniqe").stderr


def test_select_runs_only_some_checks(cli, orders):
    orders(-2)
    assert [cli("check", "--select", each).exit_code for each in ("type", "range:*")] == [0, 1]


def test_init_pins_tables_and_leaves_pinned_ones_alone(cli, write):
    write("orders.csv", "id\n1\n")
    write("deep/people.jsonl", '{"name": "Zoë"}\n')
    for other in ("package.json", "notes.txt", ".hidden/x.csv", "node_modules/y.csv"):
        write(other, '{"a": 1}\n')
    write("broken.parquet", "no")
    write("ragged.csv", "a,b\n1,2\n3\n4,5\n")
    said = cli("init").stderr
    assert "left out broken.parquet" in said
    assert "left out ragged.csv:3" in said
    assert list(tabvet.Contract.load().tables) == ["orders", "people"]
    assert cli("check").exit_code == 0
    before = Path("tabvet.yaml").read_text()
    write("orders.csv", "id\nx\n")
    assert "unchanged" in cli("init").stderr
    assert Path("tabvet.yaml").read_text() == before


def test_init_with_nothing_to_pin(cli):
    assert (cli("init").exit_code, Path("tabvet.yaml").exists()) == (2, False)


def test_help_lists_each_command_once_and_whole(cli):
    text = cli("--help").stdout.partition("Check:")[2]
    named = [line.split()[0] for line in text.splitlines() if re.match(r"  \w", line)]
    assert sorted(named) == root.list_commands(click.Context(root))
    assert "..." not in text


def test_an_unknown_format_is_refused_before_a_run_is_recorded(cli, write):
    write("tabvet.yaml", "history: true\ntables: {t: {source: t.csv}}")
    write("t.csv", "n\n1\n")
    result = cli("check", "--format", "pdf")
    assert (result.exit_code, "'markdown'" in result.stderr) == (2, True)
    assert tabvet.history().tables[0].runs == ()
