"""A contract being put together from another tool's, with a note of all that does not carry."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tabvet.contract.document import Address, Origin
from tabvet.contract.formats.nodes import Node
from tabvet.contract.formats.rehearsal import Rehearsal
from tabvet.contract.model import CONTRACT_VERSION
from tabvet.model.errors import ContractError

VARIABLE = re.compile(r"\$\{(?![0-9,]+\})(\w+)(?::-([^}]*))?\}")
# The options of each rule that a column can hold as shorthand, and their names there.
_SHORTHAND = {
    "not_null": {},
    "unique": {},
    "increasing": {},
    "range": {"min": "min", "max": "max"},
    "length": {"min": "min_length", "max": "max_length"},
    "set": {"values": "set"},
    "regex": {"pattern": "regex"},
    "kind": {"of": "kind"},
}

Terms = dict[str, Any]


class Consent(NamedTuple):
    """What someone else's contract may do."""

    sql: bool = False
    variables: Collection[str] = ()
    servers: bool = False  # whose clients would send credentials found in the environment


class Note(NamedTuple):
    """Something that a conversion could not carry over as it was."""

    kind: Literal["cannot run", "left out", "changed"]
    where: str
    text: str

    def __str__(self) -> str:
        return f"{self.where}: {self.kind}: {self.text}"


class Translation:
    """Tables are added by a format's reader; `document` and `origin` are the result."""

    def __init__(
        self,
        format: str,
        document: Any,
        origin: Origin,
        path: Path | None,
        consent: Consent,
        only_name: str | None = None,
    ) -> None:
        self.path, self.consent = path, consent
        self.tables: dict[str, Draft] = {}
        self.notes: list[Note] = []
        import_module(f"tabvet.contract.formats.{format}").read(Node(document, origin), self)
        if only_name and len(self.tables) == 1:
            self.tables = {only_name: self.tables.popitem()[1].renamed(only_name)}
        places: dict[Address, str] = {}
        tables = {name: draft.finish(places) for name, draft in self.tables.items()}
        self.document: Terms = {"version": CONTRACT_VERSION, "tables": tables}
        self.origin = _TranslatedOrigin(origin.label, places)
        self.notes = list(dict.fromkeys(self.notes))

    @property
    def stem(self) -> str:
        """The name of a table that its document leaves unnamed."""
        return (self.path and self.path.name.partition(".")[0]) or "data"

    def table(self, name: str, node: Node, **terms: Any) -> "Draft":
        if name in self.tables:
            raise node.error(f"two tables are named {name!r}")
        self.tables[name] = Draft(self, name, node, given(terms), stored_name=name)
        return self.tables[name]

    def leave_out(self, node: Node, text: str) -> None:
        self.notes.append(Note("left out", node.where, text))

    def change(self, node: Node, text: str) -> None:
        self.notes.append(Note("changed", node.where, text))


class _TranslatedOrigin(Origin):
    def __init__(self, label: str, places: Mapping[Address, str]) -> None:
        super().__init__(label)
        self._places = places

    def of(self, address: Address) -> str:
        enclosing = (address[:depth] for depth in range(len(address), 0, -1))
        return next((self._places[at] for at in enclosing if at in self._places), self.label)


@dataclass
class Draft:
    """One table. Readers add columns and written-out rules, and `finish` tidies them."""

    translation: Translation
    name: str
    node: Node
    terms: Terms
    stored_name: str  # in a database
    no_source: str | None = None
    columns: dict[str, Terms] = field(default_factory=dict)
    rules: list[tuple[Node, Terms]] = field(default_factory=list)
    unparsed: set[str] = field(default_factory=set)  # columns whose type could not be carried
    _column_nodes: dict[str, Node] = field(default_factory=dict)

    def column(self, name: str, node: Node, **options: Any) -> Terms:
        self._column_nodes.setdefault(name, node)
        self.columns.setdefault(name, {}).update(given(options))
        return self.columns[name]

    def add(self, node: Node, rule: str, /, **options: Any) -> None:
        self.rules.append((node, {"rule": rule, **given(options)}))

    def refuse(self, node: Node, what: str, reason: str, column: str | None = None) -> None:
        """Keep a rule that cannot run, as a check that is always in error."""
        name = what if column is None or ":" in what else f"{what}:{column}"
        original = json.dumps(node.value, ensure_ascii=False, default=str)
        self.add(node, "unsupported", name=name, column=column, reason=reason, original=original)
        self.translation.notes.append(Note("cannot run", node.where, f"{name}: {reason}"))

    @contextmanager
    def carrying(self, node: Node, what: str, column: str | None = None) -> Iterator[None]:
        """Add one foreign rule's counterparts: all of them or, on a `ContractError`, none."""
        before = len(self.rules)
        try:
            yield
        except ContractError as error:
            del self.rules[before:]
            self.refuse(node, what, error.message, column)

    def refuse_unread(self, node: Node, column: str, ignoring: Collection[str] = ()) -> None:
        for part in node.unread(ignoring):
            if part.value is not False:
                self.refuse(part, part.key, f"tabvet has no counterpart of {part.key!r}", column)

    def renamed(self, name: str) -> "Draft":
        for _, terms in self.rules:
            if (
                isinstance(other := terms.get("references"), dict)
                and other.get("table") == self.name
            ):
                other["table"] = name
        self.name = name
        return self

    def would_run(self, terms: Terms) -> bool:
        rehearsal = Rehearsal(self.unparsed)
        for name, options in self.columns.items():
            rehearsal.declare(name, options)
        try:
            rehearsal.rule(terms)
        except ContractError:
            return False
        return True

    def locate(self, node: Node, url: str, table: str | None = None) -> None:
        """Set the source, unless that needs consent which was not given."""
        consent = self.translation.consent
        if unallowed := [m[1] for m in VARIABLE.finditer(url) if m[1] not in consent.variables]:
            self.withhold(node, f"its source reads a variable. Pass --allow-env {unallowed[0]}")
        elif "://" in url and not consent.servers and not re.match("https?://", url):
            self.withhold(node, "another tool's contract is not trusted to choose a server")
        else:
            self.terms = {"source": {"url": url, "table": table} if table else url, **self.terms}
            self.no_source = None

    def withhold(self, node: Node, reason: str) -> None:
        self.no_source = f"table {self.name!r} has no source: {reason}. Name the data to check."
        self.translation.leave_out(node, f"the source of {self.name}: {reason}")

    def finish(self, places: dict[Address, str]) -> Terms:
        """The table's terms. Where each part came from is added to `places`."""
        address = ("tables", self.name)
        places[address] = self.node.where
        rehearsal = Rehearsal(self.unparsed)
        for name, node in self._column_nodes.items():
            places[*address, "columns", name] = node.where
            if problem := rehearsal.declare(name, self.columns[name]):
                kept = ("optional", "description", "sensitive", "missing")
                self.columns[name] = {k: v for k, v in self.columns[name].items() if k in kept}
                self.unparsed.add(name)
                rehearsal.declare(name, self.columns[name])
                self.refuse(node, "type", problem, name)
        taken = {
            "structure",
            "schema",
            *(f"type:{n}" for n, c in self.columns.items() if "type" in c),
        }
        rules: list[Terms] = []
        for node, terms, id in self._runnable(rehearsal):
            if id in taken:
                id = next(
                    free for n in range(2, len(taken) + 2) if (free := f"{id}:{n}") not in taken
                )
                terms = {"rule": terms["rule"], "name": id} | {**terms, "name": id}
            taken.add(id)
            if not self._fold(terms):
                places[*address, "rules", len(rules)] = node.where
                rules.append(terms)
        return self.terms | given({"columns": self.columns or None, "rules": rules or None})

    def _runnable(self, rehearsal: Rehearsal) -> Iterator[tuple[Node, Terms, str]]:
        """Each distinct rule with its id. One that would be refused gives way to `unsupported`."""
        seen: set[str] = set()
        for node, terms in self.rules:  # which grows by each refusal
            written = json.dumps(terms, sort_keys=True, default=str)
            if written in seen:
                continue
            seen.add(written)
            with self.carrying(node, terms.get("name") or terms["rule"], terms.get("column")):
                if terms["rule"] != "unsupported" and (variable := VARIABLE.search(written)):
                    name = variable[1]
                    raise ContractError(
                        f"it reads ${{{name}}}. Set it, and pass --allow-env {name}"
                    )
                yield node, terms, rehearsal.rule(terms).id

    def _fold(self, terms: Terms) -> bool:
        """Write a rule as its column's shorthand, if it can be."""
        options = dict(terms)
        rule, column = options.pop("rule"), self.columns.get(options.pop("column", None))
        if column is None or rule not in _SHORTHAND or options.keys() - _SHORTHAND[rule]:
            return False
        column |= {_SHORTHAND[rule][key]: value for key, value in options.items()} or {rule: True}
        return True


def given(options: Mapping[str, Any]) -> Terms:
    return {key: value for key, value in options.items() if value is not None}
