"""A pack's result for a terminal."""

import json
from typing import Any, NamedTuple

from click import style

from tabvet.model.values import counted, shortened
from tabvet.packs.running import PackResult
from tabvet.profiling.results import Recommendation, worst_first
from tabvet.render.numbers import ABOUT, percent, rounded
from tabvet.render.profile import aligned, dim, heading, recommendations
from tabvet.render.wording import printable

_MOST_ROWS, _LONGEST_VALUE = 40, 80


class Shown(NamedTuple):
    label: str
    perimeter: str
    subject: str
    value: str


def text(result: PackResult) -> str:
    whole = [[printable(m.label), style(printable(m.value), bold=True)] for m in of_table(result)]
    header, rows = of_parts(result)
    parts = [[*map(dim, header)], *([*map(printable, row)] for row in rows[:_MOST_ROWS])]
    lines = [heading(result.name, result.source), "", *aligned(whole)]
    lines += ["", *aligned(parts, right=range(1, len(header)))] if rows else []
    if more := len(rows[_MOST_ROWS:]):
        lines.append(dim(f"  and {more:,} more, in the JSON and HTML reports"))
    return "\n".join([*lines, *recommendations(advice(result)), "", summary(result)])


def of_table(result: PackResult) -> list[Shown]:
    return [each for each in metrics(result) if each.perimeter == "dataset"]


def of_parts(result: PackResult) -> tuple[list[str], list[list[str]]]:
    """The other metrics as a table: a row for each column or other scope."""
    parts = [each for each in metrics(result) if each.perimeter != "dataset"]
    labels = list(dict.fromkeys(each.label for each in parts))
    cells = {(each.subject, each.label): each.value for each in parts}
    subjects = dict.fromkeys(each.subject for each in parts)
    rows = [
        [subject, *(cells.get((subject, label), "") for label in labels)] for subject in subjects
    ]
    return [" or ".join(dict.fromkeys(each.perimeter for each in parts)), *labels], rows


def summary(result: PackResult) -> str:
    counts = (len(metrics(result)), len(advice(result)), len(result.figures))
    return ", ".join(map(counted, counts, ("metric", "recommendation", "figure")))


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
    return worst_first(
        Recommendation(each.get("type", ""), each.get("level", "info"), each["content"], {})
        for each in result.recommendations
    )


def _value(value: Any, unit: str | None) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return percent(value) if unit == "ratio" else f"{rounded(value)} {unit or ''}".rstrip()
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return counted(len(value), "item")
    written = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return shortened(written, _LONGEST_VALUE)
