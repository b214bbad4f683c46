import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import contract

import tabvet
from tabvet.sources.delimited.table import DelimitedTable

CONTRACT = """\
version: 1
tables:
  orders:
    source: orders.csv
    columns:
      id: {type: int, unique: true}
      price: {type: real, min: 0, why: no refunds here}
      customer: {type: int}
    rules:
      - {rule: foreign_key, column: customer, references: {table: customers, columns: [id]}}
  customers:
    source: customers.csv
    columns:
      id: {type: int}
      name: {type: text, not_null: true, severity: warning}
"""


@pytest.fixture
def shop(write):
    write("tabvet.yaml", CONTRACT)
    write("orders.csv", "id,price,customer\n1,5,1\n2,-1,1\n2,3,9\n")
    write("customers.csv", "id,name\n1,Acme\n2,\n")


@pytest.mark.usefixtures("shop")
class TestShop:
    def test_terminal_report(self, cli):
        result = cli("check", "--table", "orders")
        assert (
            result.stdout
            == """\
orders  orders.csv, 3 rows
  pass   3 checks on 3 columns
  pass   structure             every record is well formed
  pass   schema                the columns are as listed
  fail   unique:id             1 of 3 rows  expected: no value repeats
           orders.csv:4  id "2"  repeats row 2
  fail   range:price           1 of 3 rows  expected: at least 0
           why: no refunds here
           orders.csv:3  price "-1"
  fail   foreign_key:customer  1 of 3 rows  expected: a key in customers (id)
           orders.csv:4  customer "9"  is not in customers

FAIL  3 failed, 5 passed
"""
        )
        assert "--put --widen" in result.stderr
        assert result.exit_code == 1

    def test_json_report(self, cli):
        first, second = (cli("check", "--json").stdout for _ in range(2))
        assert first == second
        report = json.loads(first)
        assert report == tabvet.check().to_dict()
        assert report["tables"][0]["checks"][3] == {
            "id": "unique:id",
            "rule": "unique",
            "columns": ["id"],
            "outcome": "fail",
            "severity": "error",
            "why": None,
            "expected": "no value repeats",
            "observed": 1,
            "rows_tested": 3,
            "failure_count": 1,
            "first_failure_row": 3,
            "truncated": False,
            "failures": [
                {
                    "row": 3,
                    "line": 4,
                    "column": "id",
                    "value": "2",
                    "reason": "repeats row 2",
                    "first_row": 2,
                }
            ],
        }

    def test_warnings_pass_unless_asked(self, cli):
        assert cli("check", "customers.csv").exit_code == 0
        assert cli("check", "customers.csv", "--fail-on", "warn").exit_code == 1

    def test_an_unreadable_table_outranks_a_failure_and_hides_nothing(self, cli):
        os.remove("customers.csv")
        result = cli("check", "--json")
        orders, customers = json.loads(result.stdout)["tables"]
        assert [check["outcome"] for check in orders["checks"]].count("fail") == 2
        assert (orders["outcome"], customers["outcome"], result.exit_code) == ("error", "error", 2)

    def test_other_data_finds_its_table_by_its_columns(self, cli, write):
        assert (
            "table 'customers', whose columns"
            in cli("check", write("x.csv", "id,name\n1,a\n")).stdout
        )
        assert "--table" in cli("check", write("y.csv", "z\n1\n")).stderr

    def test_no_examples_keeps_the_counts(self):
        check = tabvet.check(table="orders", max_failures=0).checks[3]
        assert (check.failures, check.failure_count, check.first_failure_row, check.truncated) == (
            (),
            1,
            3,
            True,
        )

    def test_a_plain_check_writes_nothing(self, cli):
        before = set(Path().rglob("*"))
        assert (
            "orders.csv"
            in json.loads(cli("check", "--digest", "--json").stdout)["tables"][0]["digests"]
        )
        assert set(Path().rglob("*")) == before

    def test_an_output_never_replaces_an_input(self, cli):
        assert cli("check", "-o", "orders.csv").exit_code == 2
        assert Path("orders.csv").read_text().startswith("id,price")


def test_cells_cannot_steer_the_terminal(write):
    report = tabvet.check(write("t.csv", "s\n\x1b]0;x\x07\n"), contract({"s": {"set": ["a"]}}))
    assert '"\\x1b]0;x\\x07"' in repr(report)


def test_many_rules_share_one_scan(write, monkeypatch):
    scans, batches = [], DelimitedTable.worked
    monkeypatch.setattr(DelimitedTable, "worked", lambda *args: scans.append(1) or batches(*args))
    rules = [{"rule": "range", "column": "n", "max": n, "name": f"r{n}"} for n in range(50)]
    rules += [{"rule": "aggregate", "column": "n", "of": of, "min": 0} for of in ("sum", "median")]
    terms = contract({"n": {"type": "int", "unique": True, "increasing": True}}, rules)
    assert tabvet.check(write("t.csv", "n\n1\n2\nx\n"), terms).counts["fail"] == 3
    assert len(scans) == 1


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "tabvet", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not [name for name in ("polars", "sqlglot", "rich", "msgspec") if f" {name}" in imported]


ENDLESS = """
import itertools, polars as pl
from tabvet.analytics import spill
from tabvet.cli.main import main
from tabvet.sources.delimited.table import DelimitedTable
spill.MEMORY_BYTES, once = 0, DelimitedTable.worked
DelimitedTable.worked = lambda *args: itertools.cycle(once(*args))
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_at_once_and_cleans_up(write, stop):
    write("tabvet.yaml", "tables: {t: {columns: {n: {unique: true}}}}")
    scratch = write("scratch/keep", "").parent
    process = subprocess.Popen(
        [sys.executable, "-c", ENDLESS, "check", write("t.csv", "n\n1\n")],
        env={**os.environ, "TMPDIR": str(scratch.resolve())},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        deadline = time.monotonic() + 60
        while not any(scratch.glob("tabvet-*/*/*")) and time.monotonic() < deadline:
            time.sleep(0.02)
        process.send_signal(stop)
        assert b"Traceback" not in process.communicate(timeout=20)[1]
    finally:
        process.kill()
    assert process.returncode == 130
    assert not any(scratch.glob("tabvet-*"))
