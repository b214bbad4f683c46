from datetime import UTC, datetime, timedelta

from msgspec import structs

import tabvet as library
from benchmarks.harness import ORDERS_CONTRACT, Case, tabvet
from tabvet.monitoring.store import opened

TITLE = "The cost of history"
WATCHING = "      - {rule: volume}\n      - {rule: anomaly}\n"
RUNS = 10_000


def workspace(bench, name, file, rules="", runs=0):
    """A folder with the reference contract, keeping history, and so many hourly runs in it."""

    def make(folder):
        folder.mkdir()
        text = ORDERS_CONTRACT.read_text().replace("orders.parquet", str(file.resolve()))
        (folder / "tabvet.yaml").write_text(f"history: true\n{text}{rules}")
        library.check(contract=folder)
        with opened(library.Contract.load(folder), write=True) as store:
            [run], [snapshot] = store.runs("orders", 1), store.snapshots("orders", "", 1, 1)
            for hours in range(1, runs):
                at = datetime.now(UTC) - timedelta(hours=hours)
                store.add_run("orders", structs.replace(run, at=at))
                rows = snapshot.rows + hours * 7919 % 200
                store.add_snapshot("orders", "", structs.replace(snapshot, at=at, rows=rows))

    return bench.file(f"history-{name}", make)


def cases(bench):
    for rows, label in [(5_000_000, "5M rows"), (10_000, "10k rows")]:
        for format, suffix in [("Parquet", "parquet"), ("CSV", "csv")]:
            file, name = bench.orders(rows) / f"orders.{suffix}", f"{rows}-{suffix}"
            watched = workspace(bench, f"{name}-watched", file, WATCHING, 30)
            commands = {
                "tabvet": tabvet("check", "--json", "-c", workspace(bench, name, file)),
                "without history": tabvet("check", file, "--json", "-c", ORDERS_CONTRACT),
                "with `volume` and `anomaly`": tabvet("check", "--json", "-c", watched),
            }
            yield Case(f"Recording {label}, {format}", commands, runs=7 if rows < 1e5 else 3)
    file = bench.orders(10_000) / "orders.parquet"
    long = workspace(bench, "long", file, WATCHING, RUNS)
    commands = {
        "tabvet": tabvet("check", "--json", "-c", long),
        "`tabvet history`": tabvet("history", "-c", long),
    }
    yield Case(f"`check` of 10k rows after {RUNS:,} runs", commands)
