from pathlib import Path

import click

from tabvet.cli import params, printing

_FOLDER = click.Path(file_okay=False, path_type=Path)


@click.group("pack")
def command() -> None:
    """Make and run packs: analyses of your own.

    \b
    Examples:
      tabvet pack new sales
      tabvet pack run sales orders.csv -o report.html
    """


@command.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@params.json_option
def new(folder: Path, as_json: bool) -> None:
    """Write a small working pack to DIR, to build on.

    \b
    Examples:
      tabvet pack new sales
    """
    from tabvet.packs.running import new_pack

    files = list(map(str, new_pack(folder)))
    printing.show_either(as_json, {"files": files}, "\n".join(files))
    printing.advise(f"Try it: tabvet pack run {folder} DATA")


@command.command()
@click.argument("folder", metavar="DIR", type=_FOLDER)
@click.argument("source", metavar="[DATA]", required=False, type=params.DATA)
@click.option("--target", type=params.DATA, metavar="DATA", help="A second table, to compare with.")
@params.output_options("PackResult")
def run(
    folder: Path,
    source: str | None,
    target: str | None,
    as_json: bool,
    format: str | None,
    outputs: tuple[Path, ...],
) -> None:
    """Run the pack in DIR on DATA, and show its report.

    This runs DIR/main.py, which can do whatever a Python program can. Its results are saved in DIR.
    With no DATA, it reads the one in source_conf.json.

    \b
    Examples:
      tabvet pack run sales orders.csv
      tabvet pack run sales orders.csv --target last_week.csv -o report.html
    """
    from tabvet.packs.running import run_pack

    inputs = [
        folder / "main.py",
        *folder.glob("*_conf.json"),
        *map(Path, filter(None, [source, target])),
    ]
    printing.emit(run_pack(folder, source, target), as_json, format, outputs, inputs)
