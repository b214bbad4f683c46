"""`tabvet.calibrate`."""

from datetime import date, datetime

from tabvet.api.check import clock
from tabvet.contract.loading import DEFAULT_NAME, Contract, ContractLike
from tabvet.monitoring.calibration import Calibration, proposals_for
from tabvet.monitoring.store import opened
from tabvet.stats.bands import FEWEST_POINTS


def calibrate(
    contract: ContractLike = DEFAULT_NAME,
    *,
    table: str | None = None,
    at: datetime | date | str | None = None,
) -> Calibration:
    """Propose thresholds from the last 30 days of history. It writes nothing: `accept` does.

    Args:
        contract: A contract file, a folder that has `tabvet.yaml`, a dict or a `Contract`.
        table: Only this table.
        at: Use only the history before this time.
    """
    terms, before = Contract.load(contract), None if at is None else clock(at)
    with opened(terms) as store:
        found = {t.name: proposals_for(store, t, before) for t in terms.chosen(table)}
    notes = (
        f"{name}: too little history; {FEWEST_POINTS} runs within 30 days are needed. "
        "To build them now: tabvet history backfill --by DATE_COLUMN"
        for name, proposals in found.items()
        if not proposals
    )
    return Calibration(tuple(p for each in found.values() for p in each), tuple(notes), terms.path)
