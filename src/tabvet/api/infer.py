"""`tabvet.infer`."""

import difflib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from tabvet.api.check import as_list
from tabvet.checking.run import Checked, Settings, check_targets
from tabvet.checking.targets import Target, tables_with_source, with_overrides
from tabvet.contract.document import read_yaml
from tabvet.contract.editing import as_yaml, editing
from tabvet.contract.loading import DEFAULT_NAME, Contract, contract_path, read_contract_text
from tabvet.contract.model import CONTRACT_VERSION
from tabvet.model import display
from tabvet.model.errors import TabvetError, UsageError
from tabvet.model.names import match_names
from tabvet.profiling.infer import Inference, Pins, infer_table
from tabvet.profiling.put import merge_table
from tabvet.sources.opening import DATABASES, FORMATS, as_source, open_table
from tabvet.sources.options import CsvOptions, Source
from tabvet.sources.table import Table

_MOST_WIDENING_ROUNDS = 8


class Inferred(Contract):
    """An inferred contract. `notes` is advice; `changes` is the difference that `put` made."""

    notes: Sequence[str] = ()
    changes: str = ""

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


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
    before = read_contract_text(path) if path.exists() else ""
    existing = Contract.load(path) if before else Contract({}, path=path)
    groups = _grouped(
        [part for each in as_list(data) for part in _tables_in(each)], table, existing
    )
    opened = {name: _opened(group, existing, name, csv) for name, group in groups.items()}
    found: dict[str, Inference] = {}
    for name, parts in opened.items():
        listed = (
            existing.tables[name].spec.columns if name in existing.tables and not replace else {}
        )
        stored = match_names(listed, (column for part in parts for column in part.schema))
        known = {column: listed[written] for written, column in stored.items()}
        found[name] = infer_table(parts, Pins(ranges, exact, suggest), known)
        if source := _source_of(groups[name][0], path.parent, found[name].notes):
            written = msgspec.to_builtins(source)
            found[name].terms = {"source": written if len(written) > 1 else source.url} | found[
                name
            ].terms
    notes = [note for inference in found.values() for note in inference.notes]
    tables = {name: inference.terms for name, inference in found.items()}
    if not put:
        result = Inferred({"version": CONTRACT_VERSION, "tables": tables}, path=path)
        result.notes = notes
        return result

    with editing(path) as document:
        for name, terms in tables.items():
            if replace or not document["tables"].get(name):
                document["tables"][name] = terms
                continue
            if widen:
                _widen(document, path, name, opened[name], terms)
            else:
                merge_table(document["tables"][name], terms)
            notes += _still_failing(document, path, name, opened[name])
    after = read_contract_text(path)
    result = Inferred(read_yaml(after, str(path))[0], path=path)
    lines = difflib.unified_diff(
        before.splitlines(True), after.splitlines(True), str(path), str(path)
    )
    result.notes, result.changes = notes, "".join(lines)
    return result


def _tables_in(data: object) -> Sequence[object]:
    """A whole database, or `schema.*`, is inferred table by table."""
    if not isinstance(data, str | os.PathLike):
        return [data]
    source = as_source(os.fspath(data), Path())
    if "://" not in source.url and FORMATS.get(Path(source.url).suffix.lower()) != DATABASES:
        return [data]
    from tabvet.sources.databases.connect import list_tables

    return list_tables(source, source.url, Path()) or [data]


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


def _check(document: Any, path: Path, name: str, parts: Sequence[Table]) -> list[Checked]:
    draft = Contract(read_yaml(as_yaml(document), str(path))[0], path=path)
    return check_targets([Target(draft, draft.tables[name], part) for part in parts], Settings())


def _widen(
    document: Any, path: Path, name: str, parts: Sequence[Table], inferred: Mapping[str, Any]
) -> None:
    from tabvet.profiling.widen import loosen

    terms, detected = document["tables"][name], inferred.get("csv", {})
    for key in ("delimiter", "skip_rows"):
        # Left out, each is detected, which serves the old files and the new.
        pinned = (terms.get("csv") or {}).get(key)
        if pinned is not None and detected and str(pinned) != str(detected.get(key, 0)):
            del terms["csv"][key]
    for part in parts:
        for _ in range(_MOST_WIDENING_ROUNDS):
            (checked,) = _check(document, path, name, [part])
            if checked.scope is None or not loosen(terms, checked, inferred):
                break


def _still_failing(document: Any, path: Path, name: str, parts: Sequence[Table]) -> list[str]:
    try:
        checks = [c for each in _check(document, path, name, parts) for c in each.report.checks]
    except TabvetError as error:
        return [f"a rule that was kept no longer applies: {error.message}"]
    failing = ", ".join(dict.fromkeys(check.id for check in checks if check.outcome == "fail"))
    return [f"the data fails rules of {name} that were kept: {failing}"] if failing else []
