import os
from itertools import count
from pathlib import Path

import polars as pl
import pytest

import tabvet


def extract(*values):
    tabvet.extract(pl.DataFrame({"n": values}), "out", chunk_rows=1)


def stored():
    return [pl.read_parquet(path).item() for path in sorted(Path("out").glob("*.parquet"))]


@pytest.mark.parametrize("steps", range(6))
def test_an_interrupt_while_it_publishes_puts_everything_back(monkeypatch, steps):
    """Four parts move out, and two move in."""
    calls, replace = count(), Path.replace

    def interrupted(path, target):
        moved = replace(path, target)
        if next(calls) == steps:
            raise KeyboardInterrupt
        return moved

    extract(1, 2, 3, 4)
    before = sorted(os.listdir("out"))
    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        extract(5, 6)
    assert (stored(), sorted(os.listdir("out"))) == ([1, 2, 3, 4], before)


@pytest.mark.parametrize("action", ["os.fsync", "pathlib.Path.touch"])
def test_a_full_disk_costs_no_earlier_part(monkeypatch, action):
    def full(_):
        raise OSError(28, "No space left on device")

    extract(1, 2)
    before = sorted(os.listdir("out"))
    monkeypatch.setattr(action, full)
    with pytest.raises(tabvet.TabvetError, match="cannot write: No space left"):
        extract(3)
    assert (stored(), sorted(os.listdir("out"))) == ([1, 2], before)


def test_parts_are_read_back_in_row_order_and_only_as_a_whole():
    extract(*range(12))
    assert tabvet.open("out").scan().collect()["n"].to_list() == list(range(12))
    Path("out/frame_data_part_1.parquet").unlink()
    with pytest.raises(tabvet.TabvetError, match="extraction was stopped"):
        tabvet.open("out")
