import errno
import tempfile

import polars as pl
import pytest
from support import checks

import tabvet
from tabvet.analytics import spill, suspects


@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_full_temporary_folder_is_a_clear_error_and_is_left_clean(format, tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / f"t.{format}"
    getattr(pl.select(n=pl.int_range(400_000).reverse()), f"write_{format}")(path)
    monkeypatch.setattr(suspects, "HASHES_IN_MEMORY", 200_000)
    monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(pl.DataFrame, "write_ipc", full)
    with pytest.raises(tabvet.TabvetError, match="set TMPDIR"):
        checks(path, {"n": {"unique": True}})
    assert not list(tmp_path.glob("tabvet-*"))
