from pathlib import Path

import click

from tabvet.cli import params, printing


@click.command("check")
@click.argument("data", nargs=-1)
@params.contract_option
@params.table_option
@params.output_options("Report")
@params.at_option
@click.option(
    "--var", "variables", multiple=True, metavar="NAME=VALUE", help="Bind :NAME in conditions."
)
@click.option(
    "--max-failures",
    type=click.IntRange(0),
    default=10,
    show_default=True,
    help="Failures to list for each check.",
)
@click.option(
    "--fail-on",
    type=click.Choice(["warn", "skip"]),
    multiple=True,
    help="Exit 1 on these outcomes too.",
)
@click.option("--digest", is_flag=True, help="Add each file's SHA-256 to the report.")
@click.option(
    "--select", multiple=True, metavar="PATTERN", help="Only checks with this id, rule or column."
)
@click.option("--failed-rows", metavar="FILE", help="Write every failure to this file.")
@click.option("--split", metavar="DIR", help="Write passed and quarantined rows to this folder.")
@click.option("--partition", metavar="VALUE", help="For volume and anomaly.  [default: --at's day]")
@click.option(
    "--record/--no-record",
    default=None,
    help="Store the run and send alerts.  [default: for a full check of a table's own source]",
)
@click.option(
    "--log",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Append a line for each result to this file; - is standard error.",
)
@click.option("--explain", is_flag=True, help="Show the plan and its SQL instead of checking.")
@params.consent_options
@params.csv_options
def command(
    data: tuple[str, ...],
    contract: str,
    table: str | None,
    as_json: bool,
    format: str | None,
    outputs: tuple[Path, ...],
    at: str | None,
    variables: tuple[str, ...],
    max_failures: int,
    fail_on: tuple[str, ...],
    digest: bool,
    select: tuple[str, ...],
    failed_rows: str | None,
    split: str | None,
    partition: str | None,
    record: bool | None,
    log: str | None,
    explain: bool,
    allow_sql: bool,
    allow_env: tuple[str, ...],
    csv: dict[str, object],
) -> None:
    """Check data against its contract.

    With no DATA, every table is checked against its own source. Exits 0 if all passed, 1 if a
    check failed, and 2 if something could not be checked.

    \b
    Examples:
      tabvet check
      tabvet check new_orders.csv --table orders
      tabvet check --json --var region=EU --fail-on warn
      tabvet check -o docs/dq_report.md --log checks.log
    """
    import tabvet
    from tabvet.checking.targets import input_files
    from tabvet.model.results import ExportError
    from tabvet.render import FORMAT_OF_SUFFIX
    from tabvet.render.logger import logging_to
    from tabvet.render.wording import advice

    terms = tabvet.Contract.load(contract, allow_sql=allow_sql, allow_env=allow_env)
    bound = params.key_values(variables, "--var")
    if explain:
        from tabvet.api.explain import explain as plan_of

        plan = plan_of(
            data or None, terms, table=table, at=at, variables=bound, select=select, csv=csv
        )
        printing.emit(plan, as_json)
        return
    formats = [format] if format else [FORMAT_OF_SUFFIX.get(o.suffix.lower()) for o in outputs]
    unwritten = None
    try:
        with logging_to(log), printing.progress_bar():
            report = tabvet.check(
                data or None,
                terms,
                table=table,
                at=at,
                variables=bound,
                max_failures=max_failures,
                csv=csv,
                digest=digest,
                select=select,
                failed_rows=failed_rows,
                split=split,
                partition=partition,
                record=record,
                extremes="markdown" in formats,
            )
    except ExportError as error:
        report, unwritten = error.report, error
    inputs = input_files(terms, report.tables) if outputs else []
    printing.emit(report, as_json, format, outputs, inputs)
    printing.advise(
        *terms.notes, *advice(report), *(f"warning: {each}" for each in report.troubles)
    )
    raise unwritten or SystemExit(report.exit_code(fail_on))
