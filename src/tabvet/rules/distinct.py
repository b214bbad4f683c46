from tabvet.engines.measures import Study, ask
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.base import Count, bounds_phrase, require_bounds
from tabvet.rules.grouped import GroupedRule, within


@rule("distinct")
class Distinct(GroupedRule):
    """The number of distinct values is within inclusive bounds.

    The count is exact, of typed values, and leaves out what is missing.

        {rule: distinct, column: currency, max: 1, by: account}
    """

    column: str
    min: Count | None = None
    max: Count | None = None

    def __post_init__(self) -> None:
        require_bounds(self.min, self.max)

    def subjects(self) -> tuple[str, ...]:
        return (self.column,)

    def expectation(self) -> str:
        return bounds_phrase(self.min, self.max, "distinct value")

    def assess(self, scope: Scope) -> Study[Verdict]:
        counts = yield from ask(self.aggregate(scope, "distinct", scope.value(self.column)))
        return self.judge(scope, counts, lambda count: within(count, self.min, self.max))
