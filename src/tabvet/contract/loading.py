"""Loading a contract, and refusing whatever in it is unknown or contradictory."""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from tabvet.contract.document import Address, Origin, read_yaml
from tabvet.contract.formats import format_of
from tabvet.contract.model import ColumnSpec, ContractSpec, TableSpec
from tabvet.contract.options import as_written, read_options, written_options
from tabvet.model.errors import ContractError, did_you_mean
from tabvet.model.values import counted
from tabvet.rules import Rule, find_rule
from tabvet.rules.schema import Schema
from tabvet.rules.structure import WellFormed

if TYPE_CHECKING:
    from tabvet.contract.formats.translation import Translation

DEFAULT_NAME = "tabvet.yaml"
IMPLICIT_RULES = ("structure", "schema", "type")


@dataclass(frozen=True)
class TableContract:
    """One table's part of a contract, with implicit and shorthand rules written out."""

    name: str
    spec: TableSpec
    rules: tuple[Rule, ...]
    origins: Mapping[str, str]  # where each check is written, by its id
    no_source: str | None = None  # why the source that another tool's contract gives is not used


class Contract:
    """What tables should be. Build one from a dict shaped like `tabvet.yaml`, or `load` a file."""

    notes: Sequence[str] = ()  # advice for whoever asked for it

    def __init__(
        self, document: Mapping[str, Any], *, path: Path | None = None, origin: Origin | None = None
    ) -> None:
        self.document, self.path = document, path
        self.origin = origin or Origin("contract")
        written = as_written(document)
        tables = _mapping_in(written, "tables", self.origin, ())
        self.spec = read_options(ContractSpec, written, self.origin)
        self.tables = {name: _table(name, table, self.origin) for name, table in tables.items()}

    @classmethod
    def load(
        cls,
        contract: "ContractLike" = DEFAULT_NAME,
        *,
        allow_sql: bool = False,
        allow_env: Collection[str] = (),
    ) -> "Contract":
        """From a file, a folder that has `tabvet.yaml`, a dict, a `ContractSpec` or a `Contract`.

        A file or a dict may also be an ODCS, Frictionless, dbt or Great Expectations document.
        Those run SQL only with `allow_sql`, and read only the variables in `allow_env`.
        """
        if isinstance(contract, Contract):
            return contract
        if isinstance(contract, ContractSpec):
            return cls(as_written(contract))
        document, origin, path = read_document(contract)
        if not (format := isinstance(document, Mapping) and format_of(document)):
            return cls({} if document is None else document, path=path, origin=origin)
        from tabvet.contract.formats.translation import Consent, Translation

        consent = Consent(allow_sql, allow_env)
        return cls._translated(Translation(format, document, origin, path, consent))

    @classmethod
    def _translated(cls, translation: "Translation") -> "Contract":
        loaded = cls(translation.document, path=translation.path, origin=translation.origin)
        for name, draft in translation.tables.items():
            loaded.tables[name] = replace(loaded.tables[name], no_source=draft.no_source)
        if count := sum(note.kind != "cannot run" for note in translation.notes):
            loaded.notes = [
                f"note: {counted(count, 'part')} of the contract had to be left out or changed. "
                f"For the list: tabvet import {loaded.origin.label}"
            ]
        return loaded

    @property
    def workspace(self) -> Path:
        """Where relative sources start and state is kept."""
        return self.path.parent if self.path else Path()

    @property
    def digest(self) -> str:
        """SHA-256 of what the contract means: layout, comments and key order do not count."""
        tables = {
            name: written_options(table.spec) | {"rules": list(map(written_options, table.rules))}
            for name, table in self.tables.items()
        }
        meaning = as_written(written_options(self.spec) | {"tables": tables})
        return hashlib.sha256(msgspec.json.encode(meaning, order="sorted")).hexdigest()

    def table(self, name: str) -> TableContract:
        if name not in self.tables:
            hint = did_you_mean(name, self.tables, otherwise="It has:")
            raise ContractError(f"there is no table {name!r}.{hint}", where=self.origin.label)
        return self.tables[name]

    def chosen(self, name: str | None) -> list[TableContract]:
        """That table or, with no name, all."""
        return list(self.tables.values()) if name is None else [self.table(name)]

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.to_builtins(self.document)
        return plain

    def __repr__(self) -> str:
        from tabvet.contract.editing import as_yaml

        return as_yaml(self.to_dict()).rstrip("\n")


Written = Mapping[str, Any] | str | os.PathLike[str]
ContractLike = Contract | ContractSpec | Written


def read_document(contract: Written) -> tuple[Any, Origin, Path | None]:
    """A contract in any format as plain data, with where it came from."""
    if isinstance(contract, Mapping):
        return contract, Origin("contract"), None
    if not isinstance(contract, str | os.PathLike):
        kind = type(contract).__name__
        raise ContractError(f"a contract is a path, a dict or a ContractSpec, not a {kind}")
    path = contract_path(contract)
    return *read_yaml(read_contract_text(path), str(path), format_of), path


def contract_path(given: str | os.PathLike[str]) -> Path:
    path = Path(given)
    return path / DEFAULT_NAME if path.is_dir() or str(given).endswith(("/", os.sep)) else path


def read_contract_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        message = "there is no such contract. Make one with: tabvet infer DATA --put"
    except OSError as error:
        message = f"cannot read it: {error.strerror}"
    except UnicodeDecodeError:
        message = "a contract must be saved as UTF-8"
    raise ContractError(message, where=str(path))


def _mapping_in(written: Any, key: str, origin: Origin, address: Address) -> dict[str, Any]:
    """Take out a mapping of named parts, so that an error in one can name its line."""
    found = written.pop(key, None) if isinstance(written, dict) else None
    if not isinstance(found, dict | None):
        raise ContractError(f"{key!r} must be a mapping of names", where=origin.of((*address, key)))
    return found or {}


def _table(name: str, written: Any, origin: Origin) -> TableContract:
    address = ("tables", name)
    columns = {
        column: read_options(ColumnSpec, options, origin, (*address, "columns", column))
        for column, options in _mapping_in(written, "columns", origin, address).items()
    }
    spec = msgspec.structs.replace(
        read_options(TableSpec, written, origin, address), columns=columns
    )
    optional = tuple(column for column, options in columns.items() if options.optional)
    rules: list[Rule] = [
        WellFormed(),
        Schema(optional=optional, extra_columns=spec.extra_columns, column_order=spec.column_order),
    ]
    origins = {rule.id: origin.of(address) for rule in rules}
    for at, options in _written_rules(spec, address):
        rule = read_rule(options, origin, at)
        if (id := rule.id) in origins:
            raise ContractError(
                f"two checks have the id {id!r}; the other is at {origins[id]}. "
                "Give one of them a 'name'.",
                where=origin.of(at),
            )
        rules.append(rule)
        origins[id] = origin.of(at)
    return TableContract(name, spec, tuple(rules), origins)


def _written_rules(spec: TableSpec, address: Address) -> Iterator[tuple[Address, dict[str, Any]]]:
    for name, column in spec.columns.items():
        yield from (((*address, "columns", name), rule) for rule in column.shorthand(name))
    if key := {name: column for name, column in spec.columns.items() if column.primary_key}:
        name, first = next(iter(key.items()))
        shared = {"severity": first.severity, "tolerance": first.tolerance, "why": first.why}
        yield (*address, "columns", name), {"rule": "primary_key", "columns": list(key), **shared}
    yield from (((*address, "rules", at), rule) for at, rule in enumerate(spec.rules))


def read_rule(written: dict[str, Any], origin: Origin, address: Address) -> Rule:
    options = dict(written)
    name = options.pop("rule", None)
    try:
        if not isinstance(name, str):
            raise ContractError("each rule needs its name, as in {rule: unique, column: id}")
        if name in IMPLICIT_RULES and address[2] == "rules":
            raise ContractError(f"{name!r} is implicit, and is not written under 'rules'")
        kind = find_rule(name)
    except ContractError as error:
        raise ContractError(error.message, where=origin.of((*address, "rule"))) from None
    return read_options(kind, options, origin, address)
