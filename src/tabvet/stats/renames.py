"""Telling a renamed column from one removed and another added."""

import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

CONVINCING = 0.6
# Only columns this near in position are compared once there are too many pairs to try them all.
_MOST_PAIRS, _NEAR = 250_000, 25


class Rename(NamedTuple):
    old: str
    new: str
    confidence: float


def probable_renames(
    before: Mapping[str, object],
    after: Mapping[str, object],
    likeness: Callable[[str, str], float | None] = lambda old, new: None,
) -> list[Rename]:
    """Pair removed columns with added ones, each at most once, in the order of `before`.

    The mappings give each column's type, in column order; a type of None matches any. A pair needs
    a similar name, or the same type in the same place. `likeness(old, new)` may add how alike the
    values are, from 0 to 1, which convinces by itself or speaks against a pair.
    """
    removed = [name for name in before if name not in after]
    added = [name for name in after if name not in before]
    old_places, new_places = _places(before, after), _places(after, before)
    everyone = len(removed) * len(added) <= _MOST_PAIRS
    candidates = []
    for at, old in enumerate(removed):
        for new in added if everyone else added[max(at - _NEAR, 0) : at + _NEAR]:
            confidence = _confidence(
                name_similarity(old, new),
                same_type=None in (before[old], after[new]) or before[old] == after[new],
                same_place=old_places[old] == new_places[new],
                values=likeness(old, new),
            )
            if confidence >= CONVINCING:
                candidates.append(Rename(old, new, round(confidence, 2)))
    chosen: dict[str, Rename] = {}
    taken = set()
    for rename in sorted(candidates, key=lambda rename: -rename.confidence):
        if rename.old not in chosen and rename.new not in taken:
            chosen[rename.old] = rename
            taken.add(rename.new)
    return [chosen[name] for name in removed if name in chosen]


def _confidence(name: float, *, same_type: bool, same_place: bool, values: float | None) -> float:
    if name == 1:
        return 1.0 if same_type else 0.9
    layout = 0.3 * same_type + 0.3 * same_place
    by_looks = layout + 0.4 * name if name < 0.75 else max(layout, 0.15) + 0.4 * name + 0.05
    if values is None:
        return min(by_looks, 0.99)
    by_values = values * (0.7 + 0.1 * same_place + 0.2 * name) if same_type else 0.0
    return min(max(by_values, by_looks - 0.3 * (1 - values) * (name < 0.75)), 0.99)


def name_similarity(one: str, other: str) -> float:
    """From 0 to 1, where 1 means the same words, whatever their case and separators."""
    from rapidfuzz.distance import Indel

    ours, theirs = _words(one), _words(other)
    if not ours or not theirs:
        return 0.0
    letters = Indel.normalized_similarity("".join(ours), "".join(theirs))
    fewer, more = sorted((ours, theirs), key=len)
    shared = sum(any(_abbreviates(word, full) for full in more) for word in fewer)
    return max(letters, 0.95 * shared / len(fewer) * (len(fewer) / len(more)) ** 0.25)


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold())


def _abbreviates(one: str, other: str) -> bool:
    """`qty` for `quantity`: the same first letter, and the rest in order."""
    short, full = sorted((one, other), key=len)
    letters = iter(full)
    possible = short == full or (len(short) > 1 and short.isalpha() and short[0] == full[0])
    return possible and all(letter in letters for letter in short)


def _places(ours: Mapping[str, object], theirs: Mapping[str, object]) -> dict[str, object]:
    """Where each unshared column is: how far after which shared one."""
    places: dict[str, object] = {}
    anchor, distance = None, 0
    for name in ours:
        anchor, distance = (name, 0) if name in theirs else (anchor, distance + 1)
        places[name] = (anchor, distance)
    return places
