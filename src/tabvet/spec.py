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
from tabvet.contract.model import CONTRACT_VERSION, TableSpec
from tabvet.contract.model import ColumnSpec as Column
from tabvet.contract.options import as_written
from tabvet.rules import RowRule, Rule
from tabvet.rules.aggregate import AggregateWithin as Aggregate
from tabvet.rules.anomaly import Anomaly
from tabvet.rules.cols import Cols
from tabvet.rules.complete import Complete
from tabvet.rules.distinct import Distinct
from tabvet.rules.drift import Drift
from tabvet.rules.foreign_key import ForeignKey, Reference
from tabvet.rules.freshness import Freshness
from tabvet.rules.increasing import Increasing
from tabvet.rules.kind import OfKind as Kind
from tabvet.rules.length import Length
from tabvet.rules.mad import Mad
from tabvet.rules.metric import Metric
from tabvet.rules.not_null import NotNull
from tabvet.rules.primary_key import PrimaryKey
from tabvet.rules.range import Range
from tabvet.rules.reconcile import Reconcile
from tabvet.rules.regex import Regex
from tabvet.rules.rows import Rows
from tabvet.rules.set import OneOf as Set
from tabvet.rules.sql import Sql
from tabvet.rules.unchanged import Unchanged
from tabvet.rules.unique import Unique
from tabvet.rules.volume import Volume
from tabvet.sources.options import CsvOptions as Csv
from tabvet.sources.options import Source

__all__ = [
    "Aggregate", "Anomaly", "Assert", "Cols", "Column", "Complete", "Csv", "Distinct", "Drift",
    "ForeignKey", "Freshness", "Increasing", "Kind", "Length", "Mad", "Metric", "NotNull",
    "PrimaryKey", "Range", "Reconcile", "Reference", "Regex", "Rows", "Set", "Source", "Sql",
    "Table", "Unchanged", "Unique", "Volume", "contract",
]  # fmt: skip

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
