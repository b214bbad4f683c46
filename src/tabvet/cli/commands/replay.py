import click

from tabvet.cli import cleaning, printing


@click.command("replay")
@click.argument("recipe")
@click.argument("data")
@click.argument("more_ids", nargs=-1, metavar="")
@click.option(
    "-o", "--output", required=True, metavar="FILE", help="Write the result to this file."
)
@click.option("--allow", multiple=True, metavar="ID...", help="Apply these high or warning steps.")
@cleaning.subject_options
def command(
    recipe: str,
    data: str,
    more_ids: tuple[str, ...],
    output: str,
    allow: tuple[str, ...],
    contract: str,
    table: str | None,
    as_json: bool,
    csv: dict[str, object],
) -> None:
    """Apply a recipe's fixes to other data, and show what remains.

    Steps of high or warning risk are left out unless --allow names them.

    \b
    Examples:
      tabvet replay people.recipe.yaml june.csv -o june.clean.csv
      tabvet replay people.recipe.yaml june.csv -o june.clean.csv --allow duplicate_id-5d02e7b1
    """
    from tabvet.api.fix import replay

    ids = cleaning.allowed_ids(allow, more_ids)
    with printing.progress_bar():
        result = replay(recipe, data, output, allow=ids, contract=contract, table=table, csv=csv)
    printing.emit(result, as_json)
    if result.waiting:
        printing.advise(
            f"To apply the steps that were left out, add: --allow {' '.join(result.waiting)}"
        )
    raise SystemExit(result.exit_code())
