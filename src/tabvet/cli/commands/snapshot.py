import click

from tabvet.cli import params, replies


@click.command("snapshot")
@click.argument("file", default="-")
@params.contract_option
@click.option(
    "--schema", type=click.Choice(["input", "policy"]), help="Print this JSON Schema instead."
)
@params.json_option
def command(file: str, contract: str, schema: str | None, as_json: bool) -> None:
    """Check tables given inline, under the workspace's policy.

    FILE, or standard input, holds {"sources": [...]}. The report is always JSON. Exits 0 on a
    pass, 1 on a fail, and 2 with {"error": {"code", "message"}}.

    \b
    Examples:
      tabvet config set snapshot.unique_columns '["id"]'
      echo '{"sources": [{"source_id": "a", "format": "json", "rows": [{"id": 1}]}]}' \\
        | tabvet snapshot
      tabvet snapshot --schema input
    """
    import tabvet
    from tabvet.agent.config import load_config, locate
    from tabvet.snapshot import SnapshotError, input_schema, policy_schema
    from tabvet.snapshot.errors import INVALID_INPUT

    if schema:
        replies.print_json(input_schema() if schema == "input" else policy_schema())
        return
    with replies.errors_as_json():
        policy = load_config(locate(contract)[0]).snapshot
        try:
            with click.open_file(file, "rb") as stream:
                content = stream.read(policy.max_bytes + 1)  # enough to tell that it is too long
        except OSError as error:
            raise SnapshotError(
                INVALID_INPUT, f"cannot read it: {error.strerror}", where=file
            ) from None
        report = tabvet.check_snapshot(content, policy)
    replies.print_json(report)
    raise SystemExit(report.exit_code())
