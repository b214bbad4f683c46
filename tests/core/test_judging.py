import random
from datetime import date

import polars as pl
import pytest

from tabvet.engines.local.judging import Judge
from tabvet.expr import build
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Field
from tabvet.model.types import DATE, INT, REAL, TEXT, Spelling

NAN = float("nan")


@pytest.mark.parametrize(
    ("stored", "kind", "cells", "bounds"),
    [
        (TEXT, "int", ["1", "2", "3", "x"], [1, 2, 2.5, 3]),
        (INT, "int", [1, 2, 2**63 - 1], [1, 2, 2**63 - 2, 2**64]),
        (REAL, "real", [0.5, 1.5, NAN, float("inf")], [0.5, 1, 1.5]),
        (DATE, "date", [date(2026, 1, 1), date(2026, 1, 2)], [date(2026, 1, 1), date(2026, 1, 2)]),
    ],
)
def test_null_counts_and_extremes_settle_only_what_the_rows_would(stored, kind, cells, bounds):
    column = Column("a", stored, Spelling(type=kind))
    conditions = [column.present, column.fits]
    for value in (column.value, *([Field(stored, "a")] if stored != TEXT else [])):
        conditions += [build.between(value, low, high) for low in bounds for high in bounds]
        conditions += [holds(value, bound) for holds in (build.lt, build.gt) for bound in bounds]
    judge, chance, settled = Judge(conditions, []), random.Random(1), 0
    for _ in range(40):
        some = chance.choices([*cells, None], k=chance.randint(1, 3))
        rows = pl.DataFrame([pl.Series("a", some, pl.Series(cells).dtype)])
        judged = judge.verdicts(judge.evaluator.evaluate(rows))
        for holds, verdicts in zip(conditions, judged, strict=True):
            expected = rows.with_columns(holds=to_polars(holds))["holds"].to_list()
            if isinstance(verdicts, int):
                settled += 1
                assert (verdicts, False in expected) == (expected.count(None), False)
            else:
                assert verdicts.to_list() == expected
    assert settled
