import click

from tabvet.cli import cleaning, shared


@click.command("versions")
@click.argument("data", required=False)
@click.option(
    "--changes",
    nargs=2,
    type=click.IntRange(0),
    metavar="FROM TO",
    help="Show the cells that differ between two versions.",
)
@cleaning.subject_options
def command(
    data: str | None,
    changes: tuple[int, int] | None,
    contract: str,
    table: str | None,
    as_json: bool,
    csv: dict[str, object],
) -> None:
    """List the versions that `fix` has made. The current one has a star.

    \b
    Examples:
      tabvet versions people.csv
      tabvet versions people.csv --changes 0 2
    """
    from tabvet.cleaning.results import Timeline

    session = cleaning.resumed(data, contract, table, csv)
    shared.emit(session.changes(*changes) if changes else Timeline.of(session), as_json)
