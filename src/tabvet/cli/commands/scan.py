from typing import Any

import click

from tabvet.cli import cleaning, printing


def _count_or_all(ctx: click.Context, option: click.Parameter, value: str) -> int | None:
    if value != "all" and not (value.isdecimal() and len(value) < 10):
        raise click.BadParameter("must be a count, or 'all'")
    return None if value == "all" else int(value)


def _options_given() -> str:
    """`fix` would find other things without them."""
    ctx, own = click.get_current_context(), ("current", "max_cells")
    flags = [
        max(option.opts, key=len)
        for option in ctx.command.params
        if isinstance(option, click.Option) and option.name not in own
        if ctx.get_parameter_source(str(option.name)) == click.core.ParameterSource.COMMANDLINE
    ]
    return f" (with the same {', '.join(flags)})" if flags else ""


@click.command("scan")
@click.argument("data", required=False)
@click.option("--current", is_flag=True, help="Scan the latest that `fix` has made of DATA.")
@cleaning.subject_options
@cleaning.scan_options
@click.option(
    "--max-cells",
    default="20",
    show_default=True,
    metavar="N|all",
    callback=_count_or_all,
    help="Cells to list for each finding in JSON.",
)
def command(
    data: str | None,
    current: bool,
    contract: str,
    table: str | None,
    as_json: bool,
    csv: dict[str, object],
    max_cells: int | None,
    **flags: Any,
) -> None:
    """Find dirty cells, and propose a fix for each kind.

    It needs no contract and changes nothing. Exits 1 if there are findings.

    \b
    Examples:
      tabvet scan people.csv
      tabvet scan people.csv --valid-range age=0..120 --missing-token tbc
      tabvet scan people.csv --detectors label,typo --json --max-cells all
    """
    import shlex

    from tabvet.api.scan import scan

    with printing.progress_bar():
        found = scan(
            data,
            contract,
            table=table,
            current=current,
            max_cells=max_cells,
            csv=csv,
            llm=cleaning.model_of(flags),
            **cleaning.settings_of(flags),
        )
    printing.emit(found, as_json)
    if not as_json and any(finding.fix for finding in found.findings):
        named = f" {shlex.quote(found.source)}" if data else ""
        printing.advise(f"To decide on each fix: tabvet fix{named}{_options_given()}")
    raise SystemExit(found.exit_code())
