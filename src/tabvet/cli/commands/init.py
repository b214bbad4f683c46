from pathlib import Path

import click

from tabvet.cli import params, printing


@click.command("init")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(path_type=Path))
@click.option("-c", "--contract", metavar="PATH", help="The contract.  [default: DIR/tabvet.yaml]")
@click.option("--suggest", is_flag=True, help="Add likely keys, sets and patterns.")
@params.json_option
def command(folder: Path, contract: str | None, suggest: bool, as_json: bool) -> None:
    """Pin every table in a folder, and in those below it.

    Tables that the contract already has are left as they are, so it is safe to run again.

    \b
    Examples:
      tabvet init
      tabvet init data -c tabvet.yaml --suggest
    """
    from tabvet.api.init import init
    from tabvet.model.values import counted
    from tabvet.render.wording import printable

    with printing.progress_bar():
        pinned = init(folder, contract, suggest=suggest)
    if as_json:
        printing.emit(pinned, as_json)
    else:
        for name, terms in pinned.tables.items():
            columns = counted(len(terms.spec.columns), "column")
            printing.show(printable(f"{name}  {terms.spec.location or 'no source'}, {columns}"))
    elsewhere = "" if pinned.path == Path("tabvet.yaml") else f" -c {pinned.path}"
    done = f"is written. Next: tabvet check{elsewhere}" if pinned.changes else "is unchanged."
    printing.advise(*(f"note: {note}" for note in pinned.notes), f"{pinned.path} {done}")
