"""A source as a list of its cells that are not null, each as text.

A JSON cell's text is its JSON. So `1`, `"1"` and `true` differ, only numbers look like numbers,
and both formats can be measured alike.
"""

import codecs
import json
import math
import re
from collections.abc import Collection, Sequence
from itertools import chain, islice
from operator import add
from typing import Any, NamedTuple

import polars as pl

from tabvet.model.errors import SourceError
from tabvet.snapshot.encoding import RESERVED_NAMES, encode, javascript_number, sha256
from tabvet.snapshot.envelope import CsvSource, JsonSource
from tabvet.snapshot.errors import DATA_INPUT_INVALID, DATA_INPUT_LIMIT, SnapshotError
from tabvet.snapshot.policy import Policy
from tabvet.sources.delimited.table import DelimitedTable
from tabvet.sources.options import CsvOptions
from tabvet.sources.resources import InMemory
from tabvet.sources.table import TOO_WIDE

MAX_JSON_CELLS = 2_000_000
SCHEMA = pl.Schema({"column": pl.Int64, "row": pl.Int64, "cell": pl.String})

_STRICT = CsvOptions(delimiter=",", strict=True)
# These search values that are written one to a line, where only a number starts with a digit.
_LAID_OUT_OTHERWISE = re.compile(rb"\n(-0|-?[0-9.]++e[+-][0-9]++|-?[0-9]{22,})(?=\n)")
_MAYBE_NO_DOUBLE = re.compile(rb"\n(-?[0-9]{16,}|-?[0-9.]++e\+[0-9]++)(?=\n)")
_NOT_FINITE = re.compile(rb"\n(?:NaN|-?Infinity|-?inf)\n")
_ARRAY_INDEX = re.compile("0|[1-9][0-9]{0,9}")


class Sheet(NamedTuple):
    """One source. Within a column, `cells` are in row order; columns count from 0, rows from 1."""

    id: str
    digest: str
    rows: int
    columns: list[str]
    cells: pl.DataFrame
    is_json: bool

    def value(self, cell: str) -> Any:
        return json.loads(cell) if self.is_json else cell


def read_sheet(source: CsvSource | JsonSource, policy: Policy) -> Sheet:
    try:
        return _csv(source, policy) if isinstance(source, CsvSource) else _json(source, policy)
    except SourceError as error:
        code = DATA_INPUT_LIMIT if error.message == TOO_WIDE else DATA_INPUT_INVALID
        # The reader's advice is about options that a snapshot does not have.
        message = error.message.partition(". ")[0]
        raise SnapshotError(code, message, where=error.where or source.source_id) from None
    except SnapshotError as error:
        raise SnapshotError(error.code, error.message, where=source.source_id) from None


def _require_within(policy: Policy, rows: int, columns: Collection[str]) -> None:
    if reserved := next((name for name in RESERVED_NAMES if name in columns), None):
        raise SourceError(f"the column name {reserved!r} is reserved")
    for name, count in (("rows", rows), ("columns", len(columns))):
        if count > (limit := getattr(policy, f"max_{name}")):
            raise SnapshotError(DATA_INPUT_LIMIT, f"it has more {name} than max_{name} ({limit})")


def _csv(source: CsvSource, policy: Policy) -> Sheet:
    try:
        content = source.content.encode()
    except UnicodeError:
        raise SourceError("its content is not Unicode text") from None
    # After a byte-order mark, no header can pass for the start of a compressed file.
    marked = codecs.BOM_UTF8 + content.removeprefix(codecs.BOM_UTF8)
    table = DelimitedTable(InMemory(marked, source.source_id), _STRICT)
    names = list(table.schema)
    unquoted = b"".join(content.split(b'"')[::2])
    _require_within(policy, unquoted.count(b"\n") - 1, names)  # before the cost of reading them
    frames = []
    for batch in table.batches(names):
        if flaw := next((flaw for flaw in batch.flaws if flaw.fatal), None):
            reason = flaw.reason.partition(", and is read as")[0]  # here it is not read at all
            raise SourceError(reason, where=f"{source.source_id}:{flaw.line}")
        frames.append(batch.rows)
    whole = pl.concat(frames)
    _require_within(policy, rows := whole.height, names)
    if not rows:
        raise SourceError("it has a header and no rows")
    at = pl.int_range(pl.len())
    stacked = pl.concat([whole.get_column(name) for name in names]).to_frame("cell")
    cells = stacked.select(column=at // rows, row=at % rows + 1, cell="cell").drop_nulls("cell")
    return Sheet(source.source_id, sha256(content), rows, names, cells, is_json=False)


def _json(source: JsonSource, policy: Policy) -> Sheet:
    rows = source.rows
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    _require_within(policy, len(rows), names)
    if len(rows) * len(names) > MAX_JSON_CELLS:
        raise SnapshotError(DATA_INPUT_LIMIT, f"it has more than {MAX_JSON_CELLS} cells")
    rows = _in_javascripts_order(rows, names)
    keys, widths = list(chain.from_iterable(rows)), list(map(len, rows))
    values = encode(list(chain.from_iterable(map(dict.values, rows))), separator="\n")
    lines = (b"\n%b\n" % values[1:-1]).replace(b".0\n", b"\n")
    exact = _LAID_OUT_OTHERWISE.sub(_laid_out, lines)
    rounded = _MAYBE_NO_DOUBLE.sub(_as_double, exact)
    if _NOT_FINITE.search(rounded):
        raise SourceError("it has a number that is not finite")

    labels = {name: encode(name) + b":" for name in names}
    members = map(add, map(labels.__getitem__, keys), rounded[1:].split(b"\n"))
    objects = b"},{".join([b",".join(islice(members, width)) for width in widths])
    positions = {name: at for at, name in enumerate(names)}
    columns = {
        "column": list(map(positions.__getitem__, keys)),
        "row": [row for row, width in enumerate(widths, 1) for _ in range(width)],
        "cell": exact.decode().split("\n")[1 : len(keys) + 1],
    }
    cells = pl.DataFrame(columns, SCHEMA).filter(pl.col("cell") != "null")
    digest = sha256(b"[{%b}]" % objects)
    return Sheet(source.source_id, digest, len(rows), names, cells, is_json=True)


def _in_javascripts_order(rows: list[dict[str, Any]], names: Sequence[str]) -> list[dict[str, Any]]:
    """An object lists its array-index keys first, ascending, and then the others as they came."""
    last = 2**32 - 1
    ranks = {name: min(int(name), last) if _ARRAY_INDEX.fullmatch(name) else last for name in names}
    if set(ranks.values()) <= {last}:
        return rows
    return [{key: row[key] for key in sorted(row, key=ranks.__getitem__)} for row in rows]


def _laid_out(number: re.Match[bytes]) -> bytes:
    return b"\n" + javascript_number(number[1].decode()).encode()


def _as_double(number: re.Match[bytes]) -> bytes:
    """JavaScript has only floats, so the digest sees a long integer rounded. The checks do not."""
    value = float(number[1])
    return b"\n" + (javascript_number(repr(value)) if math.isfinite(value) else "inf").encode()
