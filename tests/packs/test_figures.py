import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tabvet.packs import Figures, top_n

ROWS = [{"country": "DE", "n": 5}, {"country": "FR", "n": 3}, {"country": "NL", "n": 1}]


def add(figures, frame=ROWS, **options):
    usual = {"intent": "breakdown", "dims": ["country"], "measures": ["n"]}
    return figures.add("f", frame=frame, **usual | options)


@pytest.mark.parametrize("make", [list, pl.DataFrame, pd.DataFrame])
def test_any_frame_gives_the_same_figure(make):
    figure = add(Figures(), make(ROWS), dims=[("country", "ordinal")], max_rows=2)
    assert figure["dims"] == [{"name": "country", "type": "ordinal"}]
    assert (figure["rows"], figure["truncated"]) == ([["DE", 5], ["FR", 3]], True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"frame": pl.LazyFrame(ROWS)}, TypeError, "collect"),
        ({"dims": []}, ValueError, "no dims"),
        ({"measures": []}, ValueError, "no measures"),
        ({"frame": [*ROWS, ROWS[0]], "max_rows": 1}, ValueError, "repeated"),
        ({"intent": "pie"}, ValueError, "unknown intent"),
        ({"dims": [("country", "colour")]}, ValueError, "unknown dim type"),
        ({"dims": ["contry"]}, ValueError, "Did you mean 'country'"),
    ],
)
def test_refusals(options, error, message):
    with pytest.raises(error, match=message):
        add(Figures(), **options)


def test_measures_must_be_declared_by_the_time_of_saving():
    figures = Figures()
    add(figures, of="score")
    for undeclared in ("n", "score"):
        with pytest.raises(ValueError, match=f"'{undeclared}' is not declared"):
            figures.save()
        assert not Path("figures.json").exists()
        figures.declare_measure(undeclared)
    figures.add_raw("raw", option={"series": [{"type": "gauge"}]})
    saved = json.loads(figures.save().read_text())["figures"]
    assert saved[1]["option"] == {"series": [{"type": "gauge"}]}


def test_values_become_strict_json():
    rows = [{"country": date(2026, 1, 2), "n": np.int64(4)}, {"country": None, "n": np.nan}]
    assert add(Figures(), rows)["rows"] == [["2026-01-02", 4], [None, None]]


def test_top_n_folds_the_tail_only_on_request():
    frame = pl.LazyFrame(ROWS[::-1])
    assert top_n(frame, "n", 1).rows() == [("DE", 5)]
    assert top_n(frame, "n", 1, other=True, label="Rest").rows() == [("DE", 5), ("Rest", 4)]
    assert top_n(frame, "n", 3, other=True).height == 3
    assert top_n(frame, "n", 2, other=True, label="DE").rows() == [("FR", 3), ("DE", 6)]


def test_top_n_will_not_guess_between_dims():
    frame = pl.DataFrame(ROWS).with_columns(region=pl.lit("EU"))
    with pytest.raises(ValueError, match="ambiguous"):
        top_n(frame, "n", 1, other=True)
    assert top_n(frame, "n", 1, other=True, dim="country").row(1) == ("Other", 4, None)
