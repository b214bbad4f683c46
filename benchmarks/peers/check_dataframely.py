# /// script
# requires-python = ">=3.11"
# dependencies = ["dataframely==3.1.2", "polars==2.2.0"]
# ///
"""The reference suite in dataframely, on a lazy Polars scan.

    python check_dataframely.py FILE

Prints the non-zero failing counts. Numbers in a CSV are read as text and cast by dataframely, so
unreadable ones are counted; an unreadable date or boolean raises.

Uniqueness is a custom check: the built-in `unique=True` is slower, and counts every member of
a duplicate group where expected.json counts the repeats.
"""

import json
import sys

import dataframely as dy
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
KINDS = {"nullability": "not_null", "check": "set", "min": "range", "max": "range", "dtype": "type"}
UNIQUE = {"unique": pl.Expr.is_first_distinct}


class Orders(dy.Schema):
    order_id = dy.Int64(check=UNIQUE)
    token = dy.String(check=UNIQUE)
    customer_id = dy.Int64()
    email = dy.String(regex=r"^[^@\s]+@[^@\s]+\.[a-z]+$")
    sku = dy.String(regex=r"^SKU-[0-9]{5}$")
    status = dy.String(check=lambda value: value.is_in(STATUSES))
    country = dy.String(check=lambda value: value.is_in(COUNTRIES))
    quantity = dy.Int64(min=1, max=100)
    price = dy.Float64(min=0.01, max=10000, allow_inf=True, allow_nan=True)
    discount = dy.Float64(min=0, max=0.5, allow_inf=True, allow_nan=True)
    placed_at = dy.Datetime()
    ship_date = dy.Date()
    gift = dy.Bool()
    note = dy.String(nullable=True)

    @dy.rule()
    def ships_after_order(cls) -> pl.Expr:
        return pl.col("ship_date") >= pl.col("placed_at").dt.date()


def scan(path: str) -> pl.LazyFrame:
    if not path.endswith(".csv"):
        return pl.scan_parquet(path)
    # Explicit formats are faster than leaving the dates to the CSV reader.
    types = dict.fromkeys(Orders.column_names(), pl.String) | {"gift": pl.Boolean}
    return pl.scan_csv(path, schema=types).with_columns(
        pl.col("placed_at").str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", cache=False),
        pl.col("ship_date").str.to_date("%Y-%m-%d"),
    )


def key(rule: str) -> str:
    if rule == "ships_after_order":
        return "row:ship_date>=placed_at"
    column, kind = rule.replace("check__", "").split("|")
    return f"{KINDS.get(kind, kind)}:{column}"


def main(path: str) -> None:
    frame = scan(path)
    failing: dict[str, int] = {}
    failure = Orders.filter(frame, cast=path.endswith(".csv")).failure
    for rule, count in failure.counts().items():
        failing[key(rule)] = failing.get(key(rule), 0) + count
    if frame.select("order_id").head(1).collect().is_empty():
        failing["row_count"] = 1
    print(json.dumps(failing))


if __name__ == "__main__":
    main(sys.argv[1])
