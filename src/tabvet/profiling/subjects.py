"""The table to profile or compare, and what a contract says about its columns."""

import os
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from tabvet.checking.targets import Target, tables_with_source, with_overrides
from tabvet.contract.loading import DEFAULT_NAME, Contract, ContractLike, TableContract
from tabvet.model.errors import TabvetError, UsageError, did_you_mean
from tabvet.model.names import fold, match_names
from tabvet.model.types import Spelling
from tabvet.sources.opening import open_table
from tabvet.sources.options import CsvOptions
from tabvet.sources.table import Table

Names = str | Sequence[str] | None


def listed(names: Names, known: Container[str]) -> list[str]:
    """One name or several. Commas part them, unless a column is called just that."""
    written = [names] if isinstance(names, str) else names or ()
    return [part for name in written for part in ([name] if name in known else name.split(","))]


@dataclass(frozen=True)
class Subject:
    """A table, with the declared spellings of its columns under their stored names."""

    table: Table
    name: str
    declared: Mapping[str, Spelling] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def stored_names(self, names: Names) -> list[str]:
        names = listed(names, self.table.schema)
        found = match_names(names, self.table.schema)
        for name in names:
            if name not in found:
                hint = did_you_mean(name, self.table.schema)
                raise UsageError(f"there is no column {name!r}.{hint}", where=self.table.label)
        return list(found.values())


def optional_contract(contract: ContractLike | None) -> Contract:
    """Only the default contract may be absent."""
    if contract is None or (contract == DEFAULT_NAME and not Path(DEFAULT_NAME).exists()):
        return Contract({})
    return Contract.load(contract)


def find_subject(
    data: object, contract: Contract, table: str | None = None, csv: dict[str, object] | None = None
) -> Subject:
    """As `check` finds the table, except that data need not belong to any.

    Where it is not certain which table the data is, a column is sensitive if any table says so.
    """
    if isinstance(data, str) and data in contract.tables and not os.path.exists(data):
        data, table = None, data
    if data is None and table is None and len(contract.tables) != 1:
        choice = f", or choose with --table: {', '.join(contract.tables)}" * bool(contract.tables)
        raise UsageError(f"name the data{choice}")
    if table is not None:
        named = [contract.table(table)]
    else:
        named = [*contract.tables.values()] if data is None else tables_with_source(contract, data)
    if len(named) == 1:
        return _described(Target(contract, named[0], data, csv).table, named[0], named)
    everything = list(contract.tables.values())
    opened = _opened(data, named or everything, csv)
    fitting = [terms for terms in named or everything if _fits(terms, opened)]
    best = max(fitting, key=lambda terms: len(terms.spec.columns), default=None)
    notes = [f"read as the contract's table {best.name!r}, whose columns match"] if best else []
    return _described(opened, best, everything, notes)


def _opened(
    data: object, candidates: Sequence[TableContract], csv: dict[str, object] | None
) -> Table:
    if len(candidates) == 1 and (own := candidates[0].spec.csv) != CsvOptions():
        try:
            table = open_table(data, with_overrides(own, csv))
            if _fits(candidates[0], table) or data == "-":
                return table
        except TabvetError:
            pass  # the data may be some other table, laid out in its own way
    return open_table(data, with_overrides(CsvOptions(), csv))


def _fits(terms: TableContract, table: Table) -> bool:
    return 2 * len(match_names(terms.spec.columns, table.schema)) > len(terms.spec.columns)


def _described(
    table: Table,
    terms: TableContract | None,
    guardians: Sequence[TableContract],
    notes: Sequence[str] = (),
) -> Subject:
    specs = terms.spec.columns if terms else {}
    matched = match_names(specs, table.schema)
    declared: dict[str, Spelling] = {stored: specs[name] for name, stored in matched.items()}
    columns = (column for each in guardians for column in each.spec.columns.items())
    secret = {fold(name) for name, spec in columns if spec.sensitive}
    for name in table.schema:
        if fold(name) in secret:
            declared[name] = structs.replace(declared.get(name, Spelling()), sensitive=True)
    name = terms.name if terms and not notes else short_name(table.label)
    return Subject(table, name, declared, notes)


def short_name(label: str) -> str:
    """The table or file, without the way to it."""
    return re.split(r"[/\\#]", label.rstrip("/\\"))[-1]
