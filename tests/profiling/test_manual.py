import re
import shlex
import shutil
from pathlib import Path

import pytest

import tabvet
from tabvet.contract.document import read_yaml

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["profiling", "comparing", "analytics", "packs"])
def test_the_examples_run(page, cli):
    shutil.copytree(ROOT / "examples", "examples")
    text, names = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        elif language == "yaml":
            assert tabvet.Contract(read_yaml(code, page)[0]).tables
        elif language == "sh":
            assert {cli(*shlex.split(line)[1:]).exit_code for line in code.splitlines()} == {0}
