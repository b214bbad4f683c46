"""Judging a batch's rows by many conditions.

Most conditions are about missing values, types or bounds, and most batches pass them. A column's
null count and extremes then say so, as a Parquet footer would, and no row has to be looked at.
"""

import operator
from collections.abc import Callable, Sequence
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
_Extreme = Callable[[pl.Series], Any]

_DECIDING: dict[str, _Extreme] = {
    "ge": pl.Series.min,
    "gt": pl.Series.min,
    "le": pl.Series.max,
    "lt": pl.Series.max,
}


class _Screen(NamedTuple):
    """No row fails if `value` is there wherever `subject` is, and keeps within the `bounds`.

    The rows that lack the subject are not tested. With no subject, all are.
    """

    subject: Expr | None
    value: Expr
    bounds: tuple[tuple[str, Any], ...] = ()


class Judge:
    """Needs the values in `inputs` computed."""

    def __init__(self, conditions: Sequence[Expr]) -> None:
        self._screens = [(holds, _screen(holds)) for holds in conditions]
        self._expressions: dict[Expr, pl.Expr] = {}
        self.inputs = [
            value
            for holds, screen in self._screens
            for value in ((screen.subject or screen.value, screen.value) if screen else (holds,))
        ]

    def verdicts(self, rows: pl.DataFrame, evaluator: Evaluator) -> list[Verdicts]:
        """For each condition, in order."""

        @cache
        def column(value: Expr) -> pl.Series:
            # Unnamed, since a series looks its own name up, and `*` would be a pattern.
            return rows.get_column(evaluator.name(value)).alias("")

        @cache
        def extreme(value: Expr, which: _Extreme) -> Any:
            return which(column(value))

        def settled(screen: _Screen) -> int | None:
            untested = column(screen.subject).null_count() if screen.subject else 0
            passes = column(screen.value).null_count() == untested and all(
                untested == rows.height
                or getattr(operator, op)(extreme(screen.value, _DECIDING[op]), bound)
                for op, bound in screen.bounds
            )
            return untested if passes else None

        found = {h: settled(screen) if screen else column(h) for h, screen in self._screens}
        if doubtful := [holds for holds, verdicts in found.items() if verdicts is None]:
            named = {str(at): self._expression(h, evaluator) for at, h in enumerate(doubtful)}
            judged = collect_batch(rows.lazy().select(**named)).get_columns()
            found |= zip(doubtful, judged, strict=True)
        return [each for holds, _ in self._screens if (each := found[holds]) is not None]

    def _expression(self, holds: Expr, evaluator: Evaluator) -> pl.Expr:
        if holds not in self._expressions:
            self._expressions[holds] = to_polars(holds, evaluator.computed)
        return self._expressions[holds]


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
            return _Screen(value, value, ((op, bound),)) if suits else None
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
