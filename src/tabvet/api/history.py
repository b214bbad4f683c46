"""`tabvet.history`, and building and pruning what it shows."""

from datetime import date, datetime

from tabvet.api.check import as_list, clock
from tabvet.checking.run import Settings, scope_of
from tabvet.checking.targets import find_targets
from tabvet.contract.loading import DEFAULT_NAME, Contract, ContractLike
from tabvet.model.durations import read_duration
from tabvet.model.errors import UsageError
from tabvet.monitoring.store import history_path, opened
from tabvet.monitoring.trends import History, table_history


def history(
    contract: ContractLike = DEFAULT_NAME, *, table: str | None = None, last: int | None = None
) -> History:
    """The recorded runs of a contract's tables, with the band of rows that each was expected in.

    Args:
        contract: A contract file, a folder that has `tabvet.yaml`, a dict or a `Contract`.
        table: Only this table.
        last: Only this many of the latest runs.

    Raises:
        TabvetError: The contract keeps no history, or the history cannot be read.
    """
    terms = Contract.load(contract)
    with opened(terms) as store:
        return History(tuple(table_history(store, each, last) for each in terms.chosen(table)))


def backfill(
    data: object = None,
    contract: ContractLike = DEFAULT_NAME,
    *,
    by: str,
    table: str | None = None,
) -> dict[str, int]:
    """Build daily history from the dates in column `by`. Gives each table's number of days."""
    from tabvet.monitoring.backfill import backfill_days

    terms = Contract.load(contract)
    history_path(terms)
    targets = find_targets(terms, as_list(data), table)
    scopes = [(target, scope_of(target, targets, Settings())) for target in targets]
    return backfill_days(scopes, by)


def prune(
    contract: ContractLike = DEFAULT_NAME,
    *,
    table: str | None = None,
    keep: int | None = None,
    older_than: str | None = None,
    at: datetime | date | str | None = None,
) -> dict[str, int]:
    """Delete the runs beyond the latest `keep`, or `older_than` an age. Gives how many went.

    With both, a run goes only if both say so.
    """
    if keep is None and older_than is None:
        raise UsageError("say what to prune, with --keep RUNS or --older-than AGE")
    try:
        limits = [] if older_than is None else [clock(at) - read_duration(older_than)]
    except ValueError as error:
        raise UsageError(str(error)) from None
    terms, gone = Contract.load(contract), {}
    with opened(terms, write=True) as store:
        for each in terms.chosen(table):
            times = [run.at for run in table_history(store, each, detailed=0).runs]
            before = min([*limits, *(times[-keep:][:1] if keep else [])], default=None)
            store.prune(each.name, before)
            gone[each.name] = sum(before is None or time < before for time in times)
    return gone
