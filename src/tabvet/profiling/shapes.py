"""The shape of a text: `AB-1234` has the shape `AA-9999`, or `A-9` with runs collapsed."""

import string

import polars as pl

from tabvet.analytics.exact import commonest

_ASCII = {
    **dict.fromkeys(string.ascii_uppercase[1:], "A"),
    **dict.fromkeys(string.ascii_lowercase[1:], "a"),
    **dict.fromkeys(string.digits[:-1], "9"),
}
LONGEST = 40


def shape(text: pl.Expr, *, runs: bool = False) -> pl.Expr:
    """Capitals become `A`, other letters `a` and digits `9`; all else stays.

    With `runs`, a run of one class is one character, so that `Ann Lee` and `Barbara Liskov` agree.
    A shape longer than `LONGEST` is cut, and ends in `…`. Shaping costs about a microsecond a
    character, so on a large column count the values first and shape the distinct ones.
    """
    if runs:
        shaped = text
        for characters, mark in ((r"\p{Lu}+", "A"), (r"[\p{L}\p{M}--\p{Lu}]+", "a"), (r"\d+", "9")):
            shaped = shaped.str.replace_all(characters, mark)
    else:
        shaped = (
            text.str.head(LONGEST + 1)
            .str.replace_many(_ASCII)
            .str.replace_all(r"[\p{Lu}--A]", "A")
            .str.replace_all(r"[\p{L}--\p{Lu}--a]", "a")
            .str.replace_all(r"[\d--9]", "9")
        )
    cut = shaped.str.head(LONGEST) + "…"
    return pl.when(shaped.str.len_chars() > LONGEST).then(cut).otherwise(shaped)


def pattern_of(shaped: str, *, runs: bool = False) -> str:
    """A regular expression for the texts of this shape whose letters and digits are ASCII."""
    classes = {"A": "[A-Z]", "a": "[a-z]", "9": "[0-9]"}
    parts = (classes[c] + "+" * runs if c in classes else pl.escape_regex(c) for c in shaped)
    return f"^{''.join(parts)}$"


def commonest_shapes(counts: pl.DataFrame, limit: int, *, runs: bool) -> list[tuple[str, int]]:
    """From a tally of texts, the commonest shapes with their counts."""
    shapes = counts.group_by(shape(pl.col("value"), runs=runs)).agg(pl.col("count").sum())
    return commonest(shapes, limit).rows()
