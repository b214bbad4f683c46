# /// script
# requires-python = ">=3.11"
# dependencies = ["dataframely==3.1.2", "polars==2.2.0"]
# ///
"""The contracts of suites/shapes.py in dataframely, on a lazy Polars scan.

    python shapes_dataframely.py CONTRACT.json

It knows just the rules that those contracts use, and prints the total of failures.
"""

import json
import sys
from pathlib import Path

import dataframely as dy
import polars as pl

TYPES = {"int": dy.Int64, "real": dy.Float64, "text": dy.String}


def scan(path: Path) -> pl.LazyFrame:
    return pl.scan_csv(path, infer_schema=False) if path.suffix == ".csv" else pl.scan_parquet(path)


def column(spec: dict) -> dy.Column:
    bounds = {key: spec[key] for key in ("min", "max") if key in spec}
    check = {"unique": pl.Expr.is_first_distinct} if spec.get("unique") else None
    return TYPES[spec["type"]](nullable=not spec.get("not_null"), check=check, **bounds)


def main(path: Path) -> None:
    tables = json.loads(path.read_text())["tables"]
    table = tables["t"]
    frame, failures = scan(path.parent / table["source"]), 0
    members = {name: column(spec) for name, spec in table["columns"].items()}
    for at, rule in enumerate(table.get("rules", [])):
        if rule["rule"] == "foreign_key":
            known = scan(path.parent / tables[rule["references"]["table"]]["source"])
            unmatched = frame.join(known, on=rule["column"], how="anti")
            failures += unmatched.select(pl.len()).collect().item()
            continue
        if rule["rule"] == "unique":
            test = pl.struct(rule["columns"]).is_first_distinct()
        else:
            test = pl.col(rule["column"]) <= rule["max"]
        members[f"rule{at}"] = dy.rule()(lambda cls, test=test: test)
    schema = type("Shape", (dy.Schema,), members)
    counts = schema.filter(frame, cast=table["source"].endswith(".csv")).failure.counts()
    print(failures + sum(counts.values()))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
