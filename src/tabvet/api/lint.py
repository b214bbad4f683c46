"""`tabvet.lint`."""

from tabvet.contract.loading import DEFAULT_NAME, Contract, ContractLike
from tabvet.monitoring.lint import Lint, gaps_in


def lint(contract: ContractLike = DEFAULT_NAME, *, table: str | None = None) -> Lint:
    """Find tables with no freshness, volume, schema or distribution check, and thresholds with no
    `why`. It reads no data.
    """
    terms = Contract.load(contract)
    return Lint(tuple(gap for each in terms.chosen(table) for gap in gaps_in(terms, each)))
