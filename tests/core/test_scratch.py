import errno
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tabvet.model.files import locked
from tabvet.model.scratch import Scratch, sweep

HOLDER = """
from tabvet.model.scratch import Scratch
with Scratch() as folder:
    (folder / "keys").touch()
    print(folder / "keys", flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def temporary_files_are_here(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def test_a_folder_is_spared_while_its_process_lives_and_swept_once_that_is_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", HOLDER], **pipes) as holder:
        keys = Path(holder.stdout.readline().strip())
        Scratch().remove()
        assert keys.exists()
        holder.kill()
    Scratch().remove()
    assert os.listdir() == []


def test_a_lock_is_swept_only_if_nobody_holds_it(write):
    write(".killed.tabvet.lock", "")
    with locked(Path("held")):
        sweep(Path())
        assert os.listdir() == [".held.tabvet.lock"]


def test_nothing_else_is_swept(write):
    kept = [write("tabvet-1.0/lock", ""), write("tabvet-0123456789abcdef.tmp", "")]
    os.symlink(write("mine/data", "").parent, "tabvet-fedcba9876543210.tmp")
    sweep(Path())
    assert all(path.exists() for path in kept)
    assert os.listdir("mine") == ["data"]


def test_many_folders_share_a_private_root_that_goes_with_the_last():
    folders = [Scratch() for _ in range(50)]
    (root,) = Path().iterdir()
    assert sys.platform == "win32" or root.stat().st_mode & 0o777 == 0o700
    del folders
    assert os.listdir() == []


def test_sweeping_never_takes_a_folder_that_is_being_made():
    def work(number):
        sweep(Path())
        with Scratch(Path()) as folder:
            (folder / "n").write_text(str(number))
            sweep(Path())
            return int((folder / "n").read_text())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(300))) == list(range(300))
    assert os.listdir() == []


@pytest.mark.skipif(sys.platform == "win32", reason="there, an open file is the lock")
def test_a_disk_without_locks_can_be_written_to_and_is_never_swept(monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", refuse)
    with Scratch(Path()) as folder:
        sweep(Path())
        assert folder.is_dir()
    assert os.listdir() == []
