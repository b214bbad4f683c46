import operator
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Any, Literal

from msgspec import structs

from tabvet.engines.measures import ROWS, Aggregate, Study, ask
from tabvet.expr import Expr, build, functions
from tabvet.model import grammar
from tabvet.model.types import Scalar
from tabvet.model.values import spell
from tabvet.rules import RowRule, Rule, Scope, Verdict, rule
from tabvet.rules.base import untested
from tabvet.rules.grouped import as_printed, steady
from tabvet.rules.unique import Unique

COMPARISONS: dict[str, Callable[..., Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "between": lambda found, low, high: low <= found <= high,
    "not between": lambda found, low, high: not low <= found <= high,
}
_NUMBER = rf"(?![^ ]*[eE][+-]?[0-9]{{4}})({grammar.REAL})"
_FORMS = (rf"([<>]=?|!?=) ?{_NUMBER}", f"((?:not )?between) {_NUMBER} and {_NUMBER}")
_COUNTS = ("missing", "invalid", "repeated", "rows")


@rule("metric")
class Metric(Rule):
    """A count or a statistic satisfies a comparison, as in the Open Data Contract Standard.

    `of` counts the `rows`; the `missing` values, with any that `values` lists; the `invalid` ones,
    present but not in `values` or not wholly matching `pattern`; the `repeated` keys, as `unique`
    does; or the `distinct` values. Or it is a `sum`, `mean`, `min` or `max`. With `percent`, a
    count is taken out of all the table's rows, from 0 to 100. `must_be` is `=`, `!=`, `<`, `<=`,
    `>` or `>=` and a number, or `between A and B` (inclusive), or `not between A and B`.

        {rule: metric, of: missing, columns: [phone], values: [n/a], percent: true, must_be: < 5}
    """

    of: Literal["rows", "missing", "invalid", "repeated", "distinct", "sum", "mean", "min", "max"]
    must_be: str
    columns: tuple[str, ...] = ()
    values: tuple[Scalar, ...] | None = None
    pattern: str | None = None
    percent: bool = False

    def __post_init__(self) -> None:
        self._comparison()
        if min(len(self.columns), 2) not in {"rows": (0,), "repeated": (1, 2)}.get(self.of, (1,)):
            wanted = {"rows": "no", "repeated": "at least one"}.get(self.of, "one")
            raise ValueError(f"'of: {self.of}' takes {wanted} column in 'columns'")
        if (self.of == "invalid") != (self.values is not None or self.pattern is not None) and (
            self.of != "missing" or self.pattern is not None
        ):
            raise ValueError("'invalid' needs 'values' or 'pattern'; 'missing' may have 'values'")
        if self.percent and self.of not in (*_COUNTS, "distinct"):
            raise ValueError("'percent' is for counts")

    def _comparison(self) -> tuple[str, list[Fraction]]:
        for form in _FORMS:
            if found := re.fullmatch(form, self.must_be):
                return found[1], [Fraction(number) for number in found.groups()[1:]]
        raise ValueError(f"must_be {self.must_be!r} is not like '< 5' or 'between 1 and 5'")

    def subjects(self) -> tuple[str, ...]:
        return self.columns

    def expectation(self) -> str:
        counted = f"{self.of} values" if self.of in (*_COUNTS[:-1], "distinct") else self.of
        return f"{counted} {self.must_be}{' percent' * self.percent}"

    def assess(self, scope: Scope) -> Study[Verdict]:
        verdict = yield from self._measure(scope)
        found = verdict.observed
        if self.percent:
            rows = (yield from ask(ROWS))[()].value
            found = Fraction(found * 100, rows) if rows else None
        if found is None:
            return untested()
        comparison, bounds = self._comparison()
        holds = bool(COMPARISONS[comparison](as_printed(found), *bounds))
        hidden = self.of not in (*_COUNTS, "distinct") and scope.value(self.columns[0]).sensitive
        verdict = structs.replace(verdict, holds=holds, observed=None if hidden else found)
        # Rows are to blame only where fewer of them would do.
        if verdict.failed and COMPARISONS[comparison](0, *bounds):
            share = f", {float(found):.4g}% of all" if self.percent else ""
            return structs.replace(verdict, message=f"{verdict.failed:,} {self.of}{share}")
        return structs.replace(verdict, failed=int(not holds), failures=(), evidence=())

    def _measure(self, scope: Scope) -> Study[Verdict]:
        """A verdict whose `observed` is the count or statistic, with any rows that were counted."""
        if self.of in ("missing", "invalid", "repeated"):
            counter: RowRule = _Counter(metric=self, where=self.where)
            if self.of == "repeated":
                counter = Unique(columns=self.columns, where=self.where)
            verdict = yield from counter.assess(scope)
            return structs.replace(verdict, observed=verdict.failed, message=None)
        value = scope.value(self.columns[0]) if self.columns else build.TRUE
        value = value if self.of in ("rows", "distinct") else build.number(value)
        of: Any = "count" if self.of == "rows" else self.of
        statistic = (yield from ask(Aggregate(of, value, scope.condition(self.where))))[()]
        return Verdict(holds=None, observed=steady(statistic.value), tested=statistic.rows)

    def leaves_uncounted(self, scope: Scope) -> Expr:
        column = scope.column(self.columns[0])
        listed = [spell(value) for value in self.values or ()]
        if self.of == "missing":
            coded = build.is_in(functions.text(column.cell), listed) if listed else False
            return build.if_(column.present, build.not_(coded), False)
        tests = [] if self.values is None else [build.is_in(column.value, listed)]
        tests += [] if self.pattern is None else [functions.matches(column.value, self.pattern)]
        return build.only_where_present(column.value, build.all_of(tests))


class _Counter(RowRule):
    """Fails the rows that a metric counts."""

    metric: Metric

    def subjects(self) -> tuple[str, ...]:
        return self.metric.columns

    def reason(self, measure: object) -> str:
        return f"is {self.metric.of}"

    def test(self, scope: Scope) -> Expr:
        return self.metric.leaves_uncounted(scope)
