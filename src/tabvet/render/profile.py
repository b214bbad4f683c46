"""The profile for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from click import style, unstyle
from rich.cells import cell_len

from tabvet.model.values import counted, spell
from tabvet.profiling.results import ColumnProfile, Profile, Recommendation
from tabvet.render.numbers import ABOUT, AT_LEAST, brief, percent, rounded
from tabvet.render.wording import printable, quoted

_BLOCKS = "▁▂▃▄▅▆▇█"
_BARS = 12
_WIDEST_NAME = 32
_LEVEL_COLOURS = {"high": "red", "warning": "yellow", "info": "cyan"}
ESTIMATES = f"{ABOUT} is an estimate and {AT_LEAST} a lower bound. --exact computes them in full."


def text(profile: Profile) -> str:
    size = f"{counted(profile.rows, 'row')}, {counted(len(profile.columns), 'column')}"
    header = [dim(title) for title in ("column", "type", "missing", "distinct", "spread", "")]
    lines = [
        heading(profile.name, f"{profile.source}, {size}"),
        *(dim(f"  note  {note}") for note in profile.notes),
        "",
        *aligned(
            [header, *(_row(column, profile.rows) for column in profile.columns)], right=(2, 3)
        ),
        "",
        *_quality(profile),
        *recommendations(profile.recommendations),
    ]
    if has_estimates(profile):
        lines += ["", dim(ESTIMATES)]
    return "\n".join(lines).rstrip()


def has_estimates(profile: Profile) -> bool:
    by_hash = profile.score_method("duplicates") != "exact"
    return by_hash or any(column.is_estimated("distinct") for column in profile.columns)


def about(column: ColumnProfile, of: str, mark: str = ABOUT) -> str:
    return mark if column.is_estimated(of) else ""


def oddities(column: ColumnProfile) -> list[str]:
    """The counts that are worth a mention only when they are not zero."""
    counts = {
        f"not {column.type}": column.invalid,
        "NaN": column.nan,
        "infinite": column.infinite,
        "empty": column.empty,
    }
    found = [f"{count:,} {what}" for what, count in counts.items() if count]
    if column.outliers:
        found.append(about(column, "outliers") + counted(column.outliers, "outlier"))
    return found


def has_common_values(column: ColumnProfile) -> bool:
    """Whether the top values say more about the column than its shapes do."""
    top = column.top_values or ()
    return bool(top) and top[0].count > 1 and top[0].count * 200 >= column.count


def _row(column: ColumnProfile, rows: int) -> list[str]:
    name = printable(column.name)
    common = [each.count for each in column.top_values or ()] if has_common_values(column) else []
    counts = [each.count for each in column.histogram or ()] or common
    return [
        style(name if len(name) <= _WIDEST_NAME else name[: _WIDEST_NAME - 1] + "…", bold=True),
        dim(column.type or ""),
        style(percent(column.missing / rows), fg="yellow") if column.missing else dim("0"),
        "" if column.distinct is None else f"{about(column, 'distinct')}{column.distinct:,}",
        style(spark(counts), fg="blue"),
        "  ".join(filter(None, [_gist(column), ", ".join(dim(o) for o in oddities(column))])),
    ]


def _gist(column: ColumnProfile) -> str:
    if column.sensitive:
        return dim("sensitive")
    if column.quantiles:
        median = f", median {about(column, 'quantiles')}{rounded(column.quantiles['0.5'])}"
        return f"{brief(column.min)} to {brief(column.max)}" + median * (column.mean is not None)
    if has_common_values(column):
        mark = about(column, "top_values", AT_LEAST)
        return ", ".join(
            f"{_shown(each.value)} {mark}{percent(each.count / column.count)}"
            for each in (column.top_values or ())[: 3 if (column.max_length or 0) < 16 else 2]
        )
    if column.max_length is None:
        return ""
    lengths = " to ".join(map(str, dict.fromkeys([column.min_length, column.max_length])))
    usual = [each for each in (column.shapes or ())[:1] if 2 * each.count >= column.count]
    shaped = (
        f", {about(column, 'shapes')}{percent(each.count / column.count)} like {quoted(each.value)}"
        for each in usual
    )
    return f"length {lengths}" + "".join(shaped)


def _shown(value: object) -> str:
    if not isinstance(value, str):
        return spell(value)
    return quoted(value if len(value) <= 24 else value[:23] + "…")


def spark(counts: Sequence[int]) -> str:
    """A small histogram. An empty bin is blank, and no other is."""
    size = -(-len(counts) // _BARS) or 1
    merged = [sum(counts[at : at + size]) for at in range(0, len(counts), size)]
    return "".join(_BLOCKS[(8 * count - 1) // max(merged)] if count else " " for count in merged)


def _quality(profile: Profile) -> Iterator[str]:
    yield from aligned(
        [name, style(score, bold=True), dim(detail)] for name, score, detail in score_lines(profile)
    )
    for each in profile.duplicates.top[:5] if profile.duplicates else ():
        key = ", ".join(f"{name}={quoted(value) or '∅'}" for name, value in each.key.items())
        yield f"    {printable(key)}  {dim(counted(each.count, 'row'))}"


def score_lines(profile: Profile) -> Iterator[tuple[str, str, str]]:
    """Each of the table's scores: its name, its value, and what it rests on."""
    columns, repeats = profile.columns, profile.duplicates
    ages = [column.age_days for column in columns if column.age_days is not None]
    noun = "repeated key" if repeats and repeats.key else "repeated row"
    details = {
        "completeness": counted(sum(column.missing for column in columns), "missing cell"),
        "duplicates": counted(repeats.count if repeats else 0, noun),
        "outliers": counted(sum(column.outliers or 0 for column in columns), "outlier"),
        "timeliness": f"latest date {counted(min(ages, default=0), 'day')} old",
    }
    titles = {"duplicates": "uniqueness", "outliers": "within fences"}
    for name, score in profile.scores.items():
        mark = "" if profile.score_method(name) == "exact" else ABOUT
        yield titles.get(name, name), mark + percent(score), mark + details[name]


def recommendations(advice: Sequence[Recommendation], most: int = 10) -> Iterator[str]:
    if advice:
        yield ""
    for each in advice[:most]:
        level = style(f"{printable(each.level):<7}", fg=_LEVEL_COLOURS.get(each.level))
        yield f"  {level}  {printable(each.content)}"
    if advice[most:]:
        yield dim(f"  and {len(advice) - most:,} more, in the JSON and HTML reports")


def heading(title: str, detail: str) -> str:
    return style(printable(title), bold=True) + dim(f"  {detail}")


def dim(words: str) -> str:
    return style(printable(words), dim=True) if words else ""


def aligned(rows: Iterable[Sequence[str]], right: Sequence[int] = ()) -> Iterator[str]:
    """Styled cells in columns, indented."""
    table = [[(cell, cell_len(unstyle(cell))) for cell in row] for row in rows]
    widths = [max(size for _, size in column) for column in zip(*table, strict=True)]
    for row in table:
        pads = [" " * (width - size) for width, (_, size) in zip(widths, row, strict=True)]
        cells = (
            pad + cell if at in right else cell + pad
            for at, (pad, (cell, _)) in enumerate(zip(pads, row, strict=True))
        )
        yield ("  " + "  ".join(cells)).rstrip()
