"""Writers that are killed, run out of space, or meet each other."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tabvet
from tabvet.model import files

# A limit on file size stands in for a full disk.
WITH_LITTLE_SPACE = """
import resource, sys
from click.testing import CliRunner
from tabvet.cli.main import cli
resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))
for command in sys.argv[1:]:
    result = CliRunner().invoke(cli, command.split(), catch_exceptions=False)
    assert result.exit_code == 2 and "cannot write" in result.stderr, (command, result.output)
"""
KILLED_WHILE_WRITING = """
import os, pathlib
from tabvet.model.files import replacing
with replacing(pathlib.Path("out.csv")) as draft:
    draft.write_text("half")
    os._exit(9)
"""


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on file size")
def test_a_full_disk_changes_nothing(write):
    write("t.csv", "n\n1\n" + "".join(f"-{n}\n" for n in range(1, 50)))
    write("t.json", '[{"n": 1}, {"n": -1}]')
    write("wide.csv", ",".join(f"c{n}" for n in range(50)) + "\n")
    write("tabvet.yaml", "tables: {t: {source: t.csv, columns: {n: {type: int, min: 0}}}}\n")
    for name in ("out/passed.csv", "out/quarantined.csv", "f.csv"):
        write(name, "from an earlier run")
    before = everything()
    commands = ["infer wide.csv --put", "check --split out", "check t.json --split out"]
    commands += [f"check --failed-rows f.{suffix}" for suffix in ("csv", "jsonl", "parquet")]
    subprocess.run([sys.executable, "-B", "-c", WITH_LITTLE_SPACE, *commands], check=True)
    assert everything() == before


def test_a_killed_writer_leaves_the_old_file_and_its_draft_is_swept(write):
    target = write("out.csv", "old")
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING], check=False)
    assert (target.read_text(), b"half" in everything().values()) == ("old", True)
    files.write_text(target, "new")
    assert everything() == {target: b"new"}


def test_writers_of_one_contract_all_get_their_table_in(write):
    data = [write(f"t{n}.csv", "a\n1\n") for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda path: tabvet.infer(path, put=True), data))
    assert sorted(tabvet.Contract.load().tables) == [path.stem for path in data]
    assert everything().keys() == {*data, Path("tabvet.yaml")}
