import click

from tabvet.cli import shared


@click.group("alerts")
def command() -> None:
    """Try the contract's alert channels.

    \b
    Examples:
      tabvet alerts test
    """


@command.command("test")
@shared.contract_option
@shared.json_option
def trial(contract: str, as_json: bool) -> None:
    """Send a trial message to every channel. Exits 2 if one does not take it.

    \b
    Examples:
      tabvet alerts test
      tabvet alerts test -c pipelines/tabvet.yaml --json
    """
    from tabvet.api.monitored import try_alerts
    from tabvet.render import to_json
    from tabvet.render.wording import printable

    results = try_alerts(contract)
    if as_json:
        channels = [{"channel": c, "delivered": not why, "error": why} for c, why in results]
        click.echo(to_json({"version": 1, "channels": channels}).encode())
    else:
        for channel, why in results:
            click.echo(printable(f"{channel}: {f'not delivered: {why}' if why else 'delivered'}"))
    raise SystemExit(2 if any(why for _, why in results) else 0)
