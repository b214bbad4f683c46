from pathlib import Path
from typing import TYPE_CHECKING

import click

from tabvet.cli import cleaning, printing

if TYPE_CHECKING:
    from tabvet.cleaning import Session


@click.command("log")
@click.option(
    "--format", type=click.Choice(["text", "csv", "json"]), help="What to print or write."
)
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write to this file, in the format that its extension names.",
)
@cleaning.with_session
def command(session: "Session", format: str | None, output: Path | None, as_json: bool) -> None:
    """Show who allowed, skipped or undid which fix, and when.

    \b
    Examples:
      tabvet log people.csv
      tabvet log people.csv -o decisions.csv
    """
    from tabvet.cleaning.results import Log

    if output:
        session.refuse_overwrite(output)
    printing.emit(Log(session.log()), as_json, format, filter(None, [output]))
