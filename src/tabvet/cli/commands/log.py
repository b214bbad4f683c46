from pathlib import Path

import click

from tabvet.cli import cleaning, shared


@click.command("log")
@click.argument("data", required=False)
@click.option(
    "--format", type=click.Choice(["text", "csv", "json"]), help="What to print or write."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file, in the format that its extension names.",
)
@cleaning.subject_options
def command(
    data: str | None,
    format: str | None,
    output: Path | None,
    contract: str,
    table: str | None,
    as_json: bool,
    csv: dict[str, object],
) -> None:
    """Show who allowed, skipped or undid which fix, and when.

    \b
    Examples:
      tabvet log people.csv
      tabvet log people.csv -o decisions.csv
    """
    from tabvet.cleaning.results import Log

    session = cleaning.resumed(data, contract, table, csv)
    if output:
        session.refuse_overwrite(output)
    shared.emit(Log(session.log()), as_json, format, filter(None, [output]))
