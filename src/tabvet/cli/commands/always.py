import click

from tabvet.cli import params, printing


@click.command("always")
@click.argument("detectors", nargs=-1)
@click.option("--revoke", is_flag=True, help="Remove the rules for these detectors.")
@params.contract_option
@params.json_option
def command(detectors: tuple[str, ...], revoke: bool, contract: str, as_json: bool) -> None:
    """List, save or revoke the workspace's "always allow" rules.

    A rule approves a detector's low and medium fixes. It never approves high or warning ones.

    \b
    Examples:
      tabvet always
      tabvet always label format
      tabvet always --revoke label
    """
    from tabvet.cleaning.ledger import ledger, set_always_allowed
    from tabvet.contract.loading import contract_path
    from tabvet.render import to_json

    if revoke and not detectors:
        raise click.UsageError("Name the detectors whose rules to revoke.")
    workspace = contract_path(contract).parent
    if detectors:
        set_always_allowed(workspace, detectors, not revoke)
    with ledger(workspace) as records:
        saved = records.always_allowed()
    text = f"Always allowed: {', '.join(saved) or 'no detector'}"
    printing.show(to_json({"version": 1, "always_allowed": saved}) if as_json else text)
