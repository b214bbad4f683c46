import click

from tabvet.cli import params, printing


@click.command("lint")
@params.contract_option
@params.table_option
@params.json_option
def command(contract: str, table: str | None, as_json: bool) -> None:
    """Find what a contract leaves unwatched or unexplained.

    That is a table with no freshness, volume, schema or distribution check, or a threshold with
    no `why`. It reads no data, and exits 1 if there is a gap.

    \b
    Examples:
      tabvet lint
      tabvet lint --table orders --json
    """
    from tabvet.api.lint import lint

    found = lint(contract, table=table)
    printing.emit(found, as_json)
    raise SystemExit(int(bool(found.gaps)))
