# /// script
# requires-python = ">=3.11"
# dependencies = ["great-expectations==1.25.0", "pandas==3.1.2", "pyarrow==27.0.0"]
# ///
"""The reference suite in Great Expectations, on pandas with Arrow's readers.

    python check_great_expectations.py FILE

Prints the non-zero failing counts. `unique` counts every member of a duplicate group, so it
is twice the figure in expected.json. A value of the wrong type raises instead of being counted.
"""

import json
import os
import sys

os.environ["GX_ANALYTICS_ENABLED"] = "false"

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from great_expectations.data_context.types.base import ProgressBarsConfig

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
# Column: (type in the file, type in pandas).
TYPES = {
    "order_id": (pa.int64(), "int64"),
    "token": (pa.string(), "str"),
    "customer_id": (pa.int64(), "int64"),
    "email": (pa.string(), "str"),
    "sku": (pa.string(), "str"),
    "status": (pa.string(), "str"),
    "country": (pa.string(), "str"),
    "quantity": (pa.int64(), "int64"),
    "price": (pa.float64(), "float64"),
    "discount": (pa.float64(), "float64"),
    "placed_at": (pa.timestamp("us"), "datetime64"),
    "ship_date": (pa.date32(), "datetime64"),
    "gift": (pa.bool_(), "bool"),
    "note": (pa.string(), "str"),
}


def load(path: str) -> pd.DataFrame:
    if path.endswith(".csv"):
        types = {name: stored for name, (stored, _) in TYPES.items()}
        options = pa.csv.ConvertOptions(column_types=types, strings_can_be_null=True)
        table = pa.csv.read_csv(path, convert_options=options)
    else:
        table = pa.parquet.read_table(path)
    frame = table.to_pandas(date_as_object=False, types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    return frame.assign(placed_on=frame["placed_at"].dt.normalize())


def expectations() -> dict[str, gxe.Expectation]:
    checks: dict[str, gxe.Expectation] = {}
    for name, (_, loaded) in TYPES.items():
        checks[f"type:{name}"] = gxe.ExpectColumnValuesToBeOfType(column=name, type_=loaded)
        if name != "note":
            checks[f"not_null:{name}"] = gxe.ExpectColumnValuesToNotBeNull(column=name)
    for name in ("order_id", "token"):
        checks[f"unique:{name}"] = gxe.ExpectColumnValuesToBeUnique(column=name)
    for name, regex in (("email", r"^[^@\s]+@[^@\s]+\.[a-z]+$"), ("sku", r"^SKU-[0-9]{5}$")):
        checks[f"regex:{name}"] = gxe.ExpectColumnValuesToMatchRegex(column=name, regex=regex)
    for name, values in (("status", STATUSES), ("country", COUNTRIES)):
        checks[f"set:{name}"] = gxe.ExpectColumnValuesToBeInSet(column=name, value_set=values)
    for name, low, high in (("quantity", 1, 100), ("price", 0.01, 10000), ("discount", 0, 0.5)):
        checks[f"range:{name}"] = gxe.ExpectColumnValuesToBeBetween(
            column=name, min_value=low, max_value=high
        )
    checks["row:ship_date>=placed_at"] = gxe.ExpectColumnPairValuesAToBeGreaterThanB(
        column_A="ship_date", column_B="placed_on", or_equal=True
    )
    checks["row_count"] = gxe.ExpectTableRowCountToBeBetween(min_value=1)
    for name, check in checks.items():
        check.meta = {"key": name}
    return checks


def main(path: str) -> None:
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    asset = context.data_sources.add_pandas("bench").add_dataframe_asset("orders")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": load(path)})
    suite = gx.ExpectationSuite("orders", expectations=list(expectations().values()))
    report = batch.validate(suite, result_format="BASIC")
    failing = {
        result.expectation_config.meta["key"]: result.result.get("unexpected_count", 1)
        for result in report.results
        if not result.success
    }
    print(json.dumps(failing))


if __name__ == "__main__":
    main(sys.argv[1])
