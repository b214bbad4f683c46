"""What a contract leaves unwatched or unexplained."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, structs

from tabvet.contract.loading import Contract, TableContract
from tabvet.model.display import Displayed
from tabvet.rules.learnt import LearntRule

# For each kind of check, the rules that give it and one to start from.
_KINDS = {
    "freshness": ({"freshness"}, "{rule: freshness, column: NAME, max_age: 25h}"),
    "volume": ({"volume", "rows"}, "{rule: volume}"),
    "distribution": (
        {"anomaly", "drift", "aggregate", "mad", "range", "distinct", "complete"},
        "{rule: anomaly}",
    ),
}
_THRESHOLDS = ("min", "max", "max_age", "share")


class Gap(Struct, frozen=True):
    """`lacks` is a kind of check, `why`, or `history`. The last two are about one `check`."""

    table: str
    lacks: str
    message: str
    where: str
    check: str | None = None


class Lint(Displayed, Struct, frozen=True):
    """The gaps in a contract."""

    gaps: tuple[Gap, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"version": 1, "gaps": [structs.asdict(gap) for gap in self.gaps]}


def gaps_in(contract: Contract, terms: TableContract) -> Iterator[Gap]:
    name, start = terms.name, terms.origins["schema"]
    if not terms.spec.columns:
        message = "has no schema check, as it lists no columns. Add them with: tabvet infer --put"
        yield Gap(name, "schema", message, start)
    for kind, (rules, example) in _KINDS.items():
        if not any(rule.rule in rules for rule in terms.rules):
            yield Gap(name, kind, f"has no {kind} check. Add one such as {example}", start)
    for rule in terms.rules:
        where = terms.origins[rule.id]
        bounded = any(getattr(rule, option, None) is not None for option in _THRESHOLDS)
        if (bounded or rule.is_tolerant) and not (rule.why or "").strip():
            yield Gap(name, "why", f"{rule.id} has a threshold but no `why`", where, rule.id)
        if isinstance(rule, LearntRule) and not bounded and not contract.spec.keeps_history:
            message = f"{rule.id} needs `history: true` at the top of the contract"
            yield Gap(name, "history", message, where, rule.id)
