"""Rows that repeat the table's identifier."""

from collections.abc import Iterator

from tabvet.cleaning.detectors import Survey, Suspicion
from tabvet.cleaning.fixes import DropRows
from tabvet.cleaning.tally import COUNT, Tally
from tabvet.cleaning.texts import VALUE, among
from tabvet.model.values import counted, spell

_NEARLY_UNIQUE = 0.9


def in_table(survey: Survey) -> Iterator[Suspicion]:
    for tally in _identifiers(survey):
        # What stands for a missing value identifies nothing.
        voided = tally.mends.filter(proposed="")["value"]
        sparing = tuple(sorted([*voided, *map(spell, tally.spec.missing)]))
        repeated = tally.counts.filter(COUNT > 1, ~among(sparing))
        if repeated.is_empty():
            continue
        if tally.is_shared is None:
            cells = survey.grid.cells(tally.name)
        else:
            cells = survey.grid.cells(tally.name, at=tally.is_shared.arg_true())
        cells = cells.filter(among(repeated["value"]))
        rows = cells.filter(~VALUE.is_first_distinct())["row"]
        yield Suspicion(
            kind="rows",
            column=tally.name,
            risk="high",
            evidence=f"{counted(len(rows), 'row')} with the {tally.name!r} of an earlier one",
            fix=DropRows(column=tally.name, sparing=sparing),
            rows=rows,
        )


def _identifiers(survey: Survey) -> list[Tally]:
    tallies = list(survey.tallies.values())
    if survey.options.ids:
        return [survey.tallies[name] for name in survey.options.ids]
    if named := [each for each in tallies if each.name.strip().lower() == "id"]:
        return named
    # A table has one identity. Any other id points to another table, and may well repeat.
    keys = [each for each in tallies if each.is_identifier]
    best = max(keys, key=lambda each: each.distinct, default=None)
    if best is None or best.words[-1] != "id":
        return []
    surplus = best.present - best.distinct
    few = surplus <= 2 and surplus * 4 <= best.present
    return [best] if few or best.distinct >= _NEARLY_UNIQUE * best.present else []
