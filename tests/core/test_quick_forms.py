"""The quick ways through large columns give what the exact ones do."""

import random
from datetime import date, datetime, timedelta

import polars as pl
import pytest

from tabvet.expr import polars_parsing
from tabvet.expr.patterns import as_mask, portable
from tabvet.expr.tree import Call, Field
from tabvet.model.types import DATE, TEXT, Type

ATOMS = ["a", "-", "[a-c]", r"\d", r"\.", r"\$", " ", "[ab]", ".", "é", "$", "a|a", "(a)", r"\x61"]
REPEATS = ["", "", "{2}", "{1}", "?", "+", "{0,2}", "{0}", "{2}?", "{2}{2}"]


@pytest.fixture(autouse=True)
def however_few(monkeypatch):
    monkeypatch.setattr(polars_parsing, "_WORTH_CALLING_NUMPY", 0)
    monkeypatch.setattr(polars_parsing, "_WORTH_IMPORTING_NUMPY", 0)


def exactly(parser, cells):
    return cells.to_frame("cell").select(parser.exact()).to_series().to_list()


def test_fixed_patterns_match_as_the_regex_engine_says():
    chance, simple = random.Random(1), 0
    for _ in range(600):
        atoms, repeats = chance.choice([(ATOMS[:7], REPEATS[:4]), (ATOMS, REPEATS)])
        pieces = [
            chance.choice(atoms) + chance.choice(repeats) for _ in range(chance.randint(0, 2))
        ]
        pattern = portable(chance.choice(["", "^"]) + "".join(pieces) + chance.choice(["", "$"]))
        texts = ["".join(chance.choices("ad1.-$ é\n", k=chance.randint(0, 3))) for _ in range(400)]
        if as_mask(pattern):
            parser, simple = polars_parsing.matcher(pattern), simple + 1
            cells = pl.Series([*texts, None])
            expected = exactly(parser, cells)
            assert parser.quick(cells).to_list() == [each or None for each in expected], pattern
            assert parser.parse(cells).to_list() == expected
    assert simple > 150


def test_a_very_wide_pattern_is_left_to_the_regex_engine():
    assert as_mask("a{64}") and not as_mask("a{64}b")
    cells = pl.Series(["a" * 64 + "b", "a"])
    assert polars_parsing.matcher("a{64}b").parse(cells).to_list() == [True, False]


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
