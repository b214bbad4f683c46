"""Keeping text from running as a formula, in reports that people open in a spreadsheet."""

import re

from tabvet.model import grammar

FORMULA_START = "^[ ]*[-=+@\t\r\n＝＋－＠]"
# A signed number starts like a formula, and is harmless.
NUMBER = f"^{grammar.REAL}$"


def inert(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would evaluate it."""
    risky = re.search(FORMULA_START, text) and not re.fullmatch(NUMBER, text)
    return f"'{text}" if risky else text
