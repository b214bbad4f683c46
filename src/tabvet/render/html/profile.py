"""The profile report: scores, recommendations, and a card for each column."""

from typing import Any

from markupsafe import Markup

from tabvet.model.values import counted
from tabvet.profiling.results import Bin, ColumnProfile, Profile
from tabvet.render import profile as words
from tabvet.render.html.charts import chart_of
from tabvet.render.html.shell import fragment, shown
from tabvet.render.numbers import ABOUT, percent, rounded

_FEW_VALUES = 5
_QUANTILES = {"0.05": "5%", "0.25": "25%", "0.5": "median", "0.75": "75%", "0.95": "95%"}


def body(profile: Profile) -> Markup:
    advised = {each.type for each in profile.recommendations}
    scores = zip(profile.scores, words.score_lines(profile), strict=True)
    advice = counted(len(profile.recommendations), "recommendation")
    return fragment(
        "profile.html",
        profile=profile,
        words=words,
        lead=f"{words.size(profile)}, {advice}",
        tiles=[(*line, _tone(profile.scores[score], score in advised)) for score, line in scores],
        columns=[(c, _facts(c, profile.rows), _histogram(c)) for c in profile.columns],
    )


def compact(profile: Profile) -> dict[str, Any]:
    scores = [f"{name} {score}" for name, score, _ in words.score_lines(profile)]
    return {
        "title": profile.name,
        "lead": ", ".join([words.size(profile), *scores]),
        "header": words.HEADER,
        "rows": [("", words.cells(column, profile.rows)) for column in profile.columns],
        "footnote": words.ESTIMATES if words.has_estimates(profile) else "",
    }


def _tone(score: float, advised: bool) -> str:
    return "pass" if not advised else "fail" if score < 0.5 else "warn" if score < 0.95 else ""


def _facts(column: ColumnProfile, rows: int) -> dict[str, str]:
    facts = {"values": f"{column.count:,}", "missing": f"{column.missing:,}"}
    if column.missing:
        facts["missing"] += f" ({percent(column.missing / rows)})"
    if column.distinct is not None:
        facts["distinct"] = f"{words.about(column, 'distinct')}{column.distinct:,}"
    if column.mean is not None:
        facts |= {"mean": rounded(column.mean), "std": rounded(column.std)}
    counts = {"zeros": column.zeros, "negative": column.negatives} | words.odd_counts(column)
    facts |= {name: f"{count:,}" for name, count in counts.items() if count}
    if column.outliers is not None:
        facts["outliers"] = f"{words.about(column, 'outliers')}{column.outliers:,}"
    if column.max_length is not None:
        facts["length"] = words.lengths(column)
        facts["mean length"] = rounded(column.mean_length)
    if column.quantiles:
        mark, named = words.about(column, "quantiles"), _QUANTILES
        named = named if column.mean is not None else {"0.5": "median"}
        facts["min"] = shown(column.min)
        facts |= {name: mark + rounded(column.quantiles[q]) for q, name in named.items()}
        facts["max"] = shown(column.max)
    if column.age_days is not None:
        facts["age"] = counted(column.age_days, "day")
    return facts


def _histogram(column: ColumnProfile) -> Markup | None:
    """A few distinct values are better listed."""
    bins = column.histogram
    if not bins or ((column.distinct or 0) <= _FEW_VALUES and column.top_values):
        return None
    labels = [_label(each, column.type) for each in bins]
    if len(set(labels)) < len(labels):
        labels = [f"{each.low} to {each.high}" for each in bins]
    rows = [{"from": label, "rows": each.count} for label, each in zip(labels, bins, strict=True)]
    title = (
        f"Distribution ({ABOUT} estimated)" if column.is_estimated("histogram") else "Distribution"
    )
    return chart_of(title, "distribution", rows, ordered=True)


def _label(bin: Bin, type: str | None) -> str:
    if type in ("date", "datetime", "time"):
        return rounded(bin.low).removesuffix(" 00:00:00" if type == "datetime" else "")
    if type == "int" and bin.high - bin.low == 1:
        return rounded(bin.low)
    return f"{rounded(bin.low)} – {rounded(bin.high)}"
