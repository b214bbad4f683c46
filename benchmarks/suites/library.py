from functools import partial

from benchmarks.harness import ORDERS_CONTRACT, Case, peer, python
from benchmarks.suites.check import verify_counts

TITLE = "Calling it from Python"

CALLS = """
import importlib, json, sys, tabvet
library, path, function, calls, *contract = sys.argv[1:]
frame = importlib.import_module(library).read_parquet(path)
for _ in range(int(calls)):
    result = getattr(tabvet, function)(frame, *contract)
print(json.dumps(result.to_dict()))
"""


def cases(bench):
    for rows, size, calls in [(5_000_000, "5M", 3), (10_000, "10k", 100)]:
        folder = bench.orders(rows)
        file = folder / "orders.parquet"
        checks = {
            "tabvet": python(CALLS, "polars", file, "check", calls, ORDERS_CONTRACT),
            "dataframely": peer("check_dataframely", file, calls),
            "tabvet, pandas": python(CALLS, "pandas", file, "check", calls, ORDERS_CONTRACT),
        }
        label = f"of a Polars frame of {size} rows, {calls} times"
        yield Case(f"`check` {label}", checks, partial(verify_counts, folder))
        for function in ("infer", "profile", "scan"):
            once = python(CALLS, "polars", file, function, 1)
            yield Case(f"`{function}` of the same, once", {"tabvet": once}, runs=1)
