"""Guessing how some values are spelt. A guess only proposes: checking every row decides."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import product

from tabvet.model import grammar
from tabvet.model.types import Spelling, TypeName

MISSING_TOKENS = ("NA", "N/A", "#N/A", "NaN", "null", "NULL", "-", "\\N")
# Digits that name rather than count: a leading zero or plus, or too many for an int.
CODE = r" *(?:-?0[0-9].*|\+.*|-?[0-9]{19,} *)"

_STANDARD: dict[TypeName, str] = {
    "bool": "(?i:true|false)",
    "int": grammar.INT,
    "real": grammar.REAL,
    "date": grammar.DATE,
    "datetime": grammar.DATETIME,
    "time": grammar.TIME,
}
_CURRENCY = "[$€£¥₹₩₽₺]"
_UNITS = "%|‰|°[CF]?|[kmcµ]?[gm]|m[lL]|k?Wh?|[kMGT]B|ms|lbs?|oz|ft|mph|km/h"
_AFFIXED = re.compile(
    rf"[+-]?(?P<prefix>(?:[A-Z]{{1,2}})?{_CURRENCY}|(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY))?\s?"
    rf"[+-]?[0-9.,](?:[0-9.,'’\s]*[0-9])?(?:[eE][+-]?[0-9]+)?"
    rf"(?P<suffix>\s?(?:{_CURRENCY}|{_UNITS})|\s(?!(?i:[ap]m)$)[A-Za-zµ/²³]{{1,6}}\.?)?"
)
_GROUP_MARKS = ",.'’ \u00a0\u202f"
_DAYS = [
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(
        mark.join(order)
        for mark in "/.-"
        for order in (
            ["%d", "%m", "%Y"],
            ["%m", "%d", "%Y"],
            ["%d", "%m", "%y"],
            ["%m", "%d", "%y"],
        )
    ),
    *(mark.join(("%y", "%m", "%d")) for mark in "/.-"),
    *("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%d/%b/%Y", "%d%b%Y", "%b %d, %Y", "%b %d %Y"),
    *("%d %B %Y", "%B %d, %Y", "%B %d %Y"),
]
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p")


def plausible_spellings(values: Collection[str]) -> Iterator[list[Spelling]]:
    """Spellings that all the values seem to fit, narrowest first.

    Those in one list are rivals: they read the same text as different values.
    """
    bare = [value.strip(" ") for value in values]
    numbers = not any(re.fullmatch(CODE, value) for value in bare)
    for name, pattern in _STANDARD.items():
        if (numbers or name not in ("int", "real")) and _all_match(pattern, bare):
            yield [Spelling(type=name)]
    if not all(any(map(str.isdigit, value)) for value in bare) or not bare:
        return
    if formats := _formats(bare):
        yield formats
    if numbers:
        yield from _local_numbers(bare)


def _all_match(pattern: str, values: Collection[str]) -> bool:
    return all(map(re.compile(pattern).fullmatch, values))


def _local_numbers(values: list[str]) -> Iterator[list[Spelling]]:
    found = [_AFFIXED.fullmatch(value) for value in values]
    affixes = {m and (m["prefix"], m["suffix"] and m["suffix"].strip(" ")) for m in found}
    if len(affixes) != 1 or (affix := affixes.pop()) is None:
        return
    prefix, suffix = affix
    digits = [
        value.removesuffix(suffix or "").replace(prefix or "", "").strip() for value in values
    ]
    marks = [mark for mark in _GROUP_MARKS if any(mark in each for each in digits)]
    readings: list[tuple[str | None, str]] = []
    for thousands, point in product([None, *marks], ".,"):
        if thousands == point or (point == "," and "," not in marks and thousands != "."):
            continue
        if thousands == "." or point == "," or thousands or prefix or suffix:
            readings.append((thousands, point))
    kinds: tuple[TypeName, ...] = ("int", "real")
    rivals: dict[TypeName, list[Spelling]] = {kind: [] for kind in kinds}
    for thousands, point in readings:
        whole = point not in marks and not any("e" in each.lower() for each in digits)
        for kind in kinds[not whole :]:
            spelling = Spelling(
                type=kind,
                decimal_mark="," if point == "," else None,
                thousands=thousands,
                prefix=prefix,
                suffix=suffix,
            )
            if _all_match(grammar.local_number(spelling), values):
                rivals[kind].append(spelling)
    # 1,234 beside 987 is grouped digits. With a mark in every value it could as well be a fraction.
    if whole_numbers := rivals["int"]:
        mark = whole_numbers[0].thousands
        fractions = [each for each in rivals["real"] if mark and not each.thousands]
        unsure = fractions and all(str(mark) in each for each in digits)
        yield [whole_numbers[0], *(fractions if unsure else [])]
    yield from ([spelling] for spelling in rivals["real"])


def _formats(values: list[str]) -> list[Spelling]:
    first = values[0]
    if ":" not in first:
        options: list[tuple[TypeName, str]] = [("date", day) for day in _DAYS]
    else:
        options = [("datetime", f"{d}{b}{c}") for d in _DAYS for b in (" ", "T") for c in _CLOCKS]
        # Bare minutes, as in 1:23, are as often a score or a duration.
        options += [("time", clock) for clock in _CLOCKS if clock != "%H:%M"]
    fitting = {
        format.replace("%B", "%b"): Spelling(type=kind, format=format)
        for kind, format in reversed(options)
        if _reads(format, values)
    }
    return list(reversed(fitting.values()))


@lru_cache(maxsize=1024)
def _shape_of(format: str) -> re.Pattern[str]:
    return re.compile(grammar.formatted(format))


def _reads(format: str, values: list[str]) -> bool:
    # The cheap test first: compiling some hundred patterns would take longer than a small file.
    marks = re.sub("%.", "", format)
    if re.sub("[0-9A-Za-z]", "", values[0]) != marks.replace("T", ""):
        return False
    if not all(map(_shape_of(format).fullmatch, values)):
        return False
    if "%y" in format and "." in marks[:2] and any(len(value.split()[0]) < 8 for value in values):
        return False  # a version number, such as 1.2.10
    try:
        for value in values:
            datetime.strptime(value, format)
    except ValueError:
        return False
    return True


def as_options(spelling: Spelling) -> str:
    """The spelling as it is written in a contract: `{type: date, format: "%d.%m.%Y"}`."""
    import json

    import msgspec

    written = {
        key: value if key == "type" else json.dumps(value, ensure_ascii=False)
        for key, value in msgspec.to_builtins(spelling).items()
    }
    return "{" + ", ".join(f"{key}: {value}" for key, value in written.items()) + "}"
