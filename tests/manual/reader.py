"""Follows a page from top to bottom in one folder, as a reader would."""

import doctest
import json
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from servers.launch import free_port

import tabvet

# What the tests cannot run, by how it begins, and why.
NOT_RUN = {
    "make ": "it builds an environment, and CI runs it",
    "pytest ": "it is these tests",
    "TABVET_FUZZ_SECONDS=": "likewise",
    "TABVET_FAULTS=": "likewise",
    "pip install ": "it needs a package index; `--services wheel` installs tabvet",
    "python benchmarks/": "it needs data that is not part of tabvet",
    "dbt run": "it needs dbt; the rest of its line runs",
    "tabvet check 's3://": "it needs a bucket; `--services s3` checks such a glob",
    'tabvet infer "mongodb://': "it needs a server; `--services mongodb` reads a collection",
    "export LAKECTL_": "it needs a lakeFS account",
    "tabvet fix sensors.csv --yes --store": "likewise; tests/cleaning has it against a fake",
}


def examples(text):
    """Each fenced block, and each indented example of a rule, with its language."""
    found = re.findall(r"^```(\w*)\n((?s:.*?))^```|^    (\{rule: .*)", text, re.M)
    return [("rule", rule) if rule else (language, block) for language, block, rule in found]


def require_shown(shown, printed):
    """In what a page shows, `...` is anything."""
    expected = shown.replace("...\n", "...")
    assert doctest.OutputChecker().check_output(expected, printed, doctest.ELLIPSIS), printed


def require_part(shown, real):
    """JSON on a page may leave out keys and items, and cut texts short."""
    if isinstance(shown, dict):
        for key, value in shown.items():
            require_part(value, real[key])
    elif isinstance(shown, list):
        for item in shown:
            assert any(_is_part(item, each) for each in real), (item, real)
    elif not (isinstance(shown, str) and shown.endswith(("...", "…"))):
        assert shown == real


def _is_part(shown, real):
    try:
        require_part(shown, real)
    except (AssertionError, KeyError):
        return False
    return True


class Reader(ExitStack):
    """It has a method for each language. A block that means something else is in `special`."""

    def __init__(self, cli, monkeypatch):
        super().__init__()
        self.cli, self.monkeypatch = cli, monkeypatch
        self.special = {}  # by a pattern that a block matches, what to do with it
        self.replaced = {}  # by a placeholder on the page, what it stands for here
        self.names = {}  # of the page's Python

    def follow(self, text):
        for language, block in examples(text):
            for placeholder, value in self.replaced.items():
                block = block.replace(placeholder, value)
            handlers = (do for like, do in self.special.items() if re.search(like, block, re.M))
            handle = next(handlers, None) or getattr(self, language, None)
            assert handle, f"say in test_examples.py how to run this:\n{block}"
            print(block)
            handle(block)

    def console(self, session):
        """Where a command is followed by output, that must be what it prints."""
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
            printed = self.run(command)
            if shown:
                require_shown(shown, printed)

    def sh(self, script):
        for line in script.splitlines():
            for command in line.split(" && "):
                self.run(command)

    def python(self, code):
        exec(code, self.names)

    def yaml(self, text):
        """A contract becomes the folder's, and all its checks must be able to run."""
        Path("tabvet.yaml").write_text(text, "utf-8")
        for name, terms in tabvet.Contract.load().tables.items():
            source = terms.spec.location
            # A file stands in for a server.
            data = f"{name}.csv" if source is None or "://" in source.url else None
            report = tabvet.check(data, table=name, record=False, variables={"region": "EU"})
            assert report.exit_code() != 2, report
            assert "fail" not in [each.outcome for each in report.checks if each.rule == "schema"]

    def run(self, command):
        """Its standard output. Exit 1 is a verdict on the data, and no fault of the example."""
        if command.startswith(tuple(NOT_RUN)):
            return ""
        feeder, _, command = command.rpartition(" | ")
        fed = feeder and subprocess.run(feeder, shell=True, check=True, capture_output=True).stdout
        program, *words = shlex.split(command, comments=True)
        if program == "curl":
            return self._fetch(*words)
        assert program == "tabvet", f"run this, or list it in NOT_RUN: {command}"
        if words[0] == "ui":
            return self._serve(words)
        result = self.cli(*words, input=fed or None)
        allowed = (1,) if "exits 1" in command else (0, 1)
        assert result.exit_code in allowed, f"{command}\n{result.output}"
        return result.stdout

    def _serve(self, words):
        """The app stays up for the page's later requests."""
        if "--port" in words:
            words[words.index("--port") + 1] = str(free_port())
        command = [sys.executable, "-m", "tabvet", *words, "--json", "--no-open"]
        app = self.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self.callback(app.kill)
        self._app = json.loads(app.stdout.readline())
        return self._app["url"]

    def _fetch(self, flag, header, url):
        assert flag == "-H"
        name, value = header.replace("$TOKEN", self._app["token"]).split(": ")
        url = re.sub(r"//127\.0\.0\.1:[0-9]+", f"//127.0.0.1:{self._app['port']}", url)
        with build_opener(ProxyHandler({})).open(Request(url, headers={name: value})) as reply:
            return reply.read().decode()
