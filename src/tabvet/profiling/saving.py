"""Whatever an analysis computed, as a strict JSON file."""

import json
import math
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

from tabvet.model.files import write_text
from tabvet.model.values import plain


def jsonable(value: Any) -> Any:
    """NumPy's values become Python's, NaN becomes null, and dates become ISO 8601."""
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if type(value).__module__ == "numpy":
        return jsonable(value.tolist())
    if isinstance(value, float) and math.isnan(value):
        return None
    return value.isoformat() if isinstance(value, date) else plain(value)


def json_text(data: object) -> str:
    return json.dumps(jsonable(data), ensure_ascii=False, indent=2) + "\n"


def save_json(path: Path, data: object) -> Path:
    write_text(path, json_text(data))
    return path
