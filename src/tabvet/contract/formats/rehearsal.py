"""Trying translated columns and rules on no data, to learn which of them would be refused.

In `tabvet.yaml` such a fault stops the run, since its author can mend it. In another tool's
contract it may be no fault at all, and it must cost only that one check.
"""

from collections.abc import Collection
from typing import Any

from tabvet.contract.document import Origin
from tabvet.contract.loading import read_rule
from tabvet.contract.model import ColumnSpec
from tabvet.contract.options import as_written, read_options
from tabvet.expr.columns import Column
from tabvet.model.errors import ContractError
from tabvet.model.types import NULL, TEXT, Spelling
from tabvet.model.values import instant
from tabvet.rules import Rule, Scope

_NOWHERE = Origin("")
# These ask nothing of a table but its columns.
_REHEARSED = ("range", "length", "set", "regex", "kind", "assert", "metric", "aggregate")


class Rehearsal(Scope):
    """A scope with every column: text where its type is given or `unparsed`, else of any type."""

    def __init__(self, unparsed: Collection[str]) -> None:
        self.specs: dict[str, Spelling] = {}
        self.unparsed, self.at, self.variables = unparsed, instant(None), {}

    def column(self, name: str) -> Column:
        spec = self.specs.get(name, Spelling())
        return Column(name, TEXT if spec.type or name in self.unparsed else NULL, spec)

    def declare(self, name: str, options: dict[str, Any]) -> str | None:
        """Add a column, and say what is wrong with it, if anything is."""
        try:
            self.specs[name] = read_options(ColumnSpec, as_written(options), _NOWHERE)
            _ = self.column(name).value
        except ContractError as error:
            return error.message
        return None

    def rule(self, terms: dict[str, Any]) -> Rule:
        """The rule that the terms describe. Raises `ContractError`."""
        rule = read_rule(as_written(terms), _NOWHERE, ("tables", "", "rules"))
        self.condition(rule.where)
        if rule.rule in _REHEARSED:
            next(rule.assess(self))  # up to its first question
        return rule
