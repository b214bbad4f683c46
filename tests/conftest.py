import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from tabvet.cli.main import cli as tabvet_cli

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


# No client may go looking for cloud credentials, or report home.
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true", "DO_NOT_TRACK": "1"}


def pytest_addoption(parser):
    parser.addoption("--services", default="", help="servers to test against, by name, or 'all'")


def pytest_collection_modifyitems(config, items):
    """A test marked `service("postgres")` runs only when that server is asked for."""
    asked = set(config.getoption("--services").replace(",", " ").split())
    needs = {item: {mark.args[0] for mark in item.iter_markers("service")} for item in items}
    if unknown := asked - {"all"} - set().union(*needs.values()):
        raise pytest.UsageError(f"no test needs {', '.join(unknown)}")
    left_out = {item for item in items if "all" not in asked and not needs[item] <= asked}
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    """Write text or bytes, exactly as given, to a path relative to the scratch folder."""

    def write(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def cli():
    """Run a command in this process. A traceback fails the test."""

    def run(*arguments, input=None):
        words = list(map(str, arguments))
        return CliRunner().invoke(tabvet_cli, words, input=input, catch_exceptions=False)

    return run
