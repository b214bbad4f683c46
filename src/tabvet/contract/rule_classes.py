"""The rules of `tabvet.spec`. `make docs` writes this file."""

from tabvet.rules.aggregate import AggregateWithin as Aggregate
from tabvet.rules.anomaly import Anomaly
from tabvet.rules.cols import Cols
from tabvet.rules.complete import Complete
from tabvet.rules.distinct import Distinct
from tabvet.rules.drift import Drift
from tabvet.rules.foreign_key import ForeignKey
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

__all__ = [
    "Aggregate",
    "Anomaly",
    "Cols",
    "Complete",
    "Distinct",
    "Drift",
    "ForeignKey",
    "Freshness",
    "Increasing",
    "Kind",
    "Length",
    "Mad",
    "Metric",
    "NotNull",
    "PrimaryKey",
    "Range",
    "Reconcile",
    "Regex",
    "Rows",
    "Set",
    "Sql",
    "Unchanged",
    "Unique",
    "Volume",
]
