import pytest

from tabvet.analytics import keys, spill, suspects
from tabvet.engines.local import engine


@pytest.fixture(params=["one pass", "by column", "spilling"])
def plan(request, monkeypatch):
    """Each of the local engine's plans, with thresholds low enough for a few rows to take it."""
    if request.param == "by column":
        monkeypatch.setattr(engine, "FEWEST_ROWS_BY_COLUMN", 0)
    if request.param == "spilling":
        monkeypatch.setattr(suspects, "HASHES_IN_MEMORY", 8)
        monkeypatch.setattr(keys, "KEYS_IN_MEMORY", 4)
        monkeypatch.setattr(suspects, "MOST_SUSPECTS", 4)
        monkeypatch.setattr(keys, "WORTH_HASHING", 1)
        monkeypatch.setattr(suspects, "WORTH_HASHING", 0)
        monkeypatch.setattr(spill, "MEMORY_BYTES", 0)
