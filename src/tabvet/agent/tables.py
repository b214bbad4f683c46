"""The tools that read tables. They run in a worker, and check their scope before any data."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from tabvet.agent.bounding import bounded
from tabvet.agent.scopes import Grant, denial, overlap, resolved
from tabvet.agent.tools import (
    TOOLS,
    CheckArguments,
    HistoryArguments,
    ProfileArguments,
    TableArguments,
)
from tabvet.api.check import check
from tabvet.api.history import history
from tabvet.api.infer import infer
from tabvet.api.profile import profile
from tabvet.api.scan import scan
from tabvet.checking.targets import find_targets
from tabvet.contract.loading import Contract, TableContract
from tabvet.model.errors import SourceError, TabvetError, UsageError
from tabvet.sources.opening import as_source
from tabvet.sources.options import expand_variables
from tabvet.sources.resources import STANDARD_INPUT, find_files

Reply = dict[str, Any]
_WORST_FIRST = ("error", "fail", "warn", "skip", "pass")


class TableTools:
    """The current folder is the workspace. Its contract is the only one that a call can use."""

    def __init__(self, grant: Grant, contract: Path) -> None:
        self._grant, self._path = grant, contract

    def call(self, tool: Any, arguments: bytes) -> Reply:
        asked = msgspec.json.decode(arguments, type=TOOLS[tool].arguments)
        exists = self._path.exists() or tool in ("check", "history")
        contract = Contract.load(self._path) if exists else Contract({}, path=self._path)
        return bounded(getattr(self, f"_{tool}")(contract, asked))

    def _check(self, contract: Contract, asked: CheckArguments) -> Reply:
        table = self._admitted(contract, asked)
        targets = find_targets(contract, [asked.path] if asked.path else [], table)
        for target in targets:
            others = [
                contract.tables[name] for name in _referred(target.terms) & {*contract.tables}
            ]
            for terms in others if asked.path else [target.terms, *others]:
                self._require_source(terms)
        reply = check(
            asked.path, contract, table=table, record=False, max_failures=asked.max_failures
        ).to_dict()
        # So that a reply that is cut short loses passes, not failures.
        for each in (reply["tables"], *(found["checks"] for found in reply["tables"])):
            each.sort(key=lambda result: _WORST_FIRST.index(result["outcome"]))
        return reply

    def _profile(self, contract: Contract, asked: ProfileArguments) -> Reply:
        table = self._subject(contract, asked)
        return profile(asked.path, contract, table=table, columns=asked.columns).to_dict()

    def _infer(self, contract: Contract, asked: TableArguments) -> Reply:
        table = self._subject(contract, asked)
        data = asked.path or contract.table(str(table)).spec.location
        found = infer(data, self._path, table=table)
        return {"contract": found.to_dict(), "notes": list(found.notes)}

    def _scan(self, contract: Contract, asked: TableArguments) -> Reply:
        table = self._subject(contract, asked)
        reply = scan(asked.path, contract, table=table, max_cells=10).to_dict()
        fix = ["tabvet", "fix"]
        if asked.path:
            fix.append(asked.path if "://" in asked.path else os.path.abspath(asked.path))
        fix += [f"--contract={self._path}"] * bool(contract.tables)
        fix += [f"--table={table}"] * bool(table)
        for finding in reply["findings"]:
            approval = [*fix, "--digest", reply["digest"], "--allow", finding["id"]]
            finding["approve_with"] = shlex.join(approval) if finding["fix"] else None
        return reply

    def _history(self, contract: Contract, asked: HistoryArguments) -> Reply:
        for terms in [contract.table(asked.table)] if asked.table else contract.tables.values():
            self._require_source(terms)
        if str(contract.spec.history).lower() not in ("true", "false"):
            self._grant.require(expand_variables(str(contract.spec.history)))
        return history(contract, table=asked.table, last=asked.last).to_dict()

    def _subject(self, contract: Contract, asked: TableArguments) -> str | None:
        """For a tool that takes one table."""
        table = self._admitted(contract, asked)
        if not asked.path:
            if not table and len(contract.tables) != 1:
                raise UsageError(f"give a path, or a table: {', '.join(contract.tables) or 'none'}")
            table = table or next(iter(contract.tables))
            self._require_source(contract.table(table))
        return table

    def _admitted(self, contract: Contract, asked: TableArguments) -> str | None:
        """The table to hold the path against. A file with sensitive columns can have no other."""
        if not asked.path:
            return asked.table
        if "${" in asked.path or re.search(r"://.*(\?|/.*@)", asked.path, re.S):
            raise denial(
                "a path cannot hold a variable, nor a URL a query. Use a contract's table."
            )
        places = self._required(asked.path)
        owners = [
            terms.name
            for terms in contract.tables.values()
            if any(column.sensitive for column in terms.spec.columns.values())
            and self._reads(terms, places)
        ]
        if len(owners) > 1 or (owners and asked.table not in (None, owners[0])):
            raise denial(f"this data has sensitive columns. Ask for it by table: {owners[0]}")
        return owners[0] if owners else asked.table

    def _require_source(self, terms: TableContract) -> None:
        if source := terms.spec.location:
            if "://" in _as_path(source.url) and not self._grant.network:
                self._grant.require(source.url)  # the refusal to give, whatever variables it has
            self._required(_as_path(expand_variables(source.url)))

    def _required(self, written: str) -> set[str]:
        """Each file that a source stands for, all of which must be in scope."""
        if (url := as_source(written, Path()).url) == STANDARD_INPUT:
            raise denial("there is no standard input here")
        self._grant.require(url)
        files = _files(url)
        for file in files:
            self._grant.require(file)
        return {resolved(file, self._grant.workspace) for file in files}

    def _reads(self, terms: TableContract, places: set[str]) -> bool:
        if not terms.spec.location:
            return False
        try:
            url = as_source(expand_variables(terms.spec.location.url), Path()).url
        except TabvetError:
            return False
        files = _files(re.sub("^(sqlite|duckdb):///", "", url))
        own = {resolved(file, self._grant.workspace) for file in files}
        urls = [place for place in places if "://" in place]
        return bool(own & places) or any(overlap(url, each) for url in urls for each in own)


def _as_path(url: str) -> str:
    """A database in a local file needs no network. With options or escapes it stays a URL."""
    return re.sub(r"^(?:sqlite|duckdb):///(?=[^?%:~]+\Z)", "", url)


def _files(url: str) -> list[str]:
    if "://" in url:
        return [url]
    try:
        return [str(file.path) for file in find_files(url, Path(), url)]
    except SourceError:  # a Delta table, or a fault that the tool itself will name
        return [str(file) for file in Path(url).rglob("*") if not file.name.startswith(".")]


def _referred(terms: TableContract) -> set[str]:
    """The names that its rules give for other tables."""

    def names(options: Any) -> Iterator[str]:
        for key, value in options.items():
            if isinstance(value, dict):
                yield from names(value)
            elif key in ("against", "table"):
                yield str(value)

    return {name for rule in terms.spec.rules for name in names(rule)}
