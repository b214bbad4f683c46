import json
from functools import cache, partial

import numpy as np
import polars as pl

from benchmarks.harness import Case, peer, tabvet

TITLE = "Profiling and comparing"


@cache
def true_distinct(file):
    frame = pl.scan_parquet(file)
    names = frame.collect_schema().names()
    return {n: frame.select(pl.col(n).drop_nulls().n_unique()).collect().item() for n in names}


def verify_distinct(file, error, name, output):
    """tabvet's time counts only if every column has top values, and a distinct count this close."""
    for column in json.loads(output)["columns"] if name == "tabvet" else ():
        truth = true_distinct(file)[column["name"]]
        assert column["top_values"] and abs(column["distinct"] - truth) <= error * truth, column


def write_wide(rows, path):
    rng = np.random.default_rng(1)
    kinds = [
        lambda: rng.lognormal(3, 1, rows),
        lambda: rng.integers(0, 100, rows),
        lambda: rng.normal(50, 10, rows).round(1),
        lambda: pl.Series([f"code-{n}" for n in range(30)]).gather(rng.integers(0, 30, rows)),
    ]
    pl.DataFrame({f"c{at}": kinds[at % 4]() for at in range(1000)}).write_parquet(path)


def write_prose(rows, path):
    text = pl.col("id").hash().cast(pl.String) + " and a few more words" * 35
    pl.LazyFrame({"id": np.arange(rows)}).with_columns(text=text).sink_parquet(path)


def races(label, file, truth, runs=None):
    for title, flags, error, rival, script in [
        (label, (), 0.02, "qalita-core", "profile_qalita"),
        (f"{label}, `--exact`", ("--exact",), 0, "Pointblank", "profile_pointblank"),
    ]:
        commands = {"tabvet": tabvet("profile", file, "--json", *flags), rival: peer(script, file)}
        yield Case(title, commands, partial(verify_distinct, truth, error), runs)


def cases(bench):
    folder = bench.orders(5_000_000)
    parquet = folder / "orders.parquet"
    yield from races("5M rows, Parquet", parquet, parquet)
    yield from races("5M rows, CSV", folder / "orders.csv", parquet)
    small = bench.orders(10_000)
    yield next(races("10k rows, CSV", small / "orders.csv", small / "orders.parquet", runs=9))
    wide = bench.file("wide.parquet", partial(write_wide, bench.rows(20_000)))
    yield next(races("1,000 columns of 20k rows", wide, wide, runs=1))
    prose = bench.file("prose.parquet", partial(write_prose, bench.rows(1_000_000)))
    yield Case("1M long, distinct texts", {"tabvet": tabvet("profile", prose, "--json")}, runs=1)
    tenfold = bench.file("tenfold.parquet", partial(write_tenfold, parquet))
    yield Case("50M rows, Parquet", {"tabvet": tabvet("profile", tenfold, "--json")}, runs=1)
    million = bench.orders(1_000_000)
    compared = ("diff", million / "orders.csv", million / "orders.parquet", "--key", "order_id")
    yield Case("`diff --key`, 1M rows, CSV and Parquet", {"tabvet": tabvet(*compared)}, runs=1)


def write_tenfold(file, path):
    """Ten copies with keys of their own, so that the distinct values grow with the rows."""
    orders = pl.scan_parquet(file)
    copies = (
        orders.with_columns(pl.col("order_id") + copy * 10**9, pl.col("token") + str(copy))
        for copy in range(10)
    )
    pl.concat(copies, parallel=False).sink_parquet(path)
