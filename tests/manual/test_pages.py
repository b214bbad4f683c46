import re

import click
import pytest

from manual import PAGES, ROOT
from tabvet.cleaning import DETECTORS
from tabvet.cli.main import cli as commands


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


def test_each_detector_is_documented():
    text = PAGES["detectors.md"].read_text("utf-8")
    assert [name for name in DETECTORS if f"| `{name}` |" not in text] == []
