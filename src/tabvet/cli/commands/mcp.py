from typing import Any

import click

from tabvet.cli import params, replies


@click.command("mcp")
@params.contract_option
@click.option("--task", default="default", metavar="NAME", help="Names the task in receipts.")
@click.option("--run", metavar="ID", help="Names the run in receipts.  [default: a new id]")
@click.option("--lane", metavar="NAME", help="The role, among the configuration's lanes.")
@click.option("--tool", "tools", multiple=True, metavar="NAME", help="Allow only these tools.")
@click.option("--path", "paths", multiple=True, metavar="PATH", help="Allow only these places.")
@click.option("--network", is_flag=True, help="Allow URLs, where the configuration does too.")
@click.option("-j", "--json", "as_json", is_flag=True, help="List the allowed tools, and stop.")
def command(
    contract: str, tools: tuple[str, ...], paths: tuple[str, ...], as_json: bool, **task: Any
) -> None:
    """Serve tabvet's tools to an AI agent, over MCP on standard input and output.

    The agent cannot change the policy, leave its scope, or apply a fix. Each call leaves a receipt.

    \b
    Examples:
      tabvet mcp
      tabvet mcp -c ~/shop --task weekly-review --tool check --tool profile --path data
    """
    from tabvet.agent.host import Host

    with Host(contract, tools=tools or None, paths=paths or None, **task) as host:
        if as_json:
            replies.print_json({"tools": host.tools})
            return
        from tabvet.agent.server import serve

        serve(host)
