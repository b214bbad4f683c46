# /// script
# requires-python = ">=3.11"
# dependencies = ["soda-core==4.28.0", "soda-duckdb==4.28.0", "duckdb==2.0.1"]
# ///
"""The reference suite as a Soda Core contract, on DuckDB.

    python check_soda.py FILE

Prints the non-zero failing counts. A value of the wrong type raises instead of being counted.
"""

import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

os.environ["SODA_CORE_TELEMETRY_ENABLED"] = "false"  # read on import

import duckdb
from soda_core.contracts import verify_contract_locally
from soda_duckdb import DuckDBDataSource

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
TYPES = {
    "order_id": "bigint",
    "token": "varchar",
    "customer_id": "bigint",
    "email": "varchar",
    "sku": "varchar",
    "status": "varchar",
    "country": "varchar",
    "quantity": "bigint",
    "price": "double",
    "discount": "double",
    "placed_at": "timestamp",
    "ship_date": "date",
    "gift": "boolean",
    "note": "varchar",
}
RULES: dict[str, tuple[str, dict[str, Any]]] = {
    "order_id": ("unique", {}),
    "token": ("unique", {}),
    "email": ("regex", {"valid_format": {"name": "email", "regex": r"^[^@\s]+@[^@\s]+\.[a-z]+$"}}),
    "sku": ("regex", {"valid_format": {"name": "sku", "regex": r"^SKU-[0-9]{5}$"}}),
    "status": ("set", {"valid_values": STATUSES}),
    "country": ("set", {"valid_values": COUNTRIES}),
    "quantity": ("range", {"valid_min": 1, "valid_max": 100}),
    "price": ("range", {"valid_min": 0.01, "valid_max": 10000}),
    "discount": ("range", {"valid_min": 0, "valid_max": 0.5}),
}


def column(name: str) -> dict[str, Any]:
    checks = [] if name == "note" else [{"missing": {"name": f"not_null:{name}"}}]
    if name in RULES:
        kind, options = RULES[name]
        check = "duplicate" if kind == "unique" else "invalid"
        checks.append({check: {"name": f"{kind}:{name}", **options}})
    return {"name": name, "data_type": TYPES[name]} | ({"checks": checks} if checks else {})


CONTRACT = {
    "dataset": "bench/main/orders",
    "columns": [column(name) for name in TYPES],
    "checks": [
        {"schema": {"name": "types"}},
        {"row_count": {"name": "row_count"}},
        {
            "failed_rows": {
                "name": "row:ship_date>=placed_at",
                "expression": "ship_date < CAST(placed_at AS DATE)",
            }
        },
    ],
}


def main(path: str) -> None:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    if path.endswith(".csv"):
        source = connection.read_csv(path, header=True, columns=TYPES, auto_detect=False)
    else:
        source = connection.read_parquet(path)
    source.create_view("orders")  # faster than the table Soda loads when given the file itself
    with tempfile.TemporaryDirectory() as folder:
        contract = Path(folder, "orders.yml")
        contract.write_text(json.dumps(CONTRACT))
        outcome = verify_contract_locally(
            data_sources=[DuckDBDataSource.from_existing_cursor(connection, name="bench")],
            contract_file_path=str(contract),
        )
    if outcome.has_errors:
        sys.exit(outcome.get_errors_str())
    results = outcome.contract_verification_results[0].check_results
    failed = [result for result in results if not result.is_passed]
    print(json.dumps({result.check.name: int(result.threshold_value or 1) for result in failed}))


if __name__ == "__main__":
    main(sys.argv[1])
