import pytest

import tabvet
from tabvet.snapshot import SnapshotError


def _input(*tables):
    def source(table):
        if isinstance(table, str):
            return {"format": "csv", "content": table}
        return {"format": "json", "rows": table}

    return {"sources": [{"source_id": f"s{at}", **source(t)} for at, t in enumerate(tables)]}


@pytest.fixture
def as_input():
    """Each table is CSV text, or a list of rows."""
    return _input


@pytest.fixture
def run():
    return lambda *tables, **policy: tabvet.check_snapshot(_input(*tables), policy)


@pytest.fixture
def code():
    """The code that an input is refused with, or None."""

    def code(given, **policy):
        try:
            tabvet.check_snapshot(given, policy)
        except SnapshotError as error:
            return error.to_dict()["error"]["code"]
        return None

    return code
