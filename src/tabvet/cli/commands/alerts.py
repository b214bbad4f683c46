import click

from tabvet.cli import params, printing


@click.group("alerts")
def command() -> None:
    """Try the contract's alert channels.

    \b
    Examples:
      tabvet alerts test
    """


@command.command("test")
@params.contract_option
@params.json_option
def trial(contract: str, as_json: bool) -> None:
    """Send a trial message to every channel. Exits 2 if one does not take it.

    \b
    Examples:
      tabvet alerts test
      tabvet alerts test -c pipelines/tabvet.yaml --json
    """
    from tabvet.api.monitored import try_alerts
    from tabvet.render.wording import printable

    results = try_alerts(contract)
    channels = [{"channel": name, "delivered": not why, "error": why} for name, why in results]
    lines = (f"{name}: {f'not delivered: {why}' if why else 'delivered'}" for name, why in results)
    text = "\n".join(map(printable, lines))
    printing.show_either(as_json, {"version": 1, "channels": channels}, text)
    raise SystemExit(2 if any(why for _, why in results) else 0)
