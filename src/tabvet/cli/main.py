"""The entry point: finds commands, and turns errors and signals into exit codes."""

import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import click

from tabvet import __version__
from tabvet.model.errors import TabvetError

INTERRUPTED = 130


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = Path(__file__).with_name("commands").glob("[a-z]*.py")
        return sorted(module.stem for module in modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"tabvet.cli.commands.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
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


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="tabvet", message="%(prog)s %(version)s")
def cli() -> None:
    """Vet tables: infer a contract, and check data against it.

    \b
    Start with:
      tabvet infer orders.csv --put
      tabvet check
    """


def main() -> None:
    # Imports make many objects and no garbage; collecting during them takes a tenth of a small run.
    gc.set_threshold(100_000)
    # NumPy's BLAS, which tabvet never uses, would start threads that spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        cli(prog_name="tabvet")
    except SystemExit as done:
        _exit_now(done.code if isinstance(done.code, int) else int(done.code is not None))


def _exit_now(code: int) -> None:
    """Clean up, but wait for no worker thread and free no memory: the system does that faster."""
    import atexit

    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(code)
