"""Deciding which data is checked against which table of the contract."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from tabvet.contract.loading import Contract, TableContract
from tabvet.model.errors import ContractError, TabvetError, UsageError
from tabvet.model.names import match_names
from tabvet.model.results import TableReport
from tabvet.sources.catalogue import DATABASES, opener_of
from tabvet.sources.opening import as_source, is_database_object, open_table
from tabvet.sources.options import CsvOptions, expand_variables
from tabvet.sources.resources import STANDARD_INPUT, find_files
from tabvet.sources.table import Table


@dataclass
class Target:
    """A table of the contract and the data to hold against it. No `data` means its own source."""

    contract: Contract
    terms: TableContract
    data: object = None
    csv: dict[str, object] | None = None  # overrides the contract's options
    note: str | None = None

    @cached_property
    def table(self) -> Table:
        table = self._opened()
        if table.kind not in ("sql", "database"):
            return table
        from tabvet.sources.databases.table import DatabaseTable

        assert isinstance(table, DatabaseTable)
        spec, every = self.terms.spec, (each.spec for each in self.contract.tables.values())
        secret = (n for each in every for n, column in each.columns.items() if column.sensitive)
        return table.under_contract(
            spec.columns, _keys(self.terms), frozenset(secret), to_be_restricted=bool(spec.where)
        )

    def _opened(self) -> Table:
        options = with_overrides(self.terms.spec.csv, self.csv)
        source = self.terms.spec.location
        if is_whole_database(self.data):
            from tabvet.sources.databases.connect import table_named

            part = source and (source if source.table else as_source(source.url, Path(), source))
            named = part if part and (part.table or part.query) else None
            return table_named(self.data, named, self.terms.name)
        if self.data is not None:
            return open_table(self.data, options)
        if source is None:
            raise ContractError(
                self.terms.no_source
                or f"table {self.terms.name!r} has no source. "
                "Give it one, or name the data to check.",
                where=self.terms.origins["schema"],
            )
        return open_table(source, options, self.contract.workspace)

    def beside(self, name: str) -> "Target":
        """Another table of the contract. A database that was given serves for it too."""
        terms = self.contract.table(name)
        shared = is_whole_database(self.data) and _is_in_a_database(terms)
        return Target(self.contract, terms, self.data if shared else None)

    @property
    def is_own_source(self) -> bool:
        """Whether the data is the whole of the table's own source."""
        return self.data is None or _source_path(self.contract, self.terms) == _path_of(self.data)


def with_overrides(options: CsvOptions, overrides: dict[str, object] | None) -> CsvOptions:
    given = {key: value for key, value in (overrides or {}).items() if value is not None}
    try:
        return msgspec.convert(msgspec.to_builtins(options) | given, CsvOptions)
    except msgspec.ValidationError as error:
        raise UsageError(str(error)) from None


def find_targets(
    contract: Contract,
    data: Sequence[object],
    table: str | None = None,
    csv: dict[str, object] | None = None,
) -> list[Target]:
    if not contract.tables:
        raise ContractError(
            "there are no tables to check. Add one with: tabvet infer DATA --put",
            where=contract.origin.label,
        )
    if table is not None:
        return [Target(contract, contract.table(table), each, csv) for each in data or [None]]
    if not data:
        return [Target(contract, terms, None, csv) for terms in contract.tables.values()]
    return [target for each in data for target in _targets_for(contract, each, csv)]


def is_whole_database(data: object) -> bool:
    """Whether this is an open connection, or a database's URL or file, with no table named."""
    if isinstance(data, str | os.PathLike):
        source = as_source(os.fspath(data), Path())
        return not source.table and opener_of(source.url) == DATABASES
    if not is_database_object(data):
        return False
    from tabvet.sources.databases.connect import is_connection

    return is_connection(data)


def _is_in_a_database(terms: TableContract) -> bool:
    """Or may be, since it names no source, or only a variable."""
    if (source := terms.spec.location) is None:
        return True
    url = as_source(source.url, Path()).url
    return opener_of(url) == DATABASES or bool(re.fullmatch(r"\$\{\w+\}", url))


def _keys(terms: TableContract) -> list[tuple[str, ...]]:
    """The columns that the contract says name a row, the primary key first."""
    keyed = [r for r in terms.rules if r.rule in ("primary_key", "unique") and not r.where]
    return [rule.subjects() for rule in sorted(keyed, key=lambda rule: rule.rule)]


def _targets_for(contract: Contract, data: object, csv: dict[str, object] | None) -> list[Target]:
    if isinstance(data, Mapping) and data and all(name in contract.tables for name in data):
        return [Target(contract, contract.tables[name], each, csv) for name, each in data.items()]
    if not is_whole_database(data):
        return [_target_for(contract, data, csv)]
    tables = list(contract.tables.values())
    return [
        Target(contract, each, data) for each in list(filter(_is_in_a_database, tables)) or tables
    ]


def tables_with_source(contract: Contract, data: object) -> list[TableContract]:
    """The tables whose source is this data or, failing that, includes it."""
    if not isinstance(data, str | os.PathLike):
        return []
    tables, path = contract.tables.values(), _path_of(data)
    same = [
        terms
        for terms in tables
        if str(terms.spec.location) == str(data) or _source_path(contract, terms) == path
    ]
    return same or [terms for terms in tables if path in _source_files(contract, terms)]


def input_files(contract: Contract, reports: Iterable[TableReport]) -> list[Path]:
    """What no output may replace: the data that was read, the contract, and all its sources."""
    return [
        *(path for report in reports for path in report.paths),
        *(path for terms in contract.tables.values() for path in _source_files(contract, terms)),
        *filter(None, [contract.path]),
    ]


def _target_for(contract: Contract, data: object, csv: dict[str, object] | None) -> Target:
    candidates = tables_with_source(contract, data) or list(contract.tables.values())
    if len(candidates) == 1:
        return Target(contract, candidates[0], data, csv)
    header = open_table(data, with_overrides(CsvOptions(), csv))
    fits = {terms.name: _fit(terms, header) for terms in candidates}
    best = [name for name, fit in fits.items() if fit and fit == max(fits.values())]
    if len(best) != 1:
        raise UsageError(
            f"cannot tell which table this is. Choose with --table: {', '.join(best or fits)}",
            where=header.label,
        )
    note = f"checked against table {best[0]!r}, whose columns match"
    return Target(contract, contract.tables[best[0]], data, csv, note)


def _fit(terms: TableContract, table: Table) -> int:
    """How many listed columns the data has, or 0 if it lacks a required one."""
    matched = match_names(terms.spec.columns, table.schema)
    complete = all(name in matched or spec.optional for name, spec in terms.spec.columns.items())
    return len(matched) if complete else 0


def _path_of(data: object) -> Path | None:
    return Path(data).resolve() if isinstance(data, str | os.PathLike) else None


def _source_path(contract: Contract, terms: TableContract) -> Path | bool:
    source = terms.spec.location
    return source is not None and (contract.workspace / source.url).resolve()


def _source_files(contract: Contract, terms: TableContract) -> list[Path]:
    source = terms.spec.location
    if source is None or "://" in source.url:
        return []
    try:
        url = as_source(expand_variables(source.url), contract.workspace).url
        place = contract.workspace / url
        if url == STANDARD_INPUT or (os.path.exists(place) and not place.is_dir()):
            return [place.resolve()]  # finding a pipe would read it
        files = find_files(url, contract.workspace, str(source))
    except TabvetError:
        return []
    return [file.path.resolve() for file in files if file.path]
