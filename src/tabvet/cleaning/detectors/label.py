"""One label spelt several ways, stray spaces, and text decoded in the wrong encoding."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from tabvet.cleaning.detectors import Survey, Suspicion
from tabvet.cleaning.fixes import RenameColumn, Replace, Standardise, Trim, listed
from tabvet.cleaning.options import ScanOptions
from tabvet.cleaning.tally import MANY_VALUES, Tally, commonest, total
from tabvet.cleaning.texts import BARE, FOLDED, VALUE, among, computed, where
from tabvet.model.types import TEXT
from tabvet.model.values import counted, spell

# The first byte of a UTF-8 sequence and its second, as Windows-1252 shows them.
_GARBLED = "[ÂÃÄÅÎÏÐÑ][\u0080-¿ŒœŠšŸŽžƒˆ˜–—‘-„†-•…‰‹›€™]|â[€‚„]|ðŸ"
_SHORT_WORDS = {"m", "f", "y", "n", "no", "ok"}
_RUN_OF_SPACES = "  |\u00a0"


def in_column(tally: Tally, options: ScanOptions) -> Iterator[Suspicion]:
    if tally.stored != TEXT:
        return
    padded = tally.unlisted(tally.padded)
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
    folded = computed(tally.open, FOLDED)
    allowed = set(map(spell, tally.spec.set or ()))
    if not allowed and folded.n_unique() == len(folded):
        return
    rows = tally.open.hstack([folded.alias("folded")])
    rows = rows if allowed else rows.filter(folded.is_duplicated())
    spellings = defaultdict[str, Counter[str]](Counter)
    for bare, count, label in rows.with_columns(BARE).iter_rows():
        spellings[label][bare] += count
    for value in allowed:
        spellings[value.strip().lower()][value] += 0
    rivals = {
        min(each, key=lambda bare: _rank(bare, each, allowed)): each
        for each in spellings.values()
        # In a list of names, LaFayette and Lafayette may both be right.
        if len(each) > 1 and (tally.is_categorical or not any(map(_is_compound, each)))
    }
    wrong = {bare: best for best, each in rivals.items() for bare in each if bare != best}
    odd = tally.unlisted(where(rows, among(list(wrong), BARE)))
    if odd.is_empty():
        return
    mended = {wrong[bare] for bare in computed(odd, BARE)}
    labels = sorted(mended, key=lambda best: _rank(best, rivals[best], allowed))
    variants = sorted(rivals[labels[0]], key=lambda bare: (-rivals[labels[0]][bare], bare))
    # In short codes, units and generated keys, case can be all the difference: mW and MW.
    in_doubt = (
        not {label.lower() for label in labels} <= _SHORT_WORDS
        and tally.share(VALUE.str.contains(r"^\S{1,2}$|^\S*[a-z]\S*[A-Z]\S*$")) > 0.5
        and tally.share(VALUE.str.to_uppercase() != VALUE) > 0.4
    )
    yield Suspicion(
        kind="case",
        column=tally.name,
        risk="warning" if in_doubt else "medium",
        evidence=f"{counted(len(labels), 'label')} spelt in more than one case, "
        f"such as {listed(list(map(repr, variants)))}",
        fix=Standardise(column=tally.name, labels=tuple(labels)),
        values=odd["value"],
    )


def _rank(spelling: str, cells: Counter[str], allowed: set[str]) -> tuple[bool, int, int, str]:
    """The contract's spelling comes first, then the commonest, then one in mixed case."""
    mixed = (spelling != spelling.upper()) + (spelling != spelling.lower())
    return spelling not in allowed, -cells[spelling], -mixed, spelling


def _is_compound(name: str) -> bool:
    cases = "".join("A" if c.isupper() else "a" if c.islower() else " " for c in name)
    return bool(re.match("Aa+Aa", cases))


def _inner_spaces(tally: Tally) -> Iterator[Suspicion]:
    """Only where the column has the same value without them: elsewhere they may be layout."""
    spaced = tally.unlisted(where(tally.open, BARE.str.contains(_RUN_OF_SPACES)))
    if spaced.is_empty():
        return
    pairs = spaced.with_columns(proposed=Trim(column=tally.name, inner=True).text())
    pairs = commonest(pairs.filter(among(tally.open["value"], pl.col("proposed"))))
    if pairs.height:
        yield _replacing("inner spaces", tally, pairs, "extra spaces inside the value")


def _garbled(tally: Tally) -> Iterator[Suspicion]:
    suspects = where(tally.open, VALUE.str.len_bytes() != VALUE.str.len_chars())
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
    for name, tally in survey.tallies.items() if survey.can_rename else ():
        # Under a name that the contract does not know, a sensitive column would be shown.
        better = (name if tally.spec.sensitive else _redecoded(name) or name).strip()
        if better and better not in taken:
            taken.add(better)
            yield Suspicion(
                kind="name",
                column=name,
                risk="medium",
                evidence=f"the column's name, {name!r}, has stray spaces or is garbled",
                fix=RenameColumn(column=name, to=better),
            )
