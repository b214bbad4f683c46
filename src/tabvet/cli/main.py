"""The entry point: finds commands, and turns errors and signals into exit codes."""

import gc
import io
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from tabvet import __version__
from tabvet.cli import params
from tabvet.model.errors import TabvetError

INTERRUPTED, PIPE_CLOSED = 130, 141
# The order of --help. A command that is not here comes under More.
_SECTIONS = {
    "Check": "init infer check rules lint hook",
    "Explore": "profile diff extract ui",
    "Clean": "scan fix replay versions undo log always",
    "Monitor": "history calibrate alerts",
    "Agents": "mcp snapshot config receipts",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = Path(__file__).with_name("commands").glob("[a-z]*.py")
        return sorted(module.stem for module in modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return _with_habits(import_module(f"tabvet.cli.commands.{cmd_name}").command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        known = self.list_commands(ctx)
        sections = {title: names.split() for title, names in _SECTIONS.items()}
        placed = {name for names in sections.values() for name in names}
        width = max(map(len, known))
        for title, names in (sections | {"More": [n for n in known if n not in placed]}).items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl(
                    [(n.ljust(width), each.get_short_help_str(200)) for n, each in commands.items()]
                )

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, known = args[0], self.list_commands(ctx)
        if name not in known and not name.startswith("-") and not ctx.resilient_parsing:
            from tabvet.model.errors import did_you_mean

            ctx.fail(f"No such command {name!r}.{did_you_mean(name, known)}")
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        if os.environ.get("NO_COLOR"):
            ctx.color = False
        try:
            return super().invoke(ctx)
        except TabvetError as error:
            from tabvet.render.wording import printable

            click.echo(
                f"{click.style('error:', fg='red', bold=True)} {printable(str(error))}", err=True
            )
            ctx.exit(2)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:  # click would exit 1, which means that a check failed
            ctx.exit(PIPE_CLOSED)


def _with_habits(command: click.Command) -> click.Command:
    """Give a command and its subcommands `--quiet`, file names in completion, and `N`s."""
    if not any("--quiet" in param.opts for param in command.params):
        params.quiet_option(command)
    for param in command.params:
        names_a_file = isinstance(param, click.Argument) or param.metavar in ("PATH", "FILE", "DIR")
        if names_a_file and param.type is click.STRING:
            param.type = params.DATA
        if isinstance(param.type, click.IntRange | click.types.FloatParamType):
            param.metavar = param.metavar or "N"
    for subcommand in getattr(command, "commands", {}).values():
        _with_habits(subcommand)
    return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tabvet", message="%(prog)s %(version)s")
@params.quiet_option
def cli() -> None:
    """Vet tables: infer a contract, and check data against it.

    \b
    Examples:
      tabvet init                     pin every table in this folder
      tabvet infer orders.csv --put   or pin one
      tabvet check
    """


def main() -> None:
    # Imports make many objects and no garbage; collecting during them takes a tenth of a small run.
    gc.set_threshold(400_000)
    # NumPy's BLAS, which tabvet never uses, would start threads that spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows code page lacks most letters
    try:
        cli(prog_name="tabvet")
    except SystemExit as done:
        _exit_now(done.code if isinstance(done.code, int) else int(done.code is not None))
    except BaseException:  # a fault of ours; Python would exit 1, which means that a check failed
        sys.excepthook(*sys.exc_info())
        _exit_now(2)


def _exit_now(code: int) -> None:
    """Clean up, but wait for no worker thread and free no memory: the system does that faster."""
    import atexit

    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)
