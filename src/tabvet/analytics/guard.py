"""Refusing a plan that the streaming engine would run by loading the table."""

import re
from collections import defaultdict
from typing import TypeAlias

import polars as pl

from tabvet.model.errors import TabvetError

Frame: TypeAlias = pl.LazyFrame | pl.DataFrame

# Polars says which steps fall back to its in-memory engine only in the colours of its plan graph.
_FALLBACK_COLOUR = 'fillcolor="0.0 0.3 1.0"'
_NODE = re.compile(r'^(\d+) \[label="((?:[^"\\]|\\.)*)"([^\]]*)\];', re.MULTILINE | re.DOTALL)
_EDGE = re.compile(r"^(\d+) -> (\d+)", re.MULTILINE)
_BOUNDED = ("reduce", "top-k", "bottom-k", "slice", "negative-slice", "input-independent")


class StreamingCollectError(TabvetError, RuntimeError):
    """A plan has a step that Polars can only run with all of its input in memory."""


def streamable(plan: Frame) -> pl.LazyFrame:
    """The plan, unless one of its steps would hold an unbounded input in memory."""
    lazy = plan.lazy()
    graph = lazy.show_graph(engine="streaming", plan_stage="physical", raw_output=True, show=False)
    if not graph or _FALLBACK_COLOUR not in graph:
        return lazy
    nodes = {number: (label, style) for number, label, style in _NODE.findall(graph)}
    inputs = defaultdict(list)
    for source, target in _EDGE.findall(graph):
        inputs[target].append(source)

    def bounded(node: str) -> bool:
        feeds = inputs[node]
        return nodes[node][0].startswith(_BOUNDED) or (bool(feeds) and all(map(bounded, feeds)))

    for number, (label, style) in nodes.items():
        if _FALLBACK_COLOUR in style and not bounded(number):
            words = re.sub(r"_POLARS_TMP\w+ = ", "", label.replace("\\n", "\n")).replace("\\", "")
            step = " ".join(words.partition("\n")[2].split())[:120]
            raise StreamingCollectError(
                f"this step would load the whole table: {step}. Use a streaming form, such as "
                "analytics.quantiles for a median, or collect the frame yourself."
            )
    return lazy
