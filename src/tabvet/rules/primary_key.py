from tabvet.engines.measures import Failing, Repeats, RowMeasure, Study, ask
from tabvet.expr import build
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.base import OTHER_ROW, KeyRule


@rule("primary_key")
class PrimaryKey(KeyRule):
    """Every row has a whole key, and no key repeats.

    A row with a missing part fails for that alone; the other rows are judged as by `unique`.

        {rule: primary_key, columns: [order_id, line]}
    """

    def expectation(self) -> str:
        return "every key is present and none repeats"

    def reason(self, measure: RowMeasure) -> str:
        return f"repeats {OTHER_ROW}" if isinstance(measure, Repeats) else "is missing"

    def assess(self, scope: Scope) -> Study[Verdict]:
        columns = [scope.column(name) for name in self.subjects()]
        where, shown = scope.condition(self.where), build.fields_of(*(c.field for c in columns))
        whole = build.all_of(column.present for column in columns)
        usable = build.all_of(build.is_present(column.value) for column in columns)
        judged = build.all_of([where, build.any_of([usable, build.not_(whole)])])
        gaps = Failing(build.if_(judged, whole), show=shown)
        repeats = Repeats(
            tuple(c.value for c in columns), build.all_of([where, usable]), show=shown
        )
        missing, repeated = yield from ask(gaps, repeats)
        return self.judge({gaps: missing, repeats: repeated})
