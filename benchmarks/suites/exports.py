import polars as pl

from benchmarks.harness import Case, tabvet
from benchmarks.suites.shapes import table

TITLE = "Writing out failures, and inferring a wide table"
CONTRACT = "tables: {t: {columns: {id: {type: int, max: -1}, code: {type: text}}}}\n"


def cases(bench):
    i = pl.col("i")
    file = table(bench, "failing.csv", bench.rows(1_000_000), id=i, code=pl.lit("same"))
    contract = file.with_suffix(".yaml")
    contract.write_text(CONTRACT)
    check = ("check", file, "-c", contract, "--json")
    for flag, suffix in (("--failed-rows", ".failed.csv"), ("--split", ".split")):
        commands = {"tabvet": tabvet(*check, flag, file.with_suffix(suffix))}
        yield Case(f"`{flag}`, 1M rows, all failing", commands | {"`check`": tabvet(*check)})
    wide = table(bench, "infer-wide.csv", 100, **{f"c{n}": i + n for n in range(2000)})
    yield Case("`infer`, 2,000 columns", {"tabvet": tabvet("infer", wide)})
