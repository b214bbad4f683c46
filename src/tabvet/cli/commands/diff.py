from pathlib import Path
from typing import Any

import click

from tabvet.cli import params, printing


@click.command("diff")
@click.argument("a", type=params.DATA)
@click.argument("b", type=params.DATA)
@params.contract_option
@params.table_option
@params.output_options("Diff")
@click.option("--key", multiple=True, metavar="COLUMN", help="Pair rows by this, to find changes.")
@click.option("--tolerance", default="0", metavar="N|N%", help="How far numbers may differ.")
@click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave this column out.")
@click.option(
    "--max-examples",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    help="Changed, added and removed rows to list.",
)
@click.option("--exact", is_flag=True, help="Estimate no distribution.")
@click.option("--exit-code", is_flag=True, help="Exit 1 if the tables differ.")
@params.csv_options
def command(
    as_json: bool, format: str | None, outputs: tuple[Path, ...], exit_code: bool, **options: Any
) -> None:
    """Show how table B differs from table A.

    Columns and distributions are always compared, and with --key, rows too. A and B may be any two
    sources, or tables of the contract.

    \b
    Examples:
      tabvet diff january.csv february.parquet
      tabvet diff orders.csv postgresql://localhost/shop#orders --key order_id
      tabvet diff old.csv new.csv --key id --tolerance 0.01 -o diff.html
    """
    import tabvet

    with printing.progress_bar():
        diff = tabvet.diff(**options)
    printing.emit(diff, as_json, format, outputs, [*diff.paths, Path(options["contract"])])
    raise SystemExit(int(exit_code and diff.differs))
