"""How a table's statistics depart from its own past.

Each statistic is moved to a scale on which its noise is even. Its band is the widest of three:
what its past says, what chance does to a batch of this size, and the least change worth a look.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from tabvet.model.runs import Snapshot, Summary, Tally
from tabvet.model.values import listed
from tabvet.stats import bands
from tabvet.stats.bands import FEWEST_POINTS, Band, Point

FALSE_ALARMS = 0.01  # the share of normal runs with an alarm, over all of their tests

_LABELS = {
    "missing": "missing share",
    "unfit": "share that does not fit the type",
    "zero": "share of zeros",
    "padded": "share with a leading zero",
    "magnitude": "typical size",
    "places": "usual number of decimal places",
    "length": "mean length",
    "variety": "number of distinct values in a sample",
    "distinct": "number of distinct values",
}
_KINDS = {"categories": "value", "shapes": "shape"}
_SPREADS = {"magnitude": "magnitude_std", "length": "length_std"}
_GAPS = ("missing", "unfit")
_FIRM = (*_GAPS, "padded")  # shares that even an uneven table moves only a little
_WATCHED_SHARES = 6  # of a column's commonest categories or shapes
_FAR = 20  # times the largest past value, for a minimum or maximum
# Moves from run to run, in units of chance.
_CALM = 1.25  # up to this, they are chance alone
_UNEVEN = 1.5  # past so many times that, the batches are not alike
_FEWEST_VALUES = 5
_LARGE = 2_000  # rows, past which chance is no longer what moves a statistic

Reading = Callable[[int, Summary], float | None]  # from a snapshot's rows and a column's summary


class Departure(NamedTuple):
    column: str
    phrase: str


class Comparison(NamedTuple):
    departures: list[Departure]
    tests: int
    known: int  # the most earlier runs that any statistic has


class _Terms(NamedTuple):
    """What all the tests of one comparison are held to."""

    rate: float
    width: float
    # Rows come in clusters (one shop, one customer), so batches differ by more than chance. This
    # is by how much, over the whole table. None for a statistic that was asked for by name.
    clustering: float | None


class _Test(NamedTuple):
    known: int
    judge: Callable[[_Terms], str | None]
    restlessness: float = 0  # its usual move from run to run, in units of chance
    other: str | None = None  # the second column that it is about
    of_mix: bool = False  # whether it only says which rows the batch happens to hold


class _Series(NamedTuple):
    """One column now, and in the earlier runs that had it: each as its rows and its summary."""

    now: tuple[int, Summary]
    past: dict[float, tuple[int, Summary]]
    seconds: float

    def points(self, read: Reading) -> list[Point]:
        values = ((at, read(*then)) for at, then in self.past.items())
        return [Point(at, value) for at, value in values if value is not None]

    def tallies(self, kind: str) -> list[Tally]:
        return [tally for _, summary in self.past.values() if (tally := getattr(summary, kind))]

    def known_values(self) -> set[str]:
        return {value for tally in self.tallies("categories") for value in tally.counts}

    def typical(self, name: str) -> float:
        return median([point.value for point in self.points(_number(name))] or [0])


def compare(
    now: Snapshot, earlier: Sequence[Snapshot], names: Sequence[str], of: str | None, width: float
) -> Comparison:
    """`of` is the one statistic to test, or None for all that are worth testing unasked."""
    by_time, seconds = {each.at.timestamp(): each for each in earlier}, now.at.timestamp()
    times = [at for at, _ in bands.usable([Point(at, 0) for at in by_time], seconds)]
    tests, columns = [], {}
    for name in names:
        having = [at for at in times if name in by_time[at].columns]
        past = {at: (by_time[at].rows, by_time[at].columns[name]) for at in having}
        series = columns[name] = _Series((now.rows, now.columns[name]), past, seconds)
        tests += [(name, test) for test in (_asked(series, of) if of else _unasked(series)) if test]
    ready = [(name, test) for name, test in tests if test.known >= FEWEST_POINTS]
    clustering = _upper_quartile([test.restlessness for _, test in ready if test.restlessness])
    rate = min(FALSE_ALARMS / max(len(ready), 1), bands.FALSE_ALARMS)
    terms = _Terms(rate, width, None if of else max(clustering / _CALM, 1))
    departures = [] if of else list(_displaced(columns))
    moved: set[str | None] = {each.column for each in departures}
    for name, test in sorted(ready, key=lambda each: each[1].other is not None):
        if test.of_mix and (terms.clustering or 1) > _UNEVEN:
            continue
        # Of a column that has moved, its order against every other is no further news.
        if not (test.other and {name, test.other} & moved) and (phrase := test.judge(terms)):
            departures.append(Departure(name, phrase))
            moved.add(name)
    return Comparison(departures, len(ready), max((test.known for _, test in tests), default=0))


def _unasked(series: _Series) -> Iterator[_Test | None]:
    yield from (_share_of(series, name, least=0.1) for name in _GAPS)
    yield _share_of(series, "zero", least=0.2)
    # A column with a value or two a batch, such as a year or a version, moves on in steps.
    steps = series.typical("variety") in (1, 1.5, 2) and not series.typical("zero")
    yield _mean(series, "mean", 0.8, max(0.05 * abs(series.typical("mean")), 2 * steps))
    yield _mean(series, "magnitude", 0.3, 0.8 if steps else 0.35)  # miles to km is 0.48
    yield _banded(series, "places", _number("places"), least=1.3)
    yield from (_order(series, other) for other in series.now[1].below)
    yield _variety(series)
    yield from (_extreme(series, name) for name in ("min", "max"))
    if _all_numbers(series):  # their lengths and shapes change as they pass 999
        yield _share_of(series, "padded", least=0.1)
        yield next(_mix(series, "categories"), None)  # new codes, but not their shares
        return
    yield from _mix(series, "categories")
    if not _familiar(series):
        yield _mean(series, "length", 0.5, 0.05 * series.typical("length"))
        yield from _mix(series, "shapes")


def _all_numbers(series: _Series) -> bool:
    """Whether this is text that spells numbers, as it usually has."""
    shapes = series.now[1].shapes
    return (
        shapes is not None
        and not any(shape.strip("9.-") for shape in shapes.counts)
        and len(series.points(_number("padded"))) >= 0.8 * len(series.past)
    )


def _familiar(series: _Series) -> bool:
    """Whether these are the usual categories, with perhaps a few more.

    Then lengths and shapes only echo the mix: one new name says little, in however many rows.
    """
    now, known = series.now[1].categories, series.known_values()
    if now is None or len(series.tallies("categories")) < 0.8 * len(series.past):
        return False
    return len(now.counts.keys() - known) < _FEWEST_VALUES and _share_among(now, known) > 0.25


def _share_among(tally: Tally, values: Collection[str]) -> float:
    return sum(count for value, count in tally.counts.items() if value in values) / tally.total


def _displaced(columns: Mapping[str, _Series]) -> Iterator[Departure]:
    """Columns that have none of their own values, but those that another column had."""
    known = {name: series.known_values() for name, series in columns.items()}
    strange = {
        name: now
        for name, series in columns.items()
        if (now := series.now[1].categories)
        and len(series.past) >= FEWEST_POINTS
        and not _share_among(now, known[name])
    }
    homes = {value: name for name in strange for value in known[name]}
    for name, now in strange.items():
        other = homes.get(max(now.counts, key=now.counts.__getitem__))
        if other is not None and _share_among(now, known[other]) > 0.5:
            yield Departure(name, f"it has the values that {other!r} used to have")


def _asked(series: _Series, of: str) -> Iterator[_Test | None]:
    if of in _KINDS:
        yield from _mix(series, of)
    elif of in _GAPS:
        yield _share_of(series, of, least=0.05)
    elif of in ("mean", "median", "length"):
        yield _mean(series, of, 0.1)
    elif of in ("min", "max"):
        yield _banded(series, of, _number(of), least=0.5 * series.typical("std"))
    elif (value := series.now[1].numbers.get(of)) is not None:
        points = series.points(_number(of))

        def judge(terms: _Terms) -> str | None:
            found = bands.size_band(points, series.seconds, rate=terms.rate, grain=of == "distinct")
            return _outside(of, value, found.scaled(terms.width), _plain)

        yield _Test(len(points), judge)


def _plain(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"


def _unlogged(value: float) -> str:
    return _plain(math.exp(min(value, 700)))


def _banded(
    series: _Series,
    name: str,
    read: Reading,
    *,
    least: float,
    chance: float = 0,
    most: float = 0,
    show: Callable[[float], str] = _plain,
) -> _Test | None:
    """`chance` is the standard error from sampling alone. Clustering may widen it up to `most`."""
    if (value := read(*series.now)) is None:
        return None
    points = series.points(read)
    past = [point.value for point in points]
    restlessness = _usual_move(past) / chance if chance else 0

    def judge(terms: _Terms) -> str | None:
        clustering = max(terms.clustering, restlessness / _CALM) if terms.clustering else 1
        by_chance = 1.15 * chance * bands.normal_reach(terms.rate)
        reach = max(least, by_chance, min(by_chance * clustering, most))
        if name in _FIRM:
            reach = max(reach, least * min(clustering**2, 2.5))
        if all(abs(value - each) <= reach * terms.width for each in past[-FEWEST_POINTS:]):
            return None  # as most are, which spares fitting them
        low, usual, high = bands.band(points, series.seconds, rate=terms.rate, least=reach)
        if terms.clustering:  # a return to the long-run level is no news
            middle = median(past)
            low, high = min(low, middle - least), max(high, middle + least)
        if clustering > _UNEVEN and most > by_chance:
            # In so uneven a table, what a robust band takes for incidents is its ordinary life.
            low, high = min(low, min(past) - reach * 0.75), max(high, max(past) + reach * 0.75)
        return _outside(name, value, Band(low, usual, high).scaled(terms.width), show)

    return _Test(len(points), judge, restlessness)


def _usual_move(values: Sequence[float]) -> float:
    """A standard deviation that a trend, a lasting shift and a few incidents do not touch."""
    steps = [after - before for before, after in pairwise(values)]
    trend = median(steps or [0])
    # Three quarters of the differences between two normal values are within 1.63 deviations.
    return _upper_quartile([abs(step - trend) for step in steps]) / 1.63


def _upper_quartile(values: Sequence[float]) -> float:
    return sorted(values)[len(values) * 3 // 4] if values else 0


def _outside(name: str, value: float, band: Band, show: Callable[[float], str]) -> str | None:
    if not band.excludes(value):
        return None
    low, high = show(band.low), show(band.high)
    expected = low if low == high else f"{low} to {high}"
    return f"the {_LABELS.get(name, name)} is {show(value)}, expected {expected}"


def _number(name: str) -> Reading:
    return lambda rows, summary: summary.numbers.get(name)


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
    size = min(max(now[1], 1), _LARGE)

    def angle(rows: int, summary: Summary) -> float | None:
        found = read(rows, summary)
        return found and math.asin(math.sqrt((found[0] * size + 3 / 8) / (size + 3 / 4)))

    def show(angle: float) -> str:
        eased = math.sin(min(max(angle, 0), math.pi / 2)) ** 2
        return f"{min(max((eased * (size + 3 / 4) - 3 / 8) / size, 0), 1):.1%}"

    # However uneven the table, a share that goes from all to none is news.
    chance, most = 0.5 / math.sqrt(size), 0 if name in _FIRM else 1.1
    return _banded(series, name, angle, least=least, chance=chance, most=most, show=show)


def _mean(series: _Series, name: str, deviations: float, least: float = 0) -> _Test | None:
    """A change must reach `least`, and so many of the column's own standard `deviations`."""
    summary, spread = series.now[1], _SPREADS.get(name, "std")
    size: float = min(summary.sampled or summary.present, _LARGE)
    if size < _FEWEST_VALUES < series.now[0] / 10:  # the odd value in a column that is left empty
        return None
    typical, show = series.typical(spread), _plain
    # A batch's own spread counts too, or one value from a long tail would move its mean.
    wide = max(typical, summary.numbers.get(spread, 0))
    if name == "magnitude":  # a mean of logarithms, which have no such tail
        size, wide, show = size * (1 - summary.numbers.get("zero", 0)), typical, _unlogged
        if not typical and series.typical("zero") > 0.5:
            return None
    least, chance = max(least, deviations * wide), wide / math.sqrt(max(size, 1))
    most = max(2 * wide, least)
    return _banded(series, name, _number(name), least=least, chance=chance, most=most, show=show)


def _order(series: _Series, other: str) -> _Test | None:
    def read(rows: int, summary: Summary) -> tuple[float, int] | None:
        less, differing = summary.below.get(other, (0, 0))
        return (less / differing, differing) if differing else None

    test = _share(series, f"share of rows where it is below {other!r}", read, least=0.6)
    return test and test._replace(other=other)


def _variety(series: _Series) -> _Test | None:
    name = "variety" if "variety" in series.now[1].numbers else "distinct"
    sizes = [max(s.sampled or s.present, 1) for _, s in (series.now, *series.past.values())]

    def read(rows: int, summary: Summary) -> float | None:
        return math.log(summary.numbers[name]) if summary.numbers.get(name) else None

    least = math.log(3) + abs(math.log(sizes[0] / median(sizes)))
    chance = 1 / math.sqrt(max(series.typical(name), 4))  # rare values come and go
    test = _banded(series, name, read, least=least, chance=chance, most=2.5, show=_unlogged)
    return test and test._replace(restlessness=0)


def _extreme(series: _Series, name: str) -> _Test | None:
    """Extremes of long-tailed columns leap about, so only one that is absurd counts unasked."""
    lows, highs = ([p.value for p in series.points(_number(of))] for of in ("min", "max"))
    if (value := series.now[1].numbers.get(name)) is None or not lows or not highs:
        return None
    low, high = min(lows), max(highs)

    def judge(terms: _Terms) -> str | None:
        reach = _FAR * max(-low, high) * terms.width
        if not reach or (value >= low - reach if name == "min" else value <= high + reach):
            return None
        return f"the {name} is {_plain(value)}, far beyond {_plain(low)} to {_plain(high)}"

    return _Test(len(highs), judge)


def _mix(series: _Series, kind: str) -> Iterator[_Test | None]:
    """Whether there are new categories or shapes, and whether the common ones keep their shares."""
    tallies = series.tallies(kind)
    if (now := getattr(series.now[1], kind)) is None:
        return
    yield _Test(len(tallies), partial(_novelty, kind, now, tallies))
    # Only what is in nearly every batch has a share to keep.
    keys = Counter(key for tally in tallies for key in tally.counts)
    steady = [key for key, runs in keys.items() if runs >= 0.8 * len(tallies)]
    shares = Counter({k: median(t.counts.get(k, 0) / t.total for t in tallies) for k in steady})
    for key, share in shares.most_common(_WATCHED_SHARES):
        if share >= 0.1:
            label = f"share of the {_KINDS[kind]} {key!r}"
            test = _share(series, label, partial(_share_in, kind, key), least=0.25)
            yield test and test._replace(of_mix=kind == "categories")


def _share_in(kind: str, key: str, rows: int, summary: Summary) -> tuple[float, int] | None:
    tally: Tally | None = getattr(summary, kind)
    return (tally.counts.get(key, 0) / tally.total, tally.total) if tally else None


def _novelty(kind: str, now: Tally, past: Sequence[Tally], terms: _Terms) -> str | None:
    """A closed set may have nothing new. An open one may have about as much as it usually has."""
    seen, shares = Counter[str](), []
    for tally in past:
        shares.append(sum(n for key, n in tally.counts.items() if key not in seen) / tally.total)
        seen.update(tally.counts)
    new = sorted((key for key in now.counts if key not in seen), key=lambda k: -now.counts[k])
    share = sum(now.counts[key] for key in new) / now.total
    recent = sorted(shares[len(shares) // 4 :])
    usual = recent[-1 - len(recent) // 10]
    # Values seen only a few times promise others that have not been seen yet.
    settled = min(seen.values()) >= len(past)
    if all(tally.whole for tally in past) and not usual:
        allowed = 0.0 if settled and kind == "categories" else 0.05
    else:
        allowed = (0.25 + 2 * usual) * (terms.clustering or 1)
    if share <= allowed * terms.width:
        return None
    named = listed([*map(repr, new)], 3)
    return f"new {_KINDS[kind]}{'s' * (len(new) > 1)} {named}, in {share * 100:.3g}% of rows"
