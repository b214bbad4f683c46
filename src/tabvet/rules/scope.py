"""What a rule may know about its table: columns, variables, the clock, its past, other tables."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import structs

from tabvet.engines.measures import Study
from tabvet.expr import build
from tabvet.expr.columns import Column
from tabvet.expr.tree import Expr
from tabvet.model.errors import ContractError, TabvetError
from tabvet.model.names import match_names
from tabvet.model.types import Spelling
from tabvet.sources.table import Table

if TYPE_CHECKING:
    from tabvet.model.runs import Past, Snapshot, Summary
    from tabvet.rules.base import Verdict


class MissingColumnError(TabvetError):
    """A rule names a column that the table lacks. `schema` fails for it, and the rule skips."""

    def __init__(self, name: str) -> None:
        super().__init__(f"there is no column {name!r}")
        self.name = name


@dataclass
class Scope:
    """A table's columns under the contract's names for them."""

    table: Table
    spellings: Mapping[str, Spelling]
    at: datetime
    variables: Mapping[str, object] = field(default_factory=dict)
    others: Callable[[str], "Scope"] | None = None
    examples: int = 10
    workspace: Path = field(default_factory=Path)  # where a rule's relative paths start
    partition: str | None = None  # in place of the run's day
    past: "Past | None" = None  # None if the contract keeps no history
    # The study of what history stores, for the rows where a condition is true: rows and columns.
    summarise: "Callable[[Expr], Study[tuple[int, dict[str, Summary]]]] | None" = None
    # What rules measured for history to store, by slice, and the verdicts so far, by id.
    snapshots: "dict[str, Snapshot]" = field(default_factory=dict)
    verdicts: "dict[str, Verdict]" = field(default_factory=dict)
    # Names that rules asked for and the table lacks.
    unknown: dict[str, None] = field(default_factory=dict)
    _columns: dict[str, Column] = field(default_factory=dict)
    _consulted: "list[Scope]" = field(default_factory=list)

    @cached_property
    def matched(self) -> dict[str, str]:
        """The stored name of each listed column that is there."""
        return match_names(self.spellings, self.table.schema)

    @cached_property
    def _spelling_of_stored(self) -> dict[str, Spelling]:
        return {stored: self.spellings[name] for name, stored in self.matched.items()}

    @cached_property
    def _unlisted(self) -> Spelling:
        """A sensitive column that is missing may be any of the unlisted ones, renamed."""
        absent = (each for name, each in self.spellings.items() if name not in self.matched)
        return Spelling(sensitive=any(each.sensitive for each in absent))

    def column(self, name: str) -> Column:
        stored = self.matched.get(name)
        if stored is None and name not in self.spellings:
            schema = self.table.schema
            stored = name if name in schema else match_names([name], schema).get(name)
        if stored is None:
            self.unknown[name] = None
            raise MissingColumnError(name)
        if stored not in self._columns:
            spelling = self._spelling_of_stored.get(stored) or self._unlisted
            if spelling.type is None and (implied := self.table.implied_types.get(stored)):
                spelling = structs.replace(spelling, type=implied)
            self._columns[stored] = Column(stored, self.table.schema[stored], spelling)
        return self._columns[stored]

    def value(self, name: str) -> Expr:
        """A column's typed value: null where it is missing or fails its type."""
        return self.column(name).value

    def variable(self, name: str) -> Expr:
        known = {"today": self.at.date(), "now": self.at, **self.variables}
        if name not in known:
            raise ContractError(f":{name} has no value. Give it one with --var {name}=VALUE.")
        return build.lit(known[name])  # type: ignore[arg-type]

    def condition(self, text: str | None) -> Expr:
        """A SQL condition as an expression. No condition is always true."""
        if text is None:
            return build.TRUE
        from tabvet.expr.conditions import parse_condition  # SQLGlot is slow to import

        return parse_condition(text, self)

    def restrict(self, condition: str) -> None:
        """From now on, only the rows where a SQL condition is true."""
        self.table = self.table.restricted(self.condition(condition))
        self._columns.clear()  # a database may find other types among the rows that are left

    def other(self, name: str) -> "Scope":
        """Another table of the contract."""
        if self.others is None:
            raise ContractError(f"there is no table {name!r}")
        self._consulted.append(other := self.others(name))
        return other

    def require_unchanged(self) -> None:
        """Raise `SourceError` if the table has changed, or one that it was compared with."""
        self.table.require_unchanged()
        for other in self._consulted:
            other.require_unchanged()
