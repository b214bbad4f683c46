from pathlib import Path
from typing import Any

import click

from tabvet.cli import params, printing


def _cutoffs(ctx: click.Context, option: click.Parameter, written: tuple[str, ...]) -> object:
    try:
        if len(written) == 1 and "=" not in written[0]:
            return float(written[0])
        return {score: float(n) for score, n in params.key_values(written, "--cutoff").items()}
    except ValueError:
        raise click.BadParameter("write it like 0.9, or completeness=0.9") from None


@click.command("profile")
@click.argument("data", required=False, type=params.DATA)
@params.contract_option
@params.table_option
@params.output_options("Profile")
@click.option("--exact", is_flag=True, help="Estimate nothing.")
@click.option("--column", "columns", multiple=True, metavar="NAME", help="Only these columns.")
@click.option(
    "--top", type=click.IntRange(0), default=10, show_default=True, help="Top values to list."
)
@click.option("--key", multiple=True, metavar="COLUMN", help="Count repeats of this key.")
@click.option(
    "--outliers",
    type=click.Choice(["iqr", "zscore"]),
    default="iqr",
    show_default=True,
    help="Where the outlier fences go.",
)
@click.option("--threshold", type=float, help="How far out.  [default: 1.5 IQRs, 3 deviations]")
@click.option("--years", multiple=True, metavar="COLUMN", help="Read this column as years.")
@click.option(
    "--max-age",
    "max_age_days",
    type=float,
    default=365,
    show_default=True,
    metavar="DAYS",
    help="The age up to which a table is timely.",
)
@click.option(
    "--cutoff",
    multiple=True,
    metavar="[SCORE=]SHARE",
    callback=_cutoffs,
    help="Recommend where a score is below this.",
)
@params.at_option
@params.csv_options
def command(as_json: bool, format: str | None, outputs: tuple[Path, ...], **options: Any) -> None:
    """Describe each column of a table, and score its quality.

    Types and sensitive columns come from the contract, where there is one. Estimates are marked.

    \b
    Examples:
      tabvet profile orders.csv
      tabvet profile orders.parquet --key order_id -o profile.html
      tabvet profile postgresql://localhost/shop#orders --json
    """
    import tabvet

    with printing.progress_bar():
        profile = tabvet.profile(**options)
    printing.emit(profile, as_json, format, outputs, [*profile.paths, Path(options["contract"])])
