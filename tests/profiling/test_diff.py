import json
from collections import Counter
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import contract

import tabvet
from tabvet.engines import reconciling


def counts(diff):
    return diff.rows.added, diff.rows.removed, diff.rows.changed


def test_a_table_is_the_same_in_every_source(stored):
    frame = pl.DataFrame(
        {
            "id": [1, 2, 3],
            "price": [0.1, None, 2.5],
            "day": [date(2026, 1, 1)] * 3,
            "note": ["a", "größe", None],
        }
    )
    frame.write_csv("other.csv")
    assert not tabvet.diff("other.csv", stored(frame.reverse()), key="id").differs
    assert not tabvet.diff(stored(frame, "u"), "other.csv", key="id").differs


def test_columns_added_removed_retyped_and_renamed():
    a = pl.DataFrame({"id": [1, 2], "qty": [5, 7], "gone": [True, False], "n": [1, 2]})
    b = pl.DataFrame({"new": ["x", "y"], "id": [1, 2], "n": ["1", "b"], "quantity": [5, 8]})
    diff = tabvet.diff(a, b, key="id")
    schema = diff.to_dict()["schema"]
    assert (schema["added"], schema["removed"]) == (["new"], ["gone"])
    assert schema["retyped"] == [{"name": "n", "before": "int", "after": "text"}]
    assert [(each["before"], each["after"]) for each in schema["renamed"]] == [("qty", "quantity")]
    assert diff.rows.examples[0].cells == {"quantity": ("7", "8"), "n": ("2", "b")}


def sampled(seed, rows, mean=0.0, shares=(0.5, 0.3, 0.2)):
    rng = np.random.default_rng(seed)
    return pl.DataFrame({"x": rng.normal(mean, 1, rows), "c": rng.choice([*"abc"], rows, p=shares)})


def shifts(a, b):
    return {column.name: column.shift for column in tabvet.diff(a, b).columns}


def test_a_shift_is_found_on_every_source(stored):
    moved = stored(sampled(2, 2000, mean=1, shares=(0.33, 0.3, 0.37)))
    assert shifts(sampled(1, 2000), moved) == {"x": "large", "c": "moderate"}


def test_neither_small_samples_nor_trifles_count_as_shifts():
    for seed in range(10):
        assert set(shifts(sampled(seed, 30), sampled(seed + 50, 30)).values()) == {"none"}
    [x, _] = tabvet.diff(sampled(1, 60_000), sampled(2, 60_000, mean=0.05)).columns
    assert (x.shift, x.p_value < 1e-6) == ("none", True)


def test_a_column_that_empties_has_shifted():
    a = sampled(1, 200)
    [x, c] = tabvet.diff(a, a.with_columns(x=pl.lit(None, pl.Float64))).columns
    assert (x.missing, x.shifted, c.shifted) == ((0, 200), True, False)


@pytest.mark.parametrize(
    ("before", "after", "tolerance", "changed"),
    [
        (1.0, 1.01, 0.01, 0),
        (1.0, 1.011, 0.01, 1),
        (200, 201, "0.5%", 0),
        (200, 202, "0.5%", 1),
        (1.0, None, 5, 1),
        (1.0, np.inf, "50%", 1),
        (np.nan, None, 0, 0),
        (3, 3.0, 0, 0),
        (9007199254740992, 9007199254740993, 0, 1),
        (Decimal("70000000000000000.01"), Decimal("70000000000000000.02"), 0.001, 1),
        (Decimal("70000000000000000.01"), Decimal("70000000000000000.02"), 0.01, 0),
        (Decimal("0.10"), 0.1, 0, 0),
        ([1, 2], [1, 3], 0, 1),
        ([1, 2], [1, 2], 0, 0),
    ],
)
def test_what_counts_as_a_change(before, after, tolerance, changed):
    a, b = (pl.DataFrame({"id": [1], "v": [value]}) for value in (before, after))
    assert counts(tabvet.diff(a, b, key="id", tolerance=tolerance)) == (0, 0, changed)


def test_cells_that_fail_their_type_are_compared_as_written(write):
    a, b = write("a.csv", "id,n\n1,x\n2,y\n"), write("b.csv", "id,n\n1,x\n2,\n")
    diff = tabvet.diff(a, b, contract({"n": {"type": "int"}}), key="id")
    assert [each.cells for each in diff.rows.examples] == [{"n": ("y", None)}]


ROWS = st.lists(st.tuples(st.none() | st.integers(0, 4), st.none() | st.integers(0, 2)), max_size=9)


@given(ROWS, ROWS, st.booleans())
@settings(max_examples=15)
def test_counts_agree_with_a_plain_reckoning(before, after, in_parts):
    gone, new = Counter(before) - Counter(after), Counter(after) - Counter(before)
    gone_keys, new_keys = (Counter(key for key, _ in rows.elements()) for rows in (gone, new))
    changed = (gone_keys & new_keys).total()
    schema = {"k": pl.Int64, "v": pl.Int64}
    a, b = (pl.DataFrame(rows, schema, orient="row") for rows in (before, after))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reconciling, "CELLS_IN_MEMORY", 30 if in_parts else 10**6)
        found = counts(tabvet.diff(a, b, key="k"))
    assert found == (new.total() - changed, gone.total() - changed, changed)


@pytest.mark.parametrize("format", ["text", "json", "html"])
def test_a_sensitive_column_stays_hidden_under_a_new_name(write, cli, format):
    write("tabvet.yaml", "tables: {t: {columns: {email: {sensitive: true}, id: {}}}}")
    write("a.csv", "id,email\n" + "".join(f"{n},amy@secret.example\n" for n in range(40)))
    write("b.csv", "id,email_address\n" + "".join(f"{n},zed@secret.example\n" for n in range(40)))
    for key in ("id", "email"):
        shown = cli("diff", "a.csv", "b.csv", "--key", key, "--format", format).output
        assert "email_address" in shown
        assert "secret.ex" not in shown


def test_the_command(write, cli):
    write("a.csv", "id,v,at\n1,a,1\n2,b,1\n")
    write("b.csv", "id,v,at\n2,c,2\n3,d,2\n")
    found = json.loads(cli("diff", "a.csv", "b.csv", "--key", "id", "--ignore", "at", "-j").stdout)
    assert [found["rows"][change] for change in ("added", "removed", "changed")] == [1, 1, 1]
    assert found["rows"]["columns"] == {"v": 1}
    assert cli("diff", "a.csv", "b.csv", "--key", "id", "--exit-code").exit_code == 1
    assert cli("diff", "a.csv", "a.csv", "--key", "id,v", "--exit-code").exit_code == 0
    for flags in (["--key", "idd"], ["--tolerance", "1"], ["--key", "id", "--tolerance", "-1"]):
        assert cli("diff", "a.csv", "b.csv", *flags).exit_code == 2


def test_integers_of_different_widths_are_paired_and_compared():
    rows = {"id": [1, 2, 2, 3], "n": [5, 6, 7, 8]}
    narrow = pl.DataFrame(rows, schema={"id": pl.Int32, "n": pl.Int64})
    wide = pl.DataFrame(rows | {"n": [5, 7, 6, 2**63]}, schema={"id": pl.UInt64, "n": pl.UInt64})
    for a, b in ((narrow, wide), (wide, narrow)):
        found = tabvet.diff(a, b, key="id").rows
        assert (found.unchanged, found.changed, found.added, found.removed) == (3, 1, 0, 0)


def changes_between(before, after):
    frames = (pl.DataFrame({"k": range(len(cells)), "v": cells}) for cells in (before, after))
    return tabvet.diff(*frames, key="k").rows


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        (pl.Series([1, 2, None]).cast(pl.Duration("ms")), pl.Duration("ns")),
        (pl.Series([[1, 2], [3, None], None]), pl.Array(pl.Int32, 2)),
        (
            pl.Series([{"a": 0.5, "b": ["x"]}, {"a": None, "b": []}, None]),
            pl.Struct({"a": pl.Float32, "b": pl.List(pl.Categorical)}),
        ),
    ],
)
def test_nested_values_are_equal_however_they_are_stored(values, stored):
    assert changes_between(values, values.cast(stored)).changed == 0
    assert changes_between(values, values.cast(stored)[[1, 0, 2]]).changed == 2


def test_a_nested_value_differs_from_a_plain_one():
    lists, numbers = pl.Series([[1], None]), pl.Series([1, None])
    assert changes_between(lists, numbers).changed == changes_between(numbers, lists).changed == 1


def test_a_date_off_the_calendar_is_a_change():
    before, after = (pl.Series([0, days]).cast(pl.Date) for days in (1, 5_000_000))
    [example] = changes_between(before, after).examples
    assert example.cells == {"v": ("1970-01-02", "(off the calendar)")}
