"""Figures as charts. Each intent has one drawing, written as an Apache ECharts option.

An option is plain data. A colour is the name of a CSS variable, which `charts.js` looks up.
"""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, datetime
from itertools import pairwise
from typing import Any, NamedTuple

from markupsafe import Markup

from tabvet.profiling.figures import Dim, Figures, Intent
from tabvet.profiling.saving import jsonable
from tabvet.render.html.shell import fragment, shown

Option = dict[str, Any]
_MOST_SLICES = 6
_TAILS = ("Other", "(others)")
_TABLE_ROWS = 200


class _Figure:
    """A figure of `profiling.figures`, with its rows spread into one series for each colour."""

    def __init__(
        self, figure: Mapping[str, Any], declared: Mapping[str, Mapping[str, Any]]
    ) -> None:
        self.types = [dim["type"] for dim in figure["dims"]]
        self.measures = [{"label": key, **declared.get(key, {})} for key in figure["measures"]]
        depth = len(self.types)
        self.rows = [
            (["(missing)" if cell is None else shown(cell) for cell in row[:depth]], row[depth:])
            for row in figure["rows"]
        ]
        self.series: dict[str, dict[str, Any]] = {}
        for (first, *others), values in self.rows:
            for measure, value in zip(self.measures, values, strict=True):
                name = others + [measure["label"]] * (not others or len(values) > 1)
                self.series.setdefault(" · ".join(name), {})[first] = value
        self.labels = list(dict.fromkeys(dims[0] for dims, _ in self.rows))
        if self.types[0] == "temporal":
            self.labels.sort(key=lambda label: (len(label) if label.isdigit() else 0, label))

    @property
    def unit(self) -> str | None:
        units = {measure.get("unit") for measure in self.measures}
        return units.pop() if len(units) == 1 else None

    def ranked(self) -> list[str]:
        """The largest first, unless the labels have an order of their own."""
        if self.types[0] != "nominal":
            return self.labels
        sizes = {x: sum(_number(s.get(x)) for s in self.series.values()) for x in self.labels}
        return sorted(self.labels, key=lambda label: (label in _TAILS, -sizes[label]))

    def axis(self, **more: Any) -> Option:
        """The axis of values. Shares stop at the whole."""
        most = max(_number(value) for _, values in self.rows for value in values)
        whole = self.unit == "ratio" and 0.75 < most <= 1
        return {"type": "value", "splitNumber": 4, **more} | ({"max": 1} if whole else {})

    def drawn(self, type: str, labels: Sequence[str], **style: Any) -> list[Option]:
        return [
            {"type": type, "name": name, "data": [values.get(label) for label in labels], **style}
            for name, values in self.series.items()
        ]

    def levels(self, axis: str) -> Option:
        """An empty series that carries the lines at the measures' `target` and `warn`."""
        lines = [
            {"name": level, axis: measure[level], "lineStyle": {"color": colour}}
            for measure in self.measures
            for level, colour in (("target", "--pass"), ("warn", "--warn"))
            if measure.get(level) is not None
        ]
        label = {"formatter": "{b}", "color": "--muted", "position": "insideEndTop"}
        marks = {"data": lines, "symbol": "none", "silent": True, "label": label}
        return {"type": "line", "data": [], "markLine": marks}


def _number(value: object) -> float:
    return value if isinstance(value, int | float) else 0


def _grid(x: Option, y: Option, series: Iterable[Option], **more: Any) -> Option:
    series = list(series)
    named = [each["name"] for each in series if "name" in each]
    legend = {"legend": {"type": "scroll", "top": 0, "left": 0, "data": named}} if named[1:] else {}
    grid = {"left": 2, "right": 16, "top": 36 if legend else 14, "bottom": 24}
    tooltip = {"trigger": "axis"}
    return {
        "grid": grid,
        "xAxis": x,
        "yAxis": y,
        "series": series,
        "tooltip": tooltip,
        **legend,
    } | more


def _categories(labels: Sequence[str], **more: Any) -> Option:
    return {"type": "category", "data": labels, **more}


def _bars_across(figure: _Figure, **style: Any) -> Option:
    labels = figure.ranked()
    names = {"width": 150, "overflow": "truncate", "color": "--ink"}
    bars = figure.drawn("bar", labels, barMaxWidth=16, barGap="10%", **style)
    if len(bars) == 1:
        bars[0]["label"] = {"show": True, "position": "right", "color": "--muted"}
        if figure.measures[0].get("direction") == "lower_is_better":
            bars[0]["itemStyle"] = {"color": "--series-bad"}
    option = _grid(
        {"type": "value", "splitNumber": 3} if style else figure.axis(splitNumber=3),
        _categories(labels, inverse=True, axisLabel=names),
        [*bars, figure.levels("xAxis")],
    )
    option["grid"]["right"] = 56
    return option | {"height": min(60 + len(labels) * (12 + 11 * (1 if style else len(bars))), 900)}


def _composition(figure: _Figure) -> Option:
    if len(figure.series) > 1 or len(figure.labels) > _MOST_SLICES:
        return _bars_across(figure, stack="whole")
    [values] = figure.series.values()
    ring = {
        "type": "pie",
        "radius": ["38%", "62%"],
        "data": [{"name": label, "value": values[label]} for label in figure.ranked()],
        "label": {"formatter": "{b}\n{d}%", "color": "--ink", "lineHeight": 15},
        "labelLine": {"length": 8, "length2": 6},
        "percentPrecision": 1,
        "itemStyle": {"borderColor": "--card", "borderWidth": 2},
    }
    return {"series": [ring], "tooltip": {"trigger": "item"}}


def _bars_up(figure: _Figure, **style: Any) -> Option:
    bars = [*figure.drawn("bar", figure.labels, **style), figure.levels("yAxis")]
    return _grid(_categories(figure.labels), figure.axis(), bars)


def _comparison(figure: _Figure) -> Option:
    """An axis may skip labels that have an order. Many names need a line each."""
    crowded = (
        figure.types[0] == "nominal" and len(figure.labels) * max(map(len, figure.labels)) > 40
    )
    return _bars_across(figure) if crowded else _bars_up(figure, barMaxWidth=36, barGap="8%")


def _trend(figure: _Figure) -> Option:
    lines = figure.drawn("line", figure.labels, showSymbol=len(figure.labels) < 40)
    axis = _categories(figure.labels, boundaryGap=False)
    if figure.types[0] == "temporal" and all(map(_is_moment, figure.labels)):
        axis = {"type": "time"}
        for line, values in zip(lines, figure.series.values(), strict=True):
            line["data"] = [[label, values[label]] for label in figure.labels if label in values]
    return _grid(axis, figure.axis(scale=True), [*lines, figure.levels("yAxis")])


def _is_moment(label: str) -> bool:
    try:
        return "-" in label and bool(datetime.fromisoformat(label))
    except ValueError:
        return False


def _matrix(figure: _Figure) -> Option:
    down = {label: at for at, label in enumerate(figure.labels)}
    cells = [
        [across, down[label], value]
        for across, values in enumerate(figure.series.values())
        for label, value in values.items()
    ]
    values = [_number(value) for _, _, value in cells]
    low, high = min(*values, 0), max(*values, 0)
    colours = ["--card", "--series-1"]
    if low < 0:
        low, high, colours = min(low, -high), max(high, -low), ["--series-2", *colours]
    scale = {"min": low, "max": high or 1, "inRange": {"color": colours}, "orient": "horizontal"}
    heat = {
        "type": "heatmap",
        "data": cells,
        "itemStyle": {"borderColor": "--card", "borderWidth": 2},
    }
    option = _grid(
        _categories(list(figure.series)),
        _categories(figure.labels, inverse=True),
        [heat],
        visualMap=scale | {"left": "center", "bottom": 0, "itemWidth": 10, "text": [high, low]},
        tooltip={"trigger": "item"},
        height=min(130 + 26 * len(down), 900),
    )
    option["grid"]["bottom"] = 64
    return option


def _flow(figure: _Figure) -> Option:
    """A label is a node of its own at each stage, so that a flow back is no cycle."""
    links: dict[tuple[str, str], float] = {}
    for labels, values in figure.rows:
        stages = labels if labels[1:] else [figure.measures[0]["label"], *labels]
        for link in pairwise(label + "\u200b" * stage for stage, label in enumerate(stages)):
            links[link] = links.get(link, 0) + max(_number(values[0]), 0)
    nodes = dict.fromkeys(node for link in links for node in link)
    sankey = {
        "type": "sankey",
        "data": [
            {"name": node, "itemStyle": {"color": f"--series-{at % 8 + 1}"}}
            for at, node in enumerate(nodes)
        ],
        "links": [{"source": a, "target": b, "value": value} for (a, b), value in links.items()],
        "label": {"color": "--ink", "width": 84, "overflow": "truncate"},
        "lineStyle": {"color": "source", "opacity": 0.25},
        "draggable": False,
        "nodeWidth": 10,
    } | {"left": 2, "right": 92, "top": 10, "bottom": 10}
    return {"series": [sankey], "tooltip": {"trigger": "item"}, "height": 320}


_DRAWINGS: dict[str, Callable[[_Figure], Option]] = {
    "breakdown": _bars_across,
    "composition": _composition,
    "distribution": lambda figure: _bars_up(figure, barCategoryGap="8%", barGap=0),
    "trend": _trend,
    "comparison": _comparison,
    "matrix": _matrix,
    "flow": _flow,
}


def chart(figure: Mapping[str, Any], measures: Mapping[str, Mapping[str, Any]]) -> Markup:
    """A figure's chart, with its numbers in a table beneath. A raw figure has none."""
    if figure["intent"] not in _DRAWINGS:
        return Markup()
    read = _Figure(figure, measures)
    option = _DRAWINGS[figure["intent"]](read) if read.rows else None
    header = [dim["name"] for dim in figure["dims"]] + [each["label"] for each in read.measures]
    notes = [each["description"] for each in read.measures if each.get("description")]
    notes += [f"Only the first {len(read.rows):,} rows are shown."] * figure["truncated"]
    title = figure["title"] or figure["key"]
    return _framed(title, option, read.unit, header, figure["rows"], notes)


class Point(NamedTuple):
    """A value in time, the band that was expected for it, if any, and whether it was flagged."""

    at: datetime | date
    value: float | None
    low: float | None = None
    high: float | None = None
    flagged: bool = False


def trend_chart(title: str, points: Sequence[Point], unit: str | None = None) -> Markup:
    """A line through the points, in their expected band. The unit `ratio` shows percentages."""
    unlined = {"type": "line", "lineStyle": {"opacity": 0}, "tooltip": {"show": False}}
    band = unlined | {"stack": "band", "stackStrategy": "all", "symbol": "none", "silent": True}
    widths = [[p.at, None if p.low is None or p.high is None else p.high - p.low] for p in points]
    line = {"type": "line", "name": title, "showSymbol": len(points) < 40}
    flagged = [[p.at, p.value] for p in points if p.flagged]
    series: list[Option] = [
        band | {"data": [[p.at, p.low] for p in points]},
        band | {"data": widths, "areaStyle": {"color": "--series-1", "opacity": 0.14}},
        line | {"data": [[p.at, p.value] for p in points], "itemStyle": {"color": "--series-1"}},
        unlined | {"data": flagged, "symbolSize": 9, "itemStyle": {"color": "--fail"}},
    ]
    option = _grid({"type": "time"}, {"type": "value", "scale": True, "splitNumber": 3}, series)
    header = ["time", "value", "expected from", "to"]
    rows = [point[:4] for point in reversed(points)]
    return _framed(title, option if points else None, unit, header, rows, [])


def _framed(
    title: str,
    option: Option | None,
    unit: str | None,
    header: Sequence[str],
    rows: Sequence[Sequence[Any]],
    notes: Sequence[str],
) -> Markup:
    written = option and json.dumps(jsonable(option), ensure_ascii=False, separators=(",", ":"))
    table = {"header": header, "rows": rows[:_TABLE_ROWS], "more": len(rows[_TABLE_ROWS:])}
    return fragment("chart.html", title=title, option=written, unit=unit, notes=notes, **table)


def chart_of(
    title: str, intent: Intent, rows: list[dict[str, Any]], *, ordered: bool = False, **measure: Any
) -> Markup:
    """Declare and draw a figure whose last column is its measure, and the others its dims."""
    *names, key = rows[0]
    figures = Figures()
    figures.declare_measure(key, **measure)
    dims: list[Dim] = [(name, "ordinal" if ordered else "nominal") for name in names]
    figure = figures.add(title, intent=intent, frame=rows, dims=dims, measures=[key])
    return chart(figure, figures.measures)
