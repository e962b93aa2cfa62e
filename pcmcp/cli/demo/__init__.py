"""`pcmcp demo`: a first job on a real gateway, driven by the official client in a throwaway home."""

import click

from pcmcp.cli.command import Command


@click.command(cls=Command)
async def demo() -> None:
    """Watch an agent do a first job through PCMCP. It needs no config or network, asks nothing and keeps nothing."""
    from pcmcp.cli.demo.stage import Stage
    from pcmcp.cli.demo.tour import tour

    with Stage.open() as stage:
        await tour(stage)
    click.echo("\nNothing was kept. To put your own servers behind PCMCP, run: pcmcp init")
