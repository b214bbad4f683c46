"""A value that contradicts the other rows with its key, or a blank that they can fill."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from tabvet.cleaning.detectors import Survey, Suspicion
from tabvet.cleaning.determinants import (
    MOST,
    SIZE,
    TOP,
    Coder,
    Dependency,
    N,
    V,
    dependencies,
    names_entities,
)
from tabvet.cleaning.fixes import Replace
from tabvet.cleaning.grid import Cells
from tabvet.cleaning.texts import BLANK
from tabvet.model.values import counted

_AT = pl.col("at")
# Two places or people can share one of these, so it proves no value wrong: there are two Portlands.
_NAMESAKES = {"city", "town", "village", "county", "district", "place", "street", "name", "surname"}
_ALIKE = 0.6


def in_table(survey: Survey) -> Iterator[Suspicion]:
    coder = Coder(survey.grid, survey.tallies)
    doubts: dict[tuple[str, str], tuple[Dependency, pl.DataFrame]] = {}
    for found in dependencies(coder):
        for each in found:
            cells = _dissenters(each, found, coder, survey)
            if cells.height:
                doubts[each.key, each.column] = each, cells
    votes = defaultdict(list)
    for (_, column), (_, cells) in doubts.items():
        votes[column].append(cells["at"])
    against = {column: pl.concat(rows).value_counts(name="votes") for column, rows in votes.items()}
    position = {name: at for at, name in enumerate(survey.tallies)}
    for (key, column), (each, cells) in doubts.items():
        if key in against:
            # Where the key is in doubt too, more votes decide, and then the earlier column stands.
            both = cells.join(against[column], on="at").join(against[key], on="at", how="left")
            lead = pl.col("votes").cast(pl.Int64) - pl.col("votes_right").fill_null(0)
            cells = both.filter(lead >= int(position[key] > position[column]))
        cells = survey.unmended(column, cells)
        yield from _report(each, cells.filter(~BLANK), "conflict")
        yield from _report(each, cells.filter(BLANK), "blank")


def _dissenters(
    dependency: Dependency, rivals: list[Dependency], coder: Coder, survey: Survey
) -> pl.DataFrame:
    """The cells that the key's majority is against, and that no other key's majority is for."""
    key, column = dependency.key, dependency.column
    differs = V.ne_missing(TOP)
    if dependency.is_strict:
        # Most of a category's rows may be blank on purpose. What is known of an entity holds.
        fills = (MOST > N) | pl.lit(names_entities(survey.tallies[key]))
        outvotes = (N == 1) | (N * 3 <= MOST)
        clear = (
            (MOST >= 2) & (MOST * 2 > SIZE) & pl.when(V.is_null()).then(fills).otherwise(outvotes)
        )
    else:
        clear = (MOST >= 3) & (V.is_null() | (MOST > N))
    odd = dependency.pairs.filter(differs, clear).drop("at")
    if odd.is_empty():
        return odd
    rows = pl.DataFrame({"k": coder.codes(key), "v": coder.codes(column)}).with_row_index("at")
    cells = rows.filter(pl.col("k").is_in(odd["k"].implode())).join(
        odd, on=["k", "v"], nulls_equal=True
    )
    for rival in rivals:
        if rival is not dependency and rival.is_strict:
            backed = rival.pairs.filter(V == TOP, N > 1).select("v", other="k")
            cells = cells.with_columns(other=coder.codes(rival.key).gather(cells["at"]))
            cells = cells.join(backed, on=["other", "v"], how="anti")
    at, grid, tally = cells["at"], survey.grid, survey.tallies[column]
    texts = grid.texts(column, pl.concat([at, cells["top_at"]]))
    cells = cells.select(
        _AT,
        MOST,
        is_known=V.is_in(dependency.pairs["top"].implode()),
        row=grid.places["row"].gather(at),
        key=grid.texts(key, at),
        value=texts[: len(at)],
        proposed=Cells(texts[len(at) :]).each(tally.mended()),
    )
    cells = cells.filter(BLANK | ~tally.is_declared_missing())
    if not dependency.is_strict:
        return cells
    from rapidfuzz.distance import Indel
    from rapidfuzz.process import cpdist

    pairs = cells["value"].fill_null("").to_list(), cells["proposed"].to_list()
    garbled = pl.Series(cpdist(*pairs, scorer=Indel.normalized_similarity)) >= _ALIKE
    may_be_namesake = bool(_NAMESAKES.intersection(survey.tallies[key].words))
    return cells.filter(
        BLANK | (garbled & ~pl.col("is_known")) | ((MOST >= 3) & (not may_be_namesake))
    )


def _report(dependency: Dependency, cells: pl.DataFrame, kind: str) -> Iterator[Suspicion]:
    if cells.is_empty():
        return
    by_key: dict[str, dict[str, str]] = {}
    for key, value, proposed in cells.sort("row").select("key", "value", "proposed").rows():
        by_key.setdefault(key, {})[value or ""] = proposed
    what = "empty" if kind == "blank" else "different"
    yield Suspicion(
        kind=f"{kind} by {dependency.key}",
        column=dependency.column,
        risk="high" if dependency.is_strict else "warning",
        evidence=f"rows with the same {dependency.key!r} agree on it "
        f"{int(dependency.agreement * 100)}% of the time, but it is {what} in "
        f"{counted(cells.height, 'row')}",
        fix=Replace(column=dependency.column, key=dependency.key, by_key=by_key),
        rows=cells["row"],
    )
