from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from tabvet.engines import shift
from tabvet.engines.measures import Failing, Study, ask
from tabvet.engines.reconciling import typed_like
from tabvet.engines.shift import Bins
from tabvet.engines.studies import engine_for, run_studies
from tabvet.expr import Expr, build
from tabvet.expr.columns import Column
from tabvet.model.errors import MeasureError, SourceError
from tabvet.model.names import match_names
from tabvet.model.results import Failure
from tabvet.model.types import REAL, Kind, Type
from tabvet.model.values import counted
from tabvet.rules import Rule, Scope, Verdict, rule
from tabvet.rules.base import untested


class _Baseline(NamedTuple):
    """What a column was, as a column of that type, and its bins if it has any."""

    like: Column
    bins: Bins | None


@rule("drift")
class Drift(Rule):
    """Columns are distributed as in another table of the contract, or as in a saved profile.

    `against` is a table's name, or a file that `tabvet profile -o baseline.json` wrote, relative to
    the contract. A column fails if its population stability index (PSI) is above `max` and chance
    cannot explain it: the Kolmogorov-Smirnov or chi-square test must reject at `significance`,
    shared among the columns. With no `column` or `columns`, all are compared but dates, times and
    columns declared `unique`, which move by nature. `where` applies to this table alone.

        {rule: drift, against: baseline.json, columns: [price, country], max: 0.25}
    """

    against: str
    column: str | None = None
    columns: tuple[str, ...] = ()
    max: Annotated[float, Meta(ge=0)] = shift.MODERATE_PSI
    significance: Annotated[float, Meta(gt=0, le=1)] = shift.SIGNIFICANCE

    def __post_init__(self) -> None:
        if self.column is not None and self.columns:
            raise ValueError("give either 'column' or 'columns'")

    def subjects(self) -> tuple[str, ...]:
        return self.columns if self.column is None else (self.column,)

    def expectation(self) -> str:
        return f"distributed as in {self.against} (PSI at most {self.max:g})"

    def assess(self, scope: Scope) -> Study[Verdict]:
        where = scope.condition(self.where)
        found = self._baselines(scope, self.subjects() or list(scope.table.schema))
        values, baselines, left_out = {}, {}, []
        for name in self.subjects() or [n for n in found if _is_stable(scope.column(n), found[n])]:
            column = scope.column(name)
            value = typed_like(column, found[name].like).value if name in found else column.value
            if isinstance(bins := _bins_for(value, found.get(name)), Bins):
                values[name], baselines[name] = build.if_(where, value), bins
            elif self.subjects():
                raise MeasureError(f"cannot compare {name!r}: {self.against} {bins}.")
            else:
                left_out.append(name)
        recounted = yield from shift.counted_into([(b, values[n]) for n, b in baselines.items()])
        shifts = {
            name: shift.shift_between(before, after)
            for (name, before), after in zip(baselines.items(), recounted, strict=True)
            if any(after.counts)
        }
        if not shifts:
            return untested("no values to compare")
        failures = tuple(
            Failure(column=name, reason=f"has moved: PSI {each.psi:.3g}, p = {each.p_value:.2g}")
            for name, each in shifts.items()
            if each.exceeds(self.max, self.significance / len(shifts))
        )
        counted_columns = counted(len(shifts), "column")
        unseen = f"; not compared: {', '.join(left_out[:10])}" if left_out else ""
        worst = max(each.psi for each in shifts.values())
        return Verdict(
            holds=not failures,
            observed=round(worst, 6),
            tested=max(sum(after.counts) for after in recounted),
            failed=len(failures),
            failures=failures,
            message=f"{len(failures)} of {counted_columns} moved{unseen}"
            if failures or unseen
            else None,
        )

    def _baselines(self, scope: Scope, names: Sequence[str]) -> dict[str, _Baseline]:
        if self.against.lower().endswith(".json"):
            saved = _saved_profile(scope.workspace / self.against)
            return {name: saved[found] for name, found in match_names(names, saved).items()}
        try:
            other = scope.other(self.against)
            shared = match_names(names, other.table.schema)
            studies = [_baseline(typed_like(other.column(n), scope.column(n))) for n in shared]
            return dict(zip(shared, run_studies(engine_for(other.table), studies), strict=True))
        except SourceError as error:
            raise MeasureError(f"cannot compare with {self.against}: {error}") from error


def _baseline(column: Column) -> Study[_Baseline]:
    """Where neither table declares a type, text that is all numbers is compared as numbers."""
    numeric = typed_like(column, Column("", REAL))
    if numeric is not column and not (yield from ask(Failing(numeric.fits))).failed:
        column = numeric
    is_plain = column.value.type.kind not in ("other", "null")
    return _Baseline(column, (yield from shift.bins_of(column.value)) if is_plain else None)


def _bins_for(value: Expr, baseline: _Baseline | None) -> Bins | str:
    """Or else what is amiss with the baseline."""
    if baseline is None:
        return "has no such column"
    if baseline.bins is None:
        return "has no distribution for it: it is empty, sensitive, or nearly unique text"
    if shift.family(kind := baseline.like.value.type.kind) != shift.family(value.type.kind):
        return f"has it as {kind}. Give both the same type"
    return baseline.bins


def _is_stable(column: Column, baseline: _Baseline) -> bool:
    is_key = any(getattr(column.spelling, option, False) for option in ("unique", "primary_key"))
    return not is_key and shift.family(baseline.like.value.type.kind) in ("number", "text")


class _SavedColumn(Struct):
    name: str
    type: Kind | None
    distribution: Bins | None


class _Version(Struct):
    version: int


class _SavedProfile(Struct):
    columns: list[_SavedColumn]


def _saved_profile(path: Path) -> dict[str, _Baseline]:
    remedy = f"Save one with: tabvet profile DATA -o {path}"
    try:
        written = path.read_bytes()
        if msgspec.json.decode(written, type=_Version).version > shift.PROFILE_VERSION:
            raise MeasureError("a newer tabvet saved this profile. Upgrade.", where=str(path))
        profile = msgspec.json.decode(written, type=_SavedProfile)
    except OSError as error:
        raise MeasureError(f"{error.strerror}. {remedy}", where=str(path)) from error
    except msgspec.DecodeError as error:
        raise MeasureError(f"this is not a profile. {remedy}", where=str(path)) from error
    types = {
        c.name: REAL if shift.family(c.type) == "number" else Type(c.type or "null")
        for c in profile.columns
    }
    return {
        c.name: _Baseline(Column(c.name, types[c.name]), c.distribution) for c in profile.columns
    }
