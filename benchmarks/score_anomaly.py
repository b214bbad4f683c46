"""How well `anomaly`, with no options, tells a broken batch from a good one.

    python -m benchmarks.score_anomaly FOLDER [--in-order] [--untyped] [--verbose]

Each CSV file under FOLDER with enough rows is cut into daily batches: shuffled, or as it stands
with --in-order. The contract has the types inferred from the whole file, or none with --untyped.
After a warm-up, each batch is checked as it is and recorded, and checked with each kind of break.
"""

import random
import sys
import tempfile
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

import polars as pl
from msgspec import to_builtins

import tabvet
from tabvet.profiling.typing import infer_spellings
from tabvet.sources.opening import open_table

WARM_UP, MOST_BATCHES, FEWEST_ROWS = 10, 24, 40


def breaks(batch, types, chance):
    """Each kind of break that this batch can have, in a column picked by chance."""

    def pick(*kinds):
        full = [name for name in batch.columns if batch[name].count() > 0.8 * batch.height]
        names = [name for name in full if not kinds or types[name] in kinds]
        return chance.sample(names, len(names))

    for name in pick()[:1]:
        third = pl.int_range(pl.len()).shuffle(chance.randrange(1000)) % 3 == 0
        yield "a third nulled", name, batch.with_columns(pl.when(~third).then(name))
    numbers = {name: batch[name].cast(pl.Float64, strict=False) for name in pick("int", "real")}
    # A flag or a column of zeros has no unit.
    for name in [name for name, values in numbers.items() if values.n_unique() > 5][:1]:
        scaled = numbers[name] * chance.choice([100, 1000, 0.01, 2.54])
        scaled = scaled.round().cast(pl.Int64) if types[name] == "int" else scaled
        yield "a unit changed", name, batch.with_columns(scaled)
    for name in pick("date", "datetime")[:1]:
        respelt = batch[name].str.replace(r"^(\d{4})-(\d\d)-(\d\d)", "$3/$2/$1")
        if not respelt.equals(batch[name]):
            yield "a date format changed", name, batch.with_columns(respelt)
    one, *others = pick() or [None]
    for other in [name for name in others if (batch[name] != batch[one]).mean() > 0.5][:1]:
        swapped = batch.with_columns(batch[one].alias(other), batch[other].alias(one))
        yield "two columns swapped", f"{one}, {other}", swapped


def score(file, folder, options, tried, alarmed):
    rows, chance = pl.read_csv(file, infer_schema=False), random.Random(file.name)
    count = min(rows.height // FEWEST_ROWS, MOST_BATCHES)
    if count <= WARM_UP:
        return
    rows = rows if "--in-order" in options else rows.sample(fraction=1, shuffle=True, seed=1)
    spellings = infer_spellings(open_table(file))
    types = {name: spellings[name].type if name in spellings else None for name in rows.columns}
    terms = {"source": str(folder / "batch.csv"), "rules": [{"rule": "anomaly"}]}
    terms["columns"] = {} if "--untyped" in options else to_builtins(spellings)
    contract = tabvet.Contract({"history": str(folder / "history.db"), "tables": {"t": terms}})
    size = rows.height // count
    for day in range(count):
        batch = rows.slice(day * size, size)
        broken = breaks(batch, types, chance) if day >= WARM_UP else ()
        for kind, where, data in [*broken, ("good", "", batch)]:
            data.write_csv(terms["source"])
            at = date(2030, 1, 1) + timedelta(day)
            found = tabvet.check(None, contract, at=at, record=kind == "good").checks[-1]
            if day >= WARM_UP:
                tried[kind] += 1
                alarmed[kind] += found.outcome == "fail"
                if "--verbose" in options and (found.outcome == "fail") == (kind == "good"):
                    said = [f"{each.column}: {each.reason}" for each in found.failures[:2]]
                    print(file.parent.name, file.stem, day, kind, where, *said, sep=" | ")


if __name__ == "__main__":
    tried, alarmed = Counter(), Counter()
    for file in sorted(Path(sys.argv[1]).rglob("*.csv")):
        if file.stem != "dirty":
            with tempfile.TemporaryDirectory() as scratch:
                score(file, Path(scratch), sys.argv[2:], tried, alarmed)
    broken = [kind for kind in tried if kind != "good"]
    for counts in tried, alarmed:
        counts["any break"] = sum(counts[kind] for kind in broken)
    print("| Batches | Tried | Alarms |\n|---|--:|--:|")
    for kind in [*sorted(broken), "any break", "good"]:
        print(f"| {kind} | {tried[kind]} | {alarmed[kind] / tried[kind]:.1%} |")
