"""Numbers outside their valid range, or far from all the others. Any of them may be real."""

import re
from collections.abc import Iterator

import polars as pl

from tabvet.cleaning.detectors import Suspicion
from tabvet.cleaning.fixes import Clamp, DropRows, Fix, Replace, SetMissing
from tabvet.cleaning.notation import middle
from tabvet.cleaning.options import ScanOptions
from tabvet.cleaning.tally import Tally, commonest, total
from tabvet.cleaning.texts import VALUE, computed, where
from tabvet.model import grammar
from tabvet.model.values import counted, spell
from tabvet.rules.base import bounds_phrase
from tabvet.stats.fences import robust_fences

_NUMBER = pl.col("number")
_FAR = 10  # robust standard deviations
_FAR_IN_LOGS = 5
_FEWEST = 8
_NEARLY_CONSTANT = 0.75


def in_column(tally: Tally, options: ScanOptions) -> Iterator[Suspicion]:
    numbers = tally.numbers()
    if numbers.is_empty():
        return
    low, high = options.bounds(tally.name)
    if not (low or high):
        bounds = map(spell, (tally.spec.min, tally.spec.max))
        low, high = (bound if re.fullmatch(grammar.REAL, bound) else None for bound in bounds)
    if low or high:
        inside = _NUMBER.is_between(float(low or "-inf"), float(high or "inf"))
        clamp = Clamp(column=tally.name, min=low, max=high)
        why = f"not {bounds_phrase(low, high)}"
        yield from _report("range", tally, numbers.filter(~inside), why, clamp)
    elif tally.holds == "number" and total(numbers) >= _FEWEST:
        yield from _strays(tally, numbers) if _is_nearly_constant(numbers) else _far(tally, numbers)


def _is_nearly_constant(numbers: pl.DataFrame) -> bool:
    return bool((numbers["count"] >= _NEARLY_CONSTANT * total(numbers)).any())


def _strays(tally: Tally, numbers: pl.DataFrame) -> Iterator[Suspicion]:
    """One value fills the column, and no other is more than a scatter. Not 0 or 1: a default."""
    ranked = commonest(numbers)
    (usual, count, number), rest = ranked.row(0), ranked.slice(1)
    if abs(number) > 1 and rest.height and rest["count"][0] * 25 <= count:
        fix = Replace(column=tally.name, values=dict.fromkeys(rest["value"], usual))
        why = f"unlike the {usual} in {count / tally.present:.0%} of the column"
        yield from _report("stray", tally, rest, why, fix)


def _far(tally: Tally, numbers: pl.DataFrame) -> Iterator[Suspicion]:
    """Sizes and prices have long tails, so a large value must be far on a log scale too."""
    if tally.is_identifier or not (fences := _fences(numbers, _NUMBER, _FAR)):
        return
    far = ~_NUMBER.is_between(*fences)
    if where(numbers, far).is_empty():
        return
    size = _NUMBER.abs().log()
    if logs := _fences(numbers.filter(_NUMBER != 0), size, _FAR_IN_LOGS):
        far &= (_NUMBER < 0) | ~size.is_between(*logs)
    found, rest = numbers.filter(far), numbers.filter(~far)
    if found.is_empty() or total(found) > max(2, total(numbers) // 100):
        return  # so many are a second population
    low, high = rest.select(
        low=VALUE.get(_NUMBER.arg_min()), high=VALUE.get(_NUMBER.arg_max())
    ).row(0)
    clamp = Clamp(column=tally.name, min=low.strip(), max=high.strip())
    why = f"far from the others, which run from {clamp.min} to {clamp.max}"
    yield from _report("far", tally, found, why, None, clamp)


def _fences(numbers: pl.DataFrame, scale: pl.Expr, reach: float) -> tuple[float, float] | None:
    median = _median(numbers, scale)
    return robust_fences(median, _median(numbers, (scale - median).abs()), reach)


def _median(numbers: pl.DataFrame, of: pl.Expr) -> float:
    values = computed(numbers, of)
    return float(values[middle(values, numbers["count"])])


def _report(
    kind: str, tally: Tally, found: pl.DataFrame, why: str, fix: Fix | None, *others: Fix
) -> Iterator[Suspicion]:
    if found.is_empty():
        return
    values = tuple(found.sort("number", "value")["value"])
    blank = SetMissing(column=tally.name, values=values)
    first, *rest = filter(None, (fix, blank, *others, DropRows(column=tally.name, values=values)))
    yield Suspicion(
        kind=kind,
        column=tally.name,
        risk="warning",
        evidence=f"{counted(total(found), 'value')} {why}",
        fix=first,
        values=found["value"],
        alternatives=tuple(rest),
    )
