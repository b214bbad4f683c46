"""Proving that cells match a pattern, for a whole column at once.

A regex engine takes one byte after another. Here the cells are joined, and a mask marks where the
match has got to in each; one step of the pattern then moves all the marks together. That is two to
three times as fast. It proves only ASCII text from the space up, and leaves the rest to the engine.
"""

import re
from collections import deque
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl

from tabvet.expr.patterns import TOKEN
from tabvet.model import bitmasks
from tabvet.model.bitmasks import Bits, ByteClass

# Beyond these the engine is as fast.
MOST_STEPS = 64
MOST_RANGES = 16

_PRINTABLE = range(32, 128)
_ONE_CHARACTER = re.compile(r"\[.+\]|\\[^\w\s<>]|[^][(){}|?*+^$\\]", re.DOTALL)
_REPEAT = re.compile(r"\{(\d+)(,?)(\d*)\}")
_SHORTHANDS = {"?": "{0,1}", "*": "{0,}", "+": "{1,}"}

Choices = list[list["Piece"]]


class Piece(NamedTuple):
    """One character of a class, or a group, with how often it repeats."""

    what: "str | Choices"
    least: int
    most: int | None


class Plan(NamedTuple):
    choices: Choices
    classes: dict[str, ByteClass]


class _Unsuited(Exception):
    """The pattern has anchors within it, flags, or a group that repeats without bound."""


def proven(cells: pl.Series, plan: Plan) -> pl.Series | None:
    """True for the cells that surely match, else null. None where a cell holds a line break."""
    present = cells.is_not_null() if cells.has_nulls() else None
    text = cells.str.join("\n").cast(pl.Binary).item()
    ends, *found = bitmasks.marks(text, [bitmasks.only(ord("\n")), *plan.classes.values()])
    ends[-1] |= 1 << len(text) % 64
    if bitmasks.count(ends) != len(cells) - cells.null_count():
        return None
    starts = bitmasks.following(ends)
    starts[0] |= 1
    matched = _past(plan.choices, starts, dict(zip(plan.classes, found, strict=True)))
    unsure = bitmasks.ranks(ends & ~matched, among=ends)
    sure = np.ones(len(cells), bool) if present is None else present.to_numpy(writable=True)
    sure[unsure if present is None else np.flatnonzero(sure)[unsure]] = False
    flags = pl.Series(sure)
    return flags if flags.all() else flags.set(~flags, None)


def _past(choices: Choices, starts: Bits, classes: dict[str, Bits]) -> Bits:
    """Everywhere that one of the choices can end."""

    def once(what: str | Choices, at: Bits) -> Bits:
        if isinstance(what, str):
            return bitmasks.following(at & classes[what])
        return _past(what, at, classes)

    at = starts
    for what, least, most in choices[0]:
        for _ in range(least):
            at = once(what, at)
        if most is None and isinstance(what, str):
            at = bitmasks.through(at, classes[what])
        for _ in range(least, most or 0):
            at = at | once(what, at)
    return at | _past(choices[1:], starts, classes) if choices[1:] else at


@lru_cache(maxsize=1024)
def plan_for(pattern: str) -> Plan | None:
    """For a valid, portable pattern: how to prove it, if that is possible and pays."""
    tokens, atoms = TOKEN.findall(pattern), dict[str, None]()
    bare = deque(tokens[tokens[:1] == ["^"] : -1 if tokens[-1:] == ["$"] else None])
    try:
        choices = _choices(bare, atoms)
    except _Unsuited:
        return None
    if _steps(choices) > MOST_STEPS:
        return None
    classes = {atom: _members(atom) for atom in atoms}
    suits = all(classes.values()) and sum(map(len, classes.values())) <= MOST_RANGES
    return Plan(choices, classes) if suits else None


def _choices(tokens: deque[str], atoms: dict[str, None]) -> Choices:
    """Takes tokens up to the end of their group, and adds the classes among them to `atoms`."""
    choices: Choices = [[]]
    while tokens and (token := tokens.popleft()) != ")":
        what: str | Choices = token
        if token == "|":
            choices.append([])
            continue
        if token == "(":
            if tokens[0] == "?" and tokens.popleft() + tokens.popleft() != "?:":
                raise _Unsuited
            what = _choices(tokens, atoms)
        elif _ONE_CHARACTER.fullmatch(token):
            atoms[token] = None
        else:
            raise _Unsuited
        least, most = _repeats(tokens)
        if most is None and token == "(":
            raise _Unsuited
        choices[-1].append(Piece(what, least, most))
    return choices


def _repeats(tokens: deque[str]) -> tuple[int, int | None]:
    if not (tokens and (found := _REPEAT.fullmatch(_SHORTHANDS.get(tokens[0], tokens[0])))):
        return 1, 1
    tokens.popleft()
    if tokens and tokens[0] == "?":  # being lazy makes no difference to a whole match
        tokens.popleft()
    least, comma, most = found.groups()
    return int(least), int(most) if most else None if comma else int(least)


def _steps(choices: Choices) -> int:
    return sum(
        (least + 2 if most is None else most) * (1 if isinstance(what, str) else 1 + _steps(what))
        for pieces in choices
        for what, least, most in pieces
    )


def _members(atom: str) -> ByteClass:
    """The printable bytes that match, by the engine's own word."""
    fits = pl.Series(map(chr, _PRINTABLE)).str.contains(atom)
    runs = groupby(_PRINTABLE, dict(zip(_PRINTABLE, fits, strict=True)).get)
    spans = (list(run) for matches, run in runs if matches)
    return [range(span[0], span[-1] + 1) for span in spans]
