"""The options that commands have in common."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from tabvet.cli.printing import note_quiet
from tabvet.model.errors import TabvetError
from tabvet.render import formats

F = TypeVar("F", bound=Callable[..., Any])


class _Data(click.types.StringParamType):
    """Any text, since it may be a glob or a URL, for which the shell offers file names."""

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        return click.Path().shell_complete(ctx, param, incomplete)


DATA = _Data()


def _stacked(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


def _table_names(ctx: click.Context, param: click.Parameter, incomplete: str) -> list[str]:
    from tabvet.contract.loading import DEFAULT_NAME, Contract

    try:
        tables = Contract.load(ctx.params.get("contract") or DEFAULT_NAME).tables
    except TabvetError:
        return []
    return [name for name in tables if name.startswith(incomplete)]


quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=note_quiet,
    help="No progress, advice or passed checks.",
)
contract_option = click.option(
    "-c",
    "--contract",
    default="tabvet.yaml",
    metavar="PATH",
    help="The contract, or its folder.  [default: tabvet.yaml]",
)
table_option = click.option(
    "--table", metavar="NAME", help="Which table of the contract.", shell_complete=_table_names
)
at_option = click.option("--at", metavar="TIME", help="The time of the run.  [default: now]")
json_option = click.option("-j", "--json", "as_json", is_flag=True, help="Print JSON.")


def _into_csv(ctx: click.Context, option: click.Parameter, value: object) -> None:
    ctx.params.setdefault("csv", {})[option.name] = value


def csv_options(function: F) -> F:
    """Flags that override a contract's `csv`. The command gets them as one dict, `csv`."""
    shared: dict[str, Any] = {"callback": _into_csv, "expose_value": False, "default": None}
    return _stacked(
        click.option(
            "-d", "--delim", "delimiter", metavar="C", help="One character, or 'tab'.", **shared
        ),
        click.option("--header/--no-header", help="Without one, columns are V1, V2, ...", **shared),
        click.option(
            "--encoding", metavar="NAME", help="Of text files.  [default: utf-8]", **shared
        ),
    )(function)


def consent_options(function: F) -> F:
    """What a contract in another tool's format, which may be someone else's, is allowed."""
    return _stacked(
        click.option("--allow-sql", is_flag=True, help="Run the SQL in an imported contract."),
        click.option(
            "--allow-env",
            multiple=True,
            metavar="NAME",
            help="Let an imported contract read this variable.",
        ),
    )(function)


def output_options(result: str) -> Callable[[F], F]:
    """`as_json`, `format` and `outputs`, which `emit` takes, for this class of result."""
    return _stacked(
        json_option,
        click.option(
            "--format", type=click.Choice(formats(result)), help="What to print or write."
        ),
        click.option(
            "-o",
            "--output",
            "outputs",
            multiple=True,
            type=click.Path(dir_okay=False, path_type=Path),
            help="Write to this file, in the format that its extension names. Repeatable.",
        ),
    )


def key_values(pairs: Iterable[str], option: str) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} must be NAME=VALUE", param_hint=option)
    return dict(pair.split("=", 1) for pair in pairs)
