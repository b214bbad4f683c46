import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

import tabvet
from tabvet.contract.editing import as_yaml

START = datetime(2031, 3, 3, 6, tzinfo=UTC)  # a Monday


class Project:
    """A contract with one table, `t`, whose source is loaded anew each day."""

    def __init__(self, *rules, columns=None, source="t.parquet", history=True, **top):
        table = {"source": source, "columns": columns or {}, "rules": list(rules)}
        Path("tabvet.yaml").write_text(as_yaml({"history": history, **top, "tables": {"t": table}}))
        self.source, self.day = source, 0

    @property
    def now(self):
        return START + timedelta(self.day)

    def load(self, data):
        frame = pl.DataFrame({"n": range(data)} if isinstance(data, int) else data)
        (frame.write_csv if self.source.endswith("csv") else frame.write_parquet)(self.source)

    def run(self, data, **options):
        """Load a frame or so many rows, check them, and move on a day. Gives results by id."""
        self.load(data)
        self.report = tabvet.check(at=self.now, **options)
        self.day += 1
        return {check.id: check for check in self.report.checks}

    def runs(self):
        return tabvet.history().tables[0].runs


@pytest.fixture
def project():
    return Project


@pytest.fixture
def orders():
    """Makes batches of orders that differ only by chance."""
    chance = random.Random(7)

    def batch(rows=300):
        net = [round(chance.lognormvariate(3, 0.8), 2) for _ in range(rows)]
        return pl.DataFrame(
            {
                "status": chance.choices(["placed", "paid", "shipped"], [2, 5, 3], k=rows),
                "net": net,
                "gross": [round(each * 1.07, 2) for each in net],
                "due": [f"2031-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}" for _ in net],
                "email": [f"user{chance.randrange(10**6)}@example.org" for _ in net],
            }
        )

    return batch
