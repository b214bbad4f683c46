import click

from tabvet.cli import params, printing


@click.command("hook")
@click.argument("files", nargs=-1)
@params.contract_option
@params.json_option
def command(files: tuple[str, ...], contract: str, as_json: bool) -> None:
    """Check the tables that changed files belong to, as before a commit.

    Files that are no table's source are passed over. If the contract itself is among them, every
    table that is kept in local files is checked. Nothing is recorded, and no alert is sent.

    \b
    Examples:
      tabvet hook data/orders.csv notes.csv
      git diff --cached --name-only -z | xargs -0 tabvet hook
    """
    from tabvet.api.changed import check_changed

    if (report := check_changed(files, contract)) is None:
        printing.advise("None of these files is a table's source.")
        if as_json:
            printing.show_json({"version": 1, "outcome": "skip", "tables": []})
        return
    printing.emit(report, as_json)
    raise SystemExit(report.exit_code())
