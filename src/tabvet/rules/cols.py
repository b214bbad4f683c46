from tabvet.engines.measures import Study, ask_all
from tabvet.rules import Rule, Scope, Verdict, rule
from tabvet.rules.base import Count, bounds_phrase, require_bounds
from tabvet.rules.grouped import within


@rule("cols")
class Cols(Rule):
    """The number of columns is within inclusive bounds, whether the contract lists them or not.

    {rule: cols, min: 12, max: 14}
    """

    min: Count | None = None
    max: Count | None = None

    def __post_init__(self) -> None:
        require_bounds(self.min, self.max)
        if self.where is not None:
            raise ValueError("'where' picks rows, and cannot change the number of columns")

    def expectation(self) -> str:
        return bounds_phrase(self.min, self.max, "column")

    def assess(self, scope: Scope) -> Study[Verdict]:
        yield from ask_all([])
        width = len(scope.table.schema)
        holds = within(width, self.min, self.max)
        return Verdict(holds=holds, observed=width, failed=int(not holds))
