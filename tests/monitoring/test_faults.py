import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import tabvet
from tabvet.monitoring import store
from tabvet.rules.volume import Volume

FILE = Path(".tabvet/history.sqlite")


def test_twenty_runs_at_once_are_all_kept(project):
    watched = project({"rule": "volume"})
    watched.load(5)

    def check(day):
        return tabvet.check(at=f"2031-01-{day:02}").troubles

    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(check, range(1, 21))) == {()}
    assert len(watched.runs()) == 20


def test_a_kill_in_the_middle_of_a_write_loses_nothing(project):
    watched = project()
    watched.run(5)
    size = FILE.stat().st_size
    code = """if True:
        import tabvet
        from tabvet.monitoring.store import opened
        with opened(tabvet.Contract.load(), write=True) as store:
            [run] = store.runs("t", 1)
            store.prune("t", None)
            for table in range(20_000):
                store.add_run(str(table), run)
            print(flush=True)
            input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as writer:
        writer.stdout.readline()
        assert FILE.stat().st_size > size  # half of the write has reached the file
        writer.kill()
    watched.run(6)
    assert [run.rows for run in watched.runs()] == [5, 6]


def test_a_run_that_cannot_be_recorded_keeps_its_verdict(project, cli, monkeypatch):
    project({"rule": "rows", "min": 9}).run(5)
    monkeypatch.setattr(store, "_WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(FILE)) as other:
        other.execute("begin immediate")
        result = cli("check")
    assert result.exit_code == 1
    assert "the run was not recorded" in result.stderr


def test_a_full_disk_keeps_the_verdict_and_the_earlier_runs(project, cli, monkeypatch):
    watched = project()
    watched.run(5)
    watched.load({f"column {at}": [at] for at in range(200)})
    connect = sqlite3.connect

    def with_no_room(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("pragma max_page_count = 1")  # it may keep the pages that it has
        return connection

    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", with_no_room)
        result = cli("check", "--at", watched.now.isoformat())
    assert result.exit_code == 0
    assert "disk is full" in result.stderr
    assert [run.rows for run in watched.runs()] == [5]
    assert list(FILE.parent.glob("history*")) == [FILE]


def test_a_fault_in_a_rule_quotes_no_sensitive_value(project, monkeypatch):
    monkeypatch.setattr(Volume, "assess", lambda rule, scope: int("MARKER"))
    watched = project({"rule": "volume"}, columns={"n": {"sensitive": True}})
    assert watched.run(5)["volume"].message == "the rule raised ValueError"
