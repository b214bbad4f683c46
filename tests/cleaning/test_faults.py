"""Kills, a full disk, and writers that race."""

import errno
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tabvet
from tabvet.cleaning import Session, StaleApprovalError
from tabvet.model.errors import UsageError

RACER = """
import sys
from tabvet.cleaning import Session, StaleApprovalError
session = Session("people.csv")
scan = session.scan()
print("ready", flush=True)
sys.stdin.read()
try:
    session.apply(scan.digest, {scan.findings[0].id: "allow"})
except StaleApprovalError:
    sys.exit(3)
"""


def stored():
    return sorted(path.suffix for path in Path(".tabvet/versions").iterdir())


@pytest.mark.parametrize("shared", [True, False])
def test_of_simultaneous_approvals_one_is_applied(people, shared):
    sessions = [Session(people)] * 4 if shared else [Session(people) for _ in range(4)]
    scan, *_ = [session.scan() for session in sessions]

    def attempt(session):
        try:
            return session.apply(scan.digest, {scan.findings[0].id: "allow"}).version.number
        except StaleApprovalError:
            return 0

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(attempt, sessions)) == [0, 0, 0, 1]
    assert (len(sessions[0].log()), stored()) == (1, [".changes", ".csv"])


def test_of_racing_processes_one_is_applied(people):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    racers = [subprocess.Popen([sys.executable, "-c", RACER], **pipes) for _ in range(3)]
    for racer in racers:
        with racer.stdout:
            racer.stdout.readline()
    for racer in racers:
        racer.stdin.close()
    assert sorted(racer.wait() for racer in racers) == [0, 3, 3]
    assert (len(Session(people).log()), stored()) == (1, [".changes", ".csv"])


def test_a_full_disk_leaves_things_as_they_were(people, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises(UsageError, match="No space"):
        tabvet.fix(people, yes=True)
    assert (len(Session(people).versions()), stored()) == (1, [])


@pytest.mark.parametrize("fatal", ["os.fsync", "Ledger.append"])
def test_the_next_writer_clears_what_a_kill_left(people, write, fatal):
    other = tabvet.fix(write("other.csv", "a,b\n1,x \n"), yes=True).current
    script = (
        "import os, tabvet; from tabvet.cleaning.ledger import Ledger;"
        f"{fatal} = lambda *_: os._exit(9); tabvet.fix('people.csv', yes=True)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert len(Session(people).versions()) == 1
    assert tabvet.fix(people, yes=True).current.number == 1
    assert stored() == [".changes", ".changes", ".csv", ".csv"]
    assert Path(other.file).read_text() == "a,b\n1,x\n"
