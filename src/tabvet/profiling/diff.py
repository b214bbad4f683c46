"""Two tables compared: their columns, each column's distribution and, by a key, their rows."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from tabvet.engines import shift
from tabvet.engines.reconciling import RowChanges, Tolerance, compare_rows
from tabvet.engines.shift import Bins
from tabvet.engines.studies import engine_for, run_study
from tabvet.model.display import Displayed
from tabvet.model.errors import UsageError, did_you_mean
from tabvet.model.names import match_names
from tabvet.profiling.facts import Depth, Facts
from tabvet.profiling.profile import Examined, examine
from tabvet.profiling.results import as_plain
from tabvet.profiling.subjects import Subject
from tabvet.stats import distances
from tabvet.stats.renames import Rename, probable_renames

DIFF_VERSION = 1


class Side(Struct, frozen=True):
    source: str
    rows: int
    columns: int


class Retyped(Struct, frozen=True):
    name: str
    before: str
    after: str


class Renamed(Struct, frozen=True):
    before: str
    after: str
    confidence: float


class SchemaChanges(Struct, frozen=True):
    """A probably renamed column is not also listed as added and removed."""

    added: tuple[str, ...]
    removed: tuple[str, ...]
    retyped: tuple[Retyped, ...]
    renamed: tuple[Renamed, ...]

    @property
    def count(self) -> int:
        return len(self.added) + len(self.removed) + len(self.retyped) + len(self.renamed)


class ColumnDiff(Struct, frozen=True, kw_only=True):
    """A column of both tables. Pairs are before and after. No `shift` means no way to compare."""

    name: str
    type: str | None
    sensitive: bool
    missing: tuple[int, int]
    missing_shifted: bool
    mean: tuple[float | None, float | None] = (None, None)
    shift: Literal["none", "moderate", "large"] | None = None
    psi: float | None = None
    psi_method: str | None = None
    test: str | None = None
    statistic: float | None = None
    p_value: float | None = None
    bins: tuple[Bins, Bins] | None = None

    @property
    def shifted(self) -> bool:
        return self.shift in ("moderate", "large") or self.missing_shifted


class Diff(Displayed, Struct, frozen=True, kw_only=True):
    """How table `b` differs from table `a`. Without a key, `rows` is None."""

    a: Side
    b: Side
    schema: SchemaChanges
    columns: tuple[ColumnDiff, ...]
    rows: RowChanges | None
    notes: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()  # the files read, so that no output replaces one; not rendered

    @property
    def differs(self) -> bool:
        rows = self.rows.differing if self.rows else self.a.rows != self.b.rows
        return bool(rows or self.schema.count or any(each.shifted for each in self.columns))

    def to_dict(self) -> dict[str, Any]:
        fields: dict[str, Any] = as_plain(self)
        del fields["paths"]
        for written, column in zip(fields["columns"], self.columns, strict=True):
            written["shifted"] = column.shifted
        return {"version": DIFF_VERSION, "differs": self.differs, **fields}


def compare(
    a: Subject,
    b: Subject,
    *,
    key: Sequence[str],
    ignore: Sequence[str],
    tolerance: Tolerance,
    examples: int,
    exact: bool,
) -> Diff:
    everything = [*a.table.schema, *b.table.schema]
    for name in (*key, *ignore):
        if not any(match_names([name], side.table.schema) for side in (a, b)):
            raise UsageError(
                f"neither table has a column {name!r}.{did_you_mean(name, everything)}"
            )
    before, after = (_examined(side, ignore, exact) for side in (a, b))
    old, new = ({each.name: each.type for each in side.profile.columns} for side in (before, after))
    renames = probable_renames(old, new, lambda x, y: _likeness(before.facts[x], after.facts[y]))
    pairs = {name: name for name in old if name in new} | {r.old: r.new for r in renames}
    rows = None
    if key:
        keyed = dict(_key_pair(name, pairs) for name in key)
        columns = {was: (before.columns[was], after.columns[now]) for was, now in pairs.items()}
        others = [pair for was, pair in columns.items() if was not in keyed]
        tables = (a.table, b.table)
        fitting = {
            side.columns[each.name]
            for side in (before, after)
            for each in side.profile.columns
            if not each.invalid
        }
        keys = [columns[was] for was in keyed]
        rows = compare_rows(tables, keys, others, tolerance, examples, fitting)
    a.table.require_unchanged()
    b.table.require_unchanged()
    notes = [f"{s.profile.source}: {note}" for s in (before, after) for note in s.profile.notes]
    return Diff(
        a=Side(a.table.label, before.profile.rows, len(old)),
        b=Side(b.table.label, after.profile.rows, len(new)),
        schema=_schema_changes(old, new, pairs, renames),
        columns=_column_diffs(before, after, b, pairs),
        rows=rows,
        notes=tuple(notes),
        paths=(*a.table.paths, *b.table.paths),
    )


def _examined(subject: Subject, ignore: Sequence[str], exact: bool) -> Examined:
    ignored = match_names(ignore, subject.table.schema).values()
    if not (kept := [name for name in subject.table.schema if name not in ignored]):
        raise UsageError("no column is left to compare", where=subject.table.label)
    return examine(subject, Depth(exact), only=kept, count_repeats=False)


def _key_pair(name: str, pairs: Mapping[str, str]) -> tuple[str, str]:
    olds = {now: was for was, now in pairs.items()} | {was: was for was in pairs}
    if (found := match_names([name], olds).get(name)) is None:
        raise UsageError(f"the key {name!r} must be a column of both tables, and not ignored")
    return olds[found], pairs[olds[found]]


def _schema_changes(
    old: Mapping[str, str | None],
    new: Mapping[str, str | None],
    pairs: Mapping[str, str],
    renames: Sequence[Rename],
) -> SchemaChanges:
    kept = set(pairs.values())
    types = (Retyped(now, old[was] or "", new[now] or "") for was, now in pairs.items())
    return SchemaChanges(
        added=tuple(name for name in new if name not in kept),
        removed=tuple(name for name in old if name not in pairs),
        retyped=tuple(t for t in types if t.before and t.after and t.before != t.after),
        renamed=tuple(Renamed(*rename) for rename in renames),
    )


def _likeness(before: Facts, after: Facts) -> float | None:
    """How alike two columns' values are, from 0 to 1, where their facts can tell."""
    if shift.family(before.type.kind) != shift.family(after.type.kind):
        return None
    if before.quantiles and after.quantiles:
        ours, theirs = ([*map(float, each.quantiles.values())] for each in (before, after))
        span = max(ours + theirs) - min(ours + theirs)
        gap = sum(abs(x - y) for x, y in zip(ours, theirs, strict=True)) / len(ours)
        return max(1 - 5 * gap / span, 0) if span else None
    tops = dict(before.top), dict(after.top)
    counts = ([top.get(value, 0) for value in tops[0] | tops[1]] for top in tops)
    alike = 1 - distances.total_variation(*counts) if all(tops) else None
    # The top values of nearly unique texts can differ though the columns are the same.
    return alike if (before.bins and after.bins) or (alike or 0) > 0.5 else None


def _column_diffs(
    before: Examined, after: Examined, b: Subject, pairs: Mapping[str, str]
) -> tuple[ColumnDiff, ...]:
    baselines = {
        was: _with_new_values(bins, after.facts[now].bins)
        for was, now in pairs.items()
        if (bins := before.facts[was].bins)
        and after.facts[now].count
        and shift.family(before.facts[was].type.kind) == shift.family(after.facts[now].type.kind)
    }
    counting = [(bins, after.columns[pairs[was]].value) for was, bins in baselines.items()]
    recounted = run_study(engine_for(b.table), shift.counted_into(counting))
    counts = dict(zip(baselines, recounted, strict=True))
    # Among many columns some are unlucky, so they share the significance.
    significance = shift.SIGNIFICANCE / max(len(pairs), 1)
    rows = before.profile.rows, after.profile.rows
    types = {column.name: column.type for column in after.profile.columns}
    diffs = []
    for was, now in pairs.items():
        old, new = before.facts[was], after.facts[now]
        secret = before.columns[was].spelling.sensitive or after.columns[now].spelling.sensitive
        presence = (Bins((f.missing, n - f.missing)) for f, n in zip((old, new), rows, strict=True))
        found: dict[str, Any] = {} if secret else {"mean": (old.mean, new.mean)}
        if was in counts and any(counts[was].counts):
            moved = shift.shift_between(baselines[was], counts[was])
            level = sum(
                moved.exceeds(psi, significance) for psi in (shift.MODERATE_PSI, shift.LARGE_PSI)
            )
            found |= as_plain(moved) | {
                "shift": ("none", "moderate", "large")[level],
                "psi_method": old.method("ranks" if old.quantiles else "top"),
                "bins": None if secret else (baselines[was], counts[was]),
            }
        diffs.append(
            ColumnDiff(
                name=now,
                type=types[now],
                sensitive=secret,
                missing=(old.missing, new.missing),
                missing_shifted=shift.shift_between(*presence).exceeds(significance=significance),
                **found,
            )
        )
    return tuple(diffs)


def _with_new_values(bins: Bins, later: Bins | None) -> Bins:
    """Where every earlier value has a bin, new categories get theirs too, so they can be named."""
    if bins.cuts or bins.counts[-1] or later is None:
        return bins
    new = [value for value in later.values if value not in bins.values]
    return Bins((*bins.counts, *[0] * len(new)), values=(*bins.values, *new))
