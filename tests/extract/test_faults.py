import os
from pathlib import Path

import polars as pl
import pytest

import tabvet


def extract(*values):
    tabvet.extract(pl.DataFrame({"n": values}), "out", chunk_rows=1)


def stored():
    return [pl.read_parquet(path).item() for path in sorted(Path("out").glob("*.parquet"))]


@pytest.mark.parametrize("steps", range(8))
def test_a_run_that_is_stopped_while_it_publishes(monkeypatch, steps):
    """It has eight steps: a new entry, four parts and an entry removed, and two parts moved."""
    left = iter(range(steps))

    def counted(action):
        def step(path, *arguments, **options):
            if next(left, None) is None:
                raise KeyboardInterrupt
            return action(path, *arguments, **options)

        return step

    extract(1, 2, 3, 4)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        for name in ("touch", "unlink", "replace"):
            patch.setattr(Path, name, counted(getattr(Path, name)))
        extract(5, 6)
    found = stored()
    assert set(found) <= {1, 2, 3, 4} or set(found) <= {5, 6}
    assert found == [1, 2, 3, 4] or not Path("out/frame_data_part_1.parquet").exists()
    extract(7)
    assert stored() == [7]
    assert len(list(Path("out").glob(".tabvet-manifest-*"))) == 1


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


def test_the_drafts_of_killed_runs_are_swept(write):
    write("out/.tabvet-drafts-x/frame_data.0", "half")
    os.utime(write("out/.tabvet-drafts-y/.tabvet-extract.lock", "").parent, (0, 0))
    extract(1)
    assert not any(Path("out").glob(".tabvet-drafts-*"))
