"""A table's rows under their proper types, wherever a type can hold every value."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl
from msgspec import structs

from tabvet.expr.columns import Column
from tabvet.expr.to_polars import col, to_polars
from tabvet.model import grammar
from tabvet.model.errors import SourceError
from tabvet.model.types import MAX_DIGITS, TEXT, UTC, Spelling
from tabvet.model.values import counted
from tabvet.sources.table import Table

_SAFE_DIGITS = 15  # a float keeps any number of this many
_BELOW_MICROSECONDS = r":[0-9]{2}\.[0-9]{6}0*[1-9]"
_HAS_OFFSET = rf":[0-9]{{2}}(\.[0-9]+)? ?{grammar.OFFSET} *$"


@dataclass
class _Survey:
    """What parsing would do to a column of text."""

    column: Column
    declared: bool
    known_to_fit: bool = False
    misfits: int = 0
    rounded: bool = False
    zoned: bool = False

    def add(self, rows: pl.DataFrame) -> None:
        column, kind = self.column, self.column.spelling.type
        if self.known_to_fit and kind == "real" and _are_short(rows[column.name]):
            return
        cells, values = rows.select(cell=to_polars(column.cell), value=to_polars(column.value))
        self.misfits += values.null_count() - cells.null_count()
        if kind == "datetime":
            self.rounded |= cells.str.contains(_BELOW_MICROSECONDS).any()
            self.zoned = self.zoned or cells.str.contains(_HAS_OFFSET).any()
        elif kind in ("real", "decimal") and not self.declared:
            doubtful = (cells.str.len_bytes() > _SAFE_DIGITS) | (
                values.cast(pl.Float64).abs() < 1e-300
            )
            written, read = cells.filter(doubtful), values.filter(doubtful).cast(pl.String)
            self.rounded |= kind == "decimal" or (_significant(written) != _significant(read)).any()


def _are_short(numbers: pl.Series) -> bool:
    """Whether a float is sure to keep each, as can be told without parsing them."""
    return not numbers.alias("cell").str.contains(f"[eE]|.{{{_SAFE_DIGITS + 1}}}").any()


def _significant(numbers: pl.Series) -> pl.Series:
    return numbers.str.replace_all("[eE][+-]?[0-9]+|[^0-9]", "").str.strip_chars("0")


class Lossless:
    """Text columns take their `declared` types, else the `inferred` ones, else the source's own.

    One that would lose a value stays as written. Reals that nobody declared become decimals
    where a float would round them.
    """

    def __init__(
        self, table: Table, declared: Mapping[str, Spelling], inferred: Mapping[str, Spelling]
    ) -> None:
        self.table, self.notes = table, list(table.notes)
        implied = {name: Spelling(type=kind) for name, kind in table.implied_types.items()}
        fitting = inferred.keys() - declared.keys()
        surveys = {
            name: _Survey(Column(name, TEXT, spelling), name in declared, name in fitting)
            for name, spelling in {**implied, **inferred, **declared}.items()
            if table.schema[name] == TEXT and spelling.type not in (None, "text")
        }
        proven = {name for name in fitting if inferred[name].type not in ("real", "datetime")}
        self._survey([each for name, each in surveys.items() if name not in proven])
        exact = self._as_decimals(
            [
                each.column
                for each in surveys.values()
                if each.rounded and each.column.value.type.is_number
            ]
        )
        self._survey(list(exact.values()))
        surveys |= {name: each for name, each in exact.items() if not each.misfits}
        self._columns = [
            (self._parsed(surveys[name]) if name in surveys else self._stored(name, dtype)).alias(
                name
            )
            for name, dtype in table.polars_schema().items()
        ]

    def frames(self) -> Iterator[pl.DataFrame]:
        return (rows.select(self._columns) for rows in self._sound_rows(list(self.table.schema)))

    @property
    def schema(self) -> pl.Schema:
        return (
            pl.LazyFrame(schema=self.table.polars_schema()).select(self._columns).collect_schema()
        )

    def _survey(self, surveys: Sequence[_Survey]) -> None:
        for rows in self._sound_rows([each.column.name for each in surveys]) if surveys else ():
            for survey in surveys:
                survey.add(rows)

    def _as_decimals(self, columns: Sequence[Column]) -> dict[str, _Survey]:
        """Each with as many places as its longest fraction."""
        scales = {column.name: 0 for column in columns}
        for rows in self._sound_rows(list(scales)) if columns else ():
            for column in columns:
                mark = grammar.escape(column.spelling.decimal_mark or ".")
                cells = rows[column.name].alias("cell")  # else its name may be taken for a pattern
                lengths = cells.str.extract(f"{mark}([0-9]+)").str.len_bytes()
                scales[column.name] = max([scales[column.name], *lengths.top_k(1).fill_null(0)])
        exact = {
            column.name: structs.replace(column.spelling, type="decimal", scale=scale)
            for column in columns
            if (scale := scales[column.name]) <= MAX_DIGITS
        }
        return {name: _Survey(Column(name, TEXT, each), True) for name, each in exact.items()}

    def _parsed(self, survey: _Survey) -> pl.Expr:
        name, spelling = survey.column.name, survey.column.spelling
        if survey.misfits or survey.rounded:
            cause = "some values have too many digits for"
            cause = f"{counted(survey.misfits, 'value')} would not fit" if survey.misfits else cause
            self.notes.append(f"{name} is kept as text: {cause} {spelling.type}")
            return col(name)
        value = to_polars(survey.column.value)
        is_instant = survey.zoned or (spelling.type == "datetime" and spelling.timezone != UTC)
        return value.dt.replace_time_zone(UTC) if is_instant else value

    def _stored(self, name: str, dtype: pl.DataType) -> pl.Expr:
        if dtype == pl.Object:
            self.notes.append(f"{name} is kept as text: it holds Python objects")
            return col(name).map_elements(str, pl.String)
        column = col(name).cast(dtype)
        if dtype == pl.Int128:  # which only Polars could read back
            return column.cast(pl.Decimal(MAX_DIGITS, 0))
        return column.dt.replace_time_zone(UTC) if self.table.schema[name].zone else column

    def _sound_rows(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for batch in self.table.batches(columns):
            if flaw := next((flaw for flaw in batch.flaws if flaw.fatal), None):
                line = f":{flaw.line}" if flaw.line else ""
                raise SourceError(
                    f"malformed: {flaw.reason}. Nothing was extracted; tabvet check lists each "
                    "such record.",
                    where=f"{flaw.file or self.table.label}{line}",
                )
            yield batch.rows
        self.table.require_unchanged()
