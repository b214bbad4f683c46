import uuid
from decimal import Decimal

import pandas as pd
import pyarrow as pa
from support import checks, contract, failing_rows

import tabvet


def test_each_column_of_a_wide_file_keeps_its_own_failures(write):
    names = ["*", *(f"c{n}" for n in range(1, 40))]
    rows = [["x" if column == row else str(column) for column in range(40)] for row in range(40)]
    data = write("t.csv", "".join(",".join(row) + "\n" for row in [names, *rows]))
    found = checks(data, {name: {"type": "int", "set": [n]} for n, name in enumerate(names)})
    for row, name in enumerate(names, 1):
        assert (failing_rows(found[f"type:{name}"]), found[f"set:{name}"].outcome) == (
            [row],
            "pass",
        )


def test_a_query_on_a_file_is_refused_and_not_ignored(write):
    write("t.csv", "n\n1\n")
    report = tabvet.check(None, contract(source={"url": "t.csv", "query": "select 1"}))
    assert "a query needs a database" in report.checks[0].message


def test_uuids_and_very_wide_decimals_are_judged_by_their_text():
    ids = pd.DataFrame({"id": [uuid.UUID(int=1)]})
    assert checks(ids, {"id": {"kind": "uuid"}})["kind:id:uuid"].outcome == "pass"
    wide = pa.table({"x": pa.array([Decimal("1.5"), Decimal(10**45)], pa.decimal256(50, 1))})
    assert failing_rows(checks(wide, {"x": {"type": "real", "max": 2}})["range:x"]) == [2]
