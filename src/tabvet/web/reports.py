"""The profile, checks and history of the open table, and pinning it in the contract."""

import re
from collections.abc import Callable
from itertools import count
from typing import Any

from msgspec import structs

import tabvet
from tabvet.cleaning import Session
from tabvet.contract.editing import editing
from tabvet.model.errors import UsageError
from tabvet.render.html import pages
from tabvet.sources.catalogue import stem_of
from tabvet.web.workbench import Workbench

_NOTHING = {"report": None, "html": None}


def profile(bench: Workbench) -> dict[str, Any]:
    with bench.working() as session:
        terms, name = session.subject.terms, bench.offer.name
        found = tabvet.profile(
            session.table(), session.subject.contract, table=terms.name if terms else None
        )
        return _drawn(structs.replace(found, name=name, source=_version(session)))


def checks(bench: Workbench) -> dict[str, Any]:
    with bench.working() as session:
        if (terms := session.subject.terms) is None:
            return _NOTHING
        table, contract = session.table(), session.subject.contract
        report = tabvet.check(table, contract, table=terms.name, record=False)
        tables = tuple(structs.replace(each, source=_version(session)) for each in report.tables)
    return _drawn(structs.replace(report, tables=tables))


def history(bench: Workbench) -> dict[str, Any]:
    subject = bench.session.subject
    if subject.terms is None or not subject.contract.spec.keeps_history:
        return _NOTHING
    from tabvet.render.history import body

    return _drawn(tabvet.history(subject.contract, table=subject.terms.name), body)


def _version(session: Session) -> str:
    """In place of the name of a version's file, which means nothing to anyone."""
    number = session.version().number
    return f"version {number}" if number else "the original"


def _drawn(result: Any, body: Callable[[Any], str] = pages.body) -> dict[str, Any]:
    return {"report": result.to_dict(), "html": str(body(result))}


def save_contract(bench: Workbench) -> dict[str, Any]:
    """Infer terms from the current version, and add them to the contract as a new table."""
    with bench.working() as session:
        subject, table = session.subject, session.table()
        if subject.terms:
            raise UsageError(f"the contract has this table already, as {subject.terms.name!r}")
        stem = stem_of(bench.offer.name.rpartition("#")[2]) or "data"
        names = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        name = next(name for name in names if name not in subject.contract.tables)
        secret = list(filter(subject.sensitivity(), table.schema))
        inferred = tabvet.infer(table, bench.contract, table=name, put=True)
        with editing(bench.contract) as document:
            terms = document["tables"][name]
            for column in secret:
                terms["columns"][column] = dict(terms["columns"][column] or {}, sensitive=True)
            if bench.offer.origin == "file" and not re.search("://|^-$", subject.name):
                terms.insert(0, "source", subject.name)
        bench.offer = bench.offer._replace(table=name)
        notes = list(inferred.notes)
        if number := session.version().number:
            notes.append(f"It describes version {number}, so the original may fail it.")
    return {"path": str(bench.contract), "table": name, "notes": notes}
