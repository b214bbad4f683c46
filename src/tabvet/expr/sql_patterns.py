"""Regular expressions in the little syntax that every database reads as Polars does."""

import re
import string
from functools import lru_cache

_TOKEN = re.compile(
    r"""\[\^?(?:\[:\w+:\]|\\.|[^]\\])+\] | \(\?P?<\w+> | \(\?[a-zA-Z-]*[:)]
      | (?:[*+?]|\{[0-9]+(?:,[0-9]*)?\})\?? | """
    + (_CHARACTER := r"\\[xuU]\{\w+\} | \\x\w{2} | \\u\w{4} | \\U\w{8} | \\. | ."),
    re.VERBOSE | re.DOTALL,
)
_MEMBER = re.compile(rf"\[:\w+:\] | ({_CHARACTER}) (?:-({_CHARACTER}))?", re.VERBOSE | re.DOTALL)
_CONTROLS = {"a": "\a", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
# Letters outside ASCII that match one inside it when case is ignored.
_FOLDED = {"k": "\u212a", "s": "\u017f"}


class Inexpressible(Exception):
    """A database has no SQL that gives exactly this."""


@lru_cache(maxsize=1024)
def translated(pattern: str, code_point: str, end_of_text: str) -> str:
    """A pattern that matches just the whole values that `pattern`, which is portable, does."""
    ignores_case = pattern.startswith("(?i)")
    tokens = _TOKEN.findall(pattern.removeprefix("(?i)"))
    writer = _Writer(code_point, ignores_case)
    simple = {"^": r"\A", r"\A": r"\A", "$": end_of_text, r"\z": end_of_text, "(": "(?:"}
    simple |= {".": r"[^\n]", "|": "|", ")": ")", "(?:": "(?:"}
    parts, repeated = [], False
    for token in tokens:
        repeats = token[0] in "*+?" or (token[0] == "{" and len(token) > 1)
        if repeats and repeated:
            raise Inexpressible("a repeat of a repeat")
        repeated = repeats
        if repeats:  # whether it is lazy makes no difference to a whole match
            parts.append(token[0] + token[1:].removesuffix("?"))
        elif token in simple or (token.endswith(">") and token[0] == "("):
            parts.append(simple.get(token, "(?:"))
        elif token.startswith("(?"):
            raise Inexpressible("flags in a pattern")
        else:
            parts.append(writer.members(token) if token[0] == "[" else writer.single(token))
    # Java and PCRE use stack for each turn of a group, but not of a class.
    anything = f"[{code_point.format(0)}-{code_point.format(0x10FFFF)}]"
    body = "".join(parts).replace(rf"(?:[^\n]|{code_point.format(10)})", anything)
    return rf"\A(?:{body}){end_of_text}"


class _Writer:
    def __init__(self, code_point: str, ignores_case: bool) -> None:
        self.code_point, self.ignores_case = code_point, ignores_case

    def single(self, token: str) -> str:
        character = _character(token)
        others = self._other_cases(character, character)
        return f"[{self._spelt(character)}{others}]" if others else self._spelt(character)

    def members(self, token: str) -> str:
        opening = "[^" if token.startswith("[^") else "["
        inside = token[len(opening) : -1]
        if "--" in inside:
            raise Inexpressible("a difference of classes")
        parts = []
        for first, last in _MEMBER.findall(inside):
            if not first:
                raise Inexpressible("a named class")
            low, high = _character(first), _character(last or first)
            parts += [self._spelt(low), f"-{self._spelt(high)}" if last else ""]
            parts.append(self._other_cases(low, high))
        return f"{opening}{''.join(parts)}]"

    def _other_cases(self, low: str, high: str) -> str:
        if not self.ignores_case:
            return ""
        if not high.isascii():
            raise Inexpressible("ignoring case outside ASCII")
        letters = (letter for letter in string.ascii_letters if low <= letter <= high)
        others = "".join(letter.swapcase() + _FOLDED.get(letter.lower(), "") for letter in letters)
        return "".join(map(self._spelt, others))

    def _spelt(self, character: str) -> str:
        if character in string.ascii_letters + string.digits + "_@/=,;!%'\"<>":
            return character
        if character in string.punctuation:
            return "\\" + character
        return self.code_point.format(ord(character))


def _character(token: str) -> str:
    if len(token) == 1:
        return token
    if token[1] in "xuU" and len(token) > 2:
        return chr(int(token[2:].strip("{}"), 16))
    if token[1] in _CONTROLS or not token[1].isalnum():
        return _CONTROLS.get(token[1], token[1])
    raise Inexpressible(f"{token} in a pattern")
