"""A comparison for a terminal."""

from collections.abc import Iterator

from click import style

from tabvet.engines.reconciling import RowChange, RowChanges
from tabvet.model.values import counted
from tabvet.profiling.diff import ColumnDiff, Diff
from tabvet.render.numbers import ABOUT, percent, rounded
from tabvet.render.profile import aligned, dim, heading
from tabvet.render.wording import printable, quoted

_COLOURS = {"added": "green", "removed": "red", "large": "red"}
_TESTS = {"ks": "KS", "chi_square": "χ²"}


def text(diff: Diff) -> str:
    lines = [
        heading(
            letter, f"{side.source}, {counted(side.rows, 'row')}, {counted(side.columns, 'column')}"
        )
        for letter, side in (("A", diff.a), ("B", diff.b))
    ]
    lines += [dim(f"  note  {note}") for note in diff.notes]
    for title, rows in sections(diff).items():
        styled = (
            [style(kind, fg=_COLOURS.get(kind, "yellow")), printable(where), printable(how)]
            for kind, where, how in rows
        )
        lines += ["", style(title, bold=True), *aligned(styled)] if rows else []
    if diff.rows and diff.rows.columns:
        cells = ", ".join(f"{name} {count:,}" for name, count in diff.rows.columns.items())
        lines.append(dim(f"  changed cells: {cells}"))
    if diff.rows and diff.rows.repeated_keys:
        lines.append(dim(f"  {repeated_keys(diff.rows)}"))
    colour = "yellow" if diff.differs else "green"
    return "\n".join(
        [*lines, "", f"{style(verdict(diff).upper(), fg=colour, bold=True)}  {summary(diff)}"]
    )


def sections(diff: Diff) -> dict[str, list[tuple[str, str, str]]]:
    """Each difference: its kind, where it is, and the rest."""
    return {
        "Columns": schema_changes(diff),
        "Distributions": [
            (level(c), c.name, ", ".join(_movements(c, diff))) for c in shifted(diff)
        ],
        "Rows": [_example(each, diff.rows) for each in diff.rows.examples] if diff.rows else [],
    }


def verdict(diff: Diff) -> str:
    """Without a key no row was compared, so the tables can only be called alike."""
    return "different" if diff.differs else "same" if diff.rows else "alike"


def summary(diff: Diff) -> str:
    compared = sum(each.shift is not None or each.shifted for each in diff.columns)
    parts = [
        counted(diff.schema.count, "column change"),
        f"{len(shifted(diff)):,} of {counted(compared, 'distribution')} shifted",
    ]
    if rows := diff.rows:
        changed = counted(rows.changed, "row")
        parts.append(f"{changed} changed, {rows.added:,} added, {rows.removed:,} removed")
    elif gained := diff.b.rows - diff.a.rows:
        parts.append(counted(abs(gained), f"{'more' if gained > 0 else 'fewer'} row"))
    return "; ".join(parts)


def schema_changes(diff: Diff) -> list[tuple[str, str, str]]:
    schema = diff.schema
    return [
        *(("added", name, "") for name in schema.added),
        *(("removed", name, "") for name in schema.removed),
        *(("renamed", each.after, f"probably was {each.before}") for each in schema.renamed),
        *(("retyped", each.name, f"{each.before} → {each.after}") for each in schema.retyped),
    ]


def shifted(diff: Diff) -> list[ColumnDiff]:
    return sorted((c for c in diff.columns if c.shifted), key=lambda each: -(each.psi or 0))


def level(column: ColumnDiff) -> str:
    return column.shift if column.shift in ("moderate", "large") else "missing"


def psi(column: ColumnDiff) -> str:
    return "" if column.psi is None else f"{ABOUT * (column.psi_method != 'exact')}{column.psi:.3f}"


def chance(column: ColumnDiff) -> str:
    if column.test is None or column.p_value is None:
        return ""
    found = "< 0.001" if column.p_value < 0.001 else f"= {column.p_value:.2g}"
    return f"{_TESTS[column.test]} p {found}"


def missing(column: ColumnDiff, diff: Diff) -> str:
    shares = (
        n / max(side.rows, 1) for n, side in zip(column.missing, (diff.a, diff.b), strict=True)
    )
    return " → ".join(dict.fromkeys(map(percent, shares)))


def mean(column: ColumnDiff) -> str:
    return "" if None in column.mean else " → ".join(dict.fromkeys(map(rounded, column.mean)))


def _movements(column: ColumnDiff, diff: Diff) -> Iterator[str]:
    if level(column) != "missing":
        yield from (f"PSI {psi(column)}", chance(column))
        yield from [f"mean {mean(column)}"] if mean(column) else []
    if column.missing_shifted:
        yield f"missing {missing(column, diff)}"


def repeated_keys(rows: RowChanges) -> str:
    found = counted(rows.repeated_keys, "row repeats", "rows repeat")
    return f"{found} a key. Those were paired with identical rows first, and then in order."


def _example(change: RowChange, rows: RowChanges) -> tuple[str, str, str]:
    def shown(name: str, value: str | None) -> str:
        return "•••" if name in rows.sensitive else quoted(value) or "∅"

    key = ", ".join(f"{name}={shown(name, value)}" for name, value in change.key.items())
    cells = (f"{n} {shown(n, old)} → {shown(n, new)}" for n, (old, new) in change.cells.items())
    return change.change, key, ", ".join(cells)
