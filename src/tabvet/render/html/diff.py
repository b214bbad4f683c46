"""The comparison report."""

from typing import Any

from markupsafe import Markup

from tabvet.engines.shift import Bins, value_at
from tabvet.profiling.diff import ColumnDiff, Diff
from tabvet.render import diff as words
from tabvet.render.html.charts import chart_of
from tabvet.render.html.shell import fragment
from tabvet.render.numbers import rounded

_MOST_CHARTS, _MOST_BARS = 12, 16


def body(diff: Diff) -> Markup:
    moved = [c for c in words.shifted(diff) if c.bins and c.shift != "none"][:_MOST_CHARTS]
    cells, examples = (diff.rows.columns, diff.rows.examples) if diff.rows else ({}, ())
    bars = [{"column": name, "cells": count} for name, count in cells.items()][:_MOST_BARS]
    return fragment(
        "diff.html",
        diff=diff,
        words=words,
        charts=[_comparison(column) for column in moved],
        changed_cells=chart_of("Changed cells by column", "breakdown", bars) if bars[1:] else None,
        changed_columns=[name for name in cells if any(name in each.cells for each in examples)],
    )


def compact(diff: Diff) -> dict[str, Any]:
    return {
        "tone": words.verdict(diff),
        "title": words.verdict(diff).upper(),
        "lead": words.summary(diff),
        "header": ["", "where", "how"],
        "rows": [(row[0], row) for rows in words.sections(diff).values() for row in rows],
    }


def _comparison(column: ColumnDiff) -> Markup:
    assert column.bins
    rows = [
        {"values": label, "table": table, "share": count / sum(bins.counts)}
        for table, bins in zip("AB", column.bins, strict=True)
        for label, count in _bars(bins, column.type).items()
    ]
    return chart_of(column.name, "comparison", rows, unit="ratio")


def _bars(bins: Bins, type: str | None) -> dict[str, int]:
    if bins.cuts:
        cuts = [rounded(value_at(cut, type)) for cut in bins.cuts]
        labels = [*(f"≤ {cut}" for cut in cuts), f"> {cuts[-1]}"]
    else:
        labels = [*bins.values[:_MOST_BARS]]
        labels += ["(others)"] * (len(bins.counts) - len(labels))
    bars = dict.fromkeys(labels, 0)
    for label, count in zip(labels, bins.counts, strict=True):
        bars[label] += count
    return bars
