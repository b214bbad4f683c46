import click

from tabvet.cli import params, replies


@click.group("config")
def command() -> None:
    """Read and change the workspace's snapshot policy and agent scopes.

    They are kept in .tabvet/config.yaml. Values are given and printed as JSON, and a change is
    validated before it is written.

    \b
    Examples:
      tabvet config set snapshot.max_rows 500
      tabvet config get snapshot
      tabvet config unset snapshot.max_rows
    """


@command.command("get")
@click.argument("key", default="")
@params.contract_option
@params.json_option
def get(key: str, contract: str, as_json: bool) -> None:
    """Print the value in force at KEY, or the whole configuration.

    \b
    Examples:
      tabvet config get snapshot.max_rows
      tabvet config get
    """
    from tabvet.agent import config

    with replies.errors_as_json():
        found = config.load_config(config.locate(contract)[0])
        replies.print_json(config.effective_value(found, key))


# A value such as -1 is no option.
@command.command("set", context_settings={"ignore_unknown_options": True})
@click.argument("key")
@click.argument("value", metavar="JSON")
@params.contract_option
@params.json_option
def set_(key: str, value: str, contract: str, as_json: bool) -> None:
    """Set KEY, and print the value now in force.

    \b
    Examples:
      tabvet config set snapshot.numeric_ranges '[{"column": "score", "min": 0}]'
      tabvet config set lanes.reviewer '{"tools": ["check"], "paths": ["data"]}'
    """
    from tabvet.agent import config

    with replies.errors_as_json():
        changed = config.set_value(config.locate(contract)[0], key, value)
        replies.print_json(config.effective_value(changed, key))


@command.command("unset")
@click.argument("key")
@params.contract_option
@params.json_option
def unset(key: str, contract: str, as_json: bool) -> None:
    """Put KEY back to its default.

    \b
    Examples:
      tabvet config unset snapshot.unique_columns
    """
    from tabvet.agent import config

    with replies.errors_as_json():
        config.unset_value(config.locate(contract)[0], key)
    if as_json:
        replies.print_json({"unset": key})
