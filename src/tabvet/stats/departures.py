"""How a table's statistics depart from its own past.

Each statistic is moved to a scale on which its noise is even. Its band is the widest of three:
what its past says, what chance does to a batch of this size, and the least change worth a look.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from tabvet.model.runs import Snapshot, Summary, Tally
from tabvet.stats import bands
from tabvet.stats.bands import FEWEST_POINTS, Band, Point

FALSE_ALARMS = 0.01  # the share of normal runs with an alarm, over all of their tests

_LABELS = {
    "missing": "the missing share",
    "unfit": "the share that does not fit the type",
    "zero": "the share of zeros",
    "magnitude": "the typical size",
    "length": "the mean length",
    "variety": "the number of distinct values in a sample",
    "distinct": "the number of distinct values",
}
_KINDS = {"categories": "value", "shapes": "shape"}
_WATCHED_SHARES = 6  # of a column's commonest categories or shapes
_FAR = 20  # past ranges beyond the past range, for a minimum or maximum


class Departure(NamedTuple):
    column: str
    phrase: str


class Comparison(NamedTuple):
    departures: list[Departure]
    tests: int
    known: int  # the most earlier runs that any statistic has


class _Series(NamedTuple):
    """One column now, and in the earlier runs that had it: each as its rows and its summary."""

    now: tuple[int, Summary]
    past: dict[float, tuple[int, Summary]]
    seconds: float

    def points(self, read: Callable[[int, Summary], float | None]) -> list[Point]:
        values = ((at, read(*then)) for at, then in self.past.items())
        return [Point(at, value) for at, value in values if value is not None]

    def typical(self, name: str) -> float:
        """A generous reading of a spread: its upper quartile."""
        values = sorted(summary.numbers.get(name, 0) for _, summary in self.past.values())
        return values[len(values) * 3 // 4] if values else 0


class _Test(NamedTuple):
    known: int
    judge: Callable[[float, float], str | None]  # a phrase, from a false-alarm rate and a width


def compare(
    now: Snapshot, earlier: Sequence[Snapshot], names: Sequence[str], of: str | None, width: float
) -> Comparison:
    """`of` is the one statistic to test, or None for all that are worth testing unasked."""
    by_time, seconds = {each.at.timestamp(): each for each in earlier}, now.at.timestamp()
    times = [at for at, _ in bands.usable([Point(at, 0) for at in by_time], seconds)]
    tests = []
    for name in names:
        having = [at for at in times if name in by_time[at].columns]
        past = {at: (by_time[at].rows, by_time[at].columns[name]) for at in having}
        series = _Series((now.rows, now.columns[name]), past, seconds)
        tests += [(name, test) for test in (_asked(series, of) if of else _unasked(series)) if test]
    ready = [(name, test) for name, test in tests if test.known >= FEWEST_POINTS]
    rate = min(FALSE_ALARMS / max(len(ready), 1), bands.FALSE_ALARMS)
    phrases = [(name, test.judge(rate, width)) for name, test in ready]
    departures = [Departure(name, phrase) for name, phrase in phrases if phrase]
    return Comparison(departures, len(ready), max((test.known for _, test in tests), default=0))


def _unasked(series: _Series) -> Iterator[_Test | None]:
    yield from (_share_of(series, name, least=0.1) for name in ("missing", "unfit"))
    yield _share_of(series, "zero", least=0.2)
    yield _mean(series, "mean", "std", least=0.3)
    yield _mean(series, "magnitude", "magnitude_std", least=0.3)
    yield _mean(series, "length", "length_std", least=0.5)
    yield _variety(series)
    yield from (_extreme(series, name) for name in ("min", "max"))
    yield from _mix(series, "categories")
    if not all(summary.categories for _, summary in (series.now, *series.past.values())):
        yield from _mix(series, "shapes")


def _asked(series: _Series, of: str) -> Iterator[_Test | None]:
    if of in _KINDS:
        yield from _mix(series, of)
    elif of in ("missing", "unfit"):
        yield _share_of(series, of, least=0.05)
    elif of in ("mean", "median", "length"):
        yield _mean(series, of, "length_std" if of == "length" else "std", least=0.1)
    elif of in ("min", "max"):
        yield _banded(series, of, _number(of), least=0.5 * series.typical("std"))
    elif (value := series.now[1].numbers.get(of)) is not None:
        points = series.points(_number(of))

        def judge(rate: float, width: float) -> str | None:
            found = bands.size_band(points, series.seconds, rate=rate, grain=of == "distinct")
            return _outside(of, value, found.scaled(width), _plain)

        yield _Test(len(points), judge)


def _banded(
    series: _Series,
    name: str,
    read: Callable[[int, Summary], float | None],
    *,
    least: float,
    chance: float = 0,
    show: Callable[[float], str] = lambda value: _plain(value),
) -> _Test | None:
    """`chance` is the standard error that sampling alone gives the statistic."""
    if (value := read(*series.now)) is None:
        return None
    points = series.points(read)

    def judge(rate: float, width: float) -> str | None:
        reach = max(least, 1.15 * chance * bands.normal_reach(rate))
        if all(abs(value - point.value) <= reach * width for point in points[-FEWEST_POINTS:]):
            return None  # as most are, which spares fitting them
        found = bands.band(points, series.seconds, rate=rate, least=reach)
        return _outside(name, value, found.scaled(width), show)

    return _Test(len(points), judge)


def _outside(name: str, value: float, band: Band, show: Callable[[float], str]) -> str | None:
    if not band.excludes(value):
        return None
    low, high = show(band.low), show(band.high)
    expected = low if low == high else f"{low} to {high}"
    return f"{_LABELS.get(name, f'the {name}')} is {show(value)}, expected {expected}"


def _number(name: str) -> Callable[[int, Summary], float | None]:
    return lambda rows, summary: summary.numbers.get(name)


def _plain(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def _share_of(series: _Series, name: str, *, least: float) -> _Test | None:
    def read(rows: int, summary: Summary) -> tuple[float, int] | None:
        share = summary.numbers.get(name)
        present = round(rows * (1 - summary.numbers.get("missing", 0)))
        size = {"missing": rows, "unfit": present}.get(name, summary.sampled)
        return None if share is None else (share, size)

    return _share(series, name, read, least)


def _share(
    series: _Series,
    name: str,
    read: Callable[[int, Summary], tuple[float, int] | None],
    least: float,
) -> _Test | None:
    """On Anscombe's arcsine scale, where every share of `size` rows has the same noise."""
    if (now := read(*series.now)) is None:
        return None
    size = max(now[1], 1)

    def angle(rows: int, summary: Summary) -> float | None:
        found = read(rows, summary)
        return found and math.asin(math.sqrt((found[0] * size + 3 / 8) / (size + 3 / 4)))

    def show(angle: float) -> str:
        eased = math.sin(min(max(angle, 0), math.pi / 2)) ** 2
        return f"{min(max((eased * (size + 3 / 4) - 3 / 8) / size, 0), 1):.1%}"

    return _banded(series, name, angle, least=least, chance=0.5 / math.sqrt(size), show=show)


def _mean(series: _Series, name: str, spread: str, *, least: float) -> _Test | None:
    """`least` is in the column's own standard deviations."""
    summary, typical = series.now[1], series.typical(spread)
    size: float = summary.sampled or summary.present
    if name == "magnitude":
        size *= 1 - summary.numbers.get("zero", 0)
        if size < 10:
            return None
    # A batch's own spread counts too, or one value from a long tail would move its mean.
    chance = max(typical, summary.numbers.get(spread, 0)) / math.sqrt(max(size, 1))
    if name == "length":
        least = max(least * typical, 0.05 * summary.numbers.get(name, 0))
    else:
        least *= typical
    show = (lambda value: _plain(math.exp(min(value, 700)))) if name == "magnitude" else _plain
    return _banded(series, name, _number(name), least=least, chance=chance, show=show)


def _variety(series: _Series) -> _Test | None:
    name = "variety" if "variety" in series.now[1].numbers else "distinct"
    sizes = [max(s.sampled or s.present, 1) for _, s in (series.now, *series.past.values())]

    def read(rows: int, summary: Summary) -> float | None:
        return math.log(summary.numbers[name]) if summary.numbers.get(name) else None

    least = math.log(3) + abs(math.log(sizes[0] / median(sizes)))
    return _banded(series, name, read, least=least, show=lambda v: f"{math.exp(v):,.0f}")


def _extreme(series: _Series, name: str) -> _Test | None:
    """Extremes of long-tailed columns leap about, so only one that is absurd counts unasked."""
    lows, highs = ([p.value for p in series.points(_number(of))] for of in ("min", "max"))
    if (value := series.now[1].numbers.get(name)) is None or not lows or not highs:
        return None
    low, high = min(lows), max(highs)

    def judge(rate: float, width: float) -> str | None:
        reach = _FAR * (high - low) * width
        if not reach or (value >= low - reach if name == "min" else value <= high + reach):
            return None
        return f"the {name} is {_plain(value)}, far beyond {_plain(low)} to {_plain(high)}"

    return _Test(len(highs), judge)


def _mix(series: _Series, kind: str) -> Iterator[_Test | None]:
    """Whether there are new categories or shapes, and whether the common ones keep their shares."""
    tallies: list[Tally] = [t for _, s in series.past.values() if (t := getattr(s, kind))]
    if (now := getattr(series.now[1], kind)) is None:
        return
    yield _Test(len(tallies), partial(_novelty, kind, now, tallies))
    totals = Counter[str]()
    for tally in tallies:
        totals.update({key: count / tally.total for key, count in tally.counts.items()})
    for key, weight in totals.most_common(_WATCHED_SHARES):
        if weight >= 0.05 * len(tallies):
            label = f"share of the {_KINDS[kind]} {key!r}"
            yield _share(series, label, partial(_share_in, kind, key), least=0.2)


def _share_in(kind: str, key: str, rows: int, summary: Summary) -> tuple[float, int] | None:
    tally: Tally | None = getattr(summary, kind)
    return tally and (tally.counts.get(key, 0) / tally.total, tally.total)


def _novelty(kind: str, now: Tally, past: Sequence[Tally], rate: float, width: float) -> str | None:
    """A closed set may have nothing new. An open one may have about as much as it usually has."""
    seen, shares = Counter[str](), []
    for tally in past:
        shares.append(sum(n for key, n in tally.counts.items() if key not in seen) / tally.total)
        seen.update(tally.counts)
    new = sorted((key for key in now.counts if key not in seen), key=lambda k: -now.counts[k])
    share = sum(now.counts[key] for key in new) / now.total
    recent = sorted(shares[len(shares) // 4 :])
    # Values seen only a few times promise others that have not been seen yet.
    settled = all(tally.whole for tally in past) and min(seen.values()) >= len(past) / 2
    if settled and not any(recent[: len(recent) - len(recent) // 10]):
        allowed = 0.0 if kind == "categories" else 0.05
    else:
        allowed = 0.25 + 2 * recent[-1 - len(recent) // 10]
    if share <= allowed * width:
        return None
    more = f" and {len(new) - 3} more" if len(new) > 3 else ""
    listed = ", ".join(map(repr, new[:3]))
    return f"new {_KINDS[kind]}{'s' * (len(new) > 1)} {listed}{more}, in {share * 100:.3g}% of rows"
