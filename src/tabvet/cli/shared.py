"""The options and the output that commands have in common."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from tabvet.model import progress
from tabvet.model.errors import TabvetError, UsageError
from tabvet.render import FORMAT_OF_SUFFIX, formats, render, to_json

F = TypeVar("F", bound=Callable[..., Any])
_SECONDS_BEFORE_BAR = 0.3
_QUIET = "tabvet.quiet"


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


def _note_quiet(ctx: click.Context, option: click.Parameter, value: bool) -> None:
    ctx.meta[_QUIET] = value or ctx.meta.get(_QUIET)


def is_quiet() -> bool:
    ctx = click.get_current_context(silent=True)
    return bool(ctx and ctx.meta.get(_QUIET))


quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_note_quiet,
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


def emit(
    result: object,
    as_json: bool = False,
    format: str | None = None,
    outputs: Iterable[Path] = (),
    inputs: Iterable[Path] = (),
) -> None:
    """Write each output file and print the result.

    `--format` is for a lone file, and for those of several whose extensions name no format.
    Otherwise it is what is printed, as `github`, which is meant for a log, is when it can be.
    """
    from tabvet.model.files import refuse_overwrite, write_text

    inputs, outputs = list(inputs), list(outputs)
    lone = len(outputs) == 1 and format not in (None, "github")
    suffixes = {
        path: Path(path.name.lower().replace(".sarif.json", ".sarif")).suffix for path in outputs
    }
    named = {path: None if lone else FORMAT_OF_SUFFIX.get(suffixes[path]) for path in outputs}
    unnamed = format or ("json" if as_json else "text")
    files = {path: render(result, chosen or unnamed) for path, chosen in named.items()}
    for path in outputs:
        refuse_overwrite(path, inputs)
    for path, text in files.items():
        write_text(path, text + "\n")
    shown = "json" if as_json else format if format and all(named.values()) else "text"
    if shown != "text":
        _show_as_utf8(render(result, shown))
    elif (brief := _without_passes(result) if is_quiet() else result) is not None:
        show(render(brief, shown, colour=wants_colour(sys.stdout)))


def emit_conversion(conversion: Any, as_json: bool, output: Path | None) -> None:
    """Print a converted contract, unless it went to a file, and list what did not carry over."""
    if as_json:
        emit(conversion, as_json)
    elif output is None:
        _show_as_utf8(conversion.text.rstrip("\n"))
    advise(*map(str, conversion.notes), *([f"{output} is written."] if output else []))


def _without_passes(result: object) -> object:
    """What `--quiet` leaves of a check report: nothing, if it passed. Other results stay whole."""
    from msgspec.structs import replace

    from tabvet.model.results import Report

    if not isinstance(result, Report):
        return result
    if result.outcome == "pass":
        return None
    tables = (
        replace(table, checks=tuple(check for check in table.checks if check.outcome != "pass"))
        for table in result.tables
        if table.outcome != "pass"
    )
    return replace(result, tables=tuple(tables))


def show(text: str | bytes) -> None:
    """Print a result. A reader that has seen enough, as `head` has, leaves the exit code alone."""
    try:
        click.echo(text)
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # the second is how Windows says it
            raise UsageError(f"cannot write: {error.strerror}", where="standard output") from None


def show_json(data: object) -> None:
    _show_as_utf8(to_json(data))


def show_either(as_json: bool, data: object, text: str) -> None:
    """For an answer too small to be a result that `emit` knows."""
    if as_json:
        show_json(data)
    else:
        show(text)


def _show_as_utf8(text: str) -> None:
    """What programs read is UTF-8, whatever the console's code page."""
    show(text.encode(errors="backslashreplace"))


def wants_colour(stream: Any) -> bool:
    return bool(stream.isatty()) and not os.environ.get("NO_COLOR")


def advise(*lines: str) -> None:
    """Say something on standard error, where it stays out of piped results."""
    from tabvet.render.wording import printable

    with suppress(BrokenPipeError):
        for line in () if is_quiet() else lines:
            click.echo(printable(line), err=True)


def key_values(pairs: Iterable[str], option: str) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"{pair!r} must be NAME=VALUE", param_hint=option)
    return dict(pair.split("=", 1) for pair in pairs)


@contextmanager
def progress_bar() -> Iterator[None]:
    """A bar on a terminal, once the work has lasted long enough to want one."""
    if is_quiet() or not sys.stderr.isatty():
        yield
        return
    started = time.monotonic()
    bar: Any = None

    def update(subject: str, done: int, total: int | None) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - started > _SECONDS_BEFORE_BAR:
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

    with ExitStack() as stack, progress.listening(update):
        yield
