"""`tabvet.import_contract` and `tabvet.export_contract`."""

import json
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from tabvet.contract.editing import as_yaml, editing
from tabvet.contract.formats import format_of
from tabvet.contract.formats.exporting import moved
from tabvet.contract.formats.translation import Consent, Draft, Note, Translation
from tabvet.contract.loading import (
    DEFAULT_NAME,
    Contract,
    ContractLike,
    Written,
    contract_path,
    read_document,
)
from tabvet.model.errors import ContractError, UsageError
from tabvet.model.files import refuse_overwrite, write_text
from tabvet.sources.catalogue import DATABASES, STORES, opener_of
from tabvet.sources.options import Source

ExportFormat = Literal["odcs", "frictionless", "tableschema", "datapackage"]
PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Conversion:
    """A contract in another format. `notes` lists all that could not be carried over as it was."""

    format: str  # the other tool's
    document: dict[str, Any]
    text: str
    notes: Sequence[Note]

    def to_dict(self) -> dict[str, Any]:
        notes = [note._asdict() for note in self.notes]
        return {"format": self.format, "contract": self.document, "notes": notes}

    def __repr__(self) -> str:
        return self.text + "".join(f"# {' '.join(str(note).split())}\n" for note in self.notes)


def import_contract(
    written: Written,
    *,
    output: PathLike | None = None,
    table: str | None = None,
    source: str | None = None,
    replace: bool = False,
    allow_sql: bool = False,
    allow_env: Collection[str] = (),
) -> Conversion:
    """Convert an ODCS, Frictionless, dbt or Great Expectations document to a tabvet contract.

    Args:
        written: The document's path, or its content as a dict.
        output: A contract file to add the tables to. Its other tables and comments are kept.
        table: A new name for the document's only table.
        source: Where the data is: a database's URL, or a path in which `{table}` is the name.
        replace: Whether tables of `output` may be replaced.
        allow_sql: Whether to carry over SQL, which will then run.
        allow_env: The environment variables that the document may read.
    """
    if isinstance(written, str | os.PathLike) and (
        os.path.isdir(written) or not os.path.exists(written)
    ):
        raise ContractError("there is no such file to import", where=str(written))
    document, origin, path = read_document(written)
    if not (format := isinstance(document, Mapping) and format_of(document)):
        known = "ODCS, Frictionless, dbt or Great Expectations"
        raise ContractError(f"this is not a contract of {known}", where=origin.label)
    consent = Consent(allow_sql, allow_env, servers=True)
    translation = Translation(format, document, origin, path, consent, only_name=table)
    tables = translation.document["tables"]
    if table is not None and list(tables) != [table]:
        raise UsageError(f"--table renames a lone table. These are: {', '.join(tables) or 'none'}")
    target = contract_path(output) if output else None
    start = path.parent if path and not source else Path()
    for name, draft in translation.tables.items():
        found = _source_in(source, draft) if source else tables[name].get("source")
        if found:
            placed = _moved(found, start, target.parent if target else Path())
            tables[name] = {"source": placed} | {**tables[name], "source": placed}
    Contract(translation.document, origin=translation.origin)
    if target:
        refuse_overwrite(target, filter(None, [path]))
        _put(tables, target, replace)
    return Conversion(
        format, translation.document, as_yaml(translation.document), translation.notes
    )


def _source_in(source: str, draft: Draft) -> str | dict[str, str]:
    if ":***@" in str(Source(url=source)):
        raise UsageError("the password would be saved. Write it as '${PASSWORD}', in those quotes.")
    if "{table}" in source:
        return source.replace("{table}", draft.name)
    opener = opener_of(source)
    has_tables = opener != STORES if "://" in source else opener == DATABASES
    return {"url": source, "table": draft.stored_name} if has_tables else source


def _moved(source: str | dict[str, str], old: Path, new: Path) -> str | dict[str, str]:
    if isinstance(source, str):
        return moved(source, old, new)
    return source | {"url": moved(source["url"], old, new)}


def _put(tables: Mapping[str, Any], path: Path, replace: bool) -> None:
    with editing(path) as document:
        if not replace and (there := [name for name in tables if name in document["tables"]]):
            message = f"it already has {', '.join(there)}. To replace that, pass --replace."
            raise UsageError(message, where=str(path))
        document["tables"].update(tables)


def export_contract(
    contract: ContractLike = DEFAULT_NAME,
    to: ExportFormat = "odcs",
    *,
    output: PathLike | None = None,
    table: str | None = None,
) -> Conversion:
    """Convert a contract to ODCS v3.1, or to a Frictionless Table Schema or Data Package.

    Args:
        contract: A contract file, a folder that has `tabvet.yaml`, a dict or a `Contract`.
        to: `frictionless` is `tableschema` for one table, and `datapackage` for several.
        output: A file to write. Sources are written as seen from its folder.
        table: Export only this table.
    """
    from tabvet.contract.formats import frictionless_export, odcs_export

    terms = Contract.load(contract)
    tables = terms.chosen(table)
    if not tables:
        raise ContractError("there are no tables to export", where=terms.origin.label)
    if to == "frictionless":
        to = "datapackage" if tables[1:] else "tableschema"
    folder = Path(output).parent if output else Path()
    notes: list[Note] = []
    if to == "odcs":
        document = odcs_export.document(terms, tables, folder, notes)
    elif to == "datapackage":
        document = frictionless_export.data_package(terms, tables, folder, notes)
    elif to != "tableschema":
        raise UsageError(f"cannot export to {to!r}. Use odcs, tableschema or datapackage.")
    elif tables[1:]:
        raise UsageError(
            f"a Table Schema has one table. Choose with --table: {', '.join(terms.tables)}"
        )
    else:
        document = frictionless_export.table_schema(terms, tables[0], notes)
    settings = sorted(terms.document.keys() - {"version", "tables"})
    notes += (
        Note("left out", terms.origin.of((key,)), f"the contract's {key}") for key in settings
    )
    as_json = to != "odcs" or Path(output or "").suffix == ".json"
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    text = text if as_json else odcs_export.as_text(document)
    if output:
        refuse_overwrite(Path(output), filter(None, [terms.path]))
        write_text(Path(output), text)
    return Conversion(to, document, text, notes)
