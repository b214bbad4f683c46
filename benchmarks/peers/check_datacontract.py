# /// script
# requires-python = ">=3.11"
# dependencies = ["datacontract-cli[duckdb]==1.2.8", "duckdb==1.5.6"]
# ///
"""The reference suite as an ODCS contract, run by Data Contract CLI on Ibis and DuckDB.

    python check_datacontract.py FILE

Prints the non-zero failing counts. A value of the wrong type raises instead of being counted.
"""

import json
import sys
from pathlib import Path
from typing import Any

import duckdb
from datacontract.data_contract import DataContract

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
ROW_RULE = "SELECT count(*) FROM orders WHERE ship_date < CAST(placed_at AS DATE)"
KEYS = {
    "field_required": "not_null:{}",
    "field_unique": "unique:{}",
    "field_regex": "regex:{}",
    "field_invalid_values": "set:{}",
    "field_minimum": "range:{}",
    "field_maximum": "range:{}",
    "model_quality_sql": "row:ship_date>=placed_at",
}


def options(**constraints: Any) -> dict[str, Any]:
    return {"logicalTypeOptions": constraints}


def one_of(values: list[str]) -> dict[str, Any]:
    return {
        "quality": [{"metric": "invalidValues", "arguments": {"validValues": values}, "mustBe": 0}]
    }


COLUMNS: dict[str, tuple[str, dict[str, Any]]] = {
    "order_id": ("integer", {"unique": True}),
    "token": ("string", {"unique": True}),
    "customer_id": ("integer", {}),
    "email": ("string", options(pattern=r"^[^@\s]+@[^@\s]+\.[a-z]+$")),
    "sku": ("string", options(pattern=r"^SKU-[0-9]{5}$")),
    "status": ("string", one_of(STATUSES)),
    "country": ("string", one_of(COUNTRIES)),
    "quantity": ("integer", options(minimum=1, maximum=100)),
    "price": ("number", options(minimum=0.01, maximum=10000)),
    "discount": ("number", options(minimum=0, maximum=0.5)),
    "placed_at": ("timestamp", {}),
    "ship_date": ("date", {}),
    "gift": ("boolean", {}),
    "note": ("string", {"required": False}),
}


def contract(path: Path) -> dict[str, Any]:
    return {
        "apiVersion": "v3.1.0",
        "kind": "DataContract",
        "id": "orders",
        "version": "1.0.0",
        "status": "active",
        "servers": [
            {"server": "bench", "type": "local", "path": str(path), "format": path.suffix[1:]}
        ],
        "schema": [
            {
                "name": "orders",
                "properties": [
                    {"name": name, "logicalType": kind, "required": True, **rules}
                    for name, (kind, rules) in COLUMNS.items()
                ],
                "quality": [
                    {"metric": "rowCount", "mustBeGreaterOrEqualTo": 1},
                    {"type": "sql", "query": ROW_RULE, "mustBe": 0},
                ],
            }
        ],
    }


def main(path: Path) -> None:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    run = DataContract(
        data_contract_str=json.dumps(contract(path)), duckdb_connection=connection
    ).test()
    failing: dict[str, int] = {}
    for check in run.checks:
        if check.result == "passed":
            continue
        if check.result == "warning":  # types are not checked in Parquet files
            print(f"{check.name}: {check.reason}", file=sys.stderr)
            continue
        if not check.diagnostics:
            sys.exit(f"{check.name}: not evaluated ({check.reason})")
        key = KEYS.get(check.type, check.type).format(check.field)
        failing[key] = failing.get(key, 0) + check.diagnostics["value"]
    print(json.dumps(failing))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
