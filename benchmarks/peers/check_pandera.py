# /// script
# requires-python = ">=3.11"
# dependencies = ["pandera[polars]==0.37.1", "polars==2.2.0"]
# ///
"""The reference suite in pandera, on its Polars backend.

    python check_pandera.py FILE

Prints the non-zero failing counts. A value of the wrong type raises instead of being counted.
Uniqueness is a custom check: the built-in `unique=True` is slower, and counts every member of
a duplicate group where expected.json counts the repeats.
"""

import json
import sys

import pandera.polars as pa
import polars as pl
from pandera.errors import SchemaErrors

STATUSES = ["placed", "paid", "shipped", "delivered", "returned"]
COUNTRIES = [
    "US",
    "DE",
    "FR",
    "GB",
    "JP",
    "BR",
    "IN",
    "CA",
    "AU",
    "NL",
    "ES",
    "IT",
    "SE",
    "PL",
    "MX",
    "KR",
    "CH",
    "NO",
    "DK",
    "FI",
]
KINDS = {
    "not_nullable": "not_null",
    "str_matches": "regex",
    "isin": "set",
    "in_range": "range",
}
ROW_RULE = "row:ship_date>=placed_at"


def ships_after_order(data: pa.PolarsData) -> pl.LazyFrame:
    return data.lazyframe.select(pl.col("ship_date") >= pl.col("placed_at").dt.date())


def first_occurrence(data: pa.PolarsData) -> pl.LazyFrame:
    return data.lazyframe.select(pl.col(data.key).is_first_distinct())


SCHEMA = pa.DataFrameSchema(
    {
        "order_id": pa.Column(pl.Int64, pa.Check(first_occurrence, error="unique")),
        "token": pa.Column(pl.String, pa.Check(first_occurrence, error="unique")),
        "customer_id": pa.Column(pl.Int64),
        "email": pa.Column(pl.String, pa.Check.str_matches(r"^[^@\s]+@[^@\s]+\.[a-z]+$")),
        "sku": pa.Column(pl.String, pa.Check.str_matches(r"^SKU-[0-9]{5}$")),
        "status": pa.Column(pl.String, pa.Check.isin(STATUSES)),
        "country": pa.Column(pl.String, pa.Check.isin(COUNTRIES)),
        "quantity": pa.Column(pl.Int64, pa.Check.in_range(1, 100)),
        "price": pa.Column(pl.Float64, pa.Check.in_range(0.01, 10000)),
        "discount": pa.Column(pl.Float64, pa.Check.in_range(0, 0.5)),
        "placed_at": pa.Column(pl.Datetime("us")),
        "ship_date": pa.Column(pl.Date),
        "gift": pa.Column(pl.Boolean),
        "note": pa.Column(pl.String, nullable=True),
    },
    checks=pa.Check(ships_after_order, error=ROW_RULE),
)


def scan(path: str) -> pl.LazyFrame:
    if not path.endswith(".csv"):
        return pl.scan_parquet(path)
    # Explicit formats are faster than leaving the dates to the CSV reader.
    declared = {name: column.dtype.type for name, column in SCHEMA.columns.items()}
    types = {**declared, "placed_at": pl.String, "ship_date": pl.String}
    return pl.scan_csv(path, schema=types).with_columns(
        pl.col("placed_at").str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", cache=False),
        pl.col("ship_date").str.to_date("%Y-%m-%d"),
    )


def key(check: str, column: str | None) -> str:
    kind = check.split("(")[0]
    return check if check == ROW_RULE else f"{KINDS.get(kind, kind)}:{column}"


def main(path: str) -> None:
    frame = scan(path).collect()  # pandera runs a query or more per check
    failing: dict[str, int] = {}
    try:
        SCHEMA.validate(frame, lazy=True)
    except SchemaErrors as errors:
        for check, column, count in errors.failure_cases.group_by("check", "column").len().rows():
            failing[key(check, column)] = count
    if frame.is_empty():
        failing["row_count"] = 1
    print(json.dumps(failing))


if __name__ == "__main__":
    main(sys.argv[1])
