from benchmarks.harness import ORDERS_CONTRACT, Case, tabvet
from tabvet import export_contract

TITLE = "Running other tools' contracts directly"
FORMATS = {"ODCS": ("odcs", "orders.odcs.yaml"), "Table Schema": ("tableschema", "orders.json")}


def cases(bench):
    contracts = {"tabvet": ORDERS_CONTRACT}
    for label, (format, name) in FORMATS.items():
        text = export_contract(ORDERS_CONTRACT, format).text
        contracts[label] = bench.file(name, lambda path, text=text: path.write_text(text))
    for rows, label in [(5_000_000, "5M rows"), (10_000, "10k rows")]:
        file = bench.orders(rows) / "orders.csv"
        runs = {name: tabvet("check", file, "-c", c, "--json") for name, c in contracts.items()}
        yield Case(f"{label}, CSV, by the contract's format", runs)
