import re
import shlex
from pathlib import Path

import polars as pl

PAGE = (Path(__file__).parents[2] / "docs" / "extract.md").read_text(encoding="utf-8")


def test_the_examples_run(cli):
    (_, session), (_, code) = re.findall(r"```(\w+)\n(.*?)```", PAGE, re.S)
    pl.DataFrame({"id": range(250_000), "quantity": 1}).write_csv("orders.csv")
    command, _, shown = session.partition("\n")
    assert cli(*shlex.split(command)[2:]).stdout == shown
    exec(code, names := {})
    assert pl.read_parquet(names["extraction"].paths)["id"].to_list() == [1, 2, 3]
