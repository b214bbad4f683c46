from typing import Any

import click

from tabvet.cli import cleaning, printing


@click.command("fix")
@click.argument("data", required=False)
@click.argument("more_ids", nargs=-1, metavar="")
@click.option("--allow", multiple=True, metavar="ID...", help="Apply these findings' fixes.")
@click.option("--skip", multiple=True, metavar="ID", help="Leave this one, even under --yes.")
@click.option(
    "-y", "--yes", is_flag=True, help="Apply low-risk fixes and saved rules, and no more."
)
@click.option(
    "--digest", metavar="SHA256", help="Refuse data other than the scan's with this digest."
)
@click.option("-o", "--output", metavar="FILE", help="Write the result to this file.")
@click.option("--recipe", metavar="FILE", help="Save the fixes, for `tabvet replay`.")
@click.option("--repoint", is_flag=True, help="Make the result the contract's source.")
@click.option("--store", metavar="URL", help="Commit each version to lakefs://REPOSITORY/BRANCH.")
@cleaning.subject_options
@cleaning.scan_options
def command(
    data: str | None,
    more_ids: tuple[str, ...],
    allow: tuple[str, ...],
    skip: tuple[str, ...],
    yes: bool,
    contract: str,
    as_json: bool,
    **flags: Any,
) -> None:
    """Apply the fixes that you allow, as a new version.

    It asks about each finding, unless --allow, --skip, --yes or --json is given. The original is
    never touched. With a contract, the result is checked again, and exits as `check` does.

    \b
    Examples:
      tabvet fix people.csv
      tabvet fix people.csv --yes -o clean.csv
      tabvet fix people.csv --allow label-3f9c21aa typo-90b1c4d7 --recipe people.recipe.yaml
    """
    from contextlib import nullcontext

    from tabvet.api.fix import fix
    from tabvet.cleaning import ScanOptions

    asks = not (allow or skip or yes or as_json)
    passed = ("table", "digest", "output", "recipe", "repoint", "csv", "store")
    with nullcontext() if asks else printing.progress_bar():
        result = fix(
            data,
            contract,
            allow=cleaning.allowed_ids(allow, more_ids),
            skip=cleaning.words(skip),
            yes=yes,
            ask=cleaning.Interview() if asks else None,
            options=ScanOptions(**cleaning.settings_of(flags)),
            llm=cleaning.model_of(flags),
            **{name: flags[name] for name in passed},
        )
    printing.emit(result, as_json)
    if any(each.version for each in result.rounds) and not as_json:
        printing.advise("The original is as it was. `tabvet undo` goes back a version.")
    raise SystemExit(result.exit_code())
