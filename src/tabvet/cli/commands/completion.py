import click

from tabvet.cli import params, printing


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@params.json_option
def command(shell: str, as_json: bool) -> None:
    """Print the script that completes commands in a shell.

    \b
    Examples:
      eval "$(tabvet completion bash)"    in ~/.bashrc
      eval "$(tabvet completion zsh)"     in ~/.zshrc
      tabvet completion fish > ~/.config/fish/completions/tabvet.fish
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer is not None
    root = click.get_current_context().find_root().command
    script = completer(root, {}, "tabvet", "_TABVET_COMPLETE").source()
    printing.show_either(as_json, {"shell": shell, "script": script}, script)
