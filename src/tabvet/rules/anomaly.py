from typing import Literal, get_args

from tabvet.engines.measures import Study
from tabvet.expr import build
from tabvet.model.errors import ContractError
from tabvet.model.results import Failure
from tabvet.model.runs import Snapshot
from tabvet.model.values import counted
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.base import untested
from tabvet.rules.learnt import UNWATCHED, LearntRule
from tabvet.stats.departures import compare

Counting = Literal["missing", "unfit", "distinct"]
Numeric = Literal["sum", "mean", "min", "max", "median", "std"]
Textual = Literal["length", "categories", "shapes"]


@rule("anomaly")
class Anomaly(LearntRule):
    """Columns look as they did in earlier runs.

    With no options it watches every column: shares of missing and unfit values, level and order of
    magnitude, decimal places, lengths, variety, the mix of categories and shapes, and new ones. The
    bands widen with the number of tests, so that false alarms stay rare. `column` narrows it to one
    column, and `of` to one statistic: `missing`, `unfit`, `distinct`, `sum`, `mean`, `min`, `max`,
    `median`, `std`, `length`, `categories` or `shapes`. `partition`, `days_ago`, `sensitivity` and
    `exempt` are as for `volume`, which watches the number of rows. It needs `history: true`.

        {rule: anomaly, column: amount, of: sum, sensitivity: high}
    """

    column: str | None = None
    of: Literal[Counting, Numeric, Textual] | None = None

    def subjects(self) -> tuple[str, ...]:
        return () if self.column is None else (self.column,)

    def expectation(self) -> str:
        return f"{self.of or 'statistics'} within the band learnt from history"

    def assess(self, scope: Scope) -> Study[Verdict]:
        self.earlier(scope, 0)  # a contract with no history is refused before any scan
        names = [self._named(scope, self.column)] if self.column else list(scope.table.schema)
        if scope.summarise is None:
            return UNWATCHED
        now = Snapshot(self.moment(scope), *(yield from scope.summarise(self.watched(scope))))
        scope.snapshots[self.slice(scope)] = now
        earlier = [each for each in self.earlier(scope, now.rows) if each.columns]
        found = compare(now, earlier, names, self.of, self.width)
        observed = now.columns[names[0]].numbers.get(self.of or "") if self.column else None
        if not now.rows:
            return untested()
        if found.tests == 0 and len(earlier) > found.known and self.column and observed is None:
            return untested("no values to test")
        if skipped := self.skipped(scope, found.known, observed):
            return skipped
        failures = [Failure(column=each.column, reason=each.phrase) for each in found.departures]
        columns = counted(len({failure.column for failure in failures}), "column")
        return Verdict(
            holds=not failures,
            observed=len(failures) if observed is None else observed,
            tested=now.rows,
            failed=len(failures),
            failures=tuple(failures),
            message=f"{len(failures):,} of {counted(found.tests, 'statistic')} unusual"
            + (f", in {columns}" if failures and not self.column else ""),
            advice="To see how the table has moved: tabvet history" if failures else None,
        )

    def _named(self, scope: Scope, name: str) -> str:
        """The column's stored name, if it can have the statistic."""
        column = scope.column(name)
        if column.field.is_sensitive and self.of not in (None, *get_args(Counting)):
            raise ContractError(f"history holds no {self.of} of a sensitive column, only counts")
        if self.of in get_args(Numeric):
            build.number(column.value)
        if self.of in get_args(Textual):
            build.require(column.value, "text", "bool")
        return column.name
