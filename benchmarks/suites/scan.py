import json
import random

from benchmarks.harness import Case, tabvet
from benchmarks.suites.check import check

TITLE = "Scanning for dirty cells, with no contract"


def verify_findings(name, output):
    """A scan's time counts only if it finds the planted faults that need no contract."""
    if name == "tabvet":
        found = {(each["detector"], each["column"]) for each in json.loads(output)["findings"]}
        assert {("label", "status"), ("duplicate_id", "order_id"), ("format", "sku")} <= found


def random_table(columns, rows, cell):
    def make(path):
        pick = random.Random(0)
        lines = [",".join(f"c{at}" for at in range(columns))]
        lines += [",".join(cell(pick, at) for at in range(columns)) for _ in range(rows)]
        path.write_text("\n".join(lines), encoding="utf-8")

    return make


def mixed(pick, column):
    return pick.choice(["red", "Red", "blue", ""]) if column % 2 else str(pick.randrange(1000))


def weight(pick, column):
    return f"{pick.uniform(0, 1000):.4f} kg"


def cases(bench):
    for rows, label in [
        (5_000_000, "5M rows, CSV"),
        (100_000, "100k rows, CSV"),
        (10_000, "10k rows, CSV"),
    ]:
        file = bench.orders(rows) / "orders.csv"
        commands = {"tabvet": tabvet("scan", file, "--json"), "`check`": check(file)}
        yield Case(label, commands, verify_findings)
    for label, name, make in [
        ("500 columns, 500 rows", "scan-wide.csv", random_table(500, 500, mixed)),
        ("Every cell needs a fix", "scan-units.csv", random_table(2, bench.rows(200_000), weight)),
    ]:
        file = bench.file(name, make)
        yield Case(label, {"tabvet": tabvet("scan", file, "--json")}, runs=1)
