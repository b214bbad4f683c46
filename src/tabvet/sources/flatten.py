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
from tabvet.sources.staged import BATCH_CELLS, Cells, Number, Stage, StagedTable, cells_of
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


def table_of_documents(
    documents: Iterable[Mapping[str, Any]], label: str, kind: str, columns: Sequence[str] = ()
) -> Table:
    """Read the documents once, in bounded memory. Every key of any of them is a column.

    A list becomes its JSON text, a column of mixed types keeps each value's text, and a value of
    a class that is not known, such as an object id, becomes its `str`. The top-level `columns`
    exist even if no document has them.
    """
    stage, row, rest = Stage(), 1, iter(documents)
    pending = [list(islice(rest, _BATCH_DOCUMENTS))]
    while pending:
        batch = pending.pop()
        try:
            found = flatten(batch)
        except RecursionError:
            raise SourceError(TOO_DEEP, where=label) from None
        if found is None:
            pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
            continue
        known = {(name,): cells_of([None] * len(batch)) for name in columns}
        stage.add(pl.DataFrame({ROW: numbered(row, len(batch))}), known | found)
        if len(stage.kinds) > MAX_COLUMNS:
            raise SourceError(TOO_WIDE, where=label)
        row += len(batch)
        progress.report(label, row - 1, None)
        if not pending and (batch := list(islice(rest, _BATCH_DOCUMENTS))):
            pending = [batch]
    return StagedTable(stage, column_keys(stage), label, kind)


def flatten(documents: Sequence[Mapping[str, Any]]) -> dict[KeyPath, Cells] | None:
    """Each path and its values; or None if keys vary so much that fewer documents must be taken."""
    most = min(BATCH_CELLS // max(len(documents), 1), MAX_COLUMNS + 1)
    leaves = islice(_leaves(documents, ()), most + 1)
    columns = {path: cells_of(values) for path, values in leaves}
    return None if len(columns) > most and len(documents) > 1 else columns


def column_keys(stage: Stage) -> dict[str, KeyPath]:
    """Names for the staged paths. An object that is sometimes null is no column of its own."""
    prefixes = {path: [path[: end + 1] for end in range(len(path))] for path in stage.kinds}
    rank = {prefix: at for at, prefix in enumerate(dict.fromkeys(chain(*prefixes.values())))}
    parents = {prefix for each in prefixes.values() for prefix in each[:-1]}
    paths = [path for path, kinds in stage.kinds.items() if kinds or path not in parents]
    paths.sort(key=lambda path: [rank[prefix] for prefix in prefixes[path]])
    return dict(zip(usable_names([".".join(path) for path in paths]), paths, strict=True))


def _leaves(
    objects: Sequence[Mapping[str, Any]], above: KeyPath
) -> Iterator[tuple[KeyPath, list[Any]]]:
    if len(above) >= MAX_DEPTH:
        raise RecursionError
    for key in dict.fromkeys(chain.from_iterable(objects)):
        path, values = (*above, str(key)), [each.get(key) for each in objects]
        classes = set(map(type, values))
        if any(issubclass(each, dict) for each in classes):
            inner = [value if isinstance(value, dict) else _NOTHING for value in values]
            yield from _leaves(inner, path)
            values = [None if isinstance(value, dict) else value for value in values]
        if any(issubclass(each, list | tuple) for each in classes):
            values = [_as_json(v).decode() if isinstance(v, list | tuple) else v for v in values]
        yield path, values
