"""A pack's result for a terminal."""

import json
from typing import Any, NamedTuple

from click import style

from tabvet.model.values import counted
from tabvet.packs.running import PackResult
from tabvet.profiling.results import Recommendation
from tabvet.render.numbers import ABOUT, percent, rounded
from tabvet.render.profile import aligned, dim, heading, recommendations
from tabvet.render.wording import printable

_MOST_METRICS, _LONGEST_VALUE = 40, 80


class Shown(NamedTuple):
    label: str
    perimeter: str
    subject: str
    value: str


def text(result: PackResult) -> str:
    listed = sorted(metrics(result), key=lambda each: each.perimeter != "dataset")
    rows = (
        [printable(each.label), dim(each.subject), style(printable(each.value), bold=True)]
        for each in listed[:_MOST_METRICS]
    )
    more = len(listed[_MOST_METRICS:])
    lines = [heading(result.name, result.source), "", *aligned(rows)]
    lines += [dim(f"  and {more:,} more, in the JSON and HTML reports")] * bool(more)
    return "\n".join([*lines, *recommendations(advice(result)), "", summary(result)])


def summary(result: PackResult) -> str:
    counts = {"metric": metrics(result), "recommendation": advice(result), "figure": result.figures}
    return ", ".join(counted(len(items), noun) for noun, items in counts.items())


def metrics(result: PackResult) -> list[Shown]:
    """A `<key>_method` is not listed: it marks its metric as an estimate."""
    values = {
        (m["key"], m["scope"]["perimeter"], str(m["scope"]["value"])): m["value"]
        for m in result.metrics
    }
    shown = []
    for (key, *scope), value in values.items():
        if key.endswith("_method") and (key.removesuffix("_method"), *scope) in values:
            continue
        measure = result.measures.get(key, {})
        mark = ABOUT * (values.get((f"{key}_method", scope[0], scope[1]), "exact") != "exact")
        label = measure.get("label") or key.replace("_", " ")
        shown.append(Shown(label, scope[0], scope[1], mark + _value(value, measure.get("unit"))))
    return shown


def advice(result: PackResult) -> list[Recommendation]:
    return [
        Recommendation(each.get("type", ""), each.get("level", "info"), each["content"], {})
        for each in result.recommendations
    ]


def _value(value: Any, unit: str | None) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return percent(value) if unit == "ratio" else f"{rounded(value)} {unit or ''}".rstrip()
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return written if len(written) <= _LONGEST_VALUE else written[: _LONGEST_VALUE - 1] + "…"
