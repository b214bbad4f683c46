"""From the cells that drivers return to the answers that the local engine would give."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from typing import Any

from tabvet.analytics.exact import interpolated
from tabvet.engines.measures import Aggregate, Example, Groups, RowMeasure, Statistic
from tabvet.expr.tree import Field
from tabvet.model.types import INT, Type
from tabvet.model.values import spell
from tabvet.sources.databases.links import Row

_EXACTLY = Context(prec=MAX_PREC)
_CALENDAR: dict[str, Any] = {"date": date, "time": time, "datetime": datetime}


def decoded(cell: Any, type: Type) -> Any:
    if cell is None:
        return None
    if type.kind == "decimal":
        return _EXACTLY.quantize(Decimal(cell), Decimal(1).scaleb(-type.scale))
    if type.kind in ("int", "interval", "months"):
        return int(Decimal(cell))
    if type.kind in _CALENDAR and isinstance(cell, str):
        return _CALENDAR[type.kind].fromisoformat(cell)
    if isinstance(cell, datetime) and cell.tzinfo:
        return cell.astimezone(UTC).replace(tzinfo=None)
    return {"bool": bool, "real": float}.get(type.kind, lambda same: same)(cell)


def decoded_row(row: Row, types: Iterable[Type]) -> tuple[Any, ...]:
    """As many cells as there are types."""
    return tuple(map(decoded, row, types))


def statistic(measure: Aggregate, count: Any, cell: Any = None) -> Statistic:
    count, type = decoded(count, INT), measure.value.type
    if measure.of in ("count", "distinct"):
        return Statistic(count if cell is None else decoded(cell, INT), count)
    if count <= (measure.of == "std"):
        return Statistic(None, count)
    if measure.of == "std":
        return Statistic(float("nan" if cell is None else cell), count)
    if measure.of in ("min", "max"):
        return Statistic(decoded(cell, type), count)
    # SQLite has no NaN to give for infinity less infinity.
    total = float("nan") if cell is None else decoded(cell, type if type.is_number else INT)
    if measure.of == "mean":
        total = (Fraction(total) if type.is_exact else total) / count
    return Statistic(total, count)


def quantiles(measures: Sequence[Aggregate], rows: Sequence[Row]) -> dict[Aggregate, Groups]:
    by, value = measures[0].by, measures[0].value
    types = [*(key.type for key in by), value.type, INT, INT, INT]
    groups: dict[tuple[Any, ...], list[Row]] = defaultdict(list, {} if by else {(): []})
    for row in rows:
        cells = decoded_row(row, types)
        groups[cells[: len(by)]].append(cells[len(by) :])
    return {m: {key: _quantile(m, runs) for key, runs in groups.items()} for m in measures}


def _quantile(measure: Aggregate, runs: Sequence[Row]) -> Statistic:
    """`runs` are of equal values: the value, their count, the count up to them, and the total."""
    if not runs or not (total := runs[0][3]):
        return Statistic(None, 0)
    below = int(Fraction(str(measure.fraction)) * (total - 1))
    low, high = (
        next(value for value, count, upto, _ in runs if upto - count <= rank < upto)
        for rank in (below, min(below + 1, total - 1))
    )
    return Statistic(interpolated(low, high, measure.fraction, total), total)


def example(measure: RowMeasure, key: Sequence[Field], cells: dict[str, Any]) -> Example:
    def written(fields: Sequence[Field]) -> dict[str, str | None]:
        found = {field.name: cells.get(field.name) for field in fields}
        return {name: None if cell is None else spell(cell) for name, cell in found.items()}

    return Example(values=written(measure.show), key=written(key) or None)
