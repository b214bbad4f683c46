from msgspec import structs

from tabvet.engines.measures import ROWS, Study, ask
from tabvet.model.values import DESCRIPTIONS
from tabvet.rules import ColumnRule, Scope, Verdict, rule


@rule("type")
class Fits(ColumnRule):
    """Each value fits its column's type. Implicit for every column with a `type`.

    A value that does not fit is skipped by that column's other rules, so it is reported once.
    Where the failures look like another spelling, the advice names it.
    """

    type: str = "text"
    format: str | None = None

    def expectation(self) -> str:
        return f"a {self.type} as {self.format}" if self.format else DESCRIPTIONS[self.type]

    def assess(self, scope: Scope) -> Study[Verdict]:
        column = scope.column(self.column)
        verdict = yield from self.assess_rows(column.fits, scope)
        if verdict.holds is not False:
            return verdict
        from tabvet.rules.type_causes import likely_cause

        rows = (yield from ask(ROWS))[()].value
        cause = likely_cause(self.column, column.spelling, verdict.failures, verdict.failed, rows)
        return structs.replace(verdict, advice=cause)
