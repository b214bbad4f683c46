"""The quick ways to count values must all arrive where `Counter` does."""

from collections import Counter
from contextlib import closing

import numpy as np
import polars as pl
import pytest

from tabvet import analytics
from tabvet.analytics import arrays, collisions, exact, hoard, keys
from tabvet.analytics.codebook import Codebook
from tabvet.analytics.tallying import RunningTally

ROWS = 300_000


def drawn(distinct, seed=0):
    return pl.Series(np.random.default_rng(seed).integers(0, distinct, ROWS))


COLUMNS = {
    "flags": lambda: drawn(9) == 0,
    "close": lambda: drawn(40) - 20,
    "far apart": lambda: (drawn(3000) - 1500) * 2**51,
    "days": lambda: (drawn(20_000) - 9000).cast(pl.Date),
    "instants": lambda: (drawn(20_000) * 1000).cast(pl.Datetime("ns")),
    "floats": lambda: drawn(20_000) / 8,
    "decimals": lambda: drawn(900).cast(pl.Decimal(38, 2)),
    "texts": lambda: "a text too long to lie in its view " + drawn(20_000).cast(pl.String),
    "drifting": lambda: drawn(30_000).sort().cast(pl.String),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_running_tally_counts_each_value(kind):
    values, tally = COLUMNS[kind](), RunningTally(1 << 16)
    for start in range(0, ROWS, 35_000):
        assert tally.has_room()
        tally.add(values.slice(start, 35_000))
    assert sorted(tally.whole().rows()) == sorted(Counter(values).items())


@pytest.mark.parametrize("batch", [1000, 100_000])
def test_a_full_tally_gives_back_all_that_it_took(batch):
    values, tally, taken = drawn(10**6).cast(pl.String), RunningTally(5000), 0
    while tally.has_room():
        tally.add(values.slice(taken, batch))
        taken += batch
    found = Counter()
    for some, counts in tally.contents():
        found.update(some if counts is None else dict(zip(some, counts, strict=True)))
    assert 5000 < taken < ROWS
    assert found == Counter(values.head(taken))


def test_all_nans_are_one_value_and_so_are_both_zeros():
    values, tally = pl.Series([np.nan, 0.0, -np.nan, -0.0, 1.0] * 20_000), RunningTally(10)
    assert exact.tally(values)["count"].to_list() == [40_000, 20_000, 40_000]
    for _ in range(2):
        assert tally.has_room()
        tally.add(values)
    assert tally.whole().sort("value")["count"].to_list() == [80_000, 40_000, 80_000]


@pytest.mark.parametrize("room", [1, 1000, 10**6])
def test_a_codebook_counts_by_value_however_the_hashes_collide(room):
    values, book = drawn(20_000).cast(pl.String), Codebook(pl.String(), room)
    strays = Counter(
        pl.concat(book.count(values.slice(at, 70_000)) for at in range(0, ROWS, 70_000))
    )
    known = dict(book.tally().rows())
    assert not known.keys() & strays.keys()
    assert known | strays == Counter(values)


@pytest.mark.parametrize("in_memory", [60_000, 10**6])
def test_many_distinct_texts_are_counted_whole_or_in_parts(monkeypatch, in_memory):
    monkeypatch.setattr(keys, "KEYS_IN_MEMORY", in_memory)
    values = drawn(200_000).cast(pl.String)
    truth = sorted(Counter(values).items(), key=lambda pair: (-pair[1], pair[0]))
    found = exact.count_values(values.to_frame("value").lazy(), 50)
    assert (found.top.rows(), found.distinct, found.rows) == (truth[:50], len(truth), ROWS)


@pytest.mark.parametrize("span", [5, 2**32 - 1, 2**32, 2**64 - 1])
def test_integers_sort_however_far_apart(span):
    numbers = np.array([-(2**63) + span, -(2**63), -(2**63) + span // 2])
    assert arrays.in_order(numbers).tolist() == sorted(numbers.tolist())


@pytest.mark.parametrize("room", [0, 6 << 20, 1 << 30])
def test_exact_answers_do_not_depend_on_the_room_for_values(monkeypatch, tmp_path, room):
    monkeypatch.setattr(hoard, "HOARDED_BYTES", room)
    monkeypatch.setattr(hoard, "MEMORY_BYTES", 1 << 20)
    frame = pl.DataFrame({"n": drawn(200_000), "text": drawn(150_000, 1).cast(pl.String)})
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=40_000)
    found = analytics.approx_n_unique(pl.scan_parquet(tmp_path / "t.parquet"), exact=True)
    assert found == {column.name: column.n_unique() for column in frame}


@pytest.mark.parametrize("in_memory", [700, 5000, 10**6])
@pytest.mark.parametrize("repeated", [None, 0, 4998])
def test_a_shared_hash_is_found_in_any_run(in_memory, repeated):
    hashes = pl.Series([*range(4999), -1 if repeated is None else repeated]).hash()
    with closing(collisions.Collisions(in_memory, most=10)) as found:
        for start in range(0, 5000, 1000):
            found.add(hashes.slice(start, 1000).to_numpy())
        assert sorted(found.positions()) == ([] if repeated is None else [repeated, 4999])
