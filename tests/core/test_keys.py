"""Each way of finding repeated keys gives what a dictionary does."""

import random

import polars as pl
import pytest

import tabvet
from tabvet.analytics import collisions, keys, suspects
from tabvet.engines.local import engine
from tabvet.sources.delimited import blocks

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


def crowded_from_the_start(chance):
    return [chance.randrange(at // 10 + 5) for at in range(ROWS)]


SHAPES = [
    ascending,
    ascending_then_falling_back,
    ascending_with_a_gap,
    scattered,
    in_runs_and_scattered,
    crowded_late,
    crowded_from_the_start,
]


@pytest.fixture(autouse=True)
def low_thresholds(monkeypatch):
    for module in (keys, suspects):
        monkeypatch.setattr(module, "FIRST_ROWS", 100)
        monkeypatch.setattr(module, "WORTH_HASHING", 300)
        monkeypatch.setattr(module, "MOST_SUSPECTS", 2000)
    monkeypatch.setattr(keys, "KEYS_IN_MEMORY", 40)
    monkeypatch.setattr(collisions, "_STRETCH", 64)


def repeats_in(values):
    first_rows = {}
    pairs = ((row, first_rows.setdefault(key, row)) for row, key in enumerate(values))
    return [(row, first) for row, first in pairs if row != first]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("hashes_in_memory", [10**6, 1500])
@pytest.mark.parametrize("weak_hash", [False, True])
def test_repeats_are_exact(shape, hashes_in_memory, weak_hash, monkeypatch):
    monkeypatch.setattr(suspects, "HASHES_IN_MEMORY", hashes_in_memory)
    if weak_hash:
        monkeypatch.setattr(keys, "fingerprint", lambda _: (pl.col("key").hash() % 20_000).hash())
    values = shape(random.Random(shape.__name__))
    expected = repeats_in(values)

    whole = pl.DataFrame({"key": values}).with_row_index("row")
    frame = pl.concat([part.lazy() for part in whole.iter_slices(257)])
    found = pl.concat(keys.repeats(frame, ["key"], rows=len(values), index="row", first="first"))
    assert expected
    assert sorted(found.select("row", "first").rows()) == expected


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_a_check_counts_repeats_and_shows_the_first(shape, format, tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "FEWEST_ROWS_BY_COLUMN", 0)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4000)
    values, path = shape(random.Random(shape.__name__)), tmp_path / f"t.{format}"
    getattr(pl.DataFrame({"key": values, "other": 1}), f"write_{format}")(path)
    expected = [
        (row + 1, first + 1) for row, first in repeats_in(values) if values[row] is not None
    ]

    contract = {"tables": {"t": {"columns": {"key": {"unique": True}}}}}
    checks = tabvet.check(path, contract).to_dict()["tables"][0]["checks"]
    (found,) = (check for check in checks if check["rule"] == "unique")
    assert found["failure_count"] == len(expected)
    assert [(each["row"], each["first_row"]) for each in found["failures"]] == expected[:10]
