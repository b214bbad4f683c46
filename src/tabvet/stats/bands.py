"""The band that a series' next value is expected in.

The past is split into a trend, a cycle (weekday, hour of day) and a level that follows slowly and
steps over incidents. A few such models each forecast the past, a step at a time. The best one
gives the expected value, and the size of its usual errors gives the width.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import NormalDist, fmean, median
from typing import NamedTuple

from tabvet.stats.fences import NORMAL_SCALE

FEWEST_POINTS = 7
MOST_POINTS = 520  # three weeks of hourly runs
FALSE_ALARMS = 0.002  # the share of normal values that fall outside a band
PATIENCE = 8  # points in a row that are off, after which theirs is the new level

_DAY = 86_400
_WINDOW = 91  # days, or points if those reach further back
_FOLLOWING = (0.08, 0.3, 0.8)  # how far the level moves towards each new point
_INCIDENT = 3  # usual errors
_LATENESS = 0.15  # of the usual gap, within which a run is on its schedule
# Real volumes move this much, as a logarithm, for no reason that a calm month would foretell.
_ORDINARY_CHANGE = 0.15
# Student's t on a week of points is so wide that it would catch nothing. `least` guards instead.
_ASSUMED_FREEDOM = 20


class Point(NamedTuple):
    seconds: float
    value: float


class Band(NamedTuple):
    low: float
    expected: float
    high: float

    def excludes(self, value: float) -> bool:
        return not self.low <= value <= self.high

    def scaled(self, factor: float) -> "Band":
        low, middle, high = self
        return Band(middle - (middle - low) * factor, middle, middle + (high - middle) * factor)


def usable(past: Sequence[Point], now: float) -> list[Point]:
    """The recent points before `now`. Of a run and its quick repeats, only the last counts."""
    points = [p for p in past if p.seconds < now and math.isfinite(p.value)][-MOST_POINTS:]
    if len(points) < 2:
        return points
    gaps = sorted(b.seconds - a.seconds for a, b in pairwise(points))
    # The gap that most of the time is spent in, but for the longest, which may be an outage.
    usual = gaps[: -max(len(gaps) // 5, 1)] or gaps
    half, near = sum(usual) / 2, 0.0
    for gap in usual:
        if (half := half - gap) <= 0:
            near = min(gap, _DAY) / 4
            break
    near = near if near > 2 * gaps[0] or near > 2 * (now - points[-1].seconds) else 0
    following = [*(p.seconds for p in points[1:]), now]
    points = [p for p, then in zip(points, following, strict=True) if then - p.seconds >= near]
    recent = sum(p.seconds >= now - _WINDOW * _DAY for p in points)
    return points[-max(recent, _WINDOW) :]


def band(
    points: Sequence[Point], now: float, *, rate: float = FALSE_ALARMS, least: float = 0.0
) -> Band:
    """For `usable` points of any quantity. The band reaches at least `least` either way."""
    times, values = [(p.seconds - now) / _DAY for p in points], [p.value for p in points]
    least = max(least, 1e-9 * abs(median(values)))  # floats added in another order differ
    cycles = _cycles(times)
    fits = [_fit(times, values, slots, least) for slots in (None, *cycles) if _learnable(slots)]
    best = min(fits, key=lambda fit: fit.loss)
    reach = max(best.error * _student(rate, best.freedom), least)
    likely = [best.expected, *best.also]
    for slots in cycles:
        if not _learnable(slots):  # too short to tell a quiet Sunday from an incident: allow both
            likely += [value for slot, value in zip(slots, values, strict=True) if slot == 0]
    return Band(min(likely) - reach, best.expected, max(likely) + reach)


def size_band(
    points: Sequence[Point], now: float, *, rate: float = FALSE_ALARMS, grain: float = 1.0
) -> Band:
    """For counts and sums, whose noise and cycles grow with them. `grain` is their least step."""
    values = [p.value for p in points]
    if min(values) < 0:
        return band(points, now, rate=rate, least=_ORDINARY_CHANGE * abs(median(values)))
    if growing := _running_total(points):
        return _total_band(points, growing, now, rate, grain)
    shift = 5 * grain or 0.01 * max(values) or 1.0  # keeps zero within reach of a logarithm
    logs = [Point(p.seconds, math.log(p.value + shift)) for p in points]
    found = band(logs, now, rate=rate, least=_ORDINARY_CHANGE)
    low, expected, high = (max(math.exp(min(each, 700)) - shift, 0) for each in found)
    # Chance moves a small count further than a large one: a quiet day, or rare arrivals.
    typical = sorted(values)[len(values) * 3 // 4]
    share = 1 if typical < 20 * grain else max(1 - expected / typical, 0) ** 2
    chance = normal_reach(rate) * math.sqrt((expected + grain) * grain * share)
    chance *= len(set(values)) > 2
    return Band(
        max(expected - math.hypot(expected - low, chance), 0),
        expected,
        expected + math.hypot(high - expected, chance),
    )


def normal_reach(rate: float) -> float:
    """How many standard deviations leave this share of a normal distribution outside."""
    return -NormalDist().inv_cdf(rate / 2)


def _student(rate: float, freedom: float) -> float:
    """As `normal_reach`, for a deviation that is itself estimated: Student's t, within 2%."""
    spread = normal_reach(rate) ** 2 * (freedom - 1.5) / (freedom - 1) ** 2
    return math.sqrt(freedom * math.expm1(spread))


def _running_total(points: Sequence[Point]) -> list[Point]:
    """If the series only accumulates, as a table that is appended to does, its sound points."""
    kept: list[Point] = []
    for at, point in enumerate(points):
        later = [p.value for p in points[at + 1 : at + 4]] or [point.value]
        spike = point.value > max(later) >= (kept[-1].value if kept else math.inf)
        if not spike and (not kept or point.value >= kept[-1].value):
            kept.append(point)
    rises = sum(b.value > a.value for a, b in pairwise(kept))
    trailing = sum(p.seconds > kept[-1].seconds for p in points)
    sound = len(kept) >= max(0.92 * (len(points) - trailing), FEWEST_POINTS)
    return kept if sound and trailing < PATIENCE and rises >= 0.6 * len(kept) else []


def _total_band(
    points: Sequence[Point], sound: Sequence[Point], now: float, rate: float, grain: float
) -> Band:
    """The last total, plus the band of what is added from one point to the next."""
    steps = [(b.seconds - a.seconds, b.value - a.value) for a, b in pairwise(sound)]
    gaps = [b.seconds - a.seconds for a, b in pairwise(points)]
    usual, elapsed, last = median(gaps), now - sound[-1].seconds, sound[-1].value

    def on_schedule(gap: float) -> bool:
        return abs(gap - usual) <= _LATENESS * usual

    added = [
        Point(point.seconds, growth)
        for point, (gap, growth) in zip(sound[1:], steps, strict=True)
        if on_schedule(gap)
    ]
    if on_schedule(elapsed) and len(added) >= 0.75 * len(steps):
        # A total that is measured with noise has steps that are not all alike; half a step is news.
        step = band(added, now, rate=rate, least=max(median(p.value for p in added) / 2, grain))
    else:
        step = _uneven_step(steps, elapsed, due=elapsed >= (1 - _LATENESS) * usual)
    # The last point may be a double load that has since been mended.
    base = sound[-2].value if steps[-1][1] > 2 * max(growth for _, growth in steps[:-1]) else last
    return Band(base + max(step.low, 0), last + max(step.expected, 0), last + max(step.high, grain))


def _uneven_step(steps: Sequence[tuple[float, float]], elapsed: float, *, due: bool) -> Band:
    """What is added in `elapsed` seconds, from past steps as their seconds and their growth.

    Rows may trickle in or come in loads, so the same time may hold a load more or less. Only what
    is well beyond every past step is news.
    """
    growths = sorted(growth for _, growth in steps)
    growths[-1] = growths[-2]  # the greatest may be an incident
    expected = elapsed * sum(growths) / sum(gap for gap, _ in steps)
    fewest = min(growth * min(elapsed / gap, 1) for gap, growth in steps) if due else 0
    return Band(min(fewest, expected) / 3, expected, 2 * (expected + growths[-1]))


def _cycles(times: Sequence[float]) -> list[list[int]]:
    """For each cycle that the series could have, every point's place in it. Now is place 0."""
    gap = median(b - a for a, b in pairwise(times))
    if not 1 / 300 < gap < 4:
        return []
    per_day = max(round(1 / gap), 1)
    periods = [period for period in (per_day, 7 * per_day) if period > 1]
    return [[round(time * per_day) % period for time in times] for period in periods]


def _learnable(slots: Sequence[int] | None) -> bool:
    return slots is None or (slots.count(0) >= 2 and len(slots) >= 2 * len(set(slots)))


class _Fit(NamedTuple):
    loss: float
    expected: float
    error: float
    freedom: float
    also: tuple[float, ...]  # the level before a recent shift, to which the series may return


def _fit(
    times: Sequence[float], values: Sequence[float], slots: Sequence[int] | None, least: float
) -> _Fit:
    period = len(set(slots)) if slots else 1
    lag = max(len(values) // 3 // period, 1) * period
    rises = zip(values, values[lag:], times, times[lag:], strict=False)
    slope = median((after - before) / (end - start) for before, after, start, end in rises)
    flat = [value - slope * time for value, time in zip(values, times, strict=True)]
    effects, effect_now = _effects(flat, slots) if slots else ([0.0] * len(flat), 0.0)
    fits = []
    for trend in {0.0, slope}:
        rest = [v - trend * t - e for v, t, e in zip(values, times, effects, strict=True)]
        steps = [abs(b - a) for a, b in pairwise(rest)]
        gate = max(_INCIDENT * NORMAL_SCALE * median(steps), least)
        for following in _FOLLOWING:
            errors, levels = _follow(rest, following, gate)
            usual = _usual(errors, least)
            # Each thing learnt has to earn its place.
            price = 1 + 0.15 * following + (3 / len(rest) if trend else 0) + 0.05 * bool(slots)
            expected, *also = (level + effect_now for level in levels)
            # The lesser of two estimates, since a restless fortnight inflates the first.
            error = min(
                math.sqrt(fmean([e**2 for e in usual])), 1.05 * NORMAL_SCALE * median(usual)
            )
            loss = price * fmean(sorted(errors)[: math.ceil(len(errors) * 0.8)])
            fits.append(_Fit(loss, expected, error, len(usual) + _ASSUMED_FREEDOM, tuple(also)))
    return min(fits)


def _effects(values: Sequence[float], slots: Sequence[int]) -> tuple[list[float], float]:
    """What each point's place in the cycle adds, judged without that point; and what now's adds."""
    period = len(set(slots))
    effect = dict.fromkeys(slots, 0.0)
    for _ in range(2):
        rest = [value - effect[slot] for value, slot in zip(values, slots, strict=True)]
        levels = _rolling_median(rest, period | 1 if period >= 7 else 2 * period + 1)
        offsets = defaultdict(list)
        for value, level, slot in zip(values, levels, slots, strict=True):
            offsets[slot].append(value - level)
        effect = {slot: _centre(each) for slot, each in offsets.items()}
    apart = []
    for value, level, slot in zip(values, levels, slots, strict=True):
        others = list(offsets[slot])
        others.remove(value - level)
        apart.append(_centre(others) if others else 0.0)
    return apart, effect[0]


def _centre(values: Sequence[float]) -> float:
    """The mean of the middle: steadier than a median, and as deaf to a third being wrong."""
    if len(values) <= 2:  # if two disagree, the more striking one is the incident
        return min(values, key=abs)
    cut = (len(values) + 1) // 3
    middle = sorted(values)[cut : len(values) - cut]
    return sum(middle) / len(middle)


def _rolling_median(values: Sequence[float], width: int) -> list[float]:
    last = max(len(values) - width, 0)
    starts = [min(max(at - width // 2, 0), last) for at in range(len(values))]
    medians = {start: median(values[start : start + width]) for start in set(starts)}
    return [medians[start] for start in starts]


def _follow(
    values: Sequence[float], following: float, gate: float
) -> tuple[list[float], list[float]]:
    """The size of each forecast's error, and the level at the end with any just before it."""
    level = median(values[: 2 * PATIENCE + 1])
    former, shifted_at = level, -math.inf
    settled = 1 / following  # until then, the level is more like a running mean
    errors: list[float] = []
    off: list[float] = []
    for at, value in enumerate(values):
        if at - shifted_at <= 2 * PATIENCE and abs(value - former) < abs(value - level) > gate:
            level, shifted_at = former, -math.inf
        errors.append(error := abs(value - level))
        if error <= gate:
            level += (following if at > settled else max(following, 1 / (at + 4))) * (value - level)
            off.clear()
            continue
        off.append(value)
        if len(off) == PATIENCE:
            former, level, shifted_at = level, median(off[-3:]), at
            off.clear()
    return errors, [level, former] if len(values) - shifted_at <= PATIENCE else [level]


def _usual(errors: Sequence[float], least: float) -> list[float]:
    """The errors that are not incidents."""
    limit = max(_INCIDENT * NORMAL_SCALE * median(errors), least)
    return [error for error in errors if error <= limit]
