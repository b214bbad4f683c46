"""History for a terminal, and as a page."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from click import style

from tabvet.model.runs import DETAILED_RUNS
from tabvet.model.values import counted, listed
from tabvet.monitoring.trends import Entry, History, TableHistory
from tabvet.render.terminal import COLOURS
from tabvet.render.wording import printable

if TYPE_CHECKING:
    from markupsafe import Markup

_LISTED_RUNS, _TREND_RUNS, _MOST_TRENDS = 14, 40, 24
_BARS = "▁▂▃▄▅▆▇█"
_TRENDS = ("missing", "mean", "distinct")


def text(history: History) -> str:
    return "\n\n".join("\n".join(_table(table)) for table in history.tables)


def _table(table: TableHistory) -> Iterator[str]:
    name = style(printable(table.name), bold=True)
    if not table.runs:
        yield f"{name}  no runs yet. Record one with: tabvet check"
        return
    latest_runs = table.runs[-_LISTED_RUNS:]
    latest = f", the latest {len(latest_runs)} listed" if len(latest_runs) < table.total else ""
    yield name + style(f"  {counted(table.total, 'run')}{latest}", dim=True)
    rows = [("time (UTC)", "outcome", "rows", "expected", ""), *map(_row, latest_runs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for entry, (at, outcome, size, band, failing) in zip([None, *latest_runs], rows, strict=True):
        colour = COLOURS[entry.outcome] if entry and entry.outcome else None
        cells = (
            at.ljust(widths[0]),
            style(outcome.ljust(widths[1]), fg=colour),
            style(size.rjust(widths[2]), fg="red" if entry and entry.unusual else None),
            band.ljust(widths[3] if failing else 0),
            printable(failing),
        )
        line = "  " + "  ".join(filter(None, cells))
        yield line if entry else style(line, dim=True)
    trends = trends_of(table).items()
    width = max((len(label) for label, _ in trends), default=0)
    yield from [""] * bool(trends)
    for label, series in trends:
        values = [value for _, value in series[-_TREND_RUNS:]]
        span = f"{_figure(label, min(values))} to {_figure(label, max(values))}"
        yield f"  {printable(label):<{width}}  {_sparkline(values)}  {style(span, dim=True)}"


def _row(entry: Entry) -> tuple[str, ...]:
    size = "" if entry.rows is None else f"{entry.rows:,}"
    band = f"{entry.band.low:,} to {entry.band.high:,}" if entry.band else ""
    return f"{entry.at:%F %H:%M}", entry.outcome or "backfill", size, band, _failing(entry)


def _failing(entry: Entry) -> str:
    return listed([c.id for c in entry.checks if c.outcome in ("fail", "warn", "error")], 3)


def trends_of(table: TableHistory) -> dict[str, list[tuple[Entry, float]]]:
    """The row counts, and those of the columns' main statistics that have moved."""
    series: dict[str, list[tuple[Entry, float]]] = {}
    runs = [entry for entry in table.runs if not (table.accumulates and entry.backfilled)]
    for label, entries in {"rows": runs, **table.slices}.items():
        label = label if label.startswith("rows") else f"rows, {label}"
        series[label] = [(entry, entry.rows) for entry in entries if entry.rows is not None]
    for entry in max([runs, *table.slices.values()], key=_detailed):
        for column, numbers in entry.columns.items():
            for name in _TRENDS:
                # Of a column that is mostly distinct, that count only echoes the rows.
                echoes = "mean" in numbers or 2 * numbers.get("distinct", 0) > (entry.rows or 0)
                if name in numbers and not (name == "distinct" and (echoes or not entry.rows)):
                    series.setdefault(f"{name} of {column}", []).append((entry, numbers[name]))
    moved = [
        (label, points)
        for label, points in series.items()
        if len({value for _, value in points[-_TREND_RUNS:]}) > 1
        or (label.startswith("rows") and points[1:])
    ]
    return dict(moved[:_MOST_TRENDS])


def _detailed(entries: Sequence[Entry]) -> int:
    return sum(bool(entry.columns) for entry in entries)


def _sparkline(values: Sequence[float]) -> str:
    low, span = min(values), max(values) - min(values)
    steps = (round((value - low) / span * 7) if span else 3 for value in values)
    return "".join(_BARS[step] for step in steps)


def _figure(label: str, value: float) -> str:
    if label.startswith("missing"):
        return f"{value:.1%}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def html(history: History) -> str:
    from tabvet.render.html.shell import page

    names = ", ".join(table.name for table in history.tables)
    return page(f"History of {names}", body(history), "history")


def body(history: History) -> "Markup":
    """What goes inside `<main>`."""
    from markupsafe import Markup

    from tabvet.render.html.charts import Point, trend_chart
    from tabvet.render.html.shell import environment

    def chart(label: str, series: Sequence[tuple[Entry, float]]) -> Markup:
        points = [
            Point(entry.at, value, entry.band.low, entry.band.high, entry.unusual)
            if entry.band and label.startswith("rows")
            else Point(entry.at, value)
            for entry, value in series[-DETAILED_RUNS:]
        ]
        return trend_chart(label, points, "ratio" if label.startswith("missing") else None)

    charts = {
        table.name: {label: chart(label, series) for label, series in trends_of(table).items()}
        for table in history.tables
    }
    template = environment(Path(__file__).with_name("templates")).get_template("history.html")
    return Markup(template.render(history=history, charts=charts, row=_row, most=DETAILED_RUNS))
