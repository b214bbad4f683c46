"""Results to standard output and files; advice and progress to standard error."""

import errno
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from tabvet.model import progress
from tabvet.model.errors import UsageError
from tabvet.render import FORMAT_OF_SUFFIX, render, to_json

_SECONDS_BEFORE_BAR = 0.3
_QUIET = "tabvet.quiet"


def note_quiet(ctx: click.Context, option: click.Parameter, value: bool) -> None:
    ctx.meta[_QUIET] = value or ctx.meta.get(_QUIET)


def is_quiet() -> bool:
    ctx = click.get_current_context(silent=True)
    return bool(ctx and ctx.meta.get(_QUIET))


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
