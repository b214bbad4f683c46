from pathlib import Path
from typing import Any

import click

from tabvet.cli import params, printing


@click.command("export")
@params.contract_option
@click.option(
    "--to",
    "--format",
    "to",
    type=click.Choice(["odcs", "frictionless", "tableschema", "datapackage"]),
    help="frictionless is tableschema for one table, else datapackage.  [default: odcs]",
)
@params.table_option
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="Write to this file."
)
@params.json_option
def command(contract: str, to: Any, table: str | None, output: Path | None, as_json: bool) -> None:
    """Convert the contract to ODCS or Frictionless.

    What the other format cannot say is listed on standard error.

    \b
    Examples:
      tabvet export -o orders.odcs.yaml
      tabvet export --to tableschema --table orders
      tabvet export -o datapackage.json
    """
    import tabvet

    if output and output.name == "datapackage.json" and to in (None, "frictionless"):
        to = "datapackage"
    conversion = tabvet.export_contract(contract, to or "odcs", output=output, table=table)
    printing.emit_conversion(conversion, as_json, output)
