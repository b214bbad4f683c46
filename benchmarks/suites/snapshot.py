import json
import sys
from functools import partial

import polars as pl

from benchmarks.harness import HERE, Case, tabvet

TITLE = "Checking snapshots"
CALLS = 40
COMPACT = {"separators": (",", ":")}


def orders(bench, format, size):
    """As many of the reference rows as fit."""
    table = pl.read_parquet(bench.orders(50_000) / "orders.parquet")

    def source(rows):
        head = table.head(rows)
        content = (
            {"content": head.write_csv()}
            if format == "csv"
            else {"rows": json.loads(head.write_json())}
        )
        return {"source_id": "orders", "format": format, **content}

    rows = 1000
    for _ in range(2):
        rows = int(0.995 * rows * size / len(json.dumps(source(rows), **COMPACT)))
    checks = {"unique_columns": ["order_id"], "not_null_columns": table.columns}
    return [source(rows)], checks | {"numeric_ranges": [{"column": "price", "min": 1}]}


def digits(sources, rows, columns, checked):
    """The most cells that fit, nearly all of them repeats and half out of range."""
    names = [f"c{at}" for at in range(columns)]
    lines = (",".join(str((row + at) % 10) for at in range(columns)) for row in range(rows))
    content = "\n".join([",".join(names), *lines])
    ranges = [{"column": name, "max": 4} for name in names[:checked]]
    tables = [{"source_id": f"s{n}", "format": "csv", "content": content} for n in range(sources)]
    return tables, {"unique_columns": names[:checked], "numeric_ranges": ranges}


def workspace(make, folder):
    sources, checks = make()
    limits = {"max_rows": 100_000, "max_columns": 1000, "max_bytes": 4 << 20}
    (folder / ".tabvet").mkdir(parents=True)
    (folder / ".tabvet" / "config.yaml").write_text(json.dumps({"snapshot": limits | checks}))
    (folder / "snapshot.json").write_text(json.dumps({"sources": sources}, **COMPACT))


def verify_outcome(name, output):
    assert json.loads(output)["outcome"] in ("pass", "fail"), output[:200]


def cases(bench):
    for format in ("csv", "json"):
        make = partial(workspace, partial(orders, bench, format, 1 << 20))
        folder = bench.file(f"snapshot-{format}", make)
        client = [sys.executable, HERE / "call_snapshot.py", folder, CALLS]
        title = f"{CALLS} calls over MCP, 1 MiB of {format.upper()} each, with start-up"
        yield Case(title, {"tabvet": client}, verify_outcome)
    largest = {
        "4 MiB of JSON": partial(orders, bench, "json", 4 << 20),
        "4 MiB of CSV, 100,000 × 20 cells, 40 checks": partial(digits, 1, 100_000, 20, 20),
        "4 MiB of CSV, 16 sources × 250 columns, 3,200 checks": partial(digits, 16, 515, 250, 100),
    }
    for at, (title, make) in enumerate(largest.items()):
        folder = bench.file(f"snapshot-largest-{at}", partial(workspace, make))
        command = tabvet("snapshot", folder / "snapshot.json", "-c", folder)
        yield Case(f"`tabvet snapshot`, {title}", {"tabvet": command}, verify_outcome)
