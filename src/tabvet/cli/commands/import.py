from pathlib import Path
from typing import Any

import click

from tabvet.cli import params, printing


@click.command("import")
@click.argument("file")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Add the tables to this contract, instead of printing them.",
)
@click.option("--put", is_flag=True, help="The same as -o tabvet.yaml.")
@click.option("--replace", is_flag=True, help="Replace tables that the contract already has.")
@click.option("--table", metavar="NAME", help="A new name for the file's only table.")
@click.option("--source", metavar="URL", help="A database, or a path such as 'data/{table}.csv'.")
@params.consent_options
@params.json_option
def command(file: str, output: Path | None, put: bool, as_json: bool, **options: Any) -> None:
    """Convert another tool's contract to tabvet's.

    FILE is an ODCS v3 contract, a Frictionless Table Schema or Data Package, a dbt schema.yml or
    a Great Expectations suite. What cannot be carried over is listed on standard error.

    \b
    Examples:
      tabvet import orders.odcs.yaml
      tabvet import datapackage.json --put
      tabvet import models/schema.yml --source warehouse.duckdb -o tabvet.yaml
    """
    import tabvet

    output = output or (Path("tabvet.yaml") if put else None)
    printing.emit_conversion(
        tabvet.import_contract(file, output=output, **options), as_json, output
    )
