"""A pack's metrics, recommendations and schemas: lists of records, each kept in a JSON file."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tabvet.model.errors import UsageError
from tabvet.profiling.saving import jsonable, save_json

Record = dict[str, Any]


class _Scope(Struct):
    perimeter: str
    value: Any


class Metric(Struct):
    """Also the shape of a schema record."""

    key: str
    value: Any
    scope: _Scope


class Advice(Struct):
    content: str
    type: str = ""
    level: str = "info"


def scope_of(dataset: str, column: str | None = None) -> Record:
    if column is None:
        return {"perimeter": "dataset", "value": dataset}
    return {"perimeter": "column", "value": column}


class Records:
    """`data` is a plain list. Its records may have more keys than their `shape` asks for."""

    shape: type[Struct] = Metric

    def __init__(self, path: Path, dataset: str) -> None:
        self.path, self._dataset = path, dataset
        self.data: list[Record] = []

    def append(self, record: Mapping[str, Any]) -> None:
        self.data.append(dict(record))

    def extend(self, records: Iterable[Mapping[str, Any]]) -> None:
        self.data.extend(map(dict, records))

    def __iter__(self) -> Iterator[Record]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def to_list(self) -> list[Record]:
        """Each record once. Raises `UsageError` if one is malformed."""
        records = list({repr(each): each for each in jsonable(self.data)}.values())
        return require_shape(records, self.shape, self.path)

    def save(self) -> Path:
        return save_json(self.path, self.to_list())


class Metrics(Records):
    def add(
        self,
        key: str,
        value: object,
        scope: Mapping[str, Any] | None = None,
        *,
        column: str | None = None,
        method: str | None = None,
    ) -> None:
        """Of the table, a `column` or another `scope`. An estimate names its `method`."""
        self.extend(metric(key, value, scope or scope_of(self._dataset, column), method))


def metric(
    key: str, value: object, scope: Mapping[str, Any], method: str | None = None
) -> list[Record]:
    """The metric, and its `<key>_method` if it has one."""
    values = {key: value} | ({f"{key}_method": method} if method else {})
    return [{"key": name, "value": each, "scope": dict(scope)} for name, each in values.items()]


class Recommendations(Records):
    shape = Advice

    def add(
        self, content: str, *, type: str = "", level: str = "info", column: str | None = None
    ) -> None:
        """`level` is `info`, `warning` or `high`."""
        scope = scope_of(self._dataset, column)
        self.append({"type": type, "level": level, "content": content, "scope": scope})


def require_shape(records: Any, shape: Any, path: Path) -> list[Record]:
    try:
        msgspec.convert(records, list[shape])
    except msgspec.ValidationError as error:
        raise UsageError(f"a record is malformed: {error}", where=str(path)) from None
    return list(records)
