"""A rare value close to a frequent one, or a rare word close to a frequent word.

Closeness alone proves little: Cortland is no slip for Portland. So a column is first asked whether
its rare values are mostly near misses. If they are, it was typed carelessly, and each is believed
to be one. If not, only slips that can hardly be words of their own are reported.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from tabvet.analytics.streaming import collect
from tabvet.cleaning.detectors import Suspicion
from tabvet.cleaning.fixes import Replace, Risk
from tabvet.cleaning.notation import NUMBER
from tabvet.cleaning.options import ScanOptions
from tabvet.cleaning.tally import COUNT, MANY_VALUES, Tally, commonest, total
from tabvet.cleaning.texts import BARE, VALUE, among, where
from tabvet.cleaning.units import UNIT_OF
from tabvet.model.types import TEXT
from tabvet.model.values import counted
from tabvet.profiling.shapes import shape

_WORD = r"[^\W\d_]+"
_LONG_WORD = r"[^\W\d_]{4,}"
_MOST_COMPARISONS = 20_000_000
_LONGEST, _MOST_EDITS = 400, 12
_SETTINGS = 6
_TIMES_AS_FREQUENT = 4
_CARELESS_SLIPS, _CARELESS_SHARE = 4, 0.5
_UNIT = "|".join(map(re.escape, UNIT_OF))
_QUANTITY = rf"(?<![\w.])[0-9]+(\.[0-9]+)?(?=$|[\s%+]|-[0-9]{{1,3}}\b|(?i:{_UNIT})$)"
_SIGN = r"[+<>=≤≥~#]|(?<!\w)-|-$"
_ROMAN = re.compile("[IVX]+")


class Slip(NamedTuple):
    rare: str
    usual: str
    edits: int
    cells: int
    usual_cells: int
    is_clear: bool  # no other frequent value is as near


def in_column(tally: Tally, options: ScanOptions) -> Iterator[Suspicion]:
    if tally.stored != TEXT or tally.open.height > MANY_VALUES:
        return
    if tally.number_share and tally.not_numbers().is_empty():
        return
    if tally.distinct < tally.present:
        yield from _values(tally)
    if tally.holds == "text":
        yield from _words(tally)


def _values(tally: Tally) -> Iterator[Suspicion]:
    counts = tally.open.group_by(value=BARE).agg(COUNT.sum()) if tally.padded.height else tally.open
    near = [slip for slip in _near_misses(counts, least=3) if _could_be_slip(slip)]
    if not near:
        return
    shaped = counts.with_columns(shape=shape(VALUE))
    frequent = shaped.filter(COUNT >= 2, ~among([slip.rare for slip in near]))
    shaped = shaped.with_columns(sound=among(frequent["shape"], pl.col("shape")))
    slips, doubtful = _sorted_out(near, shaped, _is_crowded(frequent))
    # A number or code that is rare, but well formed, needs no explaining.
    careless = _is_careless(slips, shaped.filter(~(pl.col("sound") & VALUE.str.contains("[0-9]"))))
    judged = {slip: _risk(slip, careless, counts) for slip in slips if slip.is_clear}
    judged |= {slip: "warning" for slip in doubtful if careless and slip.is_clear}
    for risk in ("medium", "warning"):
        mends = {slip.rare: slip.usual for slip, its_risk in judged.items() if its_risk == risk}
        found = commonest(tally.open.filter(among(list(mends), BARE), ~tally.is_listed()))
        pairs = {value: mends[bare] for value, bare in found.select(VALUE, bare=BARE).rows()}
        yield _report(f"{risk} values", tally, pairs, risk, "value")
    unclear = [slip.rare for slip in slips if careless and not slip.is_clear]
    yield Suspicion(
        kind="unclear values",
        column=tally.name,
        risk="warning",
        evidence="rare values that are equally close to several frequent ones",
        fix=None,
        values=tally.open.filter(among(unclear, BARE), ~tally.is_listed())["value"],
        yields=True,
    )


def _sorted_out(
    near: list[Slip], counts: pl.DataFrame, crowded: bool
) -> tuple[list[Slip], list[Slip]]:
    """The likely slips, and the well-formed codes that may be slips. The rest are real."""
    well_formed = set(counts.filter("sound")["value"])
    # A word that turns up in several values is one of the column's own.
    words = counts.select(VALUE.str.extract_all(_WORD).list.unique()).explode("value")
    known = set(words["value"].value_counts().filter(COUNT >= _SETTINGS)["value"])
    likely, doubtful = [], []
    for slip in near:
        new_words = _differing_words(slip)[0]
        if len(slip.rare) == len(slip.usual) and len(new_words) == 1 and new_words[0] in known:
            continue
        is_code = _digits_differ(slip) or (crowded and len(slip.usual) < 5)
        if not is_code or slip.rare not in well_formed:
            likely.append(slip)
        elif sorted(slip.rare) == sorted(slip.usual) and slip.cells * 20 <= slip.usual_cells:
            doubtful.append(slip)
    return likely, doubtful


def _words(tally: Tally) -> Iterator[Suspicion]:
    values = tally.unlisted(where(tally.open, VALUE.str.contains(" ")))
    if values.is_empty():
        return
    # By distinct values, so that a word is frequent only if it turns up in many settings.
    words = values.lazy().select(VALUE.str.extract_all(_LONG_WORD)).explode("value").drop_nulls()
    counts = collect(words.group_by("value").len("count"))
    slips = [s for s in _near_misses(counts, least=10) if _could_be_slip(s) and len(s.usual) >= 5]
    careless = _is_careless(slips, counts)
    mends = {
        slip.rare: slip.usual
        for slip in slips
        if slip.is_clear and (careless or _is_lone_slip(slip))
    }
    if not mends:
        return
    found = commonest(values.filter(VALUE.str.contains_any(list(mends))))["value"]
    pairs = {old: re.sub(_WORD, lambda word: mends.get(word[0], word[0]), old) for old in found}
    changed = {old: new for old, new in pairs.items() if old != new}
    yield _report("words", tally, changed, "medium" if careless else "warning", "word")


def _near_misses(counts: pl.DataFrame, least: int) -> list[Slip]:
    """Each value with the one far more frequent value that is nearest to it, if that is near."""
    if counts.is_empty() or not (counts["count"] * 3 <= counts["count"].max()).any():
        return []
    ranked = commonest(counts.filter(VALUE.str.len_chars().is_between(1, _LONGEST)))
    usual = ranked.filter(least <= COUNT)
    rare = ranked.filter(COUNT.max() >= COUNT * 3, NUMBER.is_null())
    if usual.is_empty() or rare.is_empty():
        return []
    usual = usual.head(_MOST_COMPARISONS // rare.height)
    reach = (usual["value"].str.len_chars() // 4).clip(1, _MOST_EDITS).to_numpy()
    distances = _edits(rare["value"], usual["value"], int(reach.max()))
    # Sifted as a matrix, since among codes or addresses nearly every pair is within reach.
    cells, usual_cells = rare["count"].to_numpy()[:, None], usual["count"].to_numpy()
    far_commoner = usual_cells >= _TIMES_AS_FREQUENT * cells
    near = (distances <= reach) & (distances > 0) & (far_commoner | (cells == 1))
    # What is itself a slip is no model for another.
    slips = rare["value"].filter((far_commoner & (distances == 1)).any(axis=1))
    near &= ~usual["value"].is_in(slips.implode()).to_numpy()
    nearest = distances.min(axis=1, where=near, initial=_MOST_EDITS, keepdims=True)
    rows, columns = (near & (distances == nearest)).nonzero()
    pairs = pl.DataFrame(
        {
            "rare": rare["value"].gather(rows),
            "usual": usual["value"].gather(columns),
            "edits": distances[rows, columns],
            "cells": rare["count"].gather(rows),
            "usual_cells": usual["count"].gather(columns),
        }
    )
    weight = pl.col("usual_cells")
    judged = pairs.with_columns(clear=weight >= 0.9 * weight.sum().over("rare"))
    return [Slip(*row) for row in judged.unique("rare", keep="first", maintain_order=True).rows()]


def _edits(rows: pl.Series, columns: pl.Series, most: int) -> Any:
    """The distance of each text from each other, where swapping two neighbours is one edit."""
    import numpy as np
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import cdist

    texts = rows.to_list(), columns.to_list()
    return cdist(*texts, scorer=OSA.distance, score_cutoff=most, dtype=np.uint8)


def _is_crowded(frequent: pl.DataFrame) -> bool:
    """Whether even the frequent values lie a letter apart, as state codes do."""
    some = commonest(frequent)["value"].head(300)
    return bool((_edits(some, some, 1) == 1).any(axis=1).sum() > max(2, len(some) / 5))


def _digits_differ(slip: Slip) -> bool:
    return re.sub(r"\D", "", slip.rare) != re.sub(r"\D", "", slip.usual)


def _differing_words(slip: Slip) -> tuple[list[str], list[str]]:
    rare, usual = re.findall(_WORD, slip.rare), re.findall(_WORD, slip.usual)
    return [w for w in rare if w not in usual], [w for w in usual if w not in rare]


def _could_be_slip(slip: Slip) -> bool:
    """Not another quantity, sign, unit, grade or name."""
    rare, usual = slip.rare, slip.usual
    marks = [_SIGN, _QUANTITY] if len(re.findall("[0-9.]+", usual)) <= 2 else [_SIGN]
    if any(re.sub(mark, "", rare) == re.sub(mark, "", usual) for mark in marks):
        return False
    ours, theirs = _differing_words(slip)
    if len(ours) == len(theirs) == 1:
        a, b = ours[0], theirs[0]
        is_other_name = a[0].isupper() and b[0].isupper() and a[1:] == b[1:]
        are_units = a.lower() in UNIT_OF and b.lower() in UNIT_OF
        if is_other_name or are_units or (_ROMAN.fullmatch(a) and _ROMAN.fullmatch(b)):
            return False
    if len(rare) != len(usual) or sorted(rare) == sorted(usual):
        return slip.edits == 1
    # A long text can get a wrong letter in many ways, so the same way seldom comes up again.
    if slip.cells > 4 and slip.cells * len(usual) > slip.usual_cells:
        return False
    # Several wrong letters are a slip only if they are all the same one, as from a faulty key.
    wrong = {a for a, b in zip(rare, usual, strict=True) if a != b}
    return slip.edits == 1 or (len(wrong) == 1 and not wrong.pop().isdigit())


def _is_careless(slips: list[Slip], counts: pl.DataFrame) -> bool:
    lone = counts.filter(COUNT == 1).height
    explained = sum(slip.cells == 1 for slip in slips)
    return len(slips) >= _CARELESS_SLIPS and explained >= _CARELESS_SHARE * lone


def _is_plain_slip(slip: Slip) -> bool:
    """One edit in a long word, other than an ending that makes another form of it."""
    ours, theirs = _differing_words(slip)
    forms = (a in (b + "s", b + "n", b + "d") or b == a + "s" for a in ours for b in theirs)
    is_long = sum(map(len, theirs)) >= 5
    return slip.edits == 1 and is_long and not _digits_differ(slip) and not any(forms)


def _is_lone_slip(word: Slip) -> bool:
    same_end = word.rare[-1] == word.usual[-1]
    return len(word.usual) >= 7 and word.cells == 1 and same_end and _is_plain_slip(word)


def _risk(slip: Slip, careless: bool, counts: pl.DataFrame) -> Risk | None:
    if careless:
        return "medium"
    if not _is_plain_slip(slip) or slip.usual_cells < (4 if slip.cells == 1 else 8 * slip.cells):
        return None
    # In an open list, such as one of towns, most values are rare and some are bound to be alike.
    if counts.filter(COUNT == 1).height > max(3, total(counts) // 20):
        return None
    is_swap = len(slip.rare) == len(slip.usual) and sorted(slip.rare) != sorted(slip.usual)
    return "warning" if is_swap and len(slip.usual) < 7 else "medium"


def _report(kind: str, tally: Tally, pairs: dict[str, str], risk: Risk, unit: str) -> Suspicion:
    cells = total(tally.open.filter(among(list(pairs))))
    return Suspicion(
        kind=kind,
        column=tally.name,
        risk=risk,
        evidence=f"a rare {unit} that is close to a frequent one, in {counted(cells, 'cell')}",
        fix=Replace(column=tally.name, values=pairs),
        values=pl.Series(list(pairs), dtype=pl.String),
    )
