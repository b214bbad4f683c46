import click

from tabvet.cli import params, printing

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@click.command("infer")
@click.argument("data", nargs=-1, required=True)
@params.contract_option
@params.table_option
@click.option("--ranges", is_flag=True, help="Pin each number and date column's extremes.")
@click.option("--exact", is_flag=True, help="Pin the row count, the columns and their order.")
@click.option("--suggest", is_flag=True, help="Add likely keys, sets and patterns.")
@click.option("--put", is_flag=True, help="Record it in the contract, and show the difference.")
@click.option("--widen", is_flag=True, help="With --put, loosen only what the data fails.")
@click.option("--replace", is_flag=True, help="With --put, keep nothing of the table's old terms.")
@params.csv_options
@params.json_option
def command(
    data: tuple[str, ...],
    contract: str,
    table: str | None,
    as_json: bool,
    csv: dict[str, object],
    **choices: bool,
) -> None:
    """Infer a contract from every row of the data.

    Each DATA becomes a table. With --table they become one, which all of them pass.

    \b
    Examples:
      tabvet infer orders.csv
      tabvet infer orders.csv --suggest --put
      tabvet infer march.csv --table orders --put --widen
    """
    import tabvet
    from tabvet.render.wording import printable

    with printing.progress_bar():
        inferred = tabvet.infer(data, contract, table=table, csv=csv, **choices)
    if as_json or not choices["put"]:
        printing.emit(inferred, as_json)
    else:
        for line in inferred.changes.splitlines():
            styled = click.style(printable(line), fg=_DIFF_COLOURS.get(line[:1]))
            printing.show(styled)
    printing.advise(*(f"note: {note}" for note in inferred.notes))
    if choices["put"]:
        done = "is written. Next: tabvet check" if inferred.changes else "is unchanged."
        printing.advise(f"{inferred.path} {done}")
