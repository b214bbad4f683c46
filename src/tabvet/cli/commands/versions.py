from typing import TYPE_CHECKING

import click

from tabvet.cli import cleaning, printing

if TYPE_CHECKING:
    from tabvet.cleaning import Session


@click.command("versions")
@click.option(
    "--changes",
    nargs=2,
    type=click.IntRange(0),
    metavar="FROM TO",
    help="Show the cells that differ between two versions.",
)
@cleaning.with_session
def command(session: "Session", changes: tuple[int, int] | None, as_json: bool) -> None:
    """List the versions that `fix` has made. The current one has a star.

    \b
    Examples:
      tabvet versions people.csv
      tabvet versions people.csv --changes 0 2
    """
    from tabvet.cleaning.results import Timeline

    printing.emit(session.changes(*changes) if changes else Timeline.of(session), as_json)
