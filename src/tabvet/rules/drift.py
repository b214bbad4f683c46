from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
from msgspec import Meta, Struct

from tabvet.engines import shift
from tabvet.engines.measures import Study
from tabvet.engines.shift import Bins
from tabvet.engines.studies import engine_for, run_studies
from tabvet.expr import Expr, build
from tabvet.model.errors import MeasureError, SourceError
from tabvet.model.names import match_names
from tabvet.model.results import Failure
from tabvet.rules import Rule, Scope, Verdict, rule


class _Baseline(NamedTuple):
    type: str | None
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
        names = self.subjects() or [n for n in scope.table.schema if _is_stable(scope, n)]
        values = {name: build.if_(where, scope.value(name)) for name in names}
        baselines = dict(self._comparable(values, self._baselines(scope, list(values))))
        counted = yield from shift.counted_into([(b, values[n]) for n, b in baselines.items()])
        shifts = {
            name: shift.shift_between(before, after)
            for (name, before), after in zip(baselines.items(), counted, strict=True)
            if any(after.counts)
        }
        if not shifts:
            return Verdict(holds=None, tested=0, message="no values to compare")
        failures = tuple(
            Failure(column=name, reason=f"has moved: PSI {each.psi:.3g}, p = {each.p_value:.2g}")
            for name, each in shifts.items()
            if each.exceeds(self.max, self.significance / len(shifts))
        )
        worst = max(each.psi for each in shifts.values())
        return Verdict(
            holds=not failures,
            observed=round(worst, 6),
            tested=max(sum(after.counts) for after in counted),
            failed=len(failures),
            failures=failures,
            message=f"{len(failures)} of {len(shifts)} columns moved" if failures else None,
        )

    def _comparable(
        self, values: dict[str, Expr], baselines: dict[str, _Baseline]
    ) -> Iterator[tuple[str, Bins]]:
        """A column that was asked for by name must be comparable."""
        for name, value in values.items():
            if name not in baselines:
                trouble = "has no such column"
            elif not (bins := baselines[name].bins):
                trouble = (
                    "has no distribution for it: it is empty, sensitive, or nearly unique text"
                )
            elif shift.family(baselines[name].type) != shift.family(value.type.kind):
                trouble = f"has it as {baselines[name].type}. Give both the same type"
            else:
                yield name, bins
                continue
            if self.subjects():
                raise MeasureError(f"cannot compare {name!r}: {self.against} {trouble}.")

    def _baselines(self, scope: Scope, names: list[str]) -> dict[str, _Baseline]:
        if self.against.lower().endswith(".json"):
            saved = _saved_profile(scope.workspace / self.against)
            return {name: saved[found] for name, found in match_names(names, saved).items()}
        try:
            other = scope.other(self.against)
            values = {name: other.value(name) for name in match_names(names, other.table.schema)}
            values = {n: v for n, v in values.items() if v.type.kind not in ("other", "null")}
            found = run_studies(engine_for(other.table), [*map(shift.bins_of, values.values())])
        except SourceError as error:
            raise MeasureError(f"cannot compare with {self.against}: {error}") from error
        return {
            n: _Baseline(v.type.kind, b) for (n, v), b in zip(values.items(), found, strict=True)
        }


def _is_stable(scope: Scope, name: str) -> bool:
    column = scope.column(name)
    is_key = any(getattr(column.spelling, option, False) for option in ("unique", "primary_key"))
    return not is_key and shift.family(column.value.type.kind) in ("number", "text")


class _SavedColumn(Struct):
    name: str
    type: str | None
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
    return {each.name: _Baseline(each.type, each.distribution) for each in profile.columns}
