import pytest

from tabvet.sources.delimited import table


@pytest.fixture(params=["careful", "quick"])
def either_reader(request, monkeypatch):
    """Small files go to the careful reader alone, unless they are made to count as large."""
    if request.param == "quick":
        monkeypatch.setattr(table, "SMALL_FILE_BYTES", 0)
