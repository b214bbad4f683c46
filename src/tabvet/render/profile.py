"""The profile for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from click import style, unstyle
from rich.cells import cell_len

from tabvet.model.values import brief, counted, shortened, spell
from tabvet.profiling.results import ColumnProfile, Profile, Recommendation
from tabvet.render.numbers import ABOUT, AT_LEAST, percent, rounded
from tabvet.render.wording import printable, quoted

_BLOCKS = "▁▂▃▄▅▆▇█"
_BARS = 12
_WIDEST_NAME = 32
_LEVEL_COLOURS = {"high": "red", "warning": "yellow", "info": "cyan"}
HEADER = ("column", "type", "missing", "distinct", "spread", "values")
ESTIMATES = f"{ABOUT} is an estimate and {AT_LEAST} a lower bound. --exact computes them in full."


def text(profile: Profile) -> str:
    rows = [_styled(cells(column, profile.rows)) for column in profile.columns]
    lines = [
        heading(profile.name, f"{profile.source}, {size(profile)}"),
        *(dim(f"  note  {note}") for note in profile.notes),
        "",
        *aligned([[*map(dim, HEADER)], *rows], right=(2, 3)),
        "",
        *_quality(profile),
        *recommendations(profile.recommendations),
    ]
    if has_estimates(profile):
        lines += ["", dim(ESTIMATES)]
    return "\n".join(lines).rstrip()


def size(profile: Profile) -> str:
    return f"{counted(profile.rows, 'row')}, {counted(len(profile.columns), 'column')}"


def has_estimates(profile: Profile) -> bool:
    return any(column.is_estimated("distinct") for column in profile.columns)


def about(column: ColumnProfile, of: str, mark: str = ABOUT) -> str:
    return mark if column.is_estimated(of) else ""


def odd_counts(column: ColumnProfile) -> dict[str, int]:
    """The counts that are worth a mention only when they are not zero."""
    counts = {"NaN": column.nan, "infinite": column.infinite, "empty": column.empty}
    return {what: n for what, n in {f"not {column.type}": column.invalid, **counts}.items() if n}


def lengths(column: ColumnProfile) -> str:
    return " to ".join(map(str, dict.fromkeys([column.min_length, column.max_length])))


def has_common_values(column: ColumnProfile) -> bool:
    """Whether the top values say more about the column than its shapes do."""
    top = column.top_values or ()
    return bool(top) and (column.distinct == len(top) or top[0].count >= max(column.count / 50, 2))


def cells(column: ColumnProfile, rows: int) -> list[str]:
    """A column's line under `HEADER`."""
    common = column.top_values if has_common_values(column) else None
    counts = [each.count for each in column.histogram or ()] or [e.count for e in common or ()]
    odd = [f"{count:,} {what}" for what, count in odd_counts(column).items()]
    if column.outliers:
        odd.append(about(column, "outliers") + counted(column.outliers, "outlier"))
    return [
        printable(column.name),
        column.type or "",
        percent(column.missing / rows) if column.missing else "0",
        "" if column.distinct is None else f"{about(column, 'distinct')}{column.distinct:,}",
        spark(counts)
        + about(column, "histogram" if column.histogram else "top_values") * bool(counts),
        "; ".join(filter(None, [gist(column), *odd])),
    ]


def _styled(line: Sequence[str]) -> list[str]:
    name, type, missing, distinct, spread, values = line
    return [
        style(shortened(name, _WIDEST_NAME), bold=True),
        dim(type),
        dim(missing) if missing == "0" else style(missing, fg="yellow"),
        distinct,
        style(spread, fg="blue"),
        values,
    ]


def gist(column: ColumnProfile) -> str:
    """What the values are like, in a phrase."""
    if column.sensitive:
        return "sensitive"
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
    usual = [each for each in (column.shapes or ())[:1] if 2 * each.count >= column.count]
    shaped = (
        f", {about(column, 'shapes')}{percent(each.count / column.count)} like {quoted(each.value)}"
        for each in usual
    )
    return f"length {lengths(column)}" + "".join(shaped)


def _shown(value: object) -> str:
    if not isinstance(value, str):
        return spell(value)
    return quoted(shortened(value, 24))


def spark(counts: Sequence[int]) -> str:
    """A small histogram. An empty bin is blank, and no other is."""
    step = -(-len(counts) // _BARS) or 1
    merged = [sum(counts[at : at + step]) for at in range(0, len(counts), step)]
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
    widths = [max(n for _, n in column) for column in zip(*table, strict=True)]
    for row in table:
        pads = [" " * (width - n) for width, (_, n) in zip(widths, row, strict=True)]
        padded = (
            pad + cell if at in right else cell + pad
            for at, (pad, (cell, _)) in enumerate(zip(pads, row, strict=True))
        )
        yield ("  " + "  ".join(padded)).rstrip()
