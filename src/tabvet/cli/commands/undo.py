from typing import TYPE_CHECKING

import click

from tabvet.cli import cleaning, printing

if TYPE_CHECKING:
    from tabvet.cleaning import Session


@click.command("undo")
@click.option("-o", "--output", metavar="FILE", help="Write the restored version to this file.")
@cleaning.with_session
def command(session: "Session", output: str | None, as_json: bool) -> None:
    """Go back to the version before the current one.

    A contract that was repointed follows. The undone version stays listed.

    \b
    Examples:
      tabvet undo people.csv
      tabvet undo people.csv -o clean.csv
    """
    from tabvet.cleaning.results import Timeline

    if output:
        session.require_writable(output)
    session.undo()
    if output:
        session.write(output)
    printing.emit(Timeline.of(session), as_json)
