from typing import Any

import click

from tabvet.cli import params, printing


@click.command("extract")
@click.argument("source", metavar="DATA")
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder for the parts.")
@click.option(
    "--chunk-rows",
    type=click.IntRange(1),
    default=100_000,
    show_default=True,
    help="Rows in each part.",
)
@click.option("--query", metavar="QUERY", help="Extract what this query returns.")
@click.option("--schema", metavar="NAME", help="Extract each table of this database schema.")
@click.option("--name", metavar="NAME", help="Name the parts after this, not the table or file.")
@click.option(
    "-c", "--contract", metavar="PATH", help="Type text by this contract.  [default: tabvet.yaml]"
)
@click.option("--table", metavar="NAME", help="Which table: of the contract, else of the database.")
@params.csv_options
@params.json_option
def command(source: str, output: str, as_json: bool, **options: Any) -> None:
    """Copy a file, table or whole database to Parquet parts.

    Parts are named TYPE_NAME_part_1.parquet and so on. They replace those of an earlier run from
    the same source; after a failure the folder is as it was.

    \b
    Examples:
      tabvet extract orders.csv -o parts
      tabvet extract 'postgresql://app@db/shop#orders' -o parts --chunk-rows 500000
      tabvet extract shop.sqlite -o parts
      tabvet extract shop.sqlite --query "select * from items where price > 0" -o parts
    """
    import tabvet

    with printing.progress_bar():
        extraction = tabvet.extract(source, output, **options)
    printing.emit(extraction, as_json)
    printing.advise(
        *(f"{table.source}: {note}" for table in extraction.tables for note in table.notes)
    )
