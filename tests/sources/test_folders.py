import os

import pytest
from support import checks

from tabvet.model.errors import SourceError
from tabvet.sources.opening import open_table


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_repeat_among_many_files_is_found_in_its_file(write, suffix):
    ids = {at: [at * 10, at * 10 + 1] for at in range(40)} | {7: [], 8: [80, 31], 39: [0]}
    for at, own in ids.items():
        lines = ["id,x", *(f"{n},a" for n in own)]
        lines = lines if suffix == "csv" else [f'{{"id":{n},"x":"a"}}' for n in own]
        write(f"parts/{at:02}.{suffix}", "".join(f"{line}\n" for line in lines))
    found = checks("parts", {"id": {"type": "int", "unique": True}})["unique:id"]
    assert [(os.path.basename(f.file), f.row, f.first_row) for f in found.failures] == [
        (f"08.{suffix}", 16, 8),
        (f"39.{suffix}", 77, 1),
    ]


def test_a_header_that_only_starts_like_the_last_is_read_for_itself(write):
    write("parts/1.csv", "a,b\n1,2\n")
    write("parts/2.csv", "a,b,c\n1,2,3\n")
    write("parts/3.csv", "a;b;c\n4;5;6\n")
    assert open_table("parts").scan().collect()["c"].to_list() == [None, "3", "6"]


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_to_a_lost_file_is_not_passed_over(write):
    write("parts/1.csv", "a\n1\n")
    os.symlink("gone.csv", "parts/2.csv")
    with pytest.raises(SourceError, match=r"2\.csv: no such file"):
        open_table("parts")


def test_a_folder_that_cannot_be_listed_is_not_passed_over(write, monkeypatch):
    for name in ("day=1", "day=2", ".trash"):
        write(f"parts/{name}/1.csv", "a\n1\n")
    closed, scandir = [".trash"], os.scandir

    def guarded(path):
        if os.path.basename(path) in closed:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert len(open_table("parts").paths) == 2
    closed.append("day=2")
    with pytest.raises(SourceError, match="day=2: cannot read it: Permission denied"):
        open_table("parts")
