"""The quick ways through large columns give what the exact ones do."""

import random
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

from tabvet.expr import polars_parsing, quick_patterns
from tabvet.expr.patterns import portable
from tabvet.expr.tree import Call, Field
from tabvet.model import bitmasks
from tabvet.model.types import DATE, TEXT, Type

ATOMS = ["a", "b", "[ab]", "[^a]", ".", r"\d", r"\.", r"\S", "[a-c0-9]", "-", "é", r"\b", "$"]
REPEATS = ["", "", "", "?", "*", "+", "+?", "{2}", "{0,2}", "{2,}", "??", "{2}+"]


@pytest.fixture(autouse=True)
def however_few(monkeypatch):
    monkeypatch.setattr(polars_parsing, "_WORTH_CALLING_NUMPY", 0)


def exactly(parser, cells):
    return cells.to_frame("cell").select(parser.exact()).to_series().to_list()


def some_pattern(chance, depth=2):
    def piece():
        if depth and chance.random() < 0.2:
            return f"({chance.choice(['', '?:', '?i:'])}{some_pattern(chance, depth - 1)})"
        return chance.choice(ATOMS[: chance.choice([4, len(ATOMS)])])

    choices = (
        "".join(piece() + chance.choice(REPEATS) for _ in range(chance.randint(0, 3)))
        for _ in range(chance.choice([1, 1, 2]))
    )
    return chance.choice(["", "", "^"]) + "|".join(choices)


@pytest.mark.parametrize("seed", range(4))
def test_bit_masks_prove_just_the_printable_cells_that_match(seed):
    chance, planned = random.Random(seed), 0
    for _ in range(150):
        pattern = portable(some_pattern(chance))
        letters = chance.choice(["ab", "aab1.- ", "abAé\t"])
        texts = ["".join(chance.choices(letters, k=chance.randint(0, 5))) for _ in range(150)]
        texts += [letter * chance.randint(60, 300) + chance.choice("ab") for letter in "ab1"]
        cells = pl.Series(chance.sample([*texts, None, None], len(texts) + 2))
        parser = polars_parsing.matcher(pattern)
        expected = exactly(parser, cells)
        assert parser.parse(cells).to_list() == expected, pattern
        if quick_patterns.plan_for(pattern) and letters.isascii():
            planned += 1
            assert parser.quick(cells).to_list() == [each or None for each in expected], pattern
    assert planned > 30


@pytest.mark.parametrize("cells", [["a\na", "a"], ["a", "a\n"], [None, None], [""], []])
def test_line_breaks_and_empty_columns_mislead_no_pattern(cells):
    parser, cells = polars_parsing.matcher("a*"), pl.Series(cells, dtype=pl.String)
    assert parser.parse(cells).to_list() == exactly(parser, cells)


def test_a_carry_runs_through_many_words():
    text = b"x" + b"a" * 1000 + b"x" + b"a" * 200
    starts, run = bitmasks.marks(text, [bitmasks.only(ord("x")), bitmasks.only(ord("a"))])
    starts[1:] = 0
    reached = bitmasks.through(bitmasks.following(starts), run)
    assert bitmasks.ranks(reached, among=~np.zeros_like(run)).tolist() == list(range(1, 1002))


def parser_of(type):
    return polars_parsing.parser_for(Call(type, f"parse_{type.kind}", (Field(TEXT, "cell"),)))


def test_every_day_of_four_centuries_and_no_other_is_read():
    years = [0, 1, 999, *range(1700, 2101), 9999]
    texts = [
        f"{y:04}-{m:02}-{d:02}" for y in years for m in range(14) for d in (0, 1, *range(28, 33))
    ]

    def day(text):
        try:
            return date.fromisoformat(text)
        except ValueError:
            return None

    assert parser_of(DATE).quick(pl.Series(texts)).to_list() == list(map(day, texts))


@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin"])
@pytest.mark.parametrize(
    "format", ["%F %T", "%FT%TZ", "%FT%T.%f", "%F %T.25+05:30", "%FT%T-0800", "%F %H:%M", "%F"]
)
def test_damaged_dates_and_times_are_read_as_the_grammar_says(format, zone):
    chance = random.Random(format)
    texts = [
        f"{datetime(1900, 1, 1) + timedelta(chance.random() * 50_000):{format}}"
        for _ in range(3000)
    ]
    for at in range(1, len(texts), 2):
        place = chance.randrange(len(texts[at]) + 1)
        put = chance.choice([*"0123456789/: T.-é", "", "00"])
        texts[at] = texts[at][:place] + put + texts[at][place + 1 :]
    cells = pl.Series([None, *texts, None, "2026-03-29 02:30:00", "2016-12-31 23:59:60"])
    parser = parser_of(DATE if format == "%F" else Type("datetime", zone=zone))
    assert parser.parse(cells).to_list() == exactly(parser, cells)
    if "%H" not in format:
        assert parser.quick(cells)[1:-3:2].null_count() <= 2  # clocks skip an hour a year
