from tabvet.engines.measures import Repeats, RowMeasure, Study, ask
from tabvet.expr import build
from tabvet.rules import Scope, Verdict, rule
from tabvet.rules.base import OTHER_ROW, KeyRule


@rule("unique")
class Unique(KeyRule):
    """No key repeats.

    Each row after a key's first counts, so `m m m` is 2 failures. Typed values are compared: as
    reals, `1.5` repeats `1.50`. A key is skipped only when all its parts are missing, or when one
    fails its type.

        {rule: unique, columns: [email, placed_at]}
    """

    def expectation(self) -> str:
        return "no value repeats" if len(self.subjects()) == 1 else "no combination repeats"

    def reason(self, measure: RowMeasure) -> str:
        return f"repeats {OTHER_ROW}"

    def assess(self, scope: Scope) -> Study[Verdict]:
        columns = [scope.column(name) for name in self.subjects()]
        tested = [build.any_of(build.is_present(column.value) for column in columns)]
        if len(columns) > 1:
            tested += [build.coalesce(column.fits, True) for column in columns]
        measure = Repeats(
            tuple(column.value for column in columns),
            build.all_of([scope.condition(self.where), *tested]),
            show=build.fields_of(*(column.field for column in columns)),
        )
        return self.judge({measure: (yield from ask(measure))})
