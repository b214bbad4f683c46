"""Finding each column's narrowest type, from every row.

The first rows suggest a spelling, and a pass over the table tests it. Values that refute it
suggest the next. So a table whose first rows are typical is read once.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import polars as pl
from msgspec import structs

from tabvet.analytics.exact import count_present
from tabvet.engines.measures import Failing, Study, ValueFold, ask, ask_all
from tabvet.engines.studies import engine_for, run_studies
from tabvet.expr import build, functions
from tabvet.expr.columns import Column
from tabvet.expr.tree import Expr
from tabvet.model.spellings import CODE, MISSING_TOKENS, as_options, plausible_spellings
from tabvet.model.types import TEXT, Spelling, TypeName
from tabvet.sources.table import Table

NEARLY_ALL = 0.95
_SAMPLE_CELLS = 200_000
_WITNESSES = 200


class Typed(NamedTuple):
    """What a column turned out to hold, and what the user should be told about it."""

    spelling: Spelling
    complete: bool  # it has values, and none is missing
    note: str | None = None


@dataclass
class Fitness:
    """How the cells of a text column fare under one spelling."""

    has_nulls: bool = False
    fitting: int = 0
    tokens: Counter[str] = field(default_factory=Counter)
    misfits: dict[str, None] = field(default_factory=dict)  # some of them, distinct

    def add(self, columns: Sequence[pl.Series], counts: pl.Series | None = None) -> None:
        cells, values = columns
        self.has_nulls |= cells.has_nulls()
        self.fitting += count_present(values, counts)
        if values.null_count() == cells.null_count() or len(self.misfits) >= _WITNESSES:
            return
        odd = cells.filter(values.is_null()).drop_nulls().str.strip_chars(" ")
        is_token = odd.is_in(MISSING_TOKENS)
        self.tokens.update(odd.filter(is_token).unique())
        self.misfits |= dict.fromkeys(
            odd.filter(~is_token).unique(maintain_order=True)[:_WITNESSES]
        )

    def result(self) -> "Fitness":
        return self


class Fit(ValueFold[Fitness]):
    cell: Expr
    value: Expr

    def inputs(self) -> Sequence[Expr]:
        return self.cell, self.value

    def start(self, columns: int = 1) -> Fitness:
        return Fitness()


def infer_spellings(table: Table) -> dict[str, Spelling]:
    typed = run_studies(engine_for(table, 3), typing_studies(table, {}))
    return {name: each.spelling for name, each in zip(table.schema, typed, strict=True)}


def first_rows(table: Table) -> pl.DataFrame:
    """Those that suggest the spellings to try."""
    return table.head(max(_SAMPLE_CELLS // max(len(table.schema), 1), 100))


def typing_studies(
    table: Table, known: Mapping[str, Spelling], sample: pl.DataFrame | None = None
) -> list[Study[Typed]]:
    """One for each column. `known` is a contract's view; what only a person could know is kept."""
    if sample is None and TEXT in table.schema.values():
        sample = first_rows(table)
    studies = []
    for name, stored in table.schema.items():
        column = Column(name, stored, _personal(known.get(name, Spelling())))
        if sample is not None and stored == TEXT:
            studies.append(_type_text(column, sample[name].alias("").drop_nulls()))
        else:
            studies.append(_type_stored(column))
    return studies


def _personal(known: Spelling) -> Spelling:
    """Its own missing codes, zone and secrecy, and any spelling that inference would not choose."""
    codes = tuple(code for code in known.missing if code not in MISSING_TOKENS)
    chosen = known.type == "decimal" or any(
        (
            known.format,
            known.leading_zeros,
            known.true_values,
            known.false_values,
            known.thousands,
            known.decimal_mark,
        )
    )
    kept = Spelling.__struct_fields__ if chosen else ("timezone", "sensitive")
    return structs.replace(Spelling(**{key: getattr(known, key) for key in kept}), missing=codes)


def _respelt(column: Column, spelling: Spelling, *codes: str) -> Column:
    own = column.spelling
    whole = structs.replace(
        spelling, missing=(*own.missing, *codes), timezone=own.timezone, sensitive=own.sensitive
    )
    return Column(column.name, column.field.type, whole)


def _type_stored(column: Column) -> Study[Typed]:
    stored = column.field.type
    present, fits = yield from ask(Failing(column.present), Failing(column.fits))
    if column.spelling.type and not fits.failed:
        spelling = column.spelling
    elif stored.kind in ("null", "other") or 0 < present.tested == present.failed:
        spelling = Spelling()
    else:
        scale = stored.scale if stored.kind == "decimal" else None
        spelling = Spelling(type=cast(TypeName, stored.kind), scale=scale)
    return Typed(_respelt(column, spelling).spelling, present.tested > 0 and not present.failed)


def _fit(column: Column, spelling: Spelling) -> Fit:
    read = _respelt(column, spelling)
    if spelling.type == "real":
        return Fit(
            read.field, read.cell, build.if_(functions.shaped(read.cell, CODE), None, read.value)
        )
    return Fit(read.field, read.cell, read.value)


def _type_text(column: Column, sample: pl.Series) -> Study[Typed]:
    ignored = [*MISSING_TOKENS, *map(str, column.spelling.missing)]
    seen = sample.filter(~sample.str.strip_chars(" ").is_in(ignored))
    witnesses = dict.fromkeys(seen.unique(maintain_order=True).head(_WITNESSES))
    refuted: dict[Spelling, Fitness] = {}
    note = None
    chosen = [[column.spelling]] if column.spelling.type else []
    while rivals := _untried(chosen, refuted) or _untried(plausible_spellings(witnesses), refuted):
        found = dict(
            zip(rivals, (yield from ask_all([_fit(column, r) for r in rivals])), strict=True)
        )
        fitting = [spelling for spelling, fitness in found.items() if not fitness.misfits]
        if len(fitting) > 1:
            lines = " or ".join(f"{column.name}: {as_options(spelling)}" for spelling in fitting)
            what = "day-first or month-first" if fitting[0].format else "thousands or decimals"
            note = f"{column.name} is left as text: it could be {what}. Choose: {lines}"
            break
        if fitting and (fitness := found[fitting[0]]).fitting:
            tokens = [token for token in MISSING_TOKENS if token in fitness.tokens]
            complete = not fitness.has_nulls and not tokens
            return Typed(_respelt(column, fitting[0], *tokens).spelling, complete)
        if fitting:
            break  # nothing but missing values and tokens
        refuted |= found
        witnesses |= {value: None for fitness in found.values() for value in fitness.misfits}
    near = None if note else _nearest(refuted, seen)
    return (yield from _as_text(column, near, note))


def _untried(
    guesses: Iterable[list[Spelling]], refuted: Mapping[Spelling, Fitness]
) -> list[Spelling]:
    remaining = ([each for each in rivals if each not in refuted] for rivals in guesses)
    return next(filter(None, remaining), [])


def _nearest(refuted: Mapping[Spelling, Fitness], seen: pl.Series) -> Spelling | None:
    """The spelling that most cells seem to fit, if any."""
    if refuted:
        return max(refuted, key=lambda spelling: refuted[spelling].fitting)
    spread = seen.gather_every(max(len(seen) // 40, 1)).to_list()
    runs = (spread[at : at + 4] for at in range(0, len(spread), 4))
    votes = Counter(rivals[0] for run in runs for rivals in plausible_spellings(run))
    best = max(votes, key=lambda spelling: votes[spelling], default=None)
    return best if best and votes[best] * 8 >= len(spread) else None


def _as_text(column: Column, near: Spelling | None, note: str | None) -> Study[Typed]:
    cell = _respelt(column, Spelling(type="text")).cell
    is_na = build.eq(cell, "NA")
    measures = [
        Failing(build.is_present(cell)),
        Failing(build.not_(is_na)),
        Failing(build.any_of([is_na, build.eq(functions.length(cell), 2)])),
    ]
    if near:
        measures.append(Failing(_respelt(column, near, *MISSING_TOKENS).fits, show=(column.field,)))
    present, not_na, two_letters, *nearly = yield from ask_all(measures)
    others = not_na.tested - not_na.failed
    # Among country or state codes, NA is one of them.
    codes = ["NA"] if not_na.failed and (two_letters.failed or not others) else []
    spelling = _respelt(column, Spelling(type="text" if others else None), *codes).spelling
    if near and _are_few(nearly[0].failed, nearly[0].tested):
        misfits = nearly[0]
        shown = [
            (f"line {each.line}" if each.line else f"row {each.row}" if each.row else "a row")
            + ("" if column.field.is_sensitive else f" has {each.values[column.name]!r:.60}")
            for each in misfits.examples
        ]
        note = (
            f"{column.name} is text, but all except {misfits.failed:,} of its {misfits.tested:,} "
            f"values fit {near.type}: {', '.join(shown)}. "
            f"If those are mistakes, use: {column.name}: {as_options(near)}"
        )
    return Typed(spelling, bool(others) and not present.failed and not codes, note)


def _are_few(misfits: int, values: int) -> bool:
    """In a short table a single one, such as a totals row, is already over the share."""
    return 0 < misfits <= (1 - NEARLY_ALL) * values + 1e-9 or (misfits == 1 and values >= 8)


def with_grouping_points(table: Table, typed: Sequence[Typed]) -> list[Typed]:
    """Beside a column with decimal commas, 3.000 is three thousand."""
    if not any(each.spelling.decimal_mark for each in typed):
        return list(typed)
    studies = [_regrouped(table, *each) for each in zip(table.schema, typed, strict=True)]
    return run_studies(engine_for(table), studies)


def _regrouped(table: Table, name: str, typed: Typed) -> Study[Typed]:
    own = typed.spelling
    is_written = table.schema[name] == TEXT and name not in table.implied_types
    if not is_written or own.type != "real" or own.decimal_mark or own.thousands:
        return typed
    grouped = structs.replace(own, type="int", thousands=".", decimal_mark=",")
    if (yield from ask(Failing(Column(name, TEXT, grouped).fits))).failed:
        return typed
    note = f"the points in {name} are read as thousands, since other columns have decimal commas"
    return Typed(grouped, typed.complete, note)
