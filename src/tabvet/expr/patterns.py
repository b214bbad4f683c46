"""Users' regular expressions, rewritten so that every engine reads them alike."""

import re
from functools import lru_cache
from typing import NamedTuple

from tabvet.model.errors import ContractError

MAX_PATTERN_BYTES = 1024

_CLASSES = {"d": "0-9", "w": "0-9A-Z_a-z", "s": "\t-\r "}
# Inside brackets a negated class has to be spelt out as ranges.
_COMPLEMENTS = {
    "D": "\x01-/:-\U0010ffff",
    "W": "\x01-/:-@\\[-\\^`{-\U0010ffff",
    "S": "\x01-\x08\x0e-\x1f!-\U0010ffff",
}
_TOKEN = re.compile(
    r"""\\[pPxu]\{[^}]*\} | \\. | \[\^?\]?(?:\[:\w+:\]|\\.|[^]\\])*\]
      | \(\?(?:<?[=!]|P=) | \{\d*,?\d*\} | .""",
    re.VERBOSE | re.DOTALL,
)

_WIDEST_MASK = 64  # every cell is padded to it, however short
_FIXED_PIECE = re.compile(
    r"""(?: (?P<plain>[\w !"#%&',/:;<=>@`~-]) | \\(?P<escaped>[-.+*?()|\[\]{}^$\\/])
          | \[(?P<low>[0-9A-Za-z])-(?P<high>[0-9A-Za-z])\] )
        (?:\{(?P<times>[1-9][0-9]?)\})?""",
    re.VERBOSE | re.ASCII,
)


class Mask(NamedTuple):
    """The ASCII texts whose bytes each lie between those of two texts of their length."""

    lowest: bytes
    highest: bytes


def as_mask(pattern: str) -> Mask | None:
    """A portable pattern such as `[A-Z]{2}-[0-9]{4}`, if it is that simple."""
    bare, at, lowest, highest = pattern.removeprefix("^"), 0, "", ""
    while piece := _FIXED_PIECE.match(bare, at):
        literal, times = piece["plain"] or piece["escaped"], int(piece["times"] or 1)
        at = piece.end()
        lowest += (literal or piece["low"]) * times
        highest += (literal or piece["high"]) * times
    suits = 0 < len(lowest) <= _WIDEST_MASK and bare[at:] in ("", "$")
    return Mask(lowest.encode(), highest.encode()) if suits else None


@lru_cache(maxsize=1024)
def portable(pattern: str) -> str:
    """The pattern with ASCII classes spelt out. Refuses what cannot run in linear time."""
    if len(pattern.encode()) > MAX_PATTERN_BYTES:
        raise ContractError(f"a pattern may have at most {MAX_PATTERN_BYTES:,} bytes")
    rewritten = "".join(map(_rewrite, _TOKEN.findall(pattern)))
    _require_valid(rewritten, pattern)
    return rewritten


def _rewrite(token: str) -> str:
    if token.startswith("(?") or re.fullmatch(r"\\[1-9k]", token):
        raise ContractError(
            f"patterns cannot use look-around or back-references, such as {token}. "
            "Use two rules, or an 'assert'."
        )
    if token.startswith("[") and len(token) > 1:
        opening = "[^" if token.startswith("[^") else "["
        inside = re.sub(r"\[:\w+:\]|\\.|[][&~]", _rewrite_in_class, token[len(opening) : -1])
        return f"{opening}{inside}]"
    if token.startswith("\\") and (ranges := _CLASSES.get(token[1:].lower())):
        return f"[{'^' if token[1].isupper() else ''}{ranges}]"
    if token.startswith("{,"):
        return "{0" + token[1:]
    return {r"\Z": r"\z", r"\<": "<", r"\>": ">", "{": r"\{", "{}": r"\{\}"}.get(token, token)


def _rewrite_in_class(match: re.Match[str]) -> str:
    token = match[0]
    if len(token) == 1:
        return "\\" + token  # some engines nest and intersect classes with these
    if token in (r"\<", r"\>"):
        return token[1]
    return _CLASSES.get(token[1:]) or _COMPLEMENTS.get(token[1:]) or token


def _require_valid(rewritten: str, pattern: str) -> None:
    import polars as pl

    try:
        pl.select(pl.lit("").str.contains(rewritten))
    except pl.exceptions.ComputeError as error:
        found = re.search("^error: (.*)|(exceeds size limit)", str(error), re.MULTILINE)
        cause = (found[1] or "it is too large") if found else "it does not compile"
        raise ContractError(f"'{pattern}' is not a valid pattern: {cause}") from None
