import math
import random
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabvet.stats.bands import FEWEST_POINTS, Point, size_band, usable

DAY, HOUR = 86_400, 3_600


def band_after(counts, step=DAY):
    now = len(counts) * step
    return size_band(usable([Point(at * step, n) for at, n in enumerate(counts)], now), now)


def noisy(level, length, spread=0.03):
    chance = random.Random(length)
    return [round(level(at) * chance.gauss(1, spread)) for at in range(length)]


def weekly(at):
    return 400 if at % 7 >= 5 else 1000


@pytest.mark.parametrize("length", range(21, 28))
@pytest.mark.parametrize(
    "level",
    [lambda at: 1000, weekly, lambda at: 1000 + 40 * at, lambda at: weekly(at) * 1.02**at],
    ids=["flat", "weekly", "rising", "weekly and compounding"],
)
def test_it_follows_weekday_and_trend(level, length):
    band = band_after(noisy(level, length))
    assert not band.excludes(level(length))
    assert band.excludes(0.7 * level(length))
    assert band.excludes(1.5 * level(length))


def test_it_follows_the_hour():
    def level(at):
        return 1000 * (1.5 + math.sin(at * math.tau / 24))

    band = band_after(noisy(level, 90), HOUR)
    assert not band.excludes(level(90))
    assert band.excludes(level(90 - 12))


def test_a_first_quiet_weekend_excuses_the_second():
    assert not band_after(noisy(weekly, 12)).excludes(400)


@pytest.mark.parametrize("days", [1, 3, 7])
@pytest.mark.parametrize("size", [0, 300, 5000])
def test_an_incident_does_not_drag_it(days, size):
    band = band_after(noisy(lambda at: 1000, 30) + [size] * days)
    assert not band.excludes(1000)
    assert band.excludes(700)
    assert band.excludes(size)


def test_one_of_two_past_mondays_does_not_set_the_third():
    counts = noisy(weekly, 14)
    counts[7] = 100_000
    assert not band_after(counts).excludes(1000)


def test_a_lasting_change_becomes_the_new_level():
    counts = noisy(lambda at: 1000 if at < 30 else 2000, 50)
    assert not band_after(counts[:39]).excludes(2000)
    assert band_after(counts).excludes(1000)


def test_a_table_that_is_appended_to_must_grow():
    totals = list(accumulate(noisy(lambda at: 1000, 40, 0.1), initial=10**6))
    band = band_after(totals)
    assert not band.excludes(totals[-1] + 1000)
    assert band.excludes(totals[-1])
    assert band_after([*totals, 1000]).excludes(2000)  # emptied yesterday, and not yet restored


def test_a_constant_may_move_a_little():
    band = band_after([200] * 10)
    assert (band.excludes(201), band.excludes(140)) == (False, True)


def test_quick_repeats_count_once():
    days = [Point(at * DAY, 1000) for at in range(10)]
    repeats = [Point(10 * DAY + 60 * at, 100) for at in range(12)]
    assert usable(days + repeats, 10 * DAY + HOUR) == days
    assert usable(days + repeats, 11 * DAY) == [*days, repeats[-1]]


@given(
    st.lists(
        st.tuples(
            st.sampled_from([1, 60, HOUR, DAY, DAY, DAY, 3 * DAY, 400 * DAY]),
            st.integers(0, 3) | st.integers(0, 10**12) | st.floats(-1e100, 1e100),
        ),
        min_size=8,
        max_size=40,
    )
)
def test_any_past_gives_a_band(steps):
    *past, last = map(Point, accumulate(gap for gap, _ in steps), (value for _, value in steps))
    if len(points := usable(past, last.seconds)) >= FEWEST_POINTS:
        band = size_band(points, last.seconds)
        assert band.low <= band.expected <= band.high < math.inf


@pytest.mark.parametrize("start", [0, 10**6])
@pytest.mark.parametrize("load", [60, DAY], ids=["trickling", "loaded daily"])
@pytest.mark.parametrize(
    "gaps",
    [range(2, 72), range(1, 30), range(16, 33), [24] * 8 + [48, 72], [24] * 12 + [7, 17]],
    ids=["any time", "often", "about daily", "some missed", "some extra"],
)
def test_a_growing_table_may_be_checked_at_uneven_times(gaps, load, start):
    chance = random.Random(3)
    totals = list(accumulate(noisy(weekly, 400, 0.1), initial=start))

    def rows(seconds):
        day, part = divmod(seconds // load * load, DAY)
        return totals[day] + (totals[day + 1] - totals[day]) * part // DAY

    past = [Point(at, rows(at)) for at in accumulate(chance.choice(gaps) * HOUR for _ in range(70))]
    judged = [(size_band(usable(past, now), now), n) for now, n in past[20:]]
    assert sum(band.excludes(n) for band, n in judged) <= 2
    assert sum(band.excludes(0.7 * n) and band.excludes(2 * n) for band, n in judged) >= 48
