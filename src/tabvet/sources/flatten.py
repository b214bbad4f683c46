"""Documents as rows: `{"user": {"id": 7}}` has the column `user.id`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

import msgspec
import polars as pl

from tabvet.model import progress
from tabvet.model.errors import SourceError
from tabvet.model.names import usable_names
from tabvet.model.values import spell
from tabvet.sources.staged import Cells, Number, Stage, StagedTable, cells_of
from tabvet.sources.table import MAX_COLUMNS, ROW, TOO_WIDE, Table, numbered

KeyPath = tuple[str, ...]

MAX_DEPTH = 64
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH}"
_BATCH_DOCUMENTS = 20_000
_NOTHING: dict[str, Any] = {}
_as_json = msgspec.json.Encoder(
    enc_hook=lambda value: (
        msgspec.Raw(value.encode()) if isinstance(value, Number) else spell(value)
    ),
    decimal_format="number",
).encode


def table_of_documents(documents: Iterable[Mapping[str, Any]], label: str, kind: str) -> Table:
    """Read the documents once, in bounded memory. Every key of any of them is a column.

    A list becomes its JSON text, a column of mixed types keeps each value's text, and a value of
    a class that is not known, such as an object id, becomes its `str`.
    """
    stage, row, rest = Stage(), 1, iter(documents)
    while (batch := list(islice(rest, _BATCH_DOCUMENTS))) or row == 1:
        stage.add(pl.DataFrame({ROW: numbered(row, len(batch))}), flatten(batch, label))
        if len(stage.kinds) > MAX_COLUMNS:
            raise SourceError(TOO_WIDE, where=label)
        row += _BATCH_DOCUMENTS
        progress.report(label, row, None)
    return StagedTable(stage, column_keys(stage), label, kind)


def flatten(documents: Sequence[Mapping[str, Any]], where: str) -> dict[KeyPath, Cells]:
    """Each path that leads to something other than an object, and its values."""
    return {path: cells_of(values) for path, values in _leaves(documents, (), where)}


def column_keys(stage: Stage) -> dict[str, KeyPath]:
    """Names for the staged paths. An object that is sometimes null is no column of its own."""
    parents = {path[:end] for path in stage.kinds for end in range(len(path))}
    paths = [path for path, kinds in stage.kinds.items() if kinds or path not in parents]
    return dict(zip(usable_names([".".join(path) for path in paths]), paths, strict=True))


def _leaves(
    objects: Sequence[Mapping[str, Any]], above: KeyPath, where: str
) -> Iterator[tuple[KeyPath, list[Any]]]:
    keys = dict.fromkeys(chain.from_iterable(objects))
    if len(keys) > MAX_COLUMNS or len(above) >= MAX_DEPTH:
        raise SourceError(TOO_WIDE if len(keys) > MAX_COLUMNS else TOO_DEEP, where=where)
    for key in keys:
        path, values = (*above, str(key)), [each.get(key) for each in objects]
        classes = set(map(type, values))
        if any(issubclass(each, dict) for each in classes):
            inner = [value if isinstance(value, dict) else _NOTHING for value in values]
            yield from _leaves(inner, path, where)
            values = [None if isinstance(value, dict) else value for value in values]
        if any(issubclass(each, list | tuple) for each in classes):
            values = [_as_json(v).decode() if isinstance(v, list | tuple) else v for v in values]
        yield path, values
