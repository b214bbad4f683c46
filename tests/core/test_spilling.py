import errno
import tempfile

import polars as pl
import pytest
from support import checks

import tabvet
from tabvet.analytics import spill


def test_a_full_temporary_folder_is_a_clear_error_and_is_left_clean(write, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(pl.DataFrame, "write_ipc", full)
    with pytest.raises(tabvet.TabvetError, match="set TMPDIR"):
        checks(write("t.csv", "n\n1\n"), {"n": {"unique": True}})
    assert not list(tmp_path.glob("tabvet-*"))
