"""Assertions about tables, for pytest and unittest."""

from typing import Any

from tabvet.api.check import check
from tabvet.contract.loading import DEFAULT_NAME, ContractLike
from tabvet.model.results import Report

__all__ = ["assert_valid"]


def assert_valid(
    data: object,
    contract: ContractLike = DEFAULT_NAME,
    *,
    table: str | None = None,
    **options: Any,
) -> Report:
    """Fail the test, with the report as its message, unless the data passes the contract.

    The options are those of `tabvet.check`. A test's run is not recorded in any history.
    """
    __tracebackhide__ = True  # pytest then points at the caller
    report = check(data, contract, table=table, **{"record": False, **options})
    if not report.passed:
        raise AssertionError(f"the data does not pass its contract\n\n{report!r}")
    return report
