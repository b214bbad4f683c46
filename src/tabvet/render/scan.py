"""Findings for a terminal."""

from collections.abc import Iterator

from click import style

from tabvet.cleaning.findings import Finding, Scan
from tabvet.cleaning.fixes import RISKS, DropRows, Risk
from tabvet.model.values import counted, shortened
from tabvet.render.wording import printable, quoted

_COLOURS: dict[Risk, str] = {
    "low": "green",
    "medium": "yellow",
    "high": "red",
    "warning": "magenta",
}
_INDENT = " " * 11
_EXAMPLES = 3
_WIDEST = 200


def text(scan: Scan) -> str:
    title = style(printable(scan.source), bold=True) + dim(f"  {counted(scan.rows, 'row')}")
    return "\n".join([title, *findings(scan), "", summary(scan)])


def findings(scan: Scan) -> Iterator[str]:
    yield from (dim(f"  note     {note}") for note in scan.notes)
    for each in scan.findings:
        yield from finding(each)


def summary(scan: Scan) -> str:
    risks = [each.risk for each in scan.findings]
    parts = ", ".join(f"{risks.count(risk)} {risk}" for risk in RISKS if risk in risks)
    return f"{counted(len(risks), 'finding')}: {parts}" if risks else "No findings."


def finding(found: Finding) -> Iterator[str]:
    subject = style(printable(found.column or "table"), bold=True)
    yield f"  {badge(found.risk)}  {subject}  {_cut(found.evidence)}  {dim(found.id)}"
    if found.description:
        yield f"{_INDENT}fix: {_cut(found.description)}"
    for label, note in (("caution", found.caution), ("model", found.explanation)):
        if note:
            yield _INDENT + style(f"{label}: {printable(note)}", fg="yellow")
    for before, after, cells in found.examples(_EXAMPLES):
        dropped = isinstance(found.fix, DropRows)
        if after is not None or (before and not dropped):
            change = "" if after is None else f" → {shown(after)}"
            yield f"{_INDENT}{shown(before)}{change}" + dim(f"  ×{cells:,}" if cells > 1 else "")
    if places := found.page(0, 5):
        unit = "row" if places[0]["line"] is None else "line"
        more = ", …" if found.count > len(places) else ""
        numbers = ", ".join(str(place[unit]) for place in places)
        yield _INDENT + dim(f"{unit}{'s' * (len(places) > 1)} {numbers}{more}")


def shown(value: str | None) -> str:
    return quoted(value) if value else "(missing)"


def badge(risk: Risk) -> str:
    return style(f"{risk:<7}", fg=_COLOURS[risk], bold=True)


def dim(text: str) -> str:
    return style(printable(text), dim=True)


def _cut(text: str) -> str:
    return printable(shortened(text, _WIDEST))
