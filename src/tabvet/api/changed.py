"""Checking only the tables that some files belong to."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from tabvet.api.check import check
from tabvet.checking.targets import tables_with_source
from tabvet.contract.loading import Contract, ContractLike
from tabvet.model.results import Report


def check_changed(files: Sequence[str], contract: ContractLike) -> Report | None:
    """Each table is checked whole, since a key may repeat across its files. None if none is."""
    terms = Contract.load(contract)
    changed = {table.name for file in files for table in tables_with_source(terms, file)}
    if terms.path and terms.path.resolve() in (Path(file).resolve() for file in files):
        sources = {name: table.spec.location for name, table in terms.tables.items()}
        changed |= {name for name, at in sources.items() if at and not _is_remote(at.url)}
    reports = [check(None, terms, table=n, record=False) for n in terms.tables if n in changed]
    if not reports:
        return None
    tables = tuple(table for report in reports for table in report.tables)
    return structs.replace(reports[0], tables=tables, find_failing_rows=None, find_rows=None)


def _is_remote(url: str) -> bool:
    return "://" in url or url.startswith("${")
