"""How well the learnt band tells a short day from a normal one.

    python -m benchmarks.score_volume [FOLDER]

FOLDER has `births_2000_2014.csv` (FiveThirtyEight) and `nyc_taxi.csv` with `nyc_taxi_events.json`
(Numenta's NAB). Each day's total is replayed as that day's row count. Made-up series of other
shapes are always scored.
"""

import json
import math
import random
import sys
from datetime import date, timedelta
from itertools import accumulate
from pathlib import Path

import polars as pl

from tabvet.stats.bands import FEWEST_POINTS, MOST_POINTS, Point, size_band, usable

DAY = 86_400
DROP = 0.3


def near_federal_holiday(day):
    def holiday(d):
        nth, last = (d.day - 1) // 7 + 1, (d + timedelta(7)).month != d.month
        mondays = {(1, 3), (2, 3), (9, 1), (10, 2)}
        return (
            (d.month, d.day) in {(1, 1), (7, 4), (11, 11), (12, 25)}
            or (d.weekday() == 0 and ((d.month, nth) in mondays or (d.month == 5 and last)))
            or (d.weekday() == 3 and (d.month, nth) == (11, 4))
        )

    return any(holiday(day + timedelta(away)) for away in range(-3, 4))


def replay(counts, step=DAY, times=None):
    """For each position that can be judged: is it an alarm, and would it be after a drop?"""
    past = list(map(Point, times or range(0, len(counts) * step, step), counts))
    judged = {}
    for at, (now, count) in enumerate(past):
        if len(points := usable(past[max(at - MOST_POINTS, 0) : at], now)) >= FEWEST_POINTS:
            band = size_band(points, now)
            judged[at] = band.excludes(count), band.excludes(round(count * (1 - DROP)))
    return judged


def show(name, judged, ordinary, note=""):
    alarms, caught = zip(*(judged[at] for at in judged if ordinary(at)), strict=True)
    shares = [f"{sum(each) / len(each):.1%}" for each in (caught, alarms)]
    print(f"| {name} | {len(alarms):,} | {' | '.join(shares)} | {note} |")


def real(folder):
    births = pl.read_csv(folder / "births_2000_2014.csv")
    days = [date(*row) for row in births.select("year", "month", "date_of_month").rows()]
    show("US births", replay(births["births"]), lambda at: not near_federal_holiday(days[at]))

    rides = pl.read_csv(folder / "nyc_taxi.csv", try_parse_dates=True)
    daily = rides.group_by(pl.col("timestamp").dt.date()).sum().sort("timestamp")
    days, judged = list(daily["timestamp"]), replay(daily["value"])
    events = [
        {at for at, day in enumerate(days) if first[:10] <= str(day) <= last[:10]}
        for first, last in json.loads((folder / "nyc_taxi_events.json").read_text())
    ]
    found = sum(any(judged[at][0] for at in event) for event in events)

    def ordinary(at):
        return not near_federal_holiday(days[at]) and not any(at in event for event in events)

    show("New York taxi rides", judged, ordinary, f"{found} of {len(events)} events found")
    short = set(random.Random(9).sample([at for at in judged if ordinary(at)], len(days) // 12))
    counts = [round(n * (1 - DROP * (at in short))) for at, n in enumerate(daily["value"])]
    show("The same, 8% of days short", replay(counts), lambda at: ordinary(at) and at not in short)


def made_up(days=400):
    chance = random.Random(1)

    def noisy(level, spread=0.04, length=days):
        return [round(level(at) * math.exp(chance.gauss(0, spread))) for at in range(length)]

    def weekly(at, weekend=0.4):
        return weekend if at % 7 >= 5 else 1

    def poisson(mean):
        return sum(chance.random() < mean / 1000 for _ in range(1000))

    walk = list(accumulate(chance.gauss(0, 0.03) for _ in range(days)))
    series = {
        "Flat, 4% noise": noisy(lambda at: 10_000),
        "Flat, 7% noise": noisy(lambda at: 10_000, 0.07),
        "Quiet weekends": noisy(lambda at: 10_000 * weekly(at)),
        "Growing 1% a day, weekly": noisy(lambda at: 1_000 * 1.01**at * weekly(at)),
        "Yearly wave": noisy(lambda at: 10_000 * (1 + 0.5 * math.sin(at / 58))),
        "Random walk": noisy(lambda at: 10_000 * math.exp(walk[at]), 0.01),
        "Doubles once, for good": noisy(lambda at: 10_000 * (1 + (at > days / 2))),
        "Appended to daily": list(accumulate(noisy(lambda at: 1_000 * weekly(at), 0.1))),
        "Empty weekends": noisy(lambda at: 10_000 * weekly(at, 0)),
        "About 8 rows a day": [poisson(8) for _ in range(days)],
    }
    for name, counts in series.items():
        show(name, replay(counts), counts.__getitem__)
    short = {at for at in range(20, days) if chance.random() < 0.08}
    counts = noisy(lambda at: 10_000 * weekly(at) * (1 - DROP * (at in short)))
    show("8% of past days short", replay(counts), lambda at: at not in short)
    hourly = noisy(lambda at: 1_000 * (1.5 + math.sin(at * math.tau / 24)), length=300)
    show("Hourly, daily wave", replay(hourly, 3600), lambda at: at >= 24)
    totals = list(accumulate(noisy(lambda at: 1_000 * weekly(at), 0.1, 2 * days)))
    for name, hours in [("2 to 48", range(2, 49)), ("mostly 24", [24] * 12 + [7, 17, 48])]:
        times = list(accumulate(chance.choice(hours) * 3600 for _ in range(days)))
        judged = replay([totals[time // DAY] for time in times], times=times)
        show(f"Appended to daily, checked after {name} hours", judged, lambda at: True)


if __name__ == "__main__":
    print("| Series | Runs | 30% drops caught | False alarms | |\n|---|--:|--:|--:|---|")
    if sys.argv[1:]:
        real(Path(sys.argv[1]))
    made_up()
