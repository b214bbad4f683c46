"""The options and the output that commands have in common."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from tabvet.model import progress

F = TypeVar("F", bound=Callable[..., Any])
_QUIET_SECONDS = 0.3


def _stacked(*options: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for option in reversed(options):
            function = option(function)
        return function

    return apply


contract_option = click.option(
    "-c",
    "--contract",
    default="tabvet.yaml",
    metavar="PATH",
    help="The contract, or its folder.  [default: tabvet.yaml]",
)
table_option = click.option("--table", metavar="NAME", help="Which table of the contract.")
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


def output_options(function: F) -> F:
    """`as_json`, `format` and `outputs`, which `emit` takes."""
    return _stacked(
        json_option,
        click.option("--format", metavar="FORMAT", help="What to print or write."),
        click.option(
            "-o",
            "--output",
            "outputs",
            multiple=True,
            type=click.Path(dir_okay=False, path_type=Path),
            help="Write to this file, in the format that its extension names. Repeatable.",
        ),
    )(function)


def emit(
    result: object,
    as_json: bool = False,
    format: str | None = None,
    outputs: Iterable[Path] = (),
    inputs: Iterable[Path] = (),
) -> None:
    """Write each output file and print the result. With files, `--format` is theirs."""
    from tabvet.model.files import refuse_overwrite, write_text
    from tabvet.render import FORMAT_OF_SUFFIX, render

    inputs = list(inputs)
    for path in outputs:
        refuse_overwrite(path, inputs)
        chosen = format or FORMAT_OF_SUFFIX.get(path.suffix.lower(), "json" if as_json else "text")
        write_text(path, render(result, chosen) + "\n")
    shown = "json" if as_json else "text" if outputs else format or "text"
    text = render(result, shown, colour=wants_colour(sys.stdout))
    # Formats for programs are UTF-8 whatever the console's code page.
    click.echo(text if shown == "text" else text.encode(errors="backslashreplace"))


def wants_colour(stream: Any) -> bool:
    return bool(stream.isatty()) and not os.environ.get("NO_COLOR")


def advise(*lines: str) -> None:
    """Say something on standard error, where it stays out of piped results."""
    from tabvet.render.wording import printable

    for line in lines:
        click.echo(printable(line), err=True)


def key_values(pairs: Iterable[str], option: str) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} must be NAME=VALUE", param_hint=option)
    return dict(pair.split("=", 1) for pair in pairs)


@contextmanager
def progress_bar() -> Iterator[None]:
    """A bar on a terminal, once the work has lasted long enough to want one."""
    if not sys.stderr.isatty():
        yield
        return
    started = time.monotonic()
    bar: Any = None

    def show(subject: str, done: int, total: int | None) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - started > _QUIET_SECONDS:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            columns = (
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
            )
            bar = stack.enter_context(
                Progress(*columns, console=Console(stderr=True), transient=True)
            )
            bar.add_task(subject, total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], description=subject, completed=done, total=total)

    with ExitStack() as stack, progress.listening(show):
        yield
