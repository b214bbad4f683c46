"""Writing a patched table. In a text file, every record that no fix touches keeps its bytes."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
import polars as pl

from tabvet.analytics.spill import Spool
from tabvet.cleaning.patch import Patch
from tabvet.expr.to_polars import col
from tabvet.model.errors import UsageError
from tabvet.model.files import replacing
from tabvet.sources.frames import to_polars_frame
from tabvet.sources.lazy import first_line
from tabvet.sources.table import ROW, RecordBlock, Table

_JSON_LINES = (".jsonl", ".ndjson")
_TEXT = (".csv", ".tsv", ".tab", ".psv", ".txt", *_JSON_LINES)
_SINKS: dict[str, Callable[[pl.LazyFrame, Path], object]] = {
    ".parquet": lambda rows, path: rows.sink_parquet(path),
    ".csv": lambda rows, path: rows.sink_csv(path),
    ".tsv": lambda rows, path: rows.sink_csv(path, separator="\t"),
    **dict.fromkeys(_JSON_LINES, lambda rows, path: rows.sink_ndjson(path)),
}
_members = msgspec.json.Decoder(dict[str, msgspec.Raw] | None).decode
Rewrite = Callable[[bytes, dict[str, str]], bytes]


def natural_suffix(table: Table) -> str:
    """That of the format which holds the table best: its own if it is text, else Parquet."""
    if table.records() is None:
        return ".parquet"
    own = [suffix for suffix in table.files[0].suffixes[-2:] if suffix in _TEXT]
    return own[-1] if own else ".csv" if table.dialect else ".jsonl"


def require_format(table: Table, target: Path) -> str:
    suffix = target.suffix.lower()
    if suffix not in (known := dict.fromkeys([natural_suffix(table), *_SINKS])):
        raise UsageError(f"cannot write this format. Use {', '.join(known)}.", where=str(target))
    return suffix


def write_table(table: Table, patch: Patch, target: Path) -> None:
    """In the format that the target's extension names, whole or not at all."""
    suffix = require_format(table, target)
    natural = suffix == natural_suffix(table)
    with replacing(target) as draft:
        try:
            if natural and not patch and [p.suffix.lower() for p in table.paths] == [suffix]:
                shutil.copyfile(table.paths[0], draft)
            elif natural and (blocks := table.records()) is not None:
                _write_records(table, blocks, patch, draft)
            else:
                with Spool() as spool:
                    _SINKS[suffix](patch.applied(_rows(table, spool)).drop(ROW), draft)
        except (pl.exceptions.PolarsError, UnicodeError) as error:
            raise UsageError(f"cannot write: {first_line(error)}", where=str(target)) from error
        table.require_unchanged()


def write_frame(frame: object, target: Path) -> None:
    with replacing(target) as draft:
        try:
            eager(frame).write_parquet(draft)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise UsageError(f"cannot copy the frame: {first_line(error)}") from error


def eager(frame: object) -> pl.DataFrame:
    return frame.collect() if isinstance(frame, pl.LazyFrame) else to_polars_frame(frame)


def _rows(table: Table, spool: Spool) -> pl.LazyFrame:
    if (stored := table.as_stored()) is not None:
        return stored
    for batch in table.batches(list(table.schema)):
        if batch.records > batch.rows.height:
            raise UsageError(
                "it has malformed records, which another format would lose. "
                "Mend them first: `tabvet check` lists them.",
                where=table.label,
            )
        spool.append(batch.rows.select(ROW, *map(col, table.schema)))
    return spool.scan()


def _write_records(table: Table, blocks: Iterator[RecordBlock], patch: Patch, path: Path) -> None:
    dialect = table.dialect
    if patch.renames and dialect is None:
        raise UsageError("keys of JSON Lines cannot be renamed. Write Parquet or CSV instead.")
    rewrite = _delimited(table) if dialect else _json(table)
    encode = table.encoder()
    unnamed = bool(patch.renames)
    with path.open("wb") as file:
        for block in blocks:
            pieces = list(_patched(block, patch, rewrite))
            if unnamed and (renamed := _renamed(pieces[0], table, patch, rewrite)):
                pieces[0], unnamed = renamed, False
            file.write(encode(b"".join(pieces)))
    if unnamed:
        raise UsageError("it has no header in which to rename a column", where=table.label)


def _patched(block: RecordBlock, patch: Patch, rewrite: Rewrite) -> Iterator[bytes]:
    done = 0
    if len(block.rows):
        first, last = block.rows[0], block.rows[-1]
        changes: dict[int, dict[str, str] | None] = {}
        start, end = patch.edits["row"].search_sorted(pl.Series([first, last + 1], dtype=pl.UInt32))
        for row, column, _, text in patch.edits[start:end].rows():
            changes.setdefault(row, {})[column] = text  # type: ignore[index]
        changes |= dict.fromkeys(patch.dropped.filter(patch.dropped.is_between(first, last)))
        spans = pl.DataFrame({"row": block.rows, "start": block.starts, "end": block.ends})
        for row, start, end in spans.filter(pl.col("row").is_in(list(changes))).rows():
            yield block.text[done:start]
            if (texts := changes[row]) is not None:
                yield rewrite(block.text[start:end], texts)
            done = end
    yield block.text[done:]


def _delimiter(table: Table) -> bytes:
    assert table.dialect and table.dialect.separator
    return table.dialect.separator.encode()


def _delimited(table: Table) -> Rewrite:
    mark, position = _delimiter(table), {name: at for at, name in enumerate(table.schema)}
    escaped, spaced = re.escape(mark), bool(table.dialect and table.dialect.skip_spaces)
    field = re.compile(rb'%s(%s"(?:[^"]|"")*+"|[^%s]*)' % (escaped, b" *" * spaced, escaped))
    special = re.compile(rb'["\r\n%s]' % escaped)

    def rewrite(record: bytes, texts: dict[str, str]) -> bytes:
        body = record.rstrip(b"\r\n")
        fields = field.findall(mark + body) if b'"' in body else body.split(mark)
        for column, text in texts.items():
            new, written = text.encode(), fields[position[column]]
            old = written.lstrip(b" ") if spaced else written
            # A record of one empty field would be a blank line.
            quoted = special.search(new) or (old.startswith(b'"') if new else len(fields) == 1)
            new = b'"%s"' % new.replace(b'"', b'""') if quoted else new
            fields[position[column]] = written[: len(written) - len(old)] + new
        return mark.join(fields) + record[len(body) :]

    return rewrite


def _renamed(top: bytes, table: Table, patch: Patch, rewrite: Rewrite) -> bytes | None:
    """The text above the first record, with new names in its header."""
    named = {name: re.escape(name.encode()) for name in patch.renames}
    mark = re.escape(_delimiter(table))
    other = rb'(?: *"(?:[^"]|"")*+"|[^%s\r\n]*)' % mark
    fields = [rb' *"?%s"?' % named[name] if name in named else other for name in table.schema]
    header = re.search(rb"(?:^|\r|(?<=^\xef\xbb\xbf))(%s)\r?$" % mark.join(fields), top, re.M)
    if header is None:
        return None
    return top[: header.start(1)] + rewrite(header[1], patch.renames) + top[header.end(1) :]


def _json(table: Table) -> Rewrite:
    kinds = {name: type.kind for name, type in table.schema.items()} | dict(table.implied_types)

    def rewrite(record: bytes, texts: dict[str, str]) -> bytes:
        body = record.rstrip(b"\r\n")
        document, spaced = body, b'": ' in body
        for column, text in texts.items():
            new = partial(_json_value, text, kinds[column] in ("int", "real", "bool"))
            document = _with_key(document, column, new, spaced)
        return document + record[len(body) :]

    return rewrite


def _json_value(text: str, is_literal: bool, old: bytes) -> bytes:
    """A number, boolean or list stays one."""
    if is_literal or not old.startswith((b'"', b"null")):
        with suppress(msgspec.DecodeError):
            return bytes(msgspec.json.decode(text, type=msgspec.Raw))
    return msgspec.json.encode(text or None)


def _with_key(document: bytes, path: str, new: Callable[[bytes], bytes], spaced: bool) -> bytes:
    """An object with the value at a dotted path replaced. All others stay as they are written."""
    decoded = _members(document) or {}
    members = {key: bytes(value) for key, value in decoded.items()}
    parents = [k for k, v in members.items() if path.startswith(f"{k}.") and v[:1] in b"{n"]
    head = path.partition(".")[0]
    if path in members or (not parents and (head == path or head in members)):
        members[path] = new(members.get(path, b"null"))
    else:
        key = parents[0] if parents else head
        members[key] = _with_key(members.get(key, b"null"), path[len(key) + 1 :], new, spaced)
    colon, comma = (b": ", b", ") if spaced else (b":", b",")
    return b"{%s}" % comma.join(msgspec.json.encode(k) + colon + v for k, v in members.items())
