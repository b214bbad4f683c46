from tabvet.engines.measures import Study, ask
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.base import Count, bounds_phrase, require_bounds
from tabvet.rules.grouped import GroupedRule, within


@rule("rows")
class Rows(GroupedRule):
    """The number of rows is within inclusive bounds.

    Malformed records are not counted. With `by`, only groups that have a row are judged.

        {rule: rows, min: 1}
    """

    min: Count | None = None
    max: Count | None = None

    def __post_init__(self) -> None:
        require_bounds(self.min, self.max)

    def expectation(self) -> str:
        return bounds_phrase(self.min, self.max, "row")

    def assess(self, scope: Scope) -> Study[Verdict]:
        counts = yield from ask(self.aggregate(scope, "count"))
        return self.judge(scope, counts, lambda count: within(count, self.min, self.max))
