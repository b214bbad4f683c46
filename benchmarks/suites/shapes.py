import json

import polars as pl

from benchmarks.harness import Case, peer, tabvet

TITLE = "Checking other shapes"
INT = {"type": "int", "not_null": True}
KEYS = {"id": {**INT, "unique": True}, "code": {"type": "text", "unique": True}}


def table(bench, name, rows, **columns):
    """A file whose columns are functions of the row number `i`, written a part at a time."""

    def make(path):
        starts = range(0, rows, 1_000_000)
        parts = (
            pl.LazyFrame().select(i=pl.int_range(at, min(at + 1_000_000, rows))) for at in starts
        )
        frame = pl.concat(parts, parallel=False).select(**columns)
        frame.sink_csv(path) if name.endswith(".csv") else frame.sink_parquet(path)

    return bench.file(f"{rows}-{name}", make)


def scattered(seed):
    return (pl.col("i").hash(seed) // 32).cast(pl.Int64)


def case(title, file, columns, rules=(), others=None, **options):
    contract = file.with_name(f"{file.name}-{len(columns)}-{len(rules)}.json")
    tables = {"t": {"source": file.name, "columns": columns, "rules": rules}, **(others or {})}
    contract.write_text(json.dumps({"tables": tables}))
    totals = set()

    def verify(name, output):
        found = json.loads(output)
        if isinstance(found, dict):
            checks = found["tables"][0]["checks"]
            found = sum(check["failure_count"] for check in checks if check["rule"] != "schema")
        totals.add(found)
        assert len(totals) == 1, f"{name} disagrees: {totals}"

    commands = {
        "tabvet": tabvet("check", "-c", contract, "--table", "t", "--json"),
        "dataframely": peer("shapes_dataframely", contract),
    }
    return Case(title, commands, verify, **options)


def cases(bench):
    i, rows = pl.col("i"), bench.rows(5_000_000)
    keys = {"id": scattered(1), "code": "k" + scattered(2).cast(pl.String)}
    yield case("100 rows, CSV", table(bench, "keys.csv", 100, **keys), KEYS, runs=9)
    for suffix, format in (("parquet", "Parquet"), ("csv", "CSV")):
        for count, size in ((rows, "5M"), (10 * rows, "50M")):
            file = table(bench, f"keys.{suffix}", count, **keys)
            yield case(
                f"{size} rows, two unique keys, {format}",
                file,
                KEYS,
                runs=1 if count > rows else None,
            )
        equal = table(bench, f"equal.{suffix}", rows, id=i * 0, code=pl.lit("same"))
        yield case(f"5M rows, all keys equal, {format}", equal, KEYS)
        numbers = table(
            bench, f"numbers.{suffix}", rows, a=i % 3001, b=i // 3001, c=scattered(3) % 1000
        )
        plain = dict.fromkeys("abc", INT)
        yield case(
            f"5M rows, a composite key, {format}",
            numbers,
            plain,
            [{"rule": "unique", "columns": ["a", "b"]}],
        )
        yield case(
            f"5M rows, every row failing, {format}",
            numbers,
            {name: {**INT, "max": -1} for name in "abc"},
        )
        many = [
            {"rule": "range", "column": "abc"[n % 3], "max": 2990 + n, "name": f"r{n}"}
            for n in range(500)
        ]
        yield case(f"5M rows, 500 rules, {format}", numbers, plain, many)
        names = [f"c{n}" for n in range(2000)]
        wide = table(
            bench,
            f"wide.{suffix}",
            bench.rows(10_000),
            **{name: scattered(n) % 1000 for n, name in enumerate(names)},
        )
        yield case(
            f"10k rows, 2,000 columns, {format}", wide, {name: {**INT, "min": 0} for name in names}
        )
    twice = table(bench, "twice.parquet", rows, id=i // 2, code="k" + (i // 2).cast(pl.String))
    yield case("5M rows, each key twice, Parquet", twice, KEYS)
    parent = table(bench, "keys.parquet", rows, **keys)
    child = table(
        bench, "child.parquet", 2 * rows, id=((i * 7 % (rows + 10)).hash(1) // 32).cast(pl.Int64)
    )
    key = {"rule": "foreign_key", "column": "id", "references": {"table": "parent"}}
    yield case(
        "A foreign key from 10M rows to 5M, Parquet",
        child,
        {"id": INT},
        [key],
        {"parent": {"source": parent.name}},
    )
