import math

import polars as pl
import pytest

from tabvet.profiling.shapes import shape
from tabvet.stats import distances, fences
from tabvet.stats.renames import probable_renames


def pairs(before, after, *likeness):
    return [(each.old, each.new) for each in probable_renames(before, after, *likeness)]


@pytest.mark.parametrize(
    ("old", "new"),
    [("customer_id", "CustomerID"), ("qty", "quantity"), ("email", "email_address")],
)
def test_a_similar_name_is_a_rename_wherever_it_moves(old, new):
    assert pairs({old: "int", "x": "text"}, {"x": "text", new: "int"}) == [(old, new)]


def test_the_same_type_in_the_same_place_is_a_rename():
    before = {"id": "int", "price": "real", "note": "text"}
    after = {"added": "bool", "id": "int", "amount": "real", "note": "text"}
    assert pairs(before, after) == [("price", "amount")]


def test_unrelated_columns_are_not_paired():
    assert pairs({"id": "int", "price": "real"}, {"id": "int", "comment": "text"}) == []
    assert pairs({"price": "real", "id": "int"}, {"id": "int", "weight": "real"}) == []


def test_values_decide_for_and_against():
    assert pairs({"a": "int", "k": "int"}, {"k": "int", "z": "int"}, lambda *_: 1.0) == [("a", "z")]
    assert pairs({"k": "int", "a": "int"}, {"k": "int", "z": "int"}, lambda *_: 0.0) == []


def test_each_column_is_renamed_once():
    before = {"ship_date": "date", "ship_day": "date"}
    assert pairs(before, {"ShipDay": "date"}) == [("ship_day", "ShipDay")]


def test_fences():
    assert fences.iqr_fences(2, 4) == (-1, 7)
    assert fences.zscore_fences(10, 2) == (4, 16)
    assert fences.robust_fences(5, 0) is None
    assert not fences.iqr_fences(2, 4).excludes(7)
    assert fences.robust_fences(0, 1, 2).excludes(2.97)


def test_psi_of_large_samples_is_the_textbook_value():
    expected = 0.2 * math.log(0.7 / 0.5) - 0.2 * math.log(0.3 / 0.5)
    assert distances.psi([5e6, 5e6, 0], [7e6, 3e6, 0]) == pytest.approx(expected, rel=1e-5)
    assert distances.psi([5, 5], [5, 5]) == 0


@pytest.mark.parametrize(
    ("statistic", "freedom"), [(3.841459, 1), (5.991465, 2), (7.814728, 3), (124.342113, 100)]
)
def test_chi_square_tail_matches_the_tables(statistic, freedom):
    assert distances._chi_square_tail(statistic, freedom) == pytest.approx(0.05, abs=1e-6)


def test_the_same_shares_are_significant_only_in_a_large_sample():
    for test in (distances.chi_square, distances.kolmogorov_smirnov):
        assert test([10, 10], [12, 8]).p_value > 0.4
        assert test([1000, 1000], [1200, 800]).p_value < 1e-6
        assert test([0, 0], [3, 4]) == (0, 1)


def test_total_variation():
    assert distances.total_variation([1, 0], [0, 9]) == 1
    assert distances.total_variation([1, 2], [2, 4]) == 0


def test_shapes():
    texts = pl.DataFrame({"t": ["AB-1234", "Zoë Ünal", "東京 7", "", None, "x" * 50]})
    fine, runs = texts.select(fine=shape(pl.col("t")), runs=shape(pl.col("t"), runs=True))
    assert fine.to_list() == ["AA-9999", "Aaa Aaaa", "aa 9", "", None, "a" * 40 + "…"]
    assert runs.to_list() == ["A-9", "Aa Aa", "a 9", "", None, "a"]
