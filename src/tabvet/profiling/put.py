"""Merging an inference into a table's terms without losing what a person wrote there."""

import re
from collections.abc import Mapping
from typing import Any

from tabvet.contract.options import as_written
from tabvet.model.names import match_names
from tabvet.model.types import Spelling
from tabvet.model.values import spell
from tabvet.profiling.suggest import suggested_keys

Terms = dict[str, Any]  # a table, column or rule, as plain data

# Inference decides these anew each time; it has been told the old values, and keeps what it should.
_INFERRED_KEYS = {*Spelling.__struct_fields__, "not_null"}
_PERSONAL_KEYS = {"sensitive", "timezone"}
_EXACT_KEYS = {"extra_columns", "column_order"}
_BOUNDS = {"min", "max"}


def merged(old: Terms, new: Terms, *, ranges: bool, suggest: bool) -> Terms:
    """`ranges` and `suggest` say whether those were inferred again, and so replace the old."""
    rules = list(old.get("rules") or ())
    counting = next((r for r in rules if r["rule"] == "rows" and "name" not in r), None)
    was_exact = counting is not None and _pins_the_count(counting)
    stale = _EXACT_KEYS if was_exact and "column_order" in old else set()
    if counting is None:
        rules[:0] = new.get("rules", [])
    elif stale or _was_inferred(counting, exact="column_order" in new):
        at = rules.index(counting)
        rules[at : at + 1] = new.get("rules", [])

    terms = without(old, stale) | new
    if old.get("source") and not _is_one_file(old["source"]):
        terms["source"] = old["source"]
    terms["columns"] = _merged_columns(old.get("columns") or {}, new["columns"], ranges, suggest)
    return terms | {"rules": rules} if rules else without(terms, {"rules"})


def without(terms: Mapping[str, Any], keys: set[str]) -> Terms:
    return {key: value for key, value in terms.items() if key not in keys}


def _is_one_file(source: object) -> bool:
    """As inference writes it. A glob, folder, URL or variable is a person's choice."""
    return isinstance(source, str) and bool(re.fullmatch(r"(?!.*://)[^*?\[$]+\.\w+", source))


def _pins_the_count(rule: Terms) -> bool:
    return rule.keys() == {"rule", *_BOUNDS} and str(rule["min"]) == str(rule["max"])


def _was_inferred(rule: Terms, *, exact: bool) -> bool:
    asked_to_replace = exact and rule.keys() <= {"rule", *_BOUNDS}
    return asked_to_replace or as_written(rule) == {"rule": "rows", "min": "1"}


def _merged_columns(old: Terms, new: Terms, ranges: bool, suggest: bool) -> Terms:
    """In the data's order, under the names that the contract's rules know them by."""
    listed = {stored: name for name, stored in match_names(old, new).items()}
    columns = {}
    for stored, found in new.items():
        name = listed.get(stored, stored)
        columns[name] = _merged_column(old.get(name) or {}, found, ranges, suggest)
    for name, options in old.items():
        if name not in columns and without(options or {}, _INFERRED_KEYS - _PERSONAL_KEYS):
            columns[name] = options | {"optional": True}
    return columns


def _merged_column(old: Terms, found: Terms, ranges: bool, suggest: bool) -> Terms:
    suggested = suggested_keys(str(old.get("why")))
    explained = "why" in old and not suggested
    stale = _INFERRED_KEYS | (suggested if suggest else set())
    kept = without(old, stale | (_BOUNDS if ranges and not explained else set()))
    if _BOUNDS & kept.keys() and found.get("type") in (None, "text", "bool"):
        return old  # its bounds need its type, and the data fails that
    if (offered := suggested_keys(str(found.get("why")))) & (kept.keys() - {"why"}):
        found = without(found, offered)  # or a person's option would pass for a suggestion
    if "missing" in found:  # a person's codes, as they wrote them
        codes = {spell(code): code for code in old.get("missing") or ()}
        found = found | {"missing": [codes.get(spell(code), code) for code in found["missing"]]}
    return found | kept
