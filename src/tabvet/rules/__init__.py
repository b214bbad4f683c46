"""Rules, one module each. A rule asks for measures and judges the answers; it reads no data."""

from tabvet.rules.base import ColumnRule, RowRule, Rule, Verdict
from tabvet.rules.registry import all_rules, find_rule, rule
from tabvet.rules.scope import Scope

__all__ = ["ColumnRule", "RowRule", "Rule", "Scope", "Verdict", "all_rules", "find_rule", "rule"]
