from fractions import Fraction
from functools import partial
from typing import Literal

from tabvet.engines.measures import Aggregate, Study, ask
from tabvet.engines.reconciling import (
    Pair,
    RowChange,
    RowChanges,
    Tolerance,
    compare_rows,
    typed_like,
)
from tabvet.engines.studies import engine_for, run_study
from tabvet.expr import Expr, build
from tabvet.model.errors import MeasureError, SourceError
from tabvet.model.names import match_names
from tabvet.model.results import Failure
from tabvet.model.types import Scalar
from tabvet.model.values import plain, spell
from tabvet.rules import RowRule, Scope, Verdict, rule
from tabvet.rules.base import names_of, untested
from tabvet.rules.grouped import steady
from tabvet.rules.scope import MissingColumnError


@rule("reconcile")
class Reconcile(RowRule, kw_only=True):
    """The rows, or a total, agree with another table of the contract, whatever its source.

    Rows are paired by `key`, and fail if they are in only one table or differ in `columns`: by
    default, all that the tables share. With no `key`, whole rows are paired. Numbers may be
    `within` an amount or a percentage of each other. `where` applies to both tables.

        {rule: reconcile, against: ledger, key: [order_id], columns: [price], within: 0.01}

    With `of` (`sum`, `mean`, `min`, `max`, `count` or `distinct`), that statistic of `column` is
    computed where each table lives, and compared. `of: count` with no column compares row counts.

        {rule: reconcile, against: ledger, column: price, of: sum}
    """

    against: str
    key: str | tuple[str, ...] = ()
    column: str | None = None
    columns: tuple[str, ...] = ()
    of: Literal["sum", "mean", "min", "max", "count", "distinct"] | None = None
    within: Scalar = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        Tolerance.read(self.within)
        if self.column is not None and self.columns:
            raise ValueError("give either 'column' or 'columns'")
        if self.of and (self.key or str(self.tolerance) != "0"):
            raise ValueError(
                "'of' compares one figure: it takes 'within', not 'key' or 'tolerance'"
            )
        if self.of and len(self.subjects()) != 1 and (self.of != "count" or self.subjects()):
            raise ValueError(f"'of: {self.of}' needs one 'column'")
        if Tolerance.read(self.within).amount and not (self.of or self.key):
            raise ValueError("'within' needs a 'key' to pair the rows by")

    def subjects(self) -> tuple[str, ...]:
        return self.columns if self.column is None else (self.column,)

    def expectation(self) -> str:
        margin = f", within {self.within}" if Tolerance.read(self.within).amount else ""
        return f"the same {self.of or 'rows'} as {self.against}{margin}"

    def assess(self, scope: Scope) -> Study[Verdict]:
        for name in (*names_of(self.key), *self.subjects()):
            scope.column(name)
        scope.condition(self.where)
        try:
            other = scope.other(self.against)
            if not self.of:
                return self._of_rows(scope, other)
            pairs = [_pair(scope, other, name) for name in self.subjects()]
            there, here = [column.value for column in pairs[0]] if pairs else [build.TRUE] * 2
            theirs = run_study(engine_for(other.table), ask(self._figure(other, there)))[()].value
        except (SourceError, MissingColumnError) as error:
            raise MeasureError(f"cannot compare with {self.against}: {error}") from error
        ours = (yield from ask(self._figure(scope, here)))[()].value
        return self._of_figures(steady(ours), steady(theirs), here.sensitive or there.sensitive)

    def _figure(self, scope: Scope, value: Expr) -> Aggregate:
        assert self.of
        counts = self.of in ("count", "distinct")
        return Aggregate(
            self.of, value if counts else build.number(value), scope.condition(self.where)
        )

    def _of_figures(self, ours: object, theirs: object, secret: bool) -> Verdict:
        if ours is None and theirs is None:
            return untested()
        try:
            here, there = (Fraction(spell(figure)) for figure in (ours, theirs))
        except ValueError:  # one is missing or infinite
            holds, gap = ours == theirs, None
        else:
            amount, share = Tolerance.read(self.within)
            gap = here - there
            holds = abs(gap) <= Fraction(amount) * (max(abs(here), abs(there)) if share else 1)
        if secret and self.of not in ("count", "distinct"):
            return Verdict(holds=holds, failed=int(not holds))
        here_text, there_text = (
            "nothing" if f is None else spell(plain(f)) for f in (ours, theirs)
        )
        message = None if holds else f"{here_text} here, and {there_text} in {self.against}"
        return Verdict(holds=holds, observed=gap, failed=int(not holds), message=message)

    def _of_rows(self, scope: Scope, other: Scope) -> Verdict:
        def pairs(names: list[str]) -> list[Pair]:
            return [_pair(scope, other, name) for name in names]

        key = list(names_of(self.key))
        shared = match_names(scope.table.schema, other.table.schema)
        keyed = {scope.column(name).name for name in key}
        names = [n for n in self.subjects() or shared if scope.column(n).name not in keyed]
        if not key and not names:
            raise MeasureError(f"no column is also in {self.against}")
        theirs, ours = (
            each.table.restricted(each.condition(self.where)) if self.where else each.table
            for each in (other, scope)
        )
        compare = partial(
            compare_rows,
            (theirs, ours),
            pairs(key or names),
            pairs(names if key else []),
            Tolerance.read(self.within),
        )
        found = compare(max(scope.examples, 1))
        if not (tested := found.differing + found.unchanged):
            return untested()
        return Verdict(
            holds=found.differing <= self.allowance(tested),
            observed=found.differing,
            tested=tested,
            failed=found.differing,
            failures=self._failures(found),
            every_failure=lambda: self._failures(compare(found.differing)),
        )

    def _failures(self, found: RowChanges) -> tuple[Failure, ...]:
        failures = (self._failure(change, found.sensitive) for change in found.examples)
        return tuple(sorted(failures, key=lambda each: (each.row is None, each.row or 0)))

    def _failure(self, change: RowChange, sensitive: tuple[str, ...]) -> Failure:
        ours = {name: after for name, (_, after) in change.cells.items()}
        theirs = ", ".join(
            name
            if name in sensitive
            else f"{name} {'missing' if before is None else repr(before)[:60]}"
            for name, (before, _) in change.cells.items()
        )
        reasons = {
            "added": f"is not in {self.against}",
            "removed": f"is only in {self.against}",
            "changed": f"differs from {self.against}: {theirs}",
        }
        return Failure(
            row=change.row_after,
            key=change.key,
            column=", ".join(ours) or None,
            value=next(iter(ours.values())) if len(ours) == 1 else None,
            values=ours if len(ours) > 1 else None,
            reason=reasons[change.change],
        )


def _pair(scope: Scope, other: Scope, name: str) -> Pair:
    ours, theirs = scope.column(name), other.column(name)
    return typed_like(theirs, ours), typed_like(ours, theirs)
