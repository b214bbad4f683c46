"""A pack's report."""

from typing import Any

from markupsafe import Markup

from tabvet.packs.running import PackResult
from tabvet.render import pack as words
from tabvet.render.html.charts import chart
from tabvet.render.html.shell import fragment


def body(result: PackResult) -> Markup:
    charts = (chart(figure, result.measures) for figure in result.figures)
    return fragment(
        "pack.html",
        result=result,
        words=words,
        advice=words.advice(result),
        charts=list(filter(None, charts)),
    )


def compact(result: PackResult) -> dict[str, Any]:
    return {
        "title": result.name,
        "lead": words.summary(result),
        "header": ["metric", "of", "value"],
        "rows": [("", [each.label, each.subject, each.value]) for each in words.metrics(result)],
    }
