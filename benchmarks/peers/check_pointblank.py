# /// script
# requires-python = ">=3.11"
# dependencies = ["pointblank[pl]==1.1.1", "polars==2.2.0", "importlib-resources==7.1.0"]
# ///
"""The reference suite in Pointblank, on Polars, with row extracts switched off.

    python check_pointblank.py FILE

Prints the non-zero failing counts. `unique` counts every member of a duplicate group, so it
is twice the figure in expected.json. A value of the wrong type raises instead of being counted.
"""

import json
import sys

import pointblank as pb
import polars as pl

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
TYPES = pl.Schema(
    {
        "order_id": pl.Int64,
        "token": pl.String,
        "customer_id": pl.Int64,
        "email": pl.String,
        "sku": pl.String,
        "status": pl.String,
        "country": pl.String,
        "quantity": pl.Int64,
        "price": pl.Float64,
        "discount": pl.Float64,
        "placed_at": pl.Datetime("us"),
        "ship_date": pl.Date,
        "gift": pl.Boolean,
        "note": pl.String,
    }
)


def scan(path: str) -> pl.LazyFrame:
    if not path.endswith(".csv"):
        return pl.scan_parquet(path)
    # Explicit formats are faster than leaving the dates to the CSV reader.
    types = {**TYPES, "placed_at": pl.String, "ship_date": pl.String}
    return pl.scan_csv(path, schema=types).with_columns(
        pl.col("placed_at").str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", cache=False),
        pl.col("ship_date").str.to_date("%Y-%m-%d"),
    )


def main(path: str) -> None:
    # Each step is its own query: cheap on a Parquet scan, while a CSV is best parsed once.
    frame = scan(path).collect() if path.endswith(".csv") else scan(path)
    schema = pb.Schema(columns=[(name, str(dtype)) for name, dtype in TYPES.items()])
    plan = pb.Validate(frame).col_schema_match(schema, brief="types")
    for name in TYPES:
        if name != "note":
            plan = plan.col_vals_not_null(name, brief=f"not_null:{name}")
    plan = (
        plan.rows_distinct("order_id", brief="unique:order_id")
        .rows_distinct("token", brief="unique:token")
        .col_vals_regex("email", r"^[^@\s]+@[^@\s]+\.[a-z]+$", brief="regex:email")
        .col_vals_regex("sku", r"^SKU-[0-9]{5}$", brief="regex:sku")
        .col_vals_in_set("status", STATUSES, brief="set:status")
        .col_vals_in_set("country", COUNTRIES, brief="set:country")
        .col_vals_between("quantity", 1, 100, brief="range:quantity")
        .col_vals_between("price", 0.01, 10000, brief="range:price")
        .col_vals_between("discount", 0, 0.5, brief="range:discount")
        .col_vals_ge(
            "ship_date",
            pb.col("placed_at"),
            pre=lambda table: table.select("ship_date", pl.col("placed_at").dt.date()),
            brief="row:ship_date>=placed_at",
        )
        .row_count_match(0, inverse=True, brief="row_count")
        .interrogate(collect_extracts=False, collect_tbl_checked=False)
    )
    if any(step.eval_error for step in plan.validation_info):
        sys.exit("a step could not be evaluated")
    print(json.dumps({step.brief: step.n_failed for step in plan.validation_info if step.n_failed}))


if __name__ == "__main__":
    main(sys.argv[1])
