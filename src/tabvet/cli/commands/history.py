from pathlib import Path

import click

from tabvet.cli import params, printing


@click.group("history", invoke_without_command=True)
@params.contract_option
@params.table_option
@click.option("--last", type=click.IntRange(1), metavar="RUNS", help="Only the latest runs.")
@params.output_options("History")
@click.pass_context
def command(
    ctx: click.Context,
    contract: str,
    table: str | None,
    last: int | None,
    as_json: bool,
    format: str | None,
    outputs: tuple[Path, ...],
) -> None:
    """Show recorded runs, trends, and the expected band.

    Runs are recorded by `tabvet check` once the contract says `history: true`.

    \b
    Examples:
      tabvet history
      tabvet history --table orders -o history.html
      tabvet history backfill --by placed_at
    """
    if ctx.invoked_subcommand:
        # An option means the same before the subcommand as after it.
        given = {"contract": contract, "table": table, "as_json": as_json}
        ctx.default_map = {ctx.invoked_subcommand: given}
        return
    from tabvet.api.history import history
    from tabvet.contract.loading import Contract
    from tabvet.monitoring.store import history_path

    terms = Contract.load(contract)
    inputs = filter(None, [terms.path, history_path(terms)])
    printing.emit(history(terms, table=table, last=last), as_json, format, outputs, inputs)


@command.command()
@click.argument("data", nargs=-1)
@click.option("--by", required=True, metavar="DATE_COLUMN", help="Which day each row belongs to.")
@params.contract_option
@params.table_option
@params.json_option
def backfill(
    data: tuple[str, ...], by: str, contract: str, table: str | None, as_json: bool
) -> None:
    """Build daily history from the dates in the data, in one scan.

    With no DATA, it reads each table's own source.

    \b
    Examples:
      tabvet history backfill --by placed_at
      tabvet history backfill 'archive/*.parquet' --table orders --by placed_at
    """
    from tabvet.api.history import backfill

    with printing.progress_bar():
        days = backfill(data or None, contract, by=by, table=table)
    _tell(days, "day", "backfilled", as_json)


@command.command()
@click.option("--keep", type=click.IntRange(0), metavar="RUNS", help="Keep the latest runs.")
@click.option("--older-than", metavar="AGE", help="Delete runs older than this, such as 90d.")
@params.contract_option
@params.table_option
@params.at_option
@params.json_option
def prune(
    keep: int | None,
    older_than: str | None,
    contract: str,
    table: str | None,
    at: str | None,
    as_json: bool,
) -> None:
    """Delete old runs.

    \b
    Examples:
      tabvet history prune --older-than 365d
      tabvet history prune --keep 1000 --table orders
    """
    from tabvet.api.history import prune

    gone = prune(contract, table=table, keep=keep, older_than=older_than, at=at)
    _tell(gone, "run", "pruned", as_json)


def _tell(counts: dict[str, int], noun: str, verb: str, as_json: bool) -> None:
    from tabvet.model.values import counted
    from tabvet.render.wording import printable

    tables = [{"name": name, f"{noun}s": count} for name, count in counts.items()]
    lines = (f"{printable(name)}: {counted(count, noun)} {verb}" for name, count in counts.items())
    printing.show_either(as_json, {"version": 1, verb: tables}, "\n".join(lines))
