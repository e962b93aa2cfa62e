"""`pcmcp toggle`. Loosening is a ceremony; tightening is not."""

from typing import TYPE_CHECKING

import click

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import Group, Parsed, json_option, open_vault
from pcmcp.cli.output import print_list
from pcmcp.cli.terminal import Line, has_terminal, read_line
from pcmcp.config.units import parse_duration
from pcmcp.errors import PcmcpError

if TYPE_CHECKING:
    from pcmcp.gate.toggles import Toggle


@click.group(cls=Group)
def toggle() -> None:
    """Safety switches, all restrictive until you loosen them."""


@toggle.command("list")
@json_option
async def list_toggles(as_json: bool) -> None:
    """Show each toggle's state."""
    from pcmcp.operations import toggles as operations

    async with open_vault() as vault:
        rows = await operations.listing(vault)
    print_list(rows, ("id", "state", "cap", "until", "summary"), as_json=as_json, if_empty="")


@toggle.command()
@click.argument("name")
@click.option("--cap", default="", help="The limit, for a toggle that takes one. Otherwise you are asked.")
@click.option("--ttl", "--for", "ttl", type=Parsed("1h", parse_duration), help="Tighten it again after this long.")
@password_option
async def loosen(name: str, cap: str, ttl: float | None, password_stdin: bool) -> None:
    """Loosen a toggle: read the warning, type the phrase, and give the password."""
    from pcmcp.gate import toggles
    from pcmcp.operations import toggles as operations

    chosen = toggles.named(name)
    async with open_vault() as vault:
        await operations.loosen(vault, chosen, _AtTerminal(Operator(vault, password_stdin), cap), ttl)
    click.echo(f"Loosened. To undo it: pcmcp toggle tighten {name}")


@toggle.command()
@click.argument("name")
async def tighten(name: str) -> None:
    """Make a toggle restrictive, at once."""
    from pcmcp.gate import toggles
    from pcmcp.operations import toggles as operations

    chosen = toggles.named(name)
    async with open_vault() as vault:
        await operations.tighten(vault, [chosen])
    click.echo(f"{name} is restrictive.")


@toggle.command()
async def reset() -> None:
    """Make every toggle restrictive, at once."""
    from pcmcp.gate.toggles import TOGGLES
    from pcmcp.operations import toggles as operations

    async with open_vault() as vault:
        await operations.tighten(vault, list(TOGGLES.values()))
    click.echo("Every toggle is restrictive.")


class _AtTerminal:
    def __init__(self, operator: Operator, cap: str) -> None:
        self._operator = operator
        self._cap = cap

    def phrase(self, toggle: "Toggle") -> Line:
        from pcmcp.gate import toggles

        if not has_terminal():
            raise PcmcpError("Loosening a toggle takes a typed phrase, so it must be run in a terminal.")
        if self._cap:
            toggles.parse_cap(toggle, self._cap)  # a slip is better found before the typing
        click.secho(f"Before you loosen {toggle.name}:", bold=True)
        for number, point in enumerate(toggle.warning, 1):
            click.echo(f"  {number}. {point}")
        return read_line(f'Type this phrase, without pasting: "{toggle.phrase}"\n> ')

    def password(self) -> str:
        return self._operator.hidden_line("Operator password: ")

    def cap(self, toggle: "Toggle") -> str:
        return self._cap or (read_line(f"Cap ({toggle.cap_meaning}): ").text if toggle.cap else "")
