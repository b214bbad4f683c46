import json
from functools import partial

from benchmarks.harness import ORDERS_CONTRACT, Case, peer, tabvet

TITLE = "Checking the reference workload"
SLOWER_PEERS = {"Pointblank": "pointblank", "Soda Core": "soda", "Pandera": "pandera"}
# It counts both rows of a planted pair, where the others count the second.
COUNTS_FIRST_OF_REPEATS = ("Pointblank",)


def check(file):
    return tabvet("check", file, "-c", ORDERS_CONTRACT, "--json")


def verify_counts(folder, name, output):
    """Nobody's time counts unless they find exactly the planted faults."""
    expected = json.loads((folder / "expected.json").read_text())
    found = json.loads(output)
    if "tables" in found:
        found = {each["id"]: each["failure_count"] for each in found["tables"][0]["checks"]}
    if name in COUNTS_FIRST_OF_REPEATS:
        expected |= {key: 2 * n for key, n in expected.items() if key.startswith("unique:")}
    nonzero = [{key: n for key, n in counts.items() if n} for counts in (found, expected)]
    assert nonzero[0] == nonzero[1], f"{name} found {nonzero[0]}"


def cases(bench):
    for rows, label, flags in [
        (5_000_000, "5M rows", ()),
        (5_000_000, "5M rows, shuffled key", ("--shuffle",)),
        (5_000_000, "5M rows, shuffled key, repeats far apart", ("--shuffle", "--scatter")),
        (5_000_000, "5M rows, no faults", ("--clean",)),
        (10_000, "10k rows", ()),
    ]:
        folder = bench.orders(rows, *flags)
        peers = {"dataframely": "dataframely"} | (
            SLOWER_PEERS if bench.all_peers and not flags else {}
        )
        for format, suffix in [("Parquet", "parquet"), ("CSV", "csv")]:
            file = folder / f"orders.{suffix}"
            others = {name: peer(f"check_{script}", file) for name, script in peers.items()}
            yield Case(
                f"{label}, {format}",
                {"tabvet": check(file), **others},
                partial(verify_counts, folder),
                runs=9 if rows < 100_000 else None,
            )
    big = bench.orders(5_000_000) / "orders.csv"
    yield Case("`infer`, 5M rows, CSV", {"tabvet": tabvet("infer", big), "`check`": check(big)})
    yield Case("`tabvet --help`", {"tabvet": tabvet("--help")}, runs=9)
