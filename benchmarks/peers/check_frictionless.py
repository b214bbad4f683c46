# /// script
# requires-python = ">=3.11"
# dependencies = ["frictionless==5.21.0"]
# ///
"""The reference suite in Frictionless, which reads a CSV row by row in Python.

    python check_frictionless.py FILE

Prints the non-zero failing counts. CSV only. Values of the wrong type are counted.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from frictionless import Check, Checklist, Error, Row, Schema, checks, errors
from frictionless.resources import TableResource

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
FIELDS: dict[str, tuple[str, dict[str, Any]]] = {
    "order_id": ("integer", {"unique": True}),
    "token": ("string", {"unique": True}),
    "customer_id": ("integer", {}),
    "email": ("string", {"pattern": r"[^@\s]+@[^@\s]+\.[a-z]+"}),
    "sku": ("string", {"pattern": r"SKU-[0-9]{5}"}),
    "status": ("string", {"enum": STATUSES}),
    "country": ("string", {"enum": COUNTRIES}),
    "quantity": ("integer", {"minimum": 1, "maximum": 100}),
    "price": ("number", {"minimum": 0.01, "maximum": 10000}),
    "discount": ("number", {"minimum": 0, "maximum": 0.5}),
    "placed_at": ("datetime", {}),
    "ship_date": ("date", {}),
    "gift": ("boolean", {}),
    "note": ("string", {"required": False}),
}
KINDS = {
    "required": "not_null",
    "pattern": "regex",
    "enum": "set",
    "minimum": "range",
    "maximum": "range",
}


class ShipsAfterOrder(Check):
    Errors = [errors.RowConstraintError]

    def validate_row(self, row: Row) -> Iterator[Error]:
        shipped, placed = row["ship_date"], row["placed_at"]
        if shipped and placed and shipped < placed.date():
            yield errors.RowConstraintError.from_row(row, note="ship_date>=placed_at")


def field(name: str) -> dict[str, Any]:
    kind, constraints = FIELDS[name]
    options = {"floatNumber": True} if kind == "number" else {}
    return {"name": name, "type": kind, "constraints": {"required": True, **constraints}, **options}


def key(error: Error) -> str:
    if isinstance(error, errors.RowConstraintError):
        return f"row:{error.note}"
    if isinstance(error, errors.ConstraintError):
        constraint = error.note.split('"')[1]
        return f"{KINDS[constraint]}:{error.field_name}"
    if isinstance(error, errors.CellError):
        return f"{error.type.removesuffix('-error')}:{error.field_name}"
    return error.type


def main(path: Path) -> None:
    schema = Schema.from_descriptor({"fields": [field(name) for name in FIELDS]})
    resource = TableResource(
        path=path.name, basepath=str(path.parent), schema=schema, encoding="utf-8"
    )
    checklist = Checklist(checks=[ShipsAfterOrder(), checks.table_dimensions(min_rows=1)])
    report = resource.validate(checklist, limit_errors=sys.maxsize)
    print(json.dumps(Counter(key(error) for error in report.tasks[0].errors)))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
