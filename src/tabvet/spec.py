"""Contracts as Python objects, which editors complete and type checkers check.

    from tabvet import spec

    orders = spec.Table(
        columns={"id": spec.Column(type="int", unique=True)},
        rules=[spec.Rows(min=1)],
    )
    tabvet.check(frame, spec.contract(orders=orders))

These are the classes that read `tabvet.yaml`, so each takes the options of its part of that file.
"""

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from tabvet.contract.loading import Contract
from tabvet.contract.model import CONTRACT_VERSION, ColumnSpec, TableSpec
from tabvet.contract.options import as_written
from tabvet.contract.rule_classes import *  # noqa: F403
from tabvet.rules import RowRule, Rule, foreign_key
from tabvet.sources import options

Column = ColumnSpec
Csv = options.CsvOptions
Source = options.Source
Reference = foreign_key.Reference

# No import statement can name the module `assert`, so type checkers are told what it holds.
TYPE_CHECKING = False
if TYPE_CHECKING:

    class Assert(RowRule):
        """A SQL condition is not false for any row."""

        condition: str

else:
    Assert = import_module("tabvet.rules.assert").Assert


class Table(TableSpec, kw_only=True):
    """A table: where it is, its columns, and further rules."""

    rules: Sequence[Rule | dict[str, Any]] = ()  # type: ignore[assignment]


def contract(**tables: Table) -> Contract:
    """A contract of these tables. Its `repr` is the YAML to save."""
    return Contract({"version": CONTRACT_VERSION, "tables": as_written(tables)})
