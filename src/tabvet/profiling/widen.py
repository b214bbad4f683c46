"""Accepting a legitimate change, by loosening only what the new data fails."""

from collections.abc import Callable, Mapping
from typing import Any

from tabvet.checking.run import Checked
from tabvet.engines.measures import Aggregate, Frequencies, Study, ask
from tabvet.engines.studies import engine_for, run_study
from tabvet.expr import build, functions
from tabvet.expr.tree import Expr
from tabvet.model.results import CheckResult
from tabvet.model.spellings import MISSING_TOKENS
from tabvet.model.types import Spelling
from tabvet.model.values import plain, read_value, spell
from tabvet.profiling.put import Terms
from tabvet.rules import Rule, Scope

# Past this many new values, a column is no longer a closed set.
MOST_NEW_VALUES = 50
_SPELT = ("format", "decimal_mark", "thousands", "prefix", "suffix", "precision", "scale")
_DROPPED = {
    "not_null": ("not_null",),
    "unique": ("unique",),
    "regex": ("regex",),
    "kind": ("kind",),
    "increasing": ("increasing",),
}


def loosen(terms: Terms, checked: Checked, inferred: Mapping[str, Any]) -> bool:
    """Loosen `terms` in place for one check's failures. False if there is nothing left to loosen.

    Types come first, since the other rules are measured on typed values.
    """
    scope = checked.scope
    assert scope
    failed = {c.id: c for c in checked.report.checks if c.outcome in ("fail", "warn")}
    rules = [rule for rule in checked.target.terms.rules if rule.id in failed]
    columns = inferred["columns"]
    retyped = [
        _retype(terms["columns"][name], scope.spellings[name], columns[scope.matched[name]])
        for rule in rules
        if rule.rule == "type"
        for name in rule.subjects()
    ]
    if retyped:
        return True
    listed = checked.target.terms.rules[
        len(checked.target.terms.rules) - len(terms.get("rules") or ()) :
    ]
    changed = "schema" in failed and _reshape(terms, scope, failed["schema"], columns)
    for rule in reversed(rules):
        if rule in listed:
            changed |= _loosen_rule(
                terms["rules"], listed.index(rule), rule, scope, failed[rule.id]
            )
        elif rule.subjects() and rule.rule != "primary_key":
            changed |= _loosen_column(terms["columns"][rule.subjects()[0]], rule, scope)
    return changed


def _retype(column: Terms, old: Spelling, found: Mapping[str, Any]) -> None:
    """To a type that takes the old values and the new: with more missing codes, real, or text."""
    codes = [code for code in found.get("missing", ()) if code not in old.missing]
    if codes and set(codes) <= set(MISSING_TOKENS) and found.get("type") != "text":
        column["missing"] = [*(column.get("missing") or ()), *codes]
        return
    numbers = old.type in ("int", "real", "decimal") and found.get("type") in ("int", "real")
    # Marks and units may be left out, so adding one loses nothing. The decimal mark must agree.
    added = {key: found[key] for key in _SPELT if key in found and getattr(old, key) is None}
    same_point = old.decimal_mark == found.get("decimal_mark") or (
        old.type == "int" and not old.thousands
    )
    if numbers and same_point and (added or (old.type != "real" and found["type"] == "real")):
        column.update(added)
        if found["type"] == "real":
            column["type"] = "real"
            for key in ("precision", "scale"):
                column.pop(key, None)
        return
    column["type"] = "text"
    for key in (*_SPELT, "true_values", "false_values", "min", "max", "increasing"):
        column.pop(key, None)


def _reshape(terms: Terms, scope: Scope, check: CheckResult, found: Mapping[str, Any]) -> bool:
    columns = terms.setdefault("columns", {})
    gone = [
        n for n, spec in scope.spellings.items() if n not in scope.matched and not spec.optional
    ]  # type: ignore[attr-defined]
    new = [name for name in scope.table.schema if name not in scope.matched.values()]
    if terms.get("extra_columns") == "ignore":
        new = []
    for name in gone:
        columns[name] = columns[name] or {}
        columns[name]["optional"] = True
    for name in new:
        columns[name] = {**found[name], "optional": True}  # the old data lacks it
    reordered = not gone and not new and check.outcome == "fail" and "column_order" in terms
    if reordered:
        del terms["column_order"]
    return bool(gone or new or reordered)


def _loosen_column(column: Terms, rule: Rule, scope: Scope) -> bool:
    if rule.rule in _DROPPED:
        return column.pop(rule.rule, None) is not None
    names = {"range": "{}", "length": "{}_length", "set": "set"}[rule.rule]
    return _stretch(column, rule, scope, names.format)


def _loosen_rule(rules: Any, at: int, rule: Rule, scope: Scope, check: CheckResult) -> bool:
    """Bounds and sets are stretched. Any other rule that a person wrote is theirs to change."""
    if rule.rule in ("range", "length", "set"):
        return _stretch(rules[at], rule, scope, lambda key: key)
    bounded = rule.rule in ("rows", "cols", "distinct", "aggregate")
    if (
        not bounded
        or getattr(rule, "by", None)
        or not isinstance(plain(check.observed), int | float)
    ):
        return False
    low = getattr(rule, "min", None)
    below = low is not None and check.observed < read_value(spell(low), "real")
    rules[at]["min" if below else "max"] = plain(check.observed)
    return True


def _stretch(options: Terms, rule: Any, scope: Scope, key_of: Callable[[str], str]) -> bool:
    value = scope.value(rule.column)
    if value.sensitive and rule.rule != "length":
        return False  # its values may not enter a contract
    failing = build.all_of([scope.condition(rule.where), build.not_(rule.holds(value))])
    engine = engine_for(scope.table)
    if rule.rule == "set":
        counts = run_study(engine, ask(Frequencies(value, MOST_NEW_VALUES, failing)))
        if counts.distinct <= MOST_NEW_VALUES:
            options[key_of("values")].extend(sorted(plain(new) for new, _ in counts.top))  # type: ignore[type-var]
        return counts.distinct <= MOST_NEW_VALUES or options.pop("set", None) is not None
    measured = functions.length(value) if rule.rule == "length" else value
    bounds = run_study(engine, _beyond(measured, rule, scope.condition(rule.where)))
    options.update({key_of(key): plain(found) for key, found in bounds.items()})
    return bool(bounds)


def _beyond(value: Expr, rule: Any, where: Expr) -> Study[dict[str, Any]]:
    """The furthest value past each bound."""
    below = build.all_of([where, build.lt(value, rule.min)])
    above = build.all_of([where, build.gt(value, rule.max)])
    local = functions.local(value)
    low, high = yield from ask(Aggregate("min", local, below), Aggregate("max", local, above))
    found = {"min": low[()].value, "max": high[()].value}
    return {key: each for key, each in found.items() if each not in (None, 1e999, -1e999)}
