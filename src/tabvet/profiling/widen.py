"""Accepting a legitimate change, by loosening only what the new data fails."""

import math
from typing import Any

from tabvet.checking.run import Checked
from tabvet.engines.measures import Aggregate, Frequencies, ask
from tabvet.engines.studies import engine_for, run_study
from tabvet.expr import build, functions
from tabvet.model.results import CheckResult
from tabvet.model.types import Spelling
from tabvet.model.values import plain, read_value, spell
from tabvet.profiling.put import Terms, without
from tabvet.rules import Rule, Scope
from tabvet.rules.length import Length
from tabvet.rules.range import Range
from tabvet.rules.set import OneOf

# Past this many new values, a column is no longer a closed set.
MOST_NEW_VALUES = 50
_NUMBERS = ("int", "real", "decimal")
_MARKS = {"decimal_mark", "thousands", "prefix", "suffix"}
_DIGITS = {"precision", "scale", "leading_zeros"}
_NEED_A_TYPE = {"format", "true_values", "false_values", "min", "max", "increasing"}
_STATISTICS = ("rows", "cols", "distinct", "aggregate")


def loosened(terms: Terms, checked: Checked, found: Terms) -> Terms:
    """The terms that were checked, one step looser. `found` has the data's inferred columns.

    Types are a step of their own, since the other rules are measured on typed values.
    """
    scope, rules = checked.scope, checked.target.terms.rules
    assert scope
    failed = {c.id: c for c in checked.report.checks if c.outcome in ("fail", "warn")}
    columns = {name: options or {} for name, options in (terms.get("columns") or {}).items()}
    if misfits := [check.columns[0] for check in failed.values() if check.rule == "type"]:
        for name in misfits:
            columns[name] = _retyped(
                columns[name], scope.spellings[name], found[scope.matched[name]]
            )
        return terms | {"columns": columns}

    written = list(terms.get("rules") or ())
    # The written rules come last, after the implicit ones and the columns' shorthand.
    for at, rule in enumerate(rules, len(written) - len(rules)):
        if rule.id in failed and at >= 0:
            written[at] = written[at] | _stretched(rule, scope, failed[rule.id])
        elif rule.id in failed:
            for name in rule.subjects():
                columns[name] = _loosened_column(columns[name], rule, scope, failed[rule.id])
    terms = terms | {k: v for k, v in (("columns", columns), ("rules", written)) if v}
    return _reshaped(terms, scope, failed["schema"], found) if "schema" in failed else terms


def _retyped(column: Terms, old: Spelling, found: Terms) -> Terms:
    """With a spelling that takes the old values and the new: more codes or digits, or text."""
    kind = found.get("type")
    codes = [code for code in found.get("missing", ()) if code not in old.missing]
    if codes and kind != "text":
        return column | {"missing": [*(column.get("missing") or ()), *codes]}
    same_point = (old.decimal_mark or ".") == found.get("decimal_mark", ".")
    pointless = old.type == "int" and not old.thousands
    if old.type in _NUMBERS and kind in _NUMBERS and (same_point or pointless):
        # A value may leave out a mark or a unit, so adding one loses nothing.
        if marks := {k: v for k, v in found.items() if k in _MARKS and getattr(old, k) is None}:
            return column | marks
        if old.precision or old.scale is not None:
            return without(column, _DIGITS)
        if old.type != "real":
            return without(column, _DIGITS) | {"type": "real"}
    # Its set held values, which need not have been written as the contract writes them.
    return without(column, {*_MARKS, *_DIGITS, *_NEED_A_TYPE, "set"}) | {"type": "text"}


def _reshaped(terms: Terms, scope: Scope, schema: CheckResult, found: Terms) -> Terms:
    """A column that only the old data has, or only the new, is optional."""
    old = terms.get("columns") or {}
    listed = {stored: name for name, stored in scope.matched.items()}
    new: dict[str | None, Terms] = {}  # by the listed column that they follow
    last = None
    for stored in scope.table.schema:
        last = listed.get(stored, last)
        if stored not in listed and old and terms.get("extra_columns") != "ignore":
            new.setdefault(last, {})[stored] = found[stored] | {"optional": True}
    columns = new.get(None, {})
    for name in dict.fromkeys([*old, *scope.unknown]):
        absent = {} if name in scope.matched else {"optional": True}
        columns |= {name: old.get(name, {}) | absent, **new.get(name, {})}
    if columns != old:
        return terms | {"columns": columns}
    return without(terms, {"column_order"}) if schema.outcome == "fail" else terms


def _loosened_column(column: Terms, rule: Rule, scope: Scope, check: CheckResult) -> Terms:
    """Bounds and sets are stretched. Any other option is named after its rule, and is dropped."""
    stretched = _stretched(rule, scope, check)
    if isinstance(rule, Range):
        return column | stretched
    if isinstance(rule, Length):
        return column | {f"{key}_length": bound for key, bound in stretched.items()}
    if stretched:
        return column | {"set": stretched["values"]}
    if isinstance(rule, OneOf) and scope.value(rule.column).sensitive:
        return column
    return without(column, {rule.rule})


def _stretched(rule: Rule, scope: Scope, check: CheckResult) -> Terms:
    """The bounds or values that would let the data pass. Sensitive values enter no contract."""
    if isinstance(rule, Length | Range | OneOf):
        if scope.value(rule.column).sensitive and not isinstance(rule, Length):
            return {}
        return _more_values(rule, scope) if isinstance(rule, OneOf) else _wider_bounds(rule, scope)
    observed = plain(check.observed)
    if rule.rule not in _STATISTICS or check.failures or not isinstance(observed, int | float):
        return {}
    low: Any = getattr(rule, "min", None)
    below = low is not None and check.observed < read_value(spell(low), "real")
    return {"min" if below else "max": observed}


def _more_values(rule: OneOf, scope: Scope) -> Terms:
    value = scope.value(rule.column)
    failing = build.all_of([scope.condition(rule.where), build.not_(rule.holds(value))])
    unlisted = Frequencies(functions.local(value), MOST_NEW_VALUES, failing)
    counts = run_study(engine_for(scope.table), ask(unlisted))
    if counts.distinct > MOST_NEW_VALUES:
        return {}
    return {"values": [*rule.values, *(plain(new) for new, _ in sorted(counts.top))]}


def _wider_bounds(rule: Length | Range, scope: Scope) -> Terms:
    """The furthest value past each bound."""
    value, where = scope.value(rule.column), scope.condition(rule.where)
    value = functions.length(value) if isinstance(rule, Length) else value
    below = build.all_of([where, build.lt(value, rule.min)])
    above = build.all_of([where, build.gt(value, rule.max)])
    local = functions.local(value)
    low, high = run_study(
        engine_for(scope.table), ask(Aggregate("min", local, below), Aggregate("max", local, above))
    )
    found = {"min": low[()].value, "max": high[()].value}
    return {key: plain(v) for key, v in found.items() if v not in (None, math.inf, -math.inf)}
