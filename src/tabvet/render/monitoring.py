"""Proposed thresholds, and the gaps in a contract, for a terminal."""

from click import style

from tabvet.model.values import counted
from tabvet.monitoring.calibration import Calibration, Proposal
from tabvet.monitoring.lint import Lint
from tabvet.render.wording import printable


def calibration(result: Calibration) -> str:
    return "\n\n".join([*map(proposal, result.proposals), *map(printable, result.notes)])


def proposal(each: Proposal) -> str:
    options = ", ".join(f"{key}: {value}" for key, value in each.rule.items())
    lines = {"proposed": f"{{{options}}}", "today": each.current, "evidence": each.evidence}
    details = [
        f"  {style(f'{label:<8}', dim=True)}  {printable(text)}"
        for label, text in lines.items()
        if text
    ]
    return "\n".join([style(printable(f"{each.table}  {each.id}"), bold=True), *details])


def lint(result: Lint) -> str:
    lines = [
        f"{style(printable(gap.where), fg='blue')}: {printable(f'{gap.table} {gap.message}')}"
        for gap in result.gaps
    ]
    return "\n".join([*lines, counted(len(lines), "gap") if lines else "No gaps."])
