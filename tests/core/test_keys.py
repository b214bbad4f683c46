"""Each way of finding repeated keys gives what a dictionary does."""

import random

import polars as pl
import pytest

from tabvet.analytics import collisions, keys, suspects

ROWS = 3000


def ascending(chance):
    return sorted(chance.randrange(40 * ROWS) for _ in range(ROWS))


def ascending_then_falling_back(chance):
    first = ascending(chance)
    return first + first[5:9]


def ascending_with_a_gap(chance):
    return [None if at in (2000, 2500) else key for at, key in enumerate(ascending(chance))]


def scattered(chance):
    return [f"a long enough key {chance.randrange(30 * ROWS)}" for _ in range(ROWS)]


def in_runs_and_scattered(chance):
    return [key for key in scattered(chance) for _ in range(1 + (chance.random() < 0.05) * 2)]


def crowded_late(chance):
    return scattered(chance) + ["same"] * ROWS


SHAPES = [
    ascending,
    ascending_then_falling_back,
    ascending_with_a_gap,
    scattered,
    in_runs_and_scattered,
    crowded_late,
]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("hashes_in_memory", [10**6, 300])
@pytest.mark.parametrize("weak_hash", [False, True])
def test_repeats_are_exact(shape, hashes_in_memory, weak_hash, monkeypatch):
    for module in (keys, suspects):
        monkeypatch.setattr(module, "FIRST_ROWS", 100)
        monkeypatch.setattr(module, "WORTH_HASHING", 300)
        monkeypatch.setattr(module, "MOST_SUSPECTS", 2000)
    monkeypatch.setattr(collisions, "_STRETCH", 64)
    monkeypatch.setattr(suspects, "HASHES_IN_MEMORY", hashes_in_memory)
    if weak_hash:
        monkeypatch.setattr(keys, "fingerprint", lambda _: (pl.col("key").hash() % 20_000).hash())
    values = shape(random.Random(shape.__name__))
    first_rows = {}
    pairs = ((row, first_rows.setdefault(key, row)) for row, key in enumerate(values))
    expected = [(row, first) for row, first in pairs if row != first]

    whole = pl.DataFrame({"key": values}).with_row_index("row")
    frame = pl.concat([part.lazy() for part in whole.iter_slices(257)])
    found = pl.concat(keys.repeats(frame, ["key"], rows=len(values), index="row", first="first"))
    assert expected
    assert sorted(found.select("row", "first").rows()) == expected
