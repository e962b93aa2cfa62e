"""`pcmcp toggle`. Loosening is a ceremony; tightening is not."""

import click

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import Group, Parsed, json_option, open_vault
from pcmcp.cli.output import print_list
from pcmcp.cli.terminal import has_terminal, read_line
from pcmcp.config.units import parse_duration
from pcmcp.errors import PcmcpError
from pcmcp.gate import toggles
from pcmcp.gate.toggles import TOGGLES, Cap, Toggle
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.vault.password import has_password
from pcmcp.vault.vault import Vault


@click.group(cls=Group)
def toggle() -> None:
    """Safety switches, all restrictive until you loosen them."""


@toggle.command("list")
@json_option
async def list_toggles(as_json: bool) -> None:
    """Show each toggle's state."""
    async with open_vault() as vault:
        rows = await vault.store.read(lambda db: [toggles.described(db, each) for each in TOGGLES.values()])
    print_list(rows, ("id", "state", "cap", "until", "summary"), as_json=as_json, if_empty="")


@toggle.command()
@click.argument("name")
@click.option("--cap", default="", help="The limit, for a toggle that takes one. Otherwise you are asked.")
@click.option("--ttl", "--for", "ttl", type=Parsed("1h", parse_duration), help="Tighten it again after this long.")
@password_option
async def loosen(name: str, cap: str, ttl: float | None, password_stdin: bool) -> None:
    """Loosen a toggle: read the warning, type the phrase, and give the password."""
    chosen = toggles.named(name)
    async with open_vault() as vault:
        try:
            limit = await _ceremony(vault, chosen, cap, Operator(vault, password_stdin))
            await vault.store.write(lambda db: toggles.loosen(db, vault.chain, chosen, limit, ttl))
        except PcmcpError as error:
            why = str(error)
            await vault.store.write(
                lambda db: vault.chain.append(db, "toggle", OPERATOR, name=name, action="refused", reason=why)
            )
            raise
    click.echo(f"Loosened. To undo it: pcmcp toggle tighten {name}")


@toggle.command()
@click.argument("name")
async def tighten(name: str) -> None:
    """Make a toggle restrictive, at once."""
    await _tighten([toggles.named(name)])
    click.echo(f"{name} is restrictive.")


@toggle.command()
async def reset() -> None:
    """Make every toggle restrictive, at once."""
    await _tighten(list(TOGGLES.values()))
    click.echo("Every toggle is restrictive.")


async def _tighten(chosen: list[Toggle]) -> None:
    async with open_vault() as vault:
        await vault.store.write(lambda db: toggles.tighten(db, vault.chain, chosen))


async def _ceremony(vault: Vault, chosen: Toggle, cap: str, operator: Operator) -> Cap:
    if not await vault.store.read(has_password):
        raise PcmcpError("Loosening a toggle takes the operator password. Set one first: pcmcp password set")
    if not has_terminal():
        raise PcmcpError("Loosening a toggle takes a typed phrase, so it must be run in a terminal.")
    await vault.store.read(lambda db: toggles.check_cooldown(db, chosen))
    if cap:
        toggles.parse_cap(chosen, cap)  # a slip is better found before the typing

    click.secho(f"Before you loosen {chosen.name}:", bold=True)
    for number, point in enumerate(chosen.warning, 1):
        click.echo(f"  {number}. {point}")
    typed = read_line(f'Type this phrase, without pasting: "{chosen.phrase}"\n> ')
    if typed.text.strip() != chosen.phrase:
        raise PcmcpError("That is not the phrase. Nothing was changed.")
    if typed.was_pasted:
        raise PcmcpError("The phrase was pasted, and must be typed. Nothing was changed.")
    await operator.check_password()
    return toggles.parse_cap(chosen, cap or (read_line(f"Cap ({chosen.cap_meaning}): ").text if chosen.cap else ""))
