from collections.abc import Iterator
from typing import Literal

from tabvet.engines.measures import Study, ask_all
from tabvet.model.errors import did_you_mean
from tabvet.model.results import Failure
from tabvet.rules import Rule, Scope, Verdict, rule

_MOST_SUGGESTIONS = 20


@rule("schema")
class Schema(Rule):
    """The columns are as listed. Implicit in every table.

    A listed column must exist unless it is `optional`, and so must any column that a rule names.
    It fails here once, and its rules skip. A name that differs only in letter case or outer spaces
    is matched, with a warning. The table's `extra_columns` and `column_order` decide the rest.
    """

    optional: tuple[str, ...] = ()
    extra_columns: Literal["warn", "fail", "ignore"] = "warn"
    column_order: bool = False

    def expectation(self) -> str:
        return "the columns are as listed"

    def assess(self, scope: Scope) -> Study[Verdict]:
        yield from ask_all([])  # by the next round, every rule has named its columns
        listed = set(scope.matched.values())
        extra = [name for name in scope.table.schema if name not in listed]
        faults = list(self._missing(scope))
        warnings = [
            Failure(column=name, reason=f"is spelt {stored!r} in the data")
            for name, stored in scope.matched.items()
            if name != stored
        ]
        # A contract that lists no columns has no opinion on them.
        if self.extra_columns != "ignore" and (scope.spellings or self.extra_columns == "fail"):
            unlisted = [Failure(column=name, reason="is not in the contract") for name in extra]
            (faults if self.extra_columns == "fail" else warnings).extend(unlisted)
        if self.column_order:
            faults += self._out_of_order(scope)
        return Verdict(
            holds=not faults,
            warns=bool(warnings),
            observed=len(faults or warnings),
            failed=len(faults or warnings),
            failures=tuple(faults or warnings),
            advice="If the change is intended, accept it with: tabvet infer FILE --put --widen"
            if faults or warnings
            else None,
        )

    def _missing(self, scope: Scope) -> Iterator[Failure]:
        wanted = dict.fromkeys([*scope.spellings, *scope.unknown])
        absent = [n for n in wanted if n not in scope.matched and n not in self.optional]
        for at, name in enumerate(absent):
            hint = did_you_mean(name, scope.table.schema) if at < _MOST_SUGGESTIONS else ""
            yield Failure(column=name, reason="is missing" + (hint and f".{hint}"))

    def _out_of_order(self, scope: Scope) -> list[Failure]:
        expected = list(scope.matched.values())
        listed = set(expected)
        found = [name for name in scope.table.schema if name in listed]
        return [
            Failure(column=name, reason=f"stands where {wanted!r} should")
            for name, wanted in zip(found, expected, strict=True)
            if name != wanted
        ]
