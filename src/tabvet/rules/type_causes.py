"""Why values fail their type, and the line of contract that would accept them."""

import re
from collections.abc import Sequence

from msgspec import structs

from tabvet.model.results import Failure
from tabvet.model.spellings import CODE, MISSING_TOKENS, as_options, plausible_spellings
from tabvet.model.types import Spelling

_NUMBERS = ("int", "real", "decimal")
_TRUTHS = [("yes", "no"), ("y", "n"), ("t", "f"), ("1", "0"), ("on", "off"), ("wahr", "falsch")]


def likely_cause(
    name: str, declared: Spelling, failures: Sequence[Failure], failed: int, rows: int
) -> str | None:
    values = [failure.value.strip(" ") for failure in failures if failure.value is not None]
    if cause := _other_spelling(name, declared, values) if values else None:
        return f"{name}: {cause}"
    only_row = failures[0].row if failed == 1 and rows > 1 else None
    worded_last = only_row == rows and values and re.search(r"[^\W\d]{4}", values[0])
    if worded_last or any(re.match(r"(?i)(grand |sub)?(total|sum)\b", v) for v in values):
        return f"{name}: this may be a totals row. To leave it out: csv: {{skip_footer: 1}}"
    if only_row == 1 and values and not re.search(r"(?i)\d|^[+-]?inf", values[0]):
        return f"{name}: the first row may be a units row or a second header. Remove it."
    return None


def _other_spelling(name: str, declared: Spelling, values: list[str]) -> str | None:
    blanks = [v for v in values if v in MISSING_TOKENS or v.lower() in ("", "none", "n/a")]
    values = [value for value in values if value not in blanks]
    codes = tuple(dict.fromkeys([*declared.missing, *blanks]))

    def accept(cause: str, *spellings: Spelling) -> str:
        whole = (structs.replace(s, missing=codes, timezone=declared.timezone) for s in spellings)
        lines = " or ".join(f"{name}: {as_options(spelling)}" for spelling in whole)
        return f"{cause}. To accept them: {lines}"

    if not values:
        return accept("these look like missing values", _spelt_only(declared))
    if declared.type == "bool":
        for true, false in _TRUTHS:
            if {value.lower() for value in values} <= {true, false}:
                words = Spelling(type="bool", true_values=(true,), false_values=(false,))
                return accept("these are other words for true and false", words)
    if declared.type in ("date", "datetime") and _all(r"[2-6][0-9]{4}([.,][0-9]+)?", values):
        return (
            "these look like spreadsheet serial numbers. Format the cells as dates and save "
            f"again, or accept the numbers: {name}: {{type: real}}"
        )
    if declared.type == "date" and _all("(19|20)[0-9]{2}[01][0-9][0-3][0-9]", values):
        return accept("these look like dates without marks", Spelling(type="date", format="%Y%m%d"))
    if declared.type == "int" and _all(CODE, values):
        return accept("leading zeros, plus signs or 19 digits make a code", Spelling(type="text"))
    if declared.type == "int" and _all(r"-?[1-9][0-9]{0,2}\.[0-9]{3}", values):
        grouped = Spelling(type="int", decimal_mark=",", thousands=".")
        return accept(
            "these points group thousands or mark decimals", grouped, Spelling(type="real")
        )
    for rivals in plausible_spellings(values):
        akin = [each for each in rivals if _family(each) == _family(declared)]
        if akin and as_options(akin[0]) != as_options(_spelt_only(declared)):
            if declared.type in ("real", "decimal"):  # which take whole numbers too
                akin = [
                    structs.replace(s, type=declared.type) if s.type == "int" else s for s in akin
                ]
            if akin != [_spelt_only(declared)]:
                return accept(_named(akin, declared, values), *akin)
    return None


def _all(pattern: str, values: list[str]) -> bool:
    return all(re.fullmatch(pattern, value) for value in values)


def _family(spelling: Spelling) -> object:
    return "number" if spelling.type in _NUMBERS else spelling.type in ("date", "datetime")


def _spelt_only(declared: Spelling) -> Spelling:
    keys = set(Spelling.__struct_fields__) - {"missing", "timezone", "sensitive"}
    return Spelling(**{key: getattr(declared, key) for key in keys})


def _named(found: list[Spelling], declared: Spelling, values: list[str]) -> str:
    first = found[0]
    if first.format:
        orders = {"%d": "day-first", "%m": "month-first"}
        named = dict.fromkeys(orders.get(str(each.format)[:2], "non-ISO") for each in found)
        return (
            f"these look like {' or '.join(named)} {'times' if first.type == 'time' else 'dates'}"
        )
    features = {
        "a decimal comma": any(each.decimal_mark and each.thousands != "." for each in found)
        or (first.decimal_mark and first.type != "int"),
        "thousands separators": any(each.thousands for each in found),
        f"the currency sign {first.prefix}": first.prefix,
        f"the unit {first.suffix}": first.suffix,
    }
    if named_features := [feature for feature, present in features.items() if present]:
        return f"these have {(' or ' if len(found) > 1 else ' and ').join(named_features)}"
    if declared.type == "int" and _all(r"-?[0-9]+\.0+", values):
        return "these are whole numbers written like 12.0, as pandas does in a column with gaps"
    if first.type == "real":
        return "these have more digits than the type allows, or are spelt the standard way"
    return f"these are {first.type} values in the standard spelling"
