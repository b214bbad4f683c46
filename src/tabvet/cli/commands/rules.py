from typing import Any

import click

from tabvet.cli import params, printing


class _RuleName(click.types.StringParamType):
    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        from tabvet.rules import all_rules

        return click.Choice(list(all_rules())).shell_complete(ctx, param, incomplete)


@click.command("rules")
@click.argument("name", required=False, type=_RuleName())
@params.json_option
def command(name: str | None, as_json: bool) -> None:
    """List the rules, or explain one.

    \b
    Examples:
      tabvet rules
      tabvet rules unique
    """
    from tabvet.contract.reference import rule_documentation, rule_options
    from tabvet.rules import all_rules, find_rule

    kinds = [find_rule(name)] if name else all_rules().values()
    pages = {kind: rule_documentation(kind) for kind in kinds}
    summaries = {kind.rule: page.partition("\n")[0] for kind, page in pages.items()}
    if as_json:
        described = [
            {
                "name": kind.rule,
                "summary": summaries[kind.rule],
                "options": list(options := rule_options(kind)),
                "required": [option for option, needed in options.items() if needed],
                "documentation": page,
            }
            for kind, page in pages.items()
        ]
        printing.show_json(described[0] if name else {"rules": described})
    elif name:
        printing.show(f"{click.style(name, bold=True)}\n\n{pages[find_rule(name)]}")
    else:
        width = max(map(len, summaries))
        rows = (f"{click.style(n.ljust(width), bold=True)}  {s}" for n, s in summaries.items())
        printing.show("\n".join(rows))
        printing.advise("", "For a rule's options and an example: tabvet rules NAME")
