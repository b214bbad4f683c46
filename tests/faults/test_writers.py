"""Everything that writes: killed at random moments, short of space, and run several at once.

`TABVET_FAULTS=200 pytest tests/faults` tries that many kills and disk sizes on each.
"""

import hashlib
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it forks with Polars loaded")

TRIES = int(os.environ.get("TABVET_FAULTS", 2))
CONTRACT = """\
history: true
tables:
  t:
    source: t.csv
    columns:
      id: {type: int, unique: true, min: 3}
      day: {type: date}
"""
RECIPE = "{version: 1, steps: [{id: spaces, risk: low, fix: {op: trim, column: city}}]}"
SUITE = '{"name": "imported", "fields": [{"name": "id", "type": "integer"}]}'
AT = "--at 2031-01-09"
CHECK = f"check {AT} --no-record"
PACK = """import tabvet
with tabvet.Pack(configs={"source_conf": {"source": "t.csv"}}) as pack:
    rows = tabvet.analytics.row_count(pack.scan("source"))
    pack.metrics.add("rows", rows)
    pack.figures.declare_measure(f"m{rows}")
"""
SINK = """import tabvet
tabvet.analytics.sink(tabvet.open("t.csv").scan(), "out", max_rows_per_file=10)
"""


class Writer(NamedTuple):
    command: str
    earlier: str | None = None  # run on yesterday's data; by default, the command itself
    first: str | None = None  # run on today's, before the command
    key: str | None = None  # of a set of files: the one that says that the set is whole
    later: str | None = None  # the next write, if the command cannot be repeated


WRITERS = {
    "reports": Writer(f"{CHECK} -o r.json -o out/r.xml"),
    "failed rows": Writer(f"{CHECK} --failed-rows failed.parquet"),
    "split": Writer(f"{CHECK} --split out", key="out/passed.csv"),
    "record": Writer(f"check {AT}", earlier="check --at 2031-01-08"),
    "first record": Writer(f"check {AT}", earlier=""),
    "backfill": Writer("history backfill --by day", earlier="check --at 2031-01-08"),
    "prune": Writer("history prune --keep 0", earlier="check --at 2031-01-08"),
    "infer": Writer("infer t.csv --put --ranges"),
    "import": Writer("import schema.json --put --replace", earlier=""),
    "export": Writer("export -o t.odcs.yaml", earlier=""),
    "config": Writer("config set snapshot.max_rows 5", earlier="config set snapshot.max_rows 4"),
    "extract": Writer("extract t.csv -o out --chunk-rows 10", key="out/file_t_part_1.parquet"),
    "sink": Writer(SINK, key="out/part_00001.parquet"),
    "profile": Writer(f"profile t.csv {AT} -o p.json"),
    "diff": Writer("diff t.csv other.csv --key id -o d.json"),
    "fix": Writer("fix t.csv --yes -o clean.csv --recipe saved.yaml"),
    "repoint": Writer("fix t.csv --yes --repoint", earlier=""),
    "replay": Writer("replay recipe.yaml t.csv -o clean.parquet"),
    "undo": Writer("undo t.csv", "", "fix t.csv --yes --repoint", later="fix t.csv -y --repoint"),
    "always": Writer("always label", earlier="always format"),
    "pack new": Writer("pack new .", earlier="", key="main.py", later=f"{CHECK} -o r.json"),
    "pack results": Writer(PACK, key="metrics.json"),
}


@pytest.fixture(scope="module")
def forker():
    script = Path(__file__).with_name("forker.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script], **pipes) as process:
        yield process


class Trial:
    """A workspace before a command and after it, and fresh copies of it to do harm in."""

    def __init__(self, writer, forker, home):
        self.writer, self._forker, self._start, self.folder = writer, forker, home / "a", home / "b"
        (self.folder / "tmp").mkdir(parents=True)
        given = {"tabvet.yaml": CONTRACT, "recipe.yaml": RECIPE, "schema.json": SUITE}
        for name, text in (given | {"other.csv": table(0, 9), "t.csv": table(0, 40)}).items():
            (self.folder / name).write_text(text)
        self.complete(writer.command if writer.earlier is None else writer.earlier)
        (self.folder / "t.csv").write_text(table(2, 27))
        self.complete(writer.first)
        shutil.copytree(self.folder, self._start)
        self.before = stored(self.folder)
        self.ending = self.complete(writer.command)
        self.after = stored(self.folder)
        assert self.before != self.after

    def reset(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self._start, self.folder)

    def run(self, command, times=1, **harm):
        jobs = [{"command": command, "folder": str(self.folder), **harm}] * times
        print(json.dumps(jobs), file=self._forker.stdin, flush=True)
        endings = json.loads(self._forker.stdout.readline())
        assert not any("Traceback" in each["errors"] for each in endings), endings[0]["errors"]
        return endings

    def complete(self, command):
        if not command:
            return None
        (ending,) = self.run(command)
        assert ending["exit"] in (0, 1), ending["errors"]
        return ending

    def require_old_or_new(self):
        """Each file and each store is one or the other, and a set of files is never a mix."""
        found, states = stored(self.folder), (self.before, self.after)
        if self.writer.key is None:
            for name in {*found, *self.before}:
                assert found.get(name) in [state.get(name) for state in states], name
        elif self.writer.key in found:
            assert found in states
        else:
            assert any(found.items() <= state.items() for state in states)
        return found


def table(start, stop):
    rows = (f"{n},2031-01-0{n % 4 + 1},{' ' * (n == 7)}Oslo\n" for n in range(start, stop))
    return "id,day,city\n" + "".join(rows)


def stored(folder):
    """What a user has: each file that shows, and the size of each store."""
    found = {}
    for path in folder.rglob("*"):
        name = unnumbered(str(path.relative_to(folder)))
        if path.suffix == ".sqlite":
            found |= {name: held} if (held := records(path)) else {}
        elif name == ".tabvet/config.yaml" or not re.search(r"(^|/)\.|^tmp", name):
            found |= {name: unnumbered(path.read_text("latin-1"))} if path.is_file() else {}
    return found


def unnumbered(text):
    return re.sub("cleaned-[0-9a-f]+", "cleaned", text)


def records(store):
    with closing(sqlite3.connect(store)) as connection:
        ask = connection.execute
        assert ask("pragma integrity_check").fetchall() == [("ok",)]
        tables = [name for (name,) in ask("select name from sqlite_master where type = 'table'")]
        for (details,) in ask("select details from versions") if "versions" in tables else ():
            version = json.loads(details)
            file = store.parents[1] / version["file"]
            assert hashlib.sha256(file.read_bytes()).hexdigest() == version["digest"]
            assert Path(f"{file}.changes").exists()
        counts = {name: ask(f'select count(*) from "{name}"').fetchone()[0] for name in tables}
    return {name: count for name, count in counts.items() if count}


def left_over(folder):
    """But for the four bytes with which Python tries a temporary folder, under a random name."""
    paths = (f"/{path.relative_to(folder)}" for path in folder.rglob("*"))
    temporary = r"\.tmp$|-journal$|/\.[^/]*lock$|^/tmp/(?!\w{8}$)"
    return [path for path in paths if re.search(temporary, path)]


@pytest.fixture(scope="module", params=WRITERS)
def trial(request, forker, tmp_path_factory):
    return Trial(WRITERS[request.param], forker, tmp_path_factory.mktemp("faults"))


def test_a_kill_leaves_the_old_or_the_new_and_the_next_run_clears_up(trial):
    writer, chance = trial.writer, random.Random(trial.writer.command)
    for attempt in range(TRIES):
        trial.reset()
        # Just before a step, or a little after it.
        moment = {"fatal": chance.randrange(trial.ending["steps"])}
        moment["delay"] = chance.uniform(0, 0.003) * (attempt % 2)
        print(moment)
        (ending,) = trial.run(writer.command, **moment)
        assert ending["exit"] in (-9, trial.ending["exit"])
        if trial.require_old_or_new() != trial.after:
            trial.complete(writer.command)
            found = stored(trial.folder)
            if writer.command.startswith("undo"):  # it may leave the whole copy that it had used
                found.pop("t.cleaned.csv", None)
            assert found == trial.after
        if left_over(trial.folder):
            trial.complete(writer.later or writer.command)
        assert left_over(trial.folder) == []


def test_a_full_disk_is_reported_and_harms_nothing(trial):
    chance = random.Random(trial.writer.command)
    for room in [0, *(int(2 ** chance.uniform(4, 15)) for _ in range(TRIES - 1))]:
        trial.reset()
        (ending,) = trial.run(trial.writer.command, room=room)
        print(room, ending)
        if trial.require_old_or_new() != trial.after:
            assert ending["exit"] == 2 or "not recorded" in ending["errors"]
            assert trial.writer.key is None or stored(trial.folder) == trial.before
        assert left_over(trial.folder) == []


def test_several_at_once_leave_what_one_would(trial):
    for _ in range(TRIES // 2):
        trial.reset()
        endings = trial.run(trial.writer.command, times=2)
        print(endings)
        assert trial.ending["exit"] in [each["exit"] for each in endings]
        assert stored(trial.folder) == trial.after
        assert left_over(trial.folder) == []
