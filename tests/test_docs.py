"""The manual stays true. Pages whose examples need more than the shop have their own tests."""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

import tabvet
from tabvet.cli.main import cli as commands
from tabvet.contract.document import read_yaml

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)


def replay(session, cli):
    """Run each `$ tabvet` line. What follows it must be its output, where `...` is anything."""
    for command, shown in re.findall(r"^\$ tabvet (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        result = cli(*shlex.split(command))
        assert result.exit_code in (0, 1), result.output
        expected = shown.replace("...\n", "...")
        assert doctest.OutputChecker().check_output(expected, result.stdout, doctest.ELLIPSIS), (
            result.stdout
        )


def test_the_tutorial(cli, write):
    for name in ("orders.csv", "orders_dirty.csv"):
        shutil.copy(ROOT / "examples/shop" / name, name)
    for language, text in blocks("tutorial.md"):
        replay(text, cli) if language == "console" else write("tabvet.yaml", text)
    assert Path("sorted/quarantined.csv").read_text().count("\n") == 1 + 4


@pytest.mark.parametrize("page", ["README.md", "checking.md", "contract.md"])
def test_examples_on_the_shop(page, cli):
    shutil.copytree(ROOT / "examples", "examples")
    runnable = [block for block in blocks(page) if block[0] in ("console", "python")]
    assert runnable
    for language, text in runnable:
        replay(text, cli) if language == "console" else exec(text, {})


@pytest.mark.parametrize("page", PAGES)
def test_every_contract_loads(page):
    for language, text in blocks(page):
        if language == "yaml" and re.search("^tables:", text, re.M):
            assert tabvet.Contract(read_yaml(text, page)[0]).tables


@pytest.mark.parametrize("page", PAGES)
def test_every_command_and_flag_exists(page):
    text = PAGES[page].read_text("utf-8")
    for name, rest in re.findall(r"(?:^|^\$ |`)tabvet ([a-z]+)([^`\n|#]*)", text, re.M):
        command = commands.get_command(click.Context(commands), name)
        if command is None:
            assert f"`tabvet {name}" not in text
            continue
        family = [command, *getattr(command, "commands", {}).values()]
        known = {
            flag for each in family for p in each.params for flag in (*p.opts, *p.secondary_opts)
        }
        assert set(re.findall(r"(?<= )--[a-z][a-z-]*", rest)) <= {*known, "--help"}, name


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")
    ):
        linked = PAGES[page].parent / target if target else PAGES[page]
        assert linked.exists()
        if anchor:
            titles = re.findall("^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_lists_every_page():
    readme = PAGES["README.md"].read_text("utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
