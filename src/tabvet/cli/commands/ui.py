from pathlib import Path
from typing import Any

import click

from tabvet.cli import cleaning, printing


@click.command("ui")
@click.argument("data", nargs=-1)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="On 127.0.0.1.  [default: a free one]"
)
@click.option("--no-open", "--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--max-upload",
    type=click.IntRange(1),
    default=2000,
    show_default=True,
    metavar="MB",
    help="The largest file that can be dropped.",
)
@cleaning.subject_options
@cleaning.scan_options
def command(
    data: tuple[str, ...],
    port: int,
    no_open: bool,
    max_upload: int,
    contract: str,
    table: str | None,
    as_json: bool,
    csv: dict[str, object],
    **flags: Any,
) -> None:
    """Open the app: drop a file, see what is wrong, and allow the fixes.

    It serves only this machine, and only those who have the printed address. Ctrl-C stops it.

    \b
    Examples:
      tabvet ui
      tabvet ui people.csv --valid-range age=0..120
      tabvet ui --table orders --port 8321 --no-open
    """
    import json
    import threading
    import webbrowser

    from tabvet.cleaning import ScanOptions
    from tabvet.contract.loading import DEFAULT_NAME, Contract, contract_path
    from tabvet.web.catalogue import Catalogue
    from tabvet.web.server import Server

    path = contract_path(contract)
    if contract != DEFAULT_NAME and not Path(contract).is_dir():
        Contract.load(path)  # one that was named must be there
    model = cleaning.model_of(flags)
    scanning = {
        "options": ScanOptions(**cleaning.settings_of(flags)),
        "advisor": model and model.advise,
    }
    catalogue = Catalogue(path, data, table, csv, scanning, max_upload * 1_000_000)
    with printing.progress_bar():
        catalogue.open_named()
    server = Server(catalogue, port)
    access = server.access
    described = {"url": access.url, "port": access.port, "token": access.token}
    printing.show(json.dumps(described) if as_json else access.url)
    printing.advise("The app is at this address. Ctrl-C stops it.")
    if not no_open:
        # A text browser would hold the terminal until it is closed.
        threading.Thread(
            target=webbrowser.open, args=[access.single_use_url()], daemon=True
        ).start()
    server.run()
