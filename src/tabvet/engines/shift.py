"""Distribution shift: a baseline's bins, counting a column into them, and the verdict.

`tabvet diff` and the `drift` rule both rest on this. All is asked as plain aggregates, so a
database counts its own rows.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from msgspec import Struct

from tabvet.engines.measures import Aggregate, Frequencies, Groups, Study, ask, ask_all
from tabvet.expr import build, functions
from tabvet.expr.tree import Expr, Literal
from tabvet.model.types import DATE, INT, REAL, TIME, Type
from tabvet.model.values import spell
from tabvet.stats import distances

CUT_FRACTIONS = (0.01, 0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.9, 0.95, 0.99)
MOST_CATEGORIES = 100
PROFILE_VERSION = 1  # of a saved profile, from which `drift` takes bins
MODERATE_PSI, LARGE_PSI, SIGNIFICANCE = 0.1, 0.25, 0.01
_EPOCH = datetime(1970, 1, 1)


class Bins(Struct, frozen=True, omit_defaults=True):
    """Counts of values up to each of `cuts`, or equal to each of `values`, and last of the rest."""

    counts: tuple[int, ...]
    cuts: tuple[float, ...] = ()
    values: tuple[str, ...] = ()


def is_ordered(type: Type) -> bool:
    return type.is_number or type.has_date or type == TIME


def family(kind: str | None) -> str:
    """Types of one family can be counted into each other's bins."""
    groups = {"int": "number", "real": "number", "decimal": "number", "bool": "text"}
    return groups.get(kind or "", kind or "")


def position(value: Expr) -> Expr:
    """An ordered value's place on the number line of `analytics.exact.as_floats`, if finite."""
    if value.type == DATE:
        return build.call("days_between", INT, value, build.lit(_EPOCH.date()))
    if value.type.has_date:
        return build.call("micros_between", INT, value, Literal(value.type, _EPOCH))
    if value.type == TIME:
        seconds = functions.part("hour", value)
        for unit in ("minute", "second"):
            seconds = functions.add(functions.multiply(seconds, 60), functions.part(unit, value))
        return seconds
    return build.if_(is_finite(value), value) if value.type == REAL else value


def is_finite(value: Expr) -> Expr:
    return build.le(functions.absolute(value), Literal(REAL, 1.7976931348623157e308))


def value_at(place: Any, kind: str | None) -> Any:
    """The value at a place on the number line."""
    if kind in ("date", "datetime"):
        since = timedelta(**{"days" if kind == "date" else "microseconds": place // 1})
        moment = _EPOCH + min(max(since, datetime.min - _EPOCH), datetime.max - _EPOCH)
        return moment.date() if kind == "date" else moment
    if kind == "time":
        return (_EPOCH + timedelta(seconds=min(int(place), 86_399))).time()
    return place


def count_below(place: Expr, at: float, inclusive: bool = True) -> Aggregate:
    return Aggregate("count", where=(build.le if inclusive else build.lt)(place, Literal(REAL, at)))


def cuts_of(quantiles: Iterable[Any]) -> tuple[float, ...]:
    return tuple(sorted({float(quantile) for quantile in quantiles}))


def ordered_bins(cuts: Sequence[float], below: Sequence[int], rows: int) -> Bins:
    return Bins(tuple(b - a for a, b in pairwise([0, *below, rows])), cuts=tuple(cuts))


def category_bins(top: Sequence[tuple[Any, int]], distinct: int, rows: int) -> Bins | None:
    """None where no value is common enough to be a category, as with names and keys."""
    complete = distinct <= min(MOST_CATEGORIES, max(rows // 2, 2))
    # A value picked for being the commonest of many rare ones is bound to be rarer next time.
    least = 1 if complete else max(20, rows // 1000)
    kept = {spell(value): count for value, count in top[:MOST_CATEGORIES] if count >= least}
    return Bins((*kept.values(), rows - sum(kept.values())), values=tuple(kept)) if kept else None


def bins_of(value: Expr) -> Study[Bins | None]:
    """A column's own bins: by its quantiles, or by its commonest values."""
    if not is_ordered(value.type):
        return category_bins(*(yield from ask(Frequencies(value, MOST_CATEGORIES))))
    place = position(value)
    found = yield from ask_all([Aggregate("quantile", place, fraction=f) for f in CUT_FRACTIONS])
    if not found[0][()].rows:
        return None
    empty = Bins((), cuts=cuts_of(each[()].value for each in found))
    return (yield from counted_into([(empty, value)]))[0]


def counted_into(columns: Sequence[tuple[Bins, Expr]]) -> Study[list[Bins]]:
    """Each of the bins again, with its column's counts."""
    wanted = [_counting(bins, value) for bins, value in columns]
    answers = iter((yield from ask_all([measure for each in wanted for measure in each])))
    return [
        _recounted(bins, [next(answers) for _ in measures])
        for (bins, _), measures in zip(columns, wanted, strict=True)
    ]


def _counting(bins: Bins, value: Expr) -> list[Aggregate]:
    if bins.cuts:
        place = position(value)
        return [Aggregate("count", place), *(count_below(place, cut) for cut in bins.cuts)]
    text = functions.text(value)
    known = build.if_(build.is_in(text, bins.values), text)
    return [Aggregate("count", where=build.is_present(text), by=(known,))]


def _recounted(bins: Bins, answers: Sequence[Groups]) -> Bins:
    if bins.cuts:
        rows, *below = (answer[()].value for answer in answers)
        return ordered_bins(bins.cuts, below, rows)
    counts = {key: statistic.value for (key,), statistic in answers[0].items()}
    return Bins(tuple(counts.get(each, 0) for each in (*bins.values, None)), values=bins.values)


class Shift(Struct, frozen=True):
    """How far a column moved (`psi`), and whether chance could explain it (`p_value`)."""

    psi: float
    test: str
    statistic: float
    p_value: float

    def exceeds(self, psi: float = MODERATE_PSI, significance: float = SIGNIFICANCE) -> bool:
        """Both are needed: small samples differ by chance, and large ones by trifles."""
        return self.psi > psi and self.p_value < significance


def shift_between(before: Bins, after: Bins) -> Shift:
    test = distances.kolmogorov_smirnov if before.cuts else distances.chi_square
    return Shift(
        distances.psi(before.counts, after.counts),
        "ks" if before.cuts else "chi_square",
        *test(before.counts, after.counts),
    )
