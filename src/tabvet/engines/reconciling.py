"""Two tables' rows, paired by key: which were added, removed and changed.

`tabvet diff` and the `reconcile` rule both rest on this. Each table is read once, wherever it is,
and pairs are found a part at a time, so memory is bounded.
"""

import re
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from decimal import Decimal
from math import ceil
from typing import Any, Literal, NamedTuple

import polars as pl
from msgspec import Struct, structs

from tabvet.analytics.exact import on_calendar
from tabvet.analytics.spill import MEMORY_BYTES, Spool, partitioned
from tabvet.analytics.suspects import fingerprint
from tabvet.engines.local.evaluating import Evaluator
from tabvet.expr import build, functions
from tabvet.expr.columns import Column
from tabvet.expr.to_polars import dtype_of, to_polars
from tabvet.expr.tree import Expr, Field
from tabvet.expr.tree import Literal as Constant
from tabvet.model.errors import ContractError, MeasureError
from tabvet.model.threads import ahead
from tabvet.model.types import INT, NULL, OTHER, REAL, TEXT, Spelling
from tabvet.model.values import spell
from tabvet.sources.table import ROW, Batch, Table

CELLS_IN_MEMORY = 3_000_000
_BUCKETS = 16
Change = Literal["added", "removed", "changed"]
Pair = tuple[Column, Column]
_AFTER, _TURN = "_after", "turn"
_NO_TEXT = Constant(TEXT, None)


class Tolerance(NamedTuple):
    """How far apart two numbers may be: by `amount`, or by that `share` of the larger."""

    amount: Decimal = Decimal(0)
    share: bool = False

    @classmethod
    def read(cls, written: object) -> "Tolerance":
        text = spell(written).strip()
        number = re.fullmatch(r"((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]-?[0-9]{1,2})?) ?(%?)", text)
        if not number:
            raise ValueError(f"{text!r} is no tolerance. Write it like 0.01 or 0.5%.")
        return cls(Decimal(number[1]) / (100 if number[2] else 1), bool(number[2]))

    def allows(self, one: Expr, other: Expr) -> Expr:
        larger = functions.extreme("ge", functions.absolute(one), functions.absolute(other))
        room = functions.multiply(larger, self.amount) if self.share else build.lit(self.amount)
        if one.type == REAL:  # as floats, 1.01 - 1.00 is a little over 0.01
            room = functions.add(room, functions.multiply(larger, Decimal("4e-16")))
        gap = functions.absolute(functions.subtract(one, other))
        return build.all_of([build.le(gap, room), build.lt(larger, 1.79e308)])


class RowChange(Struct, frozen=True, kw_only=True):
    """`cells` has each changed column's value before and after. Sensitive values are None."""

    change: Change
    key: dict[str, str | None]
    cells: dict[str, tuple[str | None, str | None]] = {}
    row_before: int | None = None
    row_after: int | None = None


class RowChanges(Struct, frozen=True, kw_only=True):
    """Exact counts, and the first changes of each kind by key. `columns` counts changed cells."""

    key: tuple[str, ...]
    added: int
    removed: int
    changed: int
    unchanged: int
    repeated_keys: int
    columns: dict[str, int]
    sensitive: tuple[str, ...]
    examples: tuple[RowChange, ...]

    @property
    def differing(self) -> int:
        return self.added + self.removed + self.changed


class _Compared(NamedTuple):
    """A column of both tables, in one type, and the name that it is held under."""

    name: str
    slot: str
    values: tuple[Expr, Expr]
    sensitive: bool


def typed_like(column: Column, other: Column) -> Column:
    """Text with no declared type is read as the column that it is compared with."""
    kind = other.value.type.kind
    if column.field.type != TEXT or column.spelling.type or kind in ("text", "null", "other"):
        return column
    stored = Spelling(type=kind, scale=other.value.type.scale or None)  # type: ignore[arg-type]
    like = other.spelling if other.field.type == TEXT else stored
    missing, secret = (*column.spelling.missing, *like.missing), column.spelling.sensitive
    return Column(column.name, TEXT, structs.replace(like, missing=missing, sensitive=secret))


def compare_rows(
    tables: tuple[Table, Table],
    key: Sequence[Pair],
    columns: Sequence[Pair],
    tolerance: Tolerance,
    examples: int,
    fitting: Container[Column] = (),
) -> RowChanges:
    """Missing values equal each other. Rows that share a key are paired, identical ones first.

    The `fitting` columns are known to have no cell that fails its type.
    """
    keys = [_compared(pair, f"key{at}") for at, pair in enumerate(key)]
    cells = [_compared(pair, f"cell{at}") for at, pair in enumerate(columns)]
    misfits = [*_misfits(columns, "text", fitting)]
    keys += _misfits(key, "odd", fitting)
    judge = _Judge(keys, [*cells, *misfits], tolerance, examples)
    held = [*keys, *cells, *misfits]
    hashed = fingerprint([_widest(each) for each in keys])
    with _errors(), ExitStack() as stack:
        budget = MEMORY_BYTES // 2 // _BUCKETS
        sides = [[stack.enter_context(Spool(budget)) for _ in range(_BUCKETS)] for _ in tables]
        rows = sum(_deal(tables[side], side, held, hashed, sides[side]) for side in (0, 1))
        loads = ceil(rows * len(held) / CELLS_IN_MEMORY) or 1
        for start in range(0, _BUCKETS, step := max(_BUCKETS // loads, 1)):
            pair = [pl.concat(s.scan() for s in side[start : start + step]) for side in sides]
            with (
                partitioned(pair[0], hashed // _BUCKETS, ceil(loads / _BUCKETS)) as befores,
                partitioned(pair[1], hashed // _BUCKETS, ceil(loads / _BUCKETS)) as afters,
            ):
                for before, after in zip(befores, afters, strict=True):
                    judge.add(before.collect(), after.collect())
    return judge.result(numbered=[table.kind not in ("sql", "database") for table in tables])


@contextmanager
def _errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MeasureError(f"cannot set the rows aside: {error.strerror or error}") from error
    except pl.exceptions.PolarsError:  # its message would quote values, perhaps sensitive ones
        raise MeasureError("cannot compare the rows: a number may need over 38 digits") from None


def _compared(pair: Pair, slot: str) -> _Compared:
    before, after = (column.value for column in pair)
    if OTHER not in (before.type, after.type):
        try:
            before, after = build.unify(before, after)
        except ContractError:  # a number against a text, say: compare them as written
            before, after = (functions.text(column.cell) for column in pair)
    else:  # a nested value is held as the text of its hash, and so what it meets must be a text
        before, after = (
            v if v.type in (OTHER, NULL) else functions.text(v) for v in (before, after)
        )
    secret = any(column.spelling.sensitive for column in pair)
    return _Compared(pair[1].name, slot, (before, after), secret)


def _misfits(pairs: Sequence[Pair], slot: str, fitting: Container[Column]) -> Iterator[_Compared]:
    """Cells that fail their type have no value, so their texts are compared."""

    def text_of(column: Column) -> Expr:
        if column in fitting or column.value == column.cell:
            return _NO_TEXT
        return build.if_(build.is_null(column.value), functions.text(column.cell))

    for at, pair in enumerate(pairs):
        if all(column.field.type != OTHER for column in pair):
            before, after = map(text_of, pair)
            if not before == after == _NO_TEXT:
                yield _compared(pair, f"{slot}{at}")._replace(values=(before, after))


def _deal(
    table: Table, side: int, held: Sequence[_Compared], hashed: pl.Expr, buckets: Sequence[Spool]
) -> int:
    """Set the table's rows aside by the hash of their key, and count them."""
    values = {each.slot: each.values[side] for each in held}
    names = list(dict.fromkeys(field.name for field in build.fields_of(*values.values())))
    evaluator = Evaluator([*values.values()])
    columns = {slot: _held(value, evaluator.computed) for slot, value in values.items()}

    def dealt(batch: Batch) -> dict[tuple[Any, ...], pl.DataFrame]:
        rows = evaluator.evaluate(batch.rows).select(ROW, **columns)
        parts = rows.with_columns(bucket=hashed % _BUCKETS).partition_by(
            "bucket", as_dict=True, include_key=False
        )
        return {(number,): rows.clear() for number in range(_BUCKETS)} | parts

    count = 0
    for batch, done in ahead(dealt, table.batches(names)):
        for (number,), rows in done.result().items():
            buckets[number].append(rows)
        count += batch.rows.height
    return count


def _held(value: Expr, computed: Mapping[Expr, str]) -> pl.Expr:
    column = to_polars(value, computed)
    if value.type == OTHER:
        hashed = column.map_batches(lambda cells: cells.cast(_plain(cells.dtype)).hash(), pl.UInt64)
        return pl.when(column.is_not_null()).then(hashed.cast(pl.String))
    if value.type == INT:  # few need 128 bits, so they keep their width
        return column
    return column.cast(pl.String if value.type == NULL else dtype_of(value.type))


def _plain(dtype: Any) -> Any:
    """One type for all the ways to store the same nested values, so that they hash alike."""
    match dtype:
        case pl.List() | pl.Array():
            return pl.List(_plain(dtype.inner))
        case pl.Struct():
            return pl.Struct({field.name: _plain(field.dtype) for field in dtype.fields})
        case pl.Categorical() | pl.Enum():
            return pl.String
        case pl.Duration():
            return pl.Duration("us")
        case pl.Datetime():
            return pl.Datetime("us", dtype.time_zone and "UTC")
    return pl.Int128 if dtype.is_integer() else pl.Float64 if dtype.is_float() else dtype


def _widest(compared: _Compared) -> pl.Expr:
    """Integers are stored in two widths, and only equal ones hash alike."""
    column = pl.col(compared.slot)
    return column.cast(pl.Int128) if compared.values[0].type == INT else column


class _Judge:
    def __init__(
        self, keys: list[_Compared], cells: list[_Compared], tolerance: Tolerance, limit: int
    ) -> None:
        self._keys, self._cells, self._limit = keys, cells, limit
        self._on = [each.slot for each in keys]
        self._differs: dict[str, pl.Expr] = {}
        for each in cells:
            differs = _differs(each, tolerance)
            self._differs[each.name] = self._differs.get(each.name, pl.lit(False)) | differs
        self._flags = {name: f"differs{at}" for at, name in enumerate(self._differs)}
        self._counts: Counter[str] = Counter()
        self._by_column: Counter[str] = Counter()
        self._first: list[pl.DataFrame] = []

    def add(self, before: pl.DataFrame, after: pl.DataFrame) -> None:
        key = pl.struct(self._on) if self._on[1:] else pl.col(self._on)
        repeated = [
            side.select(self._on).filter(~key.is_first_distinct()) for side in (before, after)
        ]
        if not (count := sum(map(len, repeated))):
            self._judge(before, after, self._on)
            return
        self._counts["repeated_keys"] += count
        # A shared hash only sends a row the slower way, which is right for any row.
        hashed = fingerprint([_widest(each) for each in self._keys])
        is_shared = hashed.is_in(
            pl.concat(r.select(hashed) for r in repeated).to_series().implode()
        )
        self._judge(before.filter(~is_shared), after.filter(~is_shared), self._on)
        ours, theirs = self._without_twins(before.filter(is_shared), after.filter(is_shared))
        self._judge(_in_turns(ours, self._on), _in_turns(theirs, self._on), [*self._on, _TURN])

    def _judge(self, before: pl.DataFrame, after: pl.DataFrame, on: list[str]) -> None:
        joined = before.join(after, on, "full", suffix=_AFTER, nulls_equal=True, coalesce=True)
        gone, new = pl.col(ROW + _AFTER).is_null(), pl.col(ROW).is_null()
        flags = {self._flags[name]: each & ~gone & ~new for name, each in self._differs.items()}
        change = (
            pl.when(new).then(pl.lit("added"))
            .when(gone).then(pl.lit("removed"))
            .when(pl.any_horizontal(pl.lit(False), *flags)).then(pl.lit("changed"))
        )  # fmt: skip
        judged = joined.with_columns(**flags).with_columns(change=change).drop(_TURN, strict=False)
        differing = judged.filter(pl.col("change").is_not_null())
        self._counts["unchanged"] += judged.height - differing.height
        self._counts.update(dict(differing["change"].value_counts().rows()))
        self._by_column.update({n: int(differing[f].sum()) for n, f in self._flags.items()})
        self._first = [self._earliest(pl.concat([*self._first, self._earliest(differing)]))]

    def _without_twins(
        self, before: pl.DataFrame, after: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        whole = [each.slot for each in (*self._keys, *self._cells)]
        ours, theirs = _in_turns(before, whole), _in_turns(after, whole)
        left, right = (
            one.join(other, [*whole, _TURN], "anti", nulls_equal=True, maintain_order="left")
            for one, other in ((ours, theirs), (theirs, ours))
        )
        self._counts["unchanged"] += before.height - left.height
        return left, right

    def _earliest(self, rows: pl.DataFrame) -> pl.DataFrame:
        order = [*self._on, ROW, ROW + _AFTER]
        kinds = (rows.filter(change=kind) for kind in ("changed", "removed", "added"))
        return pl.concat(
            kind.bottom_k(self._limit, by=order).sort(order, nulls_last=True) for kind in kinds
        )

    def result(self, numbered: Sequence[bool]) -> RowChanges:
        compared = (*self._keys, *self._cells)
        examples = (
            RowChange(
                change=row["change"],
                key={each.name: _shown(row, self._keys, each.name) for each in self._keys},
                cells={
                    name: (_shown(row, self._cells, name), _shown(row, self._cells, name, _AFTER))
                    for name, flag in self._flags.items()
                    if row[flag]
                },
                row_before=row[ROW] if numbered[0] else None,
                row_after=row[ROW + _AFTER] if numbered[1] else None,
            )
            for row in _as_dicts(self._first[0])
        )
        return RowChanges(
            key=tuple(dict.fromkeys(each.name for each in self._keys)),
            added=self._counts["added"],
            removed=self._counts["removed"],
            changed=self._counts["changed"],
            unchanged=self._counts["unchanged"],
            repeated_keys=self._counts["repeated_keys"],
            columns={name: count for name, count in self._by_column.most_common() if count},
            sensitive=tuple(dict.fromkeys(each.name for each in compared if each.sensitive)),
            examples=tuple(examples),
        )


def _differs(cell: _Compared, tolerance: Tolerance) -> pl.Expr:
    before, after = (Field(cell.values[0].type, cell.slot + side) for side in ("", _AFTER))
    unequal = to_polars(before).ne_missing(to_polars(after))
    if not (tolerance.amount and before.type.is_number):
        return unequal
    return unequal & ~to_polars(tolerance.allows(before, after)).fill_null(False)


def _in_turns(rows: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Number the rows that agree in `by`, so that the first pairs with the first, and so on."""
    return rows.with_columns(pl.int_range(pl.len()).over(by).alias(_TURN))


def _as_dicts(rows: pl.DataFrame) -> Iterator[dict[str, Any]]:
    held = pl.DataFrame([on_calendar(column) for column in rows])
    for at, row in enumerate(held.iter_rows(named=True)):
        lost = (name for name in row if row[name] is None and rows[name].is_not_null()[at])
        yield row | dict.fromkeys(lost, "(off the calendar)")


def _shown(
    row: dict[str, Any], among: Sequence[_Compared], name: str, side: str = ""
) -> str | None:
    """The one place where cells enter a comparison, and so where sensitive ones are withheld."""
    for each in among:
        if (
            each.name == name
            and not each.sensitive
            and (value := row[each.slot + side]) is not None
        ):
            return "(nested)" if OTHER in (v.type for v in each.values) else spell(value)
    return None
