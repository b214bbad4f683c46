"""A long table is coded, hashed, spilled and streamed. None of that may change a finding."""

import random

import pytest

import tabvet
from tabvet.cleaning import Session

SHORTCUTS = {
    "grid.BAND_BYTES": 1 << 12,
    "grid.FEWEST_CODED_ROWS": 1,
    "texts._WORTH_STREAMING": 1,
    "tally._FEWEST_HASHED": 1,
    "detectors.format.MANY_VALUES": 100,
    "tally._RUN": 100,
    "fixes._FEW_CELLS": 0,
    "findings._FEW_CELLS": 0,
}


@pytest.fixture
def orders(write):
    pick, lines = random.Random(1), ["order_id,customer,^.*$,*,price,sku"]
    for row in range(3000):
        customer = pick.randrange(700)
        cells = [row, customer, f"u{customer}@example.org", pick.choice(["paid", "sent"]), row % 90]
        cells.append({70: "É-00070", 71: "e_00071"}.get(row, f"E-{row:05}"))
        if row % 150 == 7:
            at = row // 150 % 5
            cells[at] = [row - 1, "", f"u{customer}.example.org", " Paid\u00a0", "N/A"][at]
        lines += [",".join(map(str, cells))] * (2 if row == 2000 else 1)
    return write("orders.csv", "\n".join([*lines[:50], "too,short", *lines[50:], ""]))


def test_shortcuts_change_no_finding_and_no_replay(orders, monkeypatch, tmp_path):
    session = Session(orders)
    scan = session.scan()
    session.apply(scan.digest, {each.id: "allow" for each in scan.findings})
    plain = tabvet.scan(orders, max_cells=None).to_dict()["findings"]
    expected = {"missing", "label", "dependency", "duplicate_row", "duplicate_id", "format"}
    assert {each["detector"] for each in plain} >= expected

    for name, value in SHORTCUTS.items():
        monkeypatch.setattr(f"tabvet.cleaning.{name}", value)
    assert tabvet.scan(orders, max_cells=None).to_dict()["findings"] == plain
    recipe = session.recipe()
    tabvet.replay(recipe, orders, "again.csv", allow=[step.id for step in recipe.steps])
    assert (tmp_path / "again.csv").read_bytes() == session.table().paths[0].read_bytes()


def test_many_unrelated_columns_show_no_dependency(write):
    pick = random.Random(0)
    lines = [",".join(f"c{at}" for at in range(200))]
    lines += [
        ",".join(str(pick.randrange(2 if at % 2 else 400)) for at in range(200)) for _ in range(80)
    ]
    assert not tabvet.scan(write("wide.csv", "\n".join(lines)), detectors="dependency").findings
