"""The one grammar of values stored as text, as whole-value patterns that every engine shares.

The patterns keep to the syntax that Python, Rust, Java, RE2, PCRE and POSIX engines agree on.
"""

import re

from tabvet.model.errors import ContractError
from tabvet.model.types import Spelling

INT = "-?(?:0|[1-9][0-9]{0,17})"
REAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
YEAR = "(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])"
DATE = YEAR + "-[0-9]{2}-[0-9]{2}"
TIME = r"(?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]{1,9})?)?"
OFFSET = "(?:Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)"
DATETIME = f"{DATE}[T ]{TIME}{OFFSET}?"

_ONE_OR_TWO = "[0-9]{1,2}"
_DIRECTIVES = {
    "Y": YEAR,
    "y": "[0-9]{2}",
    "m": _ONE_OR_TWO,
    "d": _ONE_OR_TWO,
    "j": "[0-9]{1,3}",
    "b": "[A-Za-z]{3}",
    "B": "[A-Za-z]{3,9}",
    "a": "[A-Za-z]{3}",
    "A": "[A-Za-z]{6,9}",
    "H": _ONE_OR_TWO,
    "I": _ONE_OR_TWO,
    "p": "[AaPp][Mm]",
    "M": "[0-5][0-9]",
    "S": "[0-5][0-9]",
    "f": "[0-9]{1,9}",
    "z": OFFSET,
    "%": "%",
}


def escape(text: str) -> str:
    """A pattern for exactly this text. `re.escape` also escapes spaces, which some refuse."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)


def decimal(precision: int, scale: int) -> str:
    """Numbers that fit without rounding. Zeros that pad either end do not count."""
    whole = f"0*[0-9]{{1,{precision - scale}}}" if precision > scale else "0+"
    fraction = f"[0-9]{{1,{scale}}}0*" if scale else "0+"
    return rf"[+-]?(?:{whole}(?:\.(?:{fraction})?)?|\.{fraction})"


def local_number(spelling: Spelling) -> str:
    """Numbers with the spelling's marks, prefix and suffix. The last two may be left out."""
    digits = "[0-9]+"
    if spelling.thousands:
        mark = escape(spelling.thousands)
        # Groups of two before the last three are the Indian style: 12,34,567.
        digits = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{2}})*(?:{mark}[0-9]{{3}})+)"
    point = escape(spelling.decimal_mark or ".")
    number = f"(?:{digits}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][+-]?[0-9]+)?"
    sign = "[+-]?"
    if prefix := escape((spelling.prefix or "").strip(" ")):
        sign = f"(?:[+-]?(?:{prefix} ?)?|{prefix} ?[+-])"
    suffix = escape((spelling.suffix or "").strip(" "))
    return sign + number + (f"(?: ?{suffix})?" if suffix else "")


def formatted(format: str) -> str:
    """Text shaped like a strptime format. Parsers alone would read `26` as the year 26."""
    parts = re.findall("%-?.?|[^%]+", format)
    if "%" not in format:
        raise ContractError(f"format {format!r} must be in strptime's notation, such as %d/%m/%Y")
    pattern = ""
    for at, part in enumerate(parts):
        if not part.startswith("%"):
            pattern += escape(part)
        elif (directive := _DIRECTIVES.get(part[1:].removeprefix("-"))) is None:
            known = " ".join(f"%{letter}" for letter in _DIRECTIVES)
            raise ContractError(f"format {format!r} has {part!r}. Use these only: {known}")
        else:
            # With nothing between two numbers, as in %Y%m%d, each must have its full width.
            packed = any(re.fullmatch("%[YymdHIMS]", p) for p in parts[max(at - 1, 0) : at])
            packed |= any(re.fullmatch("%[YymdHIMS]", p) for p in parts[at + 1 : at + 2])
            pattern += "[0-9]{2}" if packed and directive == _ONE_OR_TWO else directive
    return pattern
