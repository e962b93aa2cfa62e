"""`pcmcp console`."""

from pathlib import Path

import click

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import Command, config_option, open_vault, workspace_option

_USUAL_PORT = 8790  # a browser keeps its settings for a page, such as the theme, by port


@click.command(cls=Command)
@click.option("--port", type=click.IntRange(0, 65535), help=f"Default: {_USUAL_PORT}, or a free one if that is taken.")
@click.option("--no-open", is_flag=True, help="Print the link, and open no browser.")
@config_option
@workspace_option
@password_option
async def console(
    port: int | None, no_open: bool, config: Path | None, workspace: Path | None, password_stdin: bool
) -> None:
    """Open the page on which you watch the agent and answer it."""
    import threading
    import webbrowser

    from pcmcp.console.door import LINK_SECONDS
    from pcmcp.console.serving import serve
    from pcmcp.runtime import Options

    def hand_over(link: str) -> None:
        click.echo(link)
        click.echo(f"This link works once, within {LINK_SECONDS // 60} minutes. Ctrl+C ends the console.", err=True)
        if not no_open:  # some browsers return only when they are closed
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    async with open_vault() as vault:
        await Operator(vault, password_stdin).confirm("Open the console? Whoever uses it can approve calls.")
    await serve(Options(config, workspace=workspace), [_USUAL_PORT, 0] if port is None else [port], hand_over)
