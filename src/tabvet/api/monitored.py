"""A check of a contract that has history or alerts: load the past, check, record, alert."""

from collections.abc import Sequence
from dataclasses import replace

from tabvet.checking.run import Checked, Settings, check_targets, unreadable
from tabvet.checking.targets import Target
from tabvet.contract.loading import DEFAULT_NAME, Contract, ContractLike
from tabvet.model.errors import ContractError, SourceError
from tabvet.monitoring.store import HistoryError, history_path


def check_monitored(
    targets: Sequence[Target], settings: Settings, record: bool | None
) -> tuple[list[Checked], list[str]]:
    """What was checked, and any troubles in recording it or alerting."""
    contract = targets[0].contract

    def counts(target: Target) -> bool:
        return (target.is_own_source and not settings.select) if record is None else record

    if not contract.spec.alerts:
        history_path(contract)  # `record` with nowhere to record to is refused
    if contract.spec.keeps_history:
        from tabvet.monitoring import watch

        settings = replace(
            settings, watch=lambda t, scope: watch.prepare(t, scope, recording=counts(t))
        )
    try:
        checked = check_targets(targets, settings)
    except (SourceError, ContractError, HistoryError) as error:
        # A scheduled run that stops has checked nothing, which someone must hear of.
        stopped = [unreadable(target, "", error) for target in targets if counts(target)]
        for trouble in _alert(stopped, settings):
            error.message += f" Also, {trouble}"
        raise
    counted, troubles = [each for each in checked if counts(each.target)], []
    if counted and contract.spec.keeps_history:
        try:
            watch.record(contract, counted, settings.at)
        except HistoryError as error:
            troubles.append(f"the run was not recorded: {error}")
    return checked, troubles + _alert(counted, settings)


def _alert(checked: Sequence[Checked], settings: Settings) -> list[str]:
    if not checked or not checked[0].target.contract.spec.alerts:
        return []
    from tabvet.monitoring.alerts import send_alerts
    from tabvet.render.alert import message

    tables = [each.report for each in checked]
    contract = checked[0].target.contract
    return send_alerts(contract, tables, settings.at, message, partial=bool(settings.select))


def try_alerts(contract: ContractLike = DEFAULT_NAME) -> list[tuple[str, str | None]]:
    """Send a trial to each channel. Gives its label, and why it was not delivered if it was not."""
    from tabvet.monitoring.delivery import Message, deliver, label_of

    terms = Contract.load(contract)
    if not terms.spec.alerts:
        raise ContractError(
            'it has no alerts. Add a channel at its top, such as: alerts: ["${SLACK_URL}"]',
            where=terms.origin.label,
        )
    trial = Message("tabvet: a test alert", "Alerts reach this channel. Nothing is wrong.", "info")
    return [(label_of(channel), deliver(channel, trial)) for channel in terms.spec.channels]
