"""Judging a batch's rows by many conditions.

Most conditions are about missing values, types or bounds, and most batches pass them. A column's
null count and extremes then say so, as a Parquet footer would, and no row has to be looked at.
"""

import operator
from collections.abc import Callable, Sequence
from datetime import date
from functools import cache
from typing import Any, NamedTuple

import polars as pl

from tabvet.engines.local.evaluating import Evaluator, collect_batch
from tabvet.expr import build
from tabvet.expr.to_polars import to_polars
from tabvet.expr.tree import Call, Expr, Field, Literal
from tabvet.model.types import DATE, INT, REAL

# Each row's verdict or, where no row fails, just how many were not tested.
Verdicts = pl.Series | int
# The extreme that decides, how it must compare, and with what.
_Bound = tuple[Callable[[pl.Series], Any], Callable[[Any, Any], bool], Any]

_DECIDING: dict[str, tuple[Any, Any]] = {
    "ge": (pl.Series.min, operator.ge),
    "gt": (pl.Series.min, operator.gt),
    "le": (pl.Series.max, operator.le),
    "lt": (pl.Series.max, operator.lt),
}


class _Screen(NamedTuple):
    """No row fails if `value` is there wherever `subject` is, and keeps within the `bounds`.

    The rows that lack the subject are not tested. With no subject, all are.
    """

    subject: Expr | None
    value: Expr
    bounds: tuple[_Bound, ...] = ()


class Judge:
    """Judges the batches that its `evaluator` has been over. That also computes the `others`."""

    def __init__(self, conditions: Sequence[Expr], others: Sequence[Expr]) -> None:
        screens = {holds: _screen(holds) for holds in conditions}
        self._conditions, self._expressions = conditions, dict[Expr, pl.Expr]()
        read = [value for screen in screens.values() if screen for value in screen[:2] if value]
        whole = [holds for holds, screen in screens.items() if not screen]
        self.evaluator = Evaluator([*dict.fromkeys(read), *whole, *others])
        name = self.evaluator.name
        self._whole = {holds: name(holds) for holds in whole}
        self._screens = {
            holds: (name(s.subject) if s.subject else None, name(s.value), s.bounds)
            for holds, s in screens.items()
            if s
        }

    def verdicts(self, rows: pl.DataFrame) -> list[Verdicts]:
        """For each condition, in order."""
        nulls = dict(zip(rows.columns, rows.null_count().row(0), strict=True))
        extreme = cache(lambda name, which: which(_as_numbers(rows.get_column(name))))
        found: dict[Expr, Verdicts] = {
            # Unnamed, since a series looks its own name up, and `*` would be a pattern.
            holds: rows[name].alias("")
            for holds, name in self._whole.items()
        }
        for holds, (subject, value, bounds) in self._screens.items():
            untested = 0 if subject is None else nulls[subject]
            if nulls[value] == untested and (
                not bounds
                or untested == rows.height
                or all(keeps(extreme(value, which), bound) for which, keeps, bound in bounds)
            ):
                found[holds] = untested
        if doubtful := [holds for holds in self._screens if holds not in found]:
            named = {str(at): self._expression(holds) for at, holds in enumerate(doubtful)}
            found |= zip(doubtful, collect_batch(rows.lazy().select(**named)), strict=True)
        return [found[holds] for holds in self._conditions]

    def _expression(self, holds: Expr) -> pl.Expr:
        if holds not in self._expressions:
            self._expressions[holds] = to_polars(holds, self.evaluator.computed)
        return self._expressions[holds]


def _as_numbers(values: pl.Series) -> pl.Series:
    """Dates as days since 1970, since Python has none past the year 9999."""
    return values.alias("").cast(pl.Int32) if values.dtype == pl.Date else values


def _screen(holds: Expr) -> _Screen | None:
    if value := _present(holds):
        return _Screen(None, value)
    match holds:
        case Call(op="if", args=(condition, then, build.UNKNOWN)) if subject := _present(condition):
            value = subject if then == build.TRUE else _present(then)
            return _Screen(subject, value) if value and build.needs(value, subject) else None
        case Call(op=op, args=(value, Literal(value=bound))) if op in _DECIDING:
            # Only a stored real can be NaN, which the extremes leave out.
            orderly = value.type in (INT, DATE) or (value.type == REAL and type(value) is not Field)
            suits = orderly and bound is not None and holds.args[1].type == value.type
            number = (bound - date(1970, 1, 1)).days if type(bound) is date else bound
            return _Screen(value, value, ((*_DECIDING[op], number),)) if suits else None
        case Call(op="and", args=(left, right)):
            low, high = _screen(left), _screen(right)
            if low and high and low.bounds and high.bounds and low.value == high.value:
                return low._replace(bounds=low.bounds + high.bounds)
    return None


def _present(condition: Expr) -> Expr | None:
    """The value, if the condition is that it is present."""
    match condition:
        case Call(op="not", args=(Call(op="is_null", args=(value,)),)):
            return value
    return None
