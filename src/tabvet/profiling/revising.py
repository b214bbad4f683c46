"""Revising a table that a contract already has, and trying the result on the data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tabvet.checking.run import Checked, Settings, check_targets
from tabvet.checking.targets import Target
from tabvet.contract.loading import Contract
from tabvet.contract.options import as_written
from tabvet.model.errors import ContractError
from tabvet.profiling.put import Terms, without
from tabvet.profiling.widen import loosened
from tabvet.sources.table import Table

_MOST_WIDENING_STEPS = 12


@dataclass(frozen=True)
class Revision:
    """The table `name` of a contract's `tables`, and the data that is to pass it."""

    path: Path
    tables: dict[str, Terms]
    name: str
    parts: Sequence[Table]

    def widened(self, inferred: Terms) -> Terms:
        terms = self.tables[self.name]
        if (pinned := terms.get("csv")) and "csv" in inferred:
            # Left out, each is detected, which serves the old files and the new.
            detected = as_written({"skip_rows": 0, "skip_spaces": False} | inferred["csv"])
            layout = pinned.keys() & {"delimiter", "skip_rows", "skip_spaces"}
            differing = {key for key in layout if as_written(pinned[key]) != detected.get(key)}
            terms = terms | {"csv": without(pinned, differing)}
        for part in self.parts:
            for _ in range(_MOST_WIDENING_STEPS):
                checked = self._checked(terms, part)
                looser = loosened(terms, checked, inferred["columns"]) if checked.scope else terms
                if looser == terms:
                    break
                terms = looser
        return terms

    def notes(self, terms: Terms) -> list[str]:
        """Of the rules that the data still fails."""
        checks = (
            check for part in self.parts for check in self._checked(terms, part).report.checks
        )
        failing = ", ".join(dict.fromkeys(check.id for check in checks if check.outcome == "fail"))
        return [f"the data fails rules of {self.name} that were kept: {failing}"] if failing else []

    def _checked(self, terms: Terms, part: Table) -> Checked:
        # With no value for a variable, the conditions that use it are unknown, and fail nothing.
        names = set(re.findall(r":(\w+)", str(terms))) - {"today", "now"}
        try:
            # Rules that learn need a history. Here it is empty, so they skip, and none is written.
            tables = self.tables | {self.name: terms}
            draft = Contract({"history": True, "tables": tables}, path=self.path)
            target = Target(draft, draft.tables[self.name], part)
            return check_targets([target], Settings(variables=dict.fromkeys(names)))[0]
        except ContractError as error:
            raise ContractError(
                f"nothing is changed, since a rule of {self.name} would not work with this data's "
                f"types. Mend the data, change the rule, or use --replace. {error.message}",
                where=str(self.path),
            ) from None
