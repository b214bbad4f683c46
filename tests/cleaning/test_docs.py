import re
import shlex
from pathlib import Path

import polars as pl

import tabvet
from tabvet.cleaning import DETECTORS

DOCS = Path(__file__).parents[2] / "docs"


def blocks(language):
    text = (DOCS / "cleaning.md").read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def test_the_examples_run(cli, write):
    sensors = write("sensors.csv", *blocks("csv"))
    for line in "".join(blocks("sh")).splitlines():
        _, *words = shlex.split(line, comments=True)
        assert cli(*words).exit_code == (words[0] == "scan"), line
    assert Path("again.csv").read_bytes() == Path("clean.csv").read_bytes()
    exec(*blocks("python"), {})
    replayed = tabvet.replay(write("r.yaml", *blocks("yaml")), pl.read_csv(sensors))
    assert replayed["city"][2] == "Bergen"


def test_each_detector_is_documented():
    text = (DOCS / "detectors.md").read_text(encoding="utf-8")
    assert [name for name in DETECTORS if f"| `{name}` |" not in text] == []
