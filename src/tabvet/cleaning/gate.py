"""The permission gate. No front end, and no replay, applies a fix that has not come through it."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from tabvet.cleaning.findings import Finding, Scan
from tabvet.cleaning.fixes import Fix, Risk, graver
from tabvet.cleaning.recipe import Step
from tabvet.model.errors import UsageError, did_you_mean

Verdict = Literal["allow", "skip"]
# Someone named it, its risk is low, or its detector is always allowed.
Grounds = Literal["named", "low risk", "saved rule"]


class StaleApprovalError(UsageError):
    """The data or the fix is no longer what was approved. Nothing was changed."""


class Decision(NamedTuple):
    finding: Finding
    verdict: Verdict
    grounds: Grounds


def may_be_automatic(risk: Risk, fix: Fix | None) -> bool:
    return fix is not None and graver(risk, fix.least_risk()) in ("low", "medium")


def may_always_allow(finding: Finding) -> bool:
    """Whether a saved rule for its detector would cover this finding."""
    return may_be_automatic(finding.risk, finding.fix) and not finding.chosen


def preapproval(finding: Finding, always: Collection[str]) -> Grounds | None:
    """Why this finding needs nobody's word, if it does not."""
    if not may_always_allow(finding):
        return None
    if finding.risk == "low":
        return "low risk"
    return "saved rule" if finding.detector in always else None


def require_current(approved: str, current: str, source: str) -> None:
    if approved != current:
        raise StaleApprovalError(
            "the data has changed since it was scanned, so nothing was applied. Scan it again.",
            where=source,
        )


def decide(
    scan: Scan, verdicts: Mapping[str, str], *, automatic: Collection[str], always: Collection[str]
) -> list[Decision]:
    """The decisions, in the scan's order. One bad verdict refuses them all."""
    for id, verdict in verdicts.items():
        if verdict not in ("allow", "skip"):
            raise UsageError(f"the verdict on {id} must be 'allow' or 'skip', not {verdict!r}")
        try:
            scan.finding(id)
        except UsageError as error:
            raise StaleApprovalError(error.message, where=error.where) from None
    decisions = []
    for finding in scan.findings:
        if finding.id in verdicts:
            allowed = verdicts[finding.id] == "allow"
            decisions.append(Decision(finding, "allow" if allowed else "skip", "named"))
        elif finding.id in automatic and (grounds := preapproval(finding, always)):
            decisions.append(Decision(finding, "allow", grounds))
    return decisions


def admitted_steps(steps: Sequence[Step], allow: Collection[str]) -> set[str]:
    """Having been approved once is enough for a recipe's `low` and `medium` steps only."""
    known = [step.id for step in steps]
    for id in allow:
        if id not in known:
            raise UsageError(f"the recipe has no step {id!r}.{did_you_mean(id, known)}")
    return {s.id for s in steps if s.id in allow or may_be_automatic(s.risk, s.fix)}
