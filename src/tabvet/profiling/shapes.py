"""The shape of a text: `AB-1234` has the shape `AA-9999`, or `A-9` with runs collapsed."""

import string
from collections import Counter
from collections.abc import Sequence
from functools import cache

import polars as pl

from tabvet.analytics.exact import count_values
from tabvet.analytics.spill import Spool
from tabvet.analytics.streaming import batches
from tabvet.expr.polars_parsing import matcher

_ASCII = {
    **dict.fromkeys(string.ascii_uppercase[1:], "A"),
    **dict.fromkeys(string.ascii_lowercase[1:], "a"),
    **dict.fromkeys(string.digits[:-1], "9"),
}
LONGEST = 40
_FEW, _TRIED, _AT_ONCE = 1000, 200, 1 << 16
_VALUE = pl.col("value")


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


def _pattern(shaped: str, runs: bool) -> str:
    """A regular expression for the texts of this shape whose letters and digits are ASCII."""
    classes = {"A": "[A-Z]", "a": "[a-z]", "9": "[0-9]"}
    parts = (classes[c] + "+" * runs if c in classes else pl.escape_regex(c) for c in shaped)
    return "".join(parts)


def commonest_shapes(counts: pl.DataFrame, limit: int, *, runs: bool) -> list[tuple[str, int]]:
    """From a tally of texts, the commonest shapes with their counts."""
    found: Counter[str] = Counter()
    if counts.height > _FEW:
        usual = _usual(counts["value"], runs)
        counts = pl.concat(_unusual(c, usual, runs, found) for c in counts.iter_slices(_AT_ONCE))
    others = counts.group_by(_shaped(runs)).agg(pl.col("count").sum())
    found.update(dict(others.iter_rows()))
    return _first(found, limit)


def commonest_of_many(
    texts: pl.LazyFrame, sample: pl.Series, limit: int, *, runs: bool
) -> list[tuple[str, int]]:
    """The same, from the texts themselves, in bounded memory."""
    found: Counter[str] = Counter()
    usual = _usual(sample, runs)
    with Spool() as others:
        for batch in batches(texts, _AT_ONCE):
            others.append(_unusual(batch, usual, runs, found).select(_shaped(runs)))
        for part in (_VALUE.is_in(usual), ~_VALUE.is_in(usual)):
            counted = count_values(others.scan().filter(part), max(limit, len(usual)))
            found.update(dict(counted.top.iter_rows()))
    return _first(found, limit)


@cache
def _shaped(runs: bool) -> pl.Expr:
    return shape(_VALUE, runs=runs)


def _usual(texts: pl.Series, runs: bool) -> list[str]:
    some = texts.gather_every(len(texts) // _TRIED + 1).to_frame("value")
    seen = Counter(some.select(_shaped(runs)).to_series())
    whole = ((shaped, count) for shaped, count in seen.most_common() if len(shaped) <= LONGEST)
    return [shaped for shaped, count in whole if count > some.height / 20]


def _unusual(
    texts: pl.DataFrame, usual: Sequence[str], runs: bool, found: Counter[str]
) -> pl.DataFrame:
    """Count the usual shapes, and give the other rows. Matching costs a twentieth of shaping."""
    for shaped in usual:
        matches = matcher(_pattern(shaped, runs)).parse(texts["value"])
        found[shaped] += int(
            (texts["count"].filter(matches) if "count" in texts else matches).sum()
        )
        texts = texts.filter(~matches)
    return texts


def _first(found: Counter[str], limit: int) -> list[tuple[str, int]]:
    return sorted(found.items(), key=lambda pair: (-pair[1], pair[0]))[:limit]
