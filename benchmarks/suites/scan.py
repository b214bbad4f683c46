import json

from benchmarks.harness import Case, tabvet
from benchmarks.suites.check import check

TITLE = "Scanning for dirty cells, with no contract"


def verify_findings(name, output):
    """A scan's time counts only if it finds the planted faults that need no contract."""
    if name == "tabvet":
        found = {(each["detector"], each["column"]) for each in json.loads(output)["findings"]}
        assert {("label", "status"), ("duplicate_id", "order_id"), ("format", "sku")} <= found


def cases(bench):
    for rows, label in [(5_000_000, "5M rows, CSV"), (10_000, "10k rows, CSV")]:
        file = bench.orders(rows) / "orders.csv"
        commands = {"tabvet": tabvet("scan", file, "--json"), "`check`": check(file)}
        yield Case(label, commands, verify_findings)
