from typing import BinaryIO

import click

from tabvet.cli import params, printing, replies


@click.command("receipts")
@click.option(
    "--verify",
    "report",
    type=click.File("rb"),
    metavar="FILE",
    help="Find the receipt for this report. Exits 1 if none vouches for it.",
)
@click.option("--id", metavar="ID", help="Only this receipt.")
@click.option("--run", metavar="ID", help="List only this run's.")
@click.option("--last", type=click.IntRange(1), metavar="N", help="List only the latest N.")
@params.contract_option
@params.json_option
def command(
    report: BinaryIO | None,
    id: str | None,
    run: str | None,
    last: int | None,
    contract: str,
    as_json: bool,
) -> None:
    """List the receipts of agents' calls, or verify a report against one.

    \b
    Examples:
      tabvet receipts --last 20
      tabvet receipts --verify report.json
    """
    from collections import deque

    from tabvet.agent.config import locate
    from tabvet.agent.receipts import read_receipts, receipt_for
    from tabvet.render.wording import printable

    workspace = locate(contract)[0]
    if report:
        match = receipt_for(workspace, report.read(), id)
        found = [match] if match else []
        result: object = {"verified": bool(match), "receipt": match and match.to_dict()}
        said = "The report matches this receipt." if match else "No receipt matches the report."
    else:
        wanted = (
            r for r in read_receipts(workspace) if id in (None, r.id) and run in (None, r.run)
        )
        found = list(deque(wanted, last))
        result = {"receipts": [receipt.to_dict() for receipt in found]}
        said = "" if found else "There are no receipts."
    if as_json:
        replies.print_json(result)
    else:
        lines = [
            f"{r.started_at}  {r.id}  {r.task}  {r.tool:<10}  {r.outcome} {r.error or ''}".rstrip()
            for r in found
        ]
        printing.show("\n".join(map(printable, filter(None, [said, *lines]))))
    raise SystemExit(int(bool(report) and not found))
