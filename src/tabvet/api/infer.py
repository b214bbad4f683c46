"""`tabvet.infer`."""

import difflib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from tabvet.api.check import as_list
from tabvet.checking.targets import find_targets, tables_with_source, with_overrides
from tabvet.contract.editing import editing, revised, text_of
from tabvet.contract.loading import DEFAULT_NAME, Contract, contract_path
from tabvet.contract.model import CONTRACT_VERSION
from tabvet.model.display import Displayed
from tabvet.model.errors import UsageError
from tabvet.model.names import fold, match_names
from tabvet.model.types import Spelling
from tabvet.profiling.infer import Pins, infer_table
from tabvet.profiling.put import Terms, merged
from tabvet.profiling.revising import Revision
from tabvet.sources.listing import tables_in
from tabvet.sources.opening import as_source, open_table
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.table import Table


class Inferred(Displayed, Contract):
    """An inferred contract. `notes` is advice; `changes` is the difference that `put` made."""

    def __init__(
        self,
        document: Mapping[str, Any],
        path: Path | None = None,
        notes: Sequence[str] = (),
        changes: str = "",
    ) -> None:
        super().__init__(document, path=path)
        self.notes, self.changes = notes, changes


def infer(
    data: object,
    contract: str | os.PathLike[str] = DEFAULT_NAME,
    *,
    table: str | None = None,
    ranges: bool = False,
    exact: bool = False,
    suggest: bool = False,
    put: bool = False,
    widen: bool = False,
    replace: bool = False,
    csv: dict[str, object] | None = None,
) -> Inferred:
    """Infer a contract from every row of the data. The data passes it.

    Args:
        data: A path, glob, URL or frame, or a list of them. Each becomes a table.
        contract: The contract to `put` into. If it exists, its `sensitive` columns are respected.
        table: The table's name. With several data, one table that they all pass.
        ranges: Pin each number and date column's extremes.
        exact: Pin the row count, the column order, and that there are no other columns.
        suggest: Add likely keys, sets and patterns, each with its evidence in `why`.
        put: Record the result in `contract`, keeping what a person wrote there.
        widen: With `put`, loosen only what the data fails.
        replace: With `put`, discard all that the contract said about the table.
        csv: How to read text files, such as `{"delimiter": ";", "header": False}`.
    """
    if (widen or replace) and (not put or widen == replace):
        raise UsageError("--widen and --replace each need --put, and exclude each other")
    path = contract_path(contract)
    before = text_of(path)
    existing = Contract.load(path) if before else Contract({}, path=path)
    each_table = [part for each in as_list(data) for part in _tables_in(each)]
    if widen and existing.tables and table is None:
        groups = _grouped_as_checked(each_table, existing, csv)
    else:
        groups = _grouped(each_table, table, existing)
    opened = {name: _opened(group, existing, name, csv) for name, group in groups.items()}
    tables: dict[str, Terms] = {}
    notes: list[str] = []
    for name, parts in opened.items():
        known = {} if replace else _known(existing, name, parts, notes)
        inference = infer_table(parts, Pins(ranges, exact, suggest), known)
        notes += inference.notes
        source = _source_terms(groups[name][0], path.parent, notes)
        tables[name] = source | _given_options(parts[0], csv) | inference.terms
    if not put:
        return Inferred({"version": CONTRACT_VERSION, "tables": tables}, path, notes)

    with editing(path, orphans=not replace) as document:
        if (latest := text_of(path)) != before:  # another writer came first
            existing = Contract.load(path)
        written: Terms = {"version": CONTRACT_VERSION} | existing.to_dict()
        old = written.get("tables") or {}
        for name, terms in tables.items():
            if old.get(name) and not replace:
                revision = Revision(path, old | tables | {name: old[name]}, name, opened[name])
                tables[name] = (
                    revision.widened(terms)
                    if widen
                    else merged(old[name], terms, ranges=ranges, suggest=suggest)
                )
                notes += revision.notes(tables[name])
                node = document["tables"].get(name)
                document["tables"][name] = revised(node, old[name], tables[name])
            else:
                document["tables"].ca.items.pop(name, None)
                document["tables"][name] = terms
    versions = latest.splitlines(True), text_of(path).splitlines(True)
    changes = "".join(difflib.unified_diff(*versions, str(path), str(path)))
    return Inferred(written | {"tables": old | tables}, path, notes, changes)


def _given_options(table: Table, csv: dict[str, object] | None) -> Terms:
    """A sheet or JSON has no dialect to pin, but must be read in the same way again."""
    given = {key: value for key, value in (csv or {}).items() if value is not None}
    return {"csv": given} if given and table.kind in ("excel", "json", "jsonl") else {}


def _known(
    existing: Contract, name: str, parts: Sequence[Table], notes: list[str]
) -> dict[str, Spelling]:
    """What the contract says of the data's columns. One that may be sensitive is taken to be."""
    stored = dict.fromkeys(column for part in parts for column in part.schema)
    if name not in existing.tables:
        columns = (each for t in existing.tables.values() for each in t.spec.columns.items())
        secret = {fold(column) for column, spec in columns if spec.sensitive}
        return {column: Spelling(sensitive=True) for column in stored if fold(column) in secret}
    listed = existing.tables[name].spec.columns
    matched = match_names(listed, stored)
    known: dict[str, Spelling] = {column: listed[each] for each, column in matched.items()}
    gone = [column for column, spec in listed.items() if spec.sensitive and column not in matched]
    if gone and (new := [column for column in stored if column not in known]):
        notes.append(
            f"{', '.join(gone)} is sensitive and may have been renamed, so these are marked "
            f"sensitive too: {', '.join(new)}"
        )
        known |= dict.fromkeys(new, Spelling(sensitive=True))
    return known


def _tables_in(data: object) -> Sequence[object]:
    """A whole database, or `schema.*`, is inferred table by table."""
    if not isinstance(data, str | os.PathLike):
        return [data]
    return tables_in(as_source(os.fspath(data), Path())) or [data]


def _grouped(data: list[object], table: str | None, existing: Contract) -> dict[str, list[object]]:
    if not data:
        raise UsageError("name the data to infer from")
    if table is not None:
        return {table: data}
    groups: dict[str, list[object]] = {}
    recorded = {str(terms.spec.location): terms for terms in existing.tables.values()}
    for each in data:
        source = _source_of(each, existing.workspace, [])
        exact = recorded.get(str(source))
        if same := ([exact] if source and exact else tables_with_source(existing, each)):
            groups.setdefault(same[0].name, []).append(each)
            continue
        name = stem = _name_of(each)
        taken = {n for n, terms in existing.tables.items() if terms.spec.source} | set(groups)
        for number in range(2, len(taken) + 2):
            name = f"{stem}_{number}" if name in taken else name
        groups[name] = [each]
    return groups


def _grouped_as_checked(
    data: list[object], existing: Contract, csv: dict[str, object] | None
) -> dict[str, list[object]]:
    """What is widened is the table that `check` holds the data against."""
    groups: dict[str, list[object]] = {}
    for target in find_targets(existing, data, None, csv):
        groups.setdefault(target.terms.name, []).append(target.data)
    return groups


def _name_of(data: object) -> str:
    if not isinstance(data, str | os.PathLike | Source) or data == "-":
        return "data"
    source = data if isinstance(data, Source) else as_source(os.fspath(data), Path())
    segments = re.split(r"[/\\]", str(Source(url=source.url)))
    stems = (
        re.sub(r"(\.\w{1,8}){1,2}$|[-_.]*[*?].*", "", segment) for segment in reversed(segments)
    )
    return source.table or source.sheet or next((s for s in stems if s.strip(".")), "data")


def _opened(
    group: list[object], existing: Contract, name: str, csv: dict[str, object] | None
) -> list[Table]:
    """What cannot be detected comes from the contract. The layout is detected afresh."""
    pinned = existing.tables[name].spec.csv if name in existing.tables else CsvOptions()
    if pinned.separator in (",", ";", "\t", "|"):
        pinned = msgspec.structs.replace(pinned, delimiter=None, skip_rows=None)
    return [open_table(each, with_overrides(pinned, csv)) for each in group]


def _source_of(data: object, workspace: Path, notes: list[str]) -> Source | None:
    """The data as a contract in `workspace` would name it."""
    if not isinstance(data, str | os.PathLike | Source) or data == "-":
        return None
    source = data if isinstance(data, Source) else as_source(os.fspath(data), Path())
    if "://" not in source.url:
        whole, home = Path(os.path.abspath(source.url)), Path(os.path.abspath(workspace))
        far = Path(source.url).is_absolute() and not whole.is_relative_to(home)
        url = (whole if far else Path(os.path.relpath(whole, home))).as_posix()
    elif (url := str(Source(url=source.url)).replace(":***@", ":${PASSWORD}@")) != source.url:
        notes.append(f"the source is written as {url}; take any secret in it from the environment")
    return msgspec.structs.replace(source, url=url)


def _source_terms(data: object, workspace: Path, notes: list[str]) -> Terms:
    if (source := _source_of(data, workspace, notes)) is None:
        return {}
    written = msgspec.to_builtins(source)
    return {"source": written if len(written) > 1 else source.url}
