"""One label spelt several ways, stray spaces, and text decoded in the wrong encoding."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from tabvet.cleaning.detectors import Survey
from tabvet.cleaning.fixes import RenameColumn, Replace, Standardise, Trim, listed
from tabvet.cleaning.grid import BARE, FOLDED, VALUE, among
from tabvet.cleaning.options import ScanOptions
from tabvet.cleaning.tally import COUNT, MANY_VALUES, Suspicion, Tally, commonest, total
from tabvet.model.types import TEXT
from tabvet.model.values import counted

# The first byte of a UTF-8 sequence and its second, as Windows-1252 shows them.
_GARBLED = "[ÂÃÄÅÎÏÐÑ][\u0080-¿ŒœŠšŸŽžƒˆ˜–—‘-„†-•…‰‹›€™]|â[€‚„]|ðŸ"
_RUN_OF_SPACES = "  |\u00a0"


def in_column(tally: Tally, options: ScanOptions) -> Iterator[Suspicion]:
    if tally.stored != TEXT:
        return
    padded = tally.unlisted(tally.counts.filter(VALUE.str.len_bytes() != BARE.str.len_bytes()))
    if padded.height:
        yield Suspicion(
            kind="outer spaces",
            column=tally.name,
            risk="low",
            evidence=f"spaces around the value in {counted(total(padded), 'cell')}",
            fix=Trim(column=tally.name),
            values=padded["value"],
        )
    if tally.holds in ("text", "bool"):
        yield from _garbled(tally)
        if tally.distinct <= MANY_VALUES or tally.is_categorical:
            yield from _cases(tally)
            yield from _inner_spaces(tally)


def _cases(tally: Tally) -> Iterator[Suspicion]:
    if (
        not tally.spec.set
        and tally.open.select(FOLDED.hash().n_unique()).item() == tally.open.height
    ):
        return
    spellings = tally.open.group_by(value=BARE).agg(COUNT.sum()).with_columns(folded=FOLDED)
    # The contract's spelling, else the commonest, else one in mixed case.
    mixed = (VALUE.str.to_uppercase() != VALUE).cast(pl.Int8) + (VALUE != FOLDED).cast(pl.Int8)
    listed_too = pl.DataFrame({"value": map(str, tally.spec.set or ())}, {"value": pl.String})
    rivals = pl.concat(
        [spellings, listed_too.with_columns(count=pl.lit(0, pl.Int64), folded=FOLDED)]
    ).filter(VALUE.n_unique().over("folded") > 1)
    if not tally.is_categorical:  # in a list of names, LaFayette and Lafayette may both be right
        rivals = rivals.filter(
            ~VALUE.str.contains(r"^\p{Lu}\p{Ll}+\p{Lu}\p{Ll}").any().over("folded")
        )
    best = rivals.sort(tally.is_listed(), COUNT, mixed, VALUE, descending=[True, True, True, False])
    labels = best.unique("folded", keep="first", maintain_order=True)
    odd = tally.open.filter(
        among(labels["folded"], FOLDED), ~among(labels["value"], BARE), ~tally.is_listed()
    )
    if odd.is_empty():
        return
    labels = labels.filter(among(odd.select(FOLDED).to_series(), pl.col("folded")))
    variants = commonest(rivals.filter(pl.col("folded") == labels["folded"][0]))["value"].unique(
        maintain_order=True
    )
    # In short codes, units and generated keys, case can be all the difference: mW and MW.
    is_code = tally.share(VALUE.str.contains(r"^\S{1,2}$|^\S*[a-z]\S*[A-Z]\S*$")) > 0.5
    is_word = labels["folded"].is_in(["m", "f", "y", "n", "no", "ok"]).all()
    in_doubt = is_code and not is_word and tally.share(VALUE.str.to_uppercase() != VALUE) > 0.4
    yield Suspicion(
        kind="case",
        column=tally.name,
        risk="warning" if in_doubt else "medium",
        evidence=f"{counted(labels.height, 'label')} spelt in more than one case, "
        f"such as {listed(list(map(repr, variants)))}",
        fix=Standardise(column=tally.name, labels=tuple(labels["value"])),
        values=odd["value"],
    )


def _inner_spaces(tally: Tally) -> Iterator[Suspicion]:
    """Only where the column has the same value without them: elsewhere they may be layout."""
    spaced = tally.unlisted(tally.open.filter(BARE.str.contains(_RUN_OF_SPACES)))
    if spaced.is_empty():
        return
    pairs = spaced.with_columns(proposed=Trim(column=tally.name, inner=True).text())
    pairs = commonest(pairs.filter(among(tally.open["value"], pl.col("proposed"))))
    if pairs.height:
        yield _replacing("inner spaces", tally, pairs, "extra spaces inside the value")


def _garbled(tally: Tally) -> Iterator[Suspicion]:
    suspects = tally.open.filter(VALUE.str.len_bytes() != VALUE.str.len_chars())
    if suspects.is_empty():
        return
    suspects = commonest(suspects.filter(VALUE.str.contains(_GARBLED)))
    mended = pl.Series([_redecoded(value) for value in suspects["value"]], dtype=pl.String)
    pairs = suspects.with_columns(proposed=mended).drop_nulls("proposed")
    if pairs.height:
        yield _replacing("encoding", tally, pairs, "UTF-8 text that was read as Windows-1252")


def _redecoded(text: str) -> str | None:
    for encoding in ("cp1252", "latin-1"):
        with suppress(UnicodeError):
            return text.encode(encoding).decode()
    return None


def _replacing(kind: str, tally: Tally, pairs: pl.DataFrame, what: str) -> Suspicion:
    return Suspicion(
        kind=kind,
        column=tally.name,
        risk="medium",
        evidence=f"{what}, in {counted(total(pairs), 'cell')}",
        fix=Replace(column=tally.name, values=dict(pairs.select("value", "proposed").rows())),
        values=pairs["value"],
    )


def in_table(survey: Survey) -> Iterator[Suspicion]:
    taken = set(survey.tallies)
    for name in survey.tallies if survey.can_rename else ():
        better = (_redecoded(name) or name).strip()
        if better and better not in taken:
            taken.add(better)
            yield Suspicion(
                kind="name",
                column=name,
                risk="medium",
                evidence=f"the column's name, {name!r}, has stray spaces or is garbled",
                fix=RenameColumn(column=name, to=better),
            )
