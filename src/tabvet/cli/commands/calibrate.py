import click

from tabvet.cli import params, printing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tabvet.monitoring.calibration import Calibration


@click.command("calibrate")
@params.contract_option
@params.table_option
@params.at_option
@params.json_option
@click.option(
    "--accept", multiple=True, metavar="ID", help="Write this proposal without asking. Repeatable."
)
@click.option("--why", metavar="REASON", help="Your reason, for --accept.")
def command(
    contract: str,
    table: str | None,
    at: str | None,
    as_json: bool,
    accept: tuple[str, ...],
    why: str | None,
) -> None:
    """Propose thresholds from history, and write those you confirm.

    Each comes with its evidence, which goes into the rule's `why` with your reason. With --json
    it asks nothing.

    \b
    Examples:
      tabvet calibrate
      tabvet calibrate --json
      tabvet calibrate --table orders --accept volume --why "agreed with the shop team"
    """
    from tabvet.api.calibrate import calibrate

    if bool(accept) != bool(why):
        raise click.UsageError("--accept and --why go together")
    found = calibrate(contract, table=table, at=at)
    if why:
        _accept(found, accept, why)
    if as_json:
        printing.emit(found, as_json)
    elif not accept:
        printing.advise(*found.notes)
        _ask(found)


def _accept(found: "Calibration", ids: tuple[str, ...], why: str) -> None:
    chosen = {id: [each for each in found.proposals if each.id == id] for id in ids}
    for id, matches in chosen.items():
        if not matches:
            known = ", ".join(dict.fromkeys(each.id for each in found.proposals)) or "none"
            raise click.UsageError(f"there is no proposal {id!r}. There are: {known}")
        if len(matches) > 1:
            raise click.UsageError(f"several tables have a proposal {id!r}. Choose with --table.")
    for [proposal] in chosen.values():
        found.accept(proposal, why)
        printing.advise(f"Wrote {proposal.id} to {found.path}")


def _ask(found: "Calibration") -> None:
    from tabvet.render import monitoring

    answering = True
    for proposal in found.proposals:
        printing.show(monitoring.proposal(proposal))
        try:
            if answering and click.confirm("  Write it?", default=False, err=True):
                found.accept(proposal, click.prompt("  Why is this right?", err=True))
                printing.advise(f"  Wrote it to {found.path}")
        except click.Abort as stop:
            if isinstance(stop.__context__, KeyboardInterrupt):
                raise KeyboardInterrupt from None
            answering = False  # nobody is there, so the rest are only shown
            printing.advise("")
        printing.show("")
