import pytest
from servers.databases import postgres  # noqa: F401

import tabvet

pytestmark = pytest.mark.service("postgres")

ROWS = """
select n as id, (n * n % 997 / 8.0)::float8 as x, (n % 50 / 4.0)::numeric(8, 2) as fee,
    nullif('c' || n % 7, 'c0') as code, date '2026-01-01' + n % 90 as day,
    timestamp '2026-01-01' + n * interval '1 hour' as at, n % 3 = 0 as flag
from generate_series(1, 2000) n
"""


def test_a_database_profiles_its_own_rows_and_agrees_with_a_file(postgres, monkeypatch):  # noqa: F811
    import psycopg

    with psycopg.connect(postgres) as connection:
        connection.execute(f"create table profiled as {ROWS}")
    source = f"{postgres}#profiled"
    tabvet.open(source).scan().sink_parquet("t.parquet")
    assert not tabvet.diff(source, "t.parquet", key="id").differs

    monkeypatch.setattr(type(tabvet.open(source).table), "batches", None)  # no row may be fetched
    there, here = (tabvet.profile(data, key=["code", "flag"]) for data in (source, "t.parquet"))
    assert there.duplicates == here.duplicates
    for ours, theirs in zip(here.to_dict()["columns"], there.to_dict()["columns"], strict=True):
        for rounded in ("mean", "std", "fences", "mean_length"):
            assert theirs.pop(rounded) == pytest.approx(ours.pop(rounded))
        assert theirs == ours
