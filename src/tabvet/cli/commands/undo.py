import click

from tabvet.cli import cleaning, shared


@click.command("undo")
@click.argument("data", required=False)
@click.option("-o", "--output", metavar="FILE", help="Write the restored version to this file.")
@cleaning.subject_options
def command(
    data: str | None,
    output: str | None,
    contract: str,
    table: str | None,
    as_json: bool,
    csv: dict[str, object],
) -> None:
    """Go back to the version before the current one.

    A contract that was repointed follows. The undone version stays listed.

    \b
    Examples:
      tabvet undo people.csv
      tabvet undo people.csv -o clean.csv
    """
    from tabvet.cleaning.results import Timeline

    session = cleaning.resumed(data, contract, table, csv)
    if output:
        session.require_writable(output)
    session.undo()
    if output:
        session.write(output)
    shared.emit(Timeline.of(session), as_json)
