"""What fixing did, versions, changed cells and the decision log."""

import csv
import io
from collections.abc import Iterator

from click import style

from tabvet.cleaning.changes import Changes
from tabvet.cleaning.ledger import Entry, Version
from tabvet.cleaning.results import Cleaned, Log, Replayed, Timeline
from tabvet.model.spreadsheets import inert
from tabvet.model.values import counted
from tabvet.render import scan, terminal
from tabvet.render.scan import badge, dim, shown
from tabvet.render.wording import printable

_CELLS = 50


def cleaned(result: Cleaned) -> str:
    made = [each.version for each in result.rounds if each.version]
    lines = [line for version in made for line in _version(version)] or ["Nothing changed."]
    return "\n".join([*lines, *_aftermath(result, result.output or result.current.file)])


def replayed(result: Replayed) -> str:
    lines = []
    for step in result.steps:
        unit = {"drop_rows": "row", "rename_column": "name"}.get(step.op, "cell")
        effect = counted(step.cells, unit) + (", not allowed" if step.id in result.waiting else "")
        what = printable(f"{step.column or 'rows'}: {step.op.replace('_', ' ')}")
        lines.append(f"  {badge(step.risk)}  {what}  {effect}  {dim(step.id)}")
    return "\n".join([*(lines or ["The recipe has no steps."]), *_aftermath(result, result.output)])


def _aftermath(result: Cleaned | Replayed, file: str | None) -> Iterator[str]:
    if result.remaining.findings:
        yield from ("", style("What remains", bold=True), *scan.findings(result.remaining))
    yield from ("", scan.summary(result.remaining))
    if file:
        yield f"The cleaned data is in {printable(file)}"
    if result.report:
        yield from ("", terminal.report(result.report))


def timeline(result: Timeline) -> str:
    lines = [style(printable(result.source), bold=True)]
    for version in result.versions:
        first, *rest = _version(version)
        lines.append(f"{'*' if version.number == result.current else ' '} {first}")
        lines += [f"  {line}" for line in rest]
        lines += [dim(f"    {version.file}")] if version.file else []
    return "\n".join(lines)


def _version(version: Version) -> Iterator[str]:
    title = style(f"version {version.number}", bold=True)
    if version.parent is None:
        yield f"{title}  the original"
        return
    effects = [f"{counted(version.cells_changed, 'cell')} changed"]
    effects += [f"{counted(version.rows_dropped, 'row')} dropped"] * bool(version.rows_dropped)
    commit = f", commit {version.commit[:12]}" if version.commit else ""
    origin = dim(f"from {version.parent}, by {version.who} at {version.at}{commit}")
    yield f"{title}  {', '.join(effects)}  {origin}"
    yield from (f"  {printable(fix)[:200]}" for fix in version.fixes)


def changes(result: Changes) -> str:
    cells = result.cells
    lines = [f"version {result.first} to {result.second}: {counted(cells.height, 'cell')} changed"]
    for row, column, before, after in cells.head(_CELLS).rows():
        change = "(sensitive)" if before == after else f"{shown(before)} → {shown(after)}"
        lines.append(f"  row {row}  {printable(column)}  {change}")
    if cells.height > _CELLS:
        lines.append(dim(f"  and {cells.height - _CELLS:,} more, which --json lists"))
    for verb, rows in (("dropped", result.dropped), ("restored", result.restored)):
        if len(rows):
            numbers = ", ".join(map(str, rows.head(_CELLS))) + (", …" if len(rows) > _CELLS else "")
            lines.append(f"  {counted(len(rows), 'row')} {verb}: {numbers}")
    lines += [printable(f"  renamed {old!r} to {new!r}") for old, new in result.renamed.items()]
    return "\n".join(lines)


def log(result: Log) -> str:
    lines = [
        printable(
            f"{e.when}  {e.who}  {e.verdict:<5}  {e.version_before} → {e.version_after}"
            + (
                f"  {e.finding} ({e.risk}, {e.grounds})  {e.column or 'rows'}: {e.fix}"
                * bool(e.finding)
            )
        )
        for e in result.entries
    ]
    return "\n".join(lines) or "No decisions yet."


def log_csv(result: Log) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(Entry.__struct_fields__)
    for entry in result.entries:
        writer.writerow(inert(v) if isinstance(v, str) else v for v in entry.to_dict().values())
    return text.getvalue().removesuffix("\n")
