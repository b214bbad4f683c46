"""What the writers of other tools' formats share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tabvet.contract.formats.translation import Note, Terms
from tabvet.contract.loading import IMPLICIT_RULES, Contract, TableContract
from tabvet.contract.options import as_written, written_options
from tabvet.model.values import plain, read_value, spell
from tabvet.rules import Rule


class TableWriter:
    """One table on its way out. Subclasses have an `on_<rule>` for each rule that they can say."""

    def __init__(
        self, contract: Contract, terms: TableContract, notes: list[Note], tables: Sequence[str]
    ) -> None:
        self.contract, self.terms, self.notes, self.tables = contract, terms, notes, tables
        self.spec = terms.spec

    def carry_rules(self) -> list[Rule]:
        """Write the rules that the format can say, and give the others."""
        others = []
        for rule in self.terms.rules:
            if rule.rule in IMPLICIT_RULES:
                if not is_plain(rule):
                    self.leave_out(f"the severity and tolerance of {rule.id}", rule)
                continue
            method = getattr(self, f"on_{rule.rule}", None)
            listed = all(name in self.spec.columns for name in rule.subjects())
            narrowed = rule.where or getattr(rule, "by", None)
            if not (method and listed and not narrowed and method(rule)):
                others.append(rule)
        return others

    def leave_out(self, text: str, rule: Rule | None = None) -> None:
        self.notes.append(Note("left out", self.terms.origins[rule.id if rule else "schema"], text))

    def typed(self, column: str, written: object) -> Any:
        """A contract's value as JSON holds one of its column's type."""
        kind = self.spec.columns[column].type
        if kind in ("int", "real", "decimal", "bool"):
            return plain(read_value(spell(written), kind))
        return spell(written)

    def local_path(self, folder: Path) -> str | None:
        """The source, as seen from `folder`, if it is just a path."""
        source = self.spec.location
        if source is None or "://" in source.url or len(written_options(source)) > 1:
            return None
        return moved(source.url, self.contract.workspace, folder)


def is_plain(rule: Rule) -> bool:
    """Whether the first failure fails it."""
    return rule.severity == "error" and not rule.is_tolerant


def options_of(rule: Rule) -> Terms:
    """A rule as `tabvet.yaml` would have it."""
    options: Terms = as_written(rule)
    return {key: value for key, value in options.items() if (key, value) != ("tolerance", "0")}


def moved(path: str, old: Path, new: Path) -> str:
    """A path that started at the folder `old`, as seen from `new`."""
    if os.path.isabs(path) or path.startswith(("~", "${")) or "://" in path:
        return path
    try:
        return Path(os.path.relpath(old / path, new)).as_posix()
    except ValueError:  # on Windows, another drive
        return (old / path).absolute().as_posix()
