"""The plan of a check: how each table would be read, and for which checks."""

from typing import Any

from msgspec import Struct, to_builtins

from tabvet.model.display import Displayed


class PlanStep(Struct, frozen=True, kw_only=True):
    """One piece of work. `sql` is what a database is sent for it."""

    purpose: str
    engine: str
    checks: list[str]
    columns: list[str]
    sql: list[str] = []


class TablePlan(Struct, frozen=True, kw_only=True):
    name: str
    source: str
    engine: str
    where: str | None
    steps: list[PlanStep]
    notes: list[str]


class Explanation(Displayed, Struct, frozen=True, kw_only=True):
    version: int = 1
    tables: list[TablePlan]

    def to_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = to_builtins(self)
        return plain
