"""Recording an inference in a contract without losing what a person wrote there."""

from collections.abc import Mapping, MutableMapping
from typing import Any

from tabvet.contract.options import as_written
from tabvet.model.types import Spelling

# Inference decides these anew each time; it has been told the old values, and keeps what it should.
INFERRED_KEYS = (*Spelling.__struct_fields__, "not_null")
_EXACT_KEYS = ("extra_columns", "column_order")

Terms = MutableMapping[str, Any]


def merge_table(old: Terms, new: Mapping[str, Any]) -> None:
    """Change `old` in place, so that its comments stay where they are."""
    rules = old.get("rules") or []
    at = next((at for at, rule in enumerate(rules) if _was_inferred(rule)), None)
    was_exact = at is not None and "max" in rules[at]
    assign(old, new, ("csv", *(key for key in _EXACT_KEYS if was_exact or key in new)))
    if "source" in new and not old.get("source"):
        old.insert(0, "source", new["source"])  # type: ignore[attr-defined]

    if old.get("columns"):
        _merge_columns(old["columns"], new["columns"])
    else:
        old["columns"] = new["columns"]

    counted = new.get("rules", [])
    if at is not None and counted:
        assign(rules[at], counted[0], ("min", "max"))
    elif at is not None:
        del rules[at]
    elif counted and not any(rule.get("rule") == "rows" and "name" not in rule for rule in rules):
        old["rules"] = rules
        rules.insert(0, counted[0])


def _was_inferred(rule: Mapping[str, Any]) -> bool:
    """Inference writes `rows` in just two forms. Any other is a person's."""
    options = as_written(rule)
    exact = {"rule": "rows", "min": options.get("max"), "max": options.get("max")}
    return options in ({"rule": "rows", "min": "1"}, exact)


def _merge_columns(old: Any, new: Mapping[str, Mapping[str, Any]]) -> None:
    for name in [name for name in old if name not in new]:
        handwritten = {"sensitive", "timezone"} | (set(old[name] or ()) - set(INFERRED_KEYS))
        if handwritten & set(old[name] or ()):
            old[name]["optional"] = True
        else:
            del old[name]
    for name, options in new.items():
        if not old.get(name):
            old[name] = options
            continue
        column = old[name]
        explained = "why" in column
        ranges = [key for key in ("min", "max") if key in options and not explained]
        added = [key for key in options if key not in column]
        assign(column, options, (*INFERRED_KEYS, *ranges, *added))
    if [name for name in old if name in new] != list(new):
        for name in new:
            old.move_to_end(name)


def assign(old: Terms, new: Mapping[str, Any], keys: tuple[str, ...]) -> None:
    """Give `old` these keys as `new` has them. Equal values keep their spelling."""
    for key in keys:
        if key not in new:
            old.pop(key, None)
        elif key not in old or as_written(old[key]) != as_written(new[key]):
            old[key] = new[key]
