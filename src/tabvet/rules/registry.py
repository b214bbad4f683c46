"""Finding a rule by its name."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import TypeVar

from tabvet.model.errors import ContractError, did_you_mean
from tabvet.rules.base import Rule

ENTRY_POINT_GROUP = "tabvet.rules"

R = TypeVar("R", bound=type[Rule])
_rules: dict[str, type[Rule]] = {}


def rule(name: str) -> Callable[[R], R]:
    """Make a `Rule` subclass available to contracts as `{rule: name}`."""

    def register(cls: R) -> R:
        cls.rule = name
        _rules[name] = cls
        return cls

    return register


def find_rule(name: str) -> type[Rule]:
    # A built-in rule's module is named after it, so a contract imports only those it uses.
    if name not in _rules and name.isidentifier():
        with suppress(ModuleNotFoundError):
            import_module(f"tabvet.rules.{name}")
    if name not in _rules and name not in all_rules():
        hint = did_you_mean(name, _rules) or " `tabvet rules` lists them."
        raise ContractError(f"unknown rule {name!r}.{hint}")
    return _rules[name]


def all_rules() -> dict[str, type[Rule]]:
    """The built-in rules, those of installed packages, and those registered in this process."""
    import pkgutil
    from importlib.metadata import entry_points

    package = import_module("tabvet.rules")
    for module in pkgutil.iter_modules(package.__path__):
        import_module(f"tabvet.rules.{module.name}")
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        if entry.name not in _rules:
            rule(entry.name)(entry.load())
    return dict(sorted(_rules.items()))
