"""`pcmcp completion`."""

import os
from pathlib import Path

import click
from click.shell_completion import get_completion_class

_SHELLS = [shell for shell in ("bash", "zsh", "fish", "powershell") if get_completion_class(shell)]


@click.command()
@click.argument("shell", type=click.Choice(_SHELLS), required=False)
@click.option("--config", hidden=True, expose_value=False)
@click.pass_context
def completion(context: click.Context, shell: str | None) -> None:
    """Print the script that completes these commands in a shell. The default is your $SHELL.

    \b
    bash        in ~/.bashrc:  eval "$(pcmcp completion bash)"
    zsh         in ~/.zshrc, after compinit:  eval "$(pcmcp completion zsh)"
    fish        pcmcp completion fish > ~/.config/fish/completions/pcmcp.fish
    powershell  in $PROFILE:   pcmcp completion powershell | Out-String | Invoke-Expression
    """
    if (completer := get_completion_class(shell or Path(os.environ.get("SHELL", "")).name)) is None:
        raise click.UsageError(f"Name your shell: {', '.join(_SHELLS)}.")
    script = completer(context.find_root().command, {}, "pcmcp", "_PCMCP_COMPLETE").source()
    # Click's script for fish splits `TYPE,VALUE` at every comma, which cuts a description at its first.
    click.echo(script.replace('string split ","', 'string split --max 1 ","'))
