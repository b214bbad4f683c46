"""What the cleaning commands share: their options, and asking a person for verdicts."""

import sys
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from tabvet.cli import params
from tabvet.cli.params import F

if TYPE_CHECKING:
    from tabvet.cleaning import Finding, Session
    from tabvet.cleaning.advisor import Model

_ANSWERS = {"y": "allow", "yes": "allow", "n": "skip", "no": "skip", "w": "always"}


def subject_options(function: F) -> F:
    """`contract`, `table`, `as_json` and `csv`."""
    options = (params.csv_options, params.json_option, params.table_option, params.contract_option)
    for option in options:
        function = option(function)
    return function


def scan_options(function: F) -> F:
    """The command gets these as keywords, for `settings_of` and `model_of`."""
    repeatable = [
        ("--detectors", "detectors", "NAMES", "Run only these, with commas between them."),
        ("--missing-token", "missing_tokens", "TEXT", "A further text that means missing."),
        ("--placeholder", "placeholders", "VALUE", "A value that stands in for a missing one."),
        ("--id", "ids", "COLUMN", "A column that must not repeat."),
        ("--valid-range", "valid_ranges", "COLUMN=MIN..MAX", "Numbers outside it are outliers."),
    ]
    options = [
        *(click.option(f, name, multiple=True, metavar=m, help=h) for f, name, m, h in repeatable),
        click.option("--llm", metavar="URL", help="Let the model at this endpoint choose fixes."),
        click.option("--llm-model", metavar="NAME", default="default", help="Its name there."),
        click.option(
            "--llm-timeout",
            type=click.FloatRange(0, 3600, min_open=True),
            default=30,
            metavar="SECONDS",
            help="How long to wait for each reply.  [default: 30]",
        ),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def settings_of(flags: dict[str, Any]) -> dict[str, Any]:
    settings = {name: flags[name] for name in ("missing_tokens", "placeholders", "ids")}
    settings["valid_ranges"] = params.key_values(flags["valid_ranges"], "--valid-range")
    return settings | ({"detectors": words(flags["detectors"])} if flags["detectors"] else {})


def model_of(flags: dict[str, Any]) -> "Model | None":
    from tabvet.cleaning.advisor import Model

    return Model(flags["llm"], flags["llm_model"], flags["llm_timeout"]) if flags["llm"] else None


def with_session(function: Callable[..., None]) -> Callable[..., None]:
    """For a command about earlier cleaning. It gets a `session` for DATA, and `as_json`."""

    @click.argument("data", required=False)
    @subject_options
    @wraps(function)
    def command(
        data: str | None, contract: str, table: str | None, csv: dict[str, object], **rest: Any
    ) -> None:
        function(_resumed(data, contract, table, csv), **rest)

    return command


def _resumed(
    data: str | None, contract: str, table: str | None, csv: dict[str, object]
) -> "Session":
    """With no data and no contract, that of the one table that has been cleaned here."""
    from pathlib import Path

    from tabvet.cleaning import Session
    from tabvet.cleaning.ledger import ledger

    if data is None and table is None and contract == "tabvet.yaml":
        with ledger(Path()) as records:
            sources = records.sources()
        if len(sources) == 1 and Path(sources[0]).exists():
            data = sources[0]
        elif not Path(contract).exists():
            known = ", ".join(sources) or "nothing has been cleaned here yet"
            raise click.UsageError(f"Name the data: {known}.")
    return Session(data, contract, table=table, csv=csv)


def words(lists: Iterable[str]) -> list[str]:
    return [word for each in lists for word in each.replace(",", " ").split()]


def allowed_ids(allow: tuple[str, ...], more: tuple[str, ...]) -> list[str]:
    """`--allow A B` reaches a command as one option and a further argument."""
    if more and not allow:
        raise click.UsageError(f"Got unexpected extra argument ({more[0]})")
    return words([*allow, *more])


class Interview:
    """Asks about each finding on standard error, until the person quits or the input ends."""

    def __init__(self) -> None:
        self.over = False

    def __call__(self, session: "Session", findings: "list[Finding]") -> dict[str, str]:
        from tabvet.cleaning import may_always_allow

        verdicts, always = {}, set[str]()
        fixable = [finding for finding in findings if finding.fix or finding.alternatives]
        for at, finding in enumerate(fixable, 1):
            answer = "allow" if finding.detector in always and may_always_allow(finding) else None
            while answer in (None, "other") and not self.over:
                if answer:
                    finding = session.choose(finding.id, 0)
                answer = self._ask(finding, f"{at}/{len(fixable)}")
            if self.over:
                break
            if answer == "always":
                session.always_allow(finding.detector)
                always.add(finding.detector)
            verdicts[finding.id] = "skip" if answer == "skip" else "allow"
        return verdicts

    def _ask(self, finding: "Finding", place: str) -> str | None:
        from tabvet.cleaning import may_always_allow
        from tabvet.render import scan

        click.echo("\n".join(["", *scan.finding(finding)]), err=True)
        offers = {
            "allow": "[a]llow" if finding.fix else None,
            "skip": "[s]kip",
            "other": "[o]ther fix" if finding.alternatives else None,
            "quit": "[q]uit",
            "always": f"al[w]ays allow {finding.detector}" if may_always_allow(finding) else None,
        }
        offered = {answer: label for answer, label in offers.items() if label}
        known = {answer[0]: answer for answer in reversed(offered)} | _ANSWERS
        default = "allow" if finding.risk == "low" else "skip"
        while True:
            click.echo(
                f"  {place}  {', '.join(offered.values())} ({default}): ", nl=False, err=True
            )
            line = sys.stdin.readline()
            if not (line and sys.stdin.isatty()):
                click.echo(err=True)  # no Enter key has ended the prompt's line
            typed = (line.strip().lower() or default) if line else "quit"
            if (answer := known.get(typed, typed)) in offered:
                self.over = answer == "quit"
                return answer
            if typed in ("a", "y", "allow", "yes"):
                click.echo("  No fix is proposed, so it is skipped.", err=True)
                return "skip"
            click.echo("  That is not one of the choices.", err=True)
