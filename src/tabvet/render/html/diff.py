"""The comparison report."""

from itertools import accumulate
from typing import Any

from markupsafe import Markup

from tabvet.engines.shift import Bins, value_at
from tabvet.profiling.diff import ColumnDiff, Diff
from tabvet.render import diff as words
from tabvet.render.html.charts import chart_of
from tabvet.render.html.shell import fragment
from tabvet.render.numbers import rounded

_MOST_CHARTS, _MOST_BARS, _MOST_CATEGORIES = 12, 16, 7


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
    labels = _labels(column.bins, column.type)
    rows = []
    for table, bins in zip("AB", column.bins, strict=True):
        shares = dict.fromkeys(labels, 0.0)
        for label, count in zip(labels, bins.counts, strict=True):
            shares[label] += count / sum(bins.counts)
        rows += [{"values": name, "table": table, "share": share} for name, share in shares.items()]
    occupied = {row["values"] for row in rows if row["share"]}
    rows = [row for row in rows if row["values"] in occupied]
    ordered = bool(column.bins[0].cuts)
    return chart_of(column.name, "comparison", rows, ordered=ordered, unit="ratio")


def _labels(pair: tuple[Bins, Bins], type: str | None) -> list[str]:
    """A bar's label for each bin. Small bins share one, and ordered ones come to tenths of A."""
    before, after = pair
    if not before.cuts:
        sizes = {
            v: a + b for v, a, b in zip(before.values, before.counts, after.counts, strict=False)
        }
        largest = sorted(sizes, key=lambda value: -sizes[value])[:_MOST_CATEGORIES]
        return [value if value in largest else "(others)" for value in sizes] + ["(others)"]
    labels: list[str] = []
    start, last, total = 0, before.cuts[0], sum(before.counts)
    for at, (cut, below) in enumerate(zip(before.cuts, accumulate(before.counts), strict=False)):
        if min(below - start, total - below) >= 0.08 * total or (
            not labels and cut == before.cuts[-1]
        ):
            labels += [f"≤ {rounded(value_at(cut, type))}"] * (at + 1 - len(labels))
            start, last = below, cut
    return labels + [f"> {rounded(value_at(last, type))}"] * (len(before.counts) - len(labels))
