"""`pcmcp secret`, `password` and `token`."""

from typing import Any, get_args

import click

from pcmcp.cli.authority import Operator, is_at_terminal, password_option
from pcmcp.cli.command import CALLER, NAME, NAME_AND_GLOB, TOOL_GLOB, Group, Parsed, json_option, open_vault
from pcmcp.cli.output import print_list
from pcmcp.cli.terminal import has_terminal
from pcmcp.config.model import CallerTerms, Effect
from pcmcp.config.units import parse_duration, parse_rate
from pcmcp.errors import PcmcpError


@click.group(cls=Group)
def secret() -> None:
    """Keep credentials encrypted, and out of everything that an agent sees."""


@secret.command("set")
@click.argument("name", type=NAME)
@click.option("--for", "tool", type=TOOL_GLOB, metavar="GLOB", help="Bind it to the tools whose origin:name matches.")
@click.option("--arg", "argument", type=NAME, help="The argument that it may be filled into; dots for nesting.")
@click.option("--when", type=NAME_AND_GLOB, multiple=True, help="Only when this argument matches, such as the URL.")
@password_option
async def set_secret(
    name: str, tool: str | None, argument: str | None, when: tuple[tuple[str, str], ...], password_stdin: bool
) -> None:
    """Store a value, from a prompt or stdin. When binding a stored secret, give an empty value to keep it."""
    from pcmcp.operations import secrets
    from pcmcp.vault.scrub import placeholder

    binding = secrets.binding_of(tool, argument, when)
    async with open_vault() as vault:
        operator = Operator(vault, password_stdin)
        exists = await secrets.exists(vault, name)
        if binding:
            await operator.confirm(f"Let agents send the secret {name} as {binding}?")
        elif exists or password_stdin:
            await operator.confirm(f"{'Replace' if exists else 'Store'} the secret {name}?")
        prompt = f"Value of {name}{' (Enter keeps the stored one)' if binding and exists else ''}: "
        await secrets.keep(vault, name, operator.hidden_text(prompt), binding, replace=exists)
    if binding:
        click.echo(f"Stored. An agent can send it as {placeholder(name)}.")
    else:
        click.echo(
            f"Stored. Write {placeholder(name)} in the config. An agent can send it only where it is bound, "
            "with --for and --arg."
        )


@secret.command("list")
@json_option
async def list_secrets(as_json: bool) -> None:
    """List names, previews and bindings. No command shows a value."""
    from pcmcp.operations import secrets

    async with open_vault() as vault:
        rows = await secrets.listing(vault)
    if not as_json:
        rows = [row | {"bindings": "; ".join(secrets.bindings_in_words(row))} for row in rows]
    columns = ("name", "version", "preview", "updated", "bindings")
    print_list(rows, columns, as_json=as_json, if_empty="No secrets. Add one with: pcmcp secret set NAME")


@secret.command()
@click.argument("name", type=NAME)
async def unbind(name: str) -> None:
    """Stop filling a secret into any call."""
    from pcmcp.operations import secrets

    async with open_vault() as vault:
        await secrets.unbind(vault, name)
    click.echo(f"{name} is bound to nothing.")


@secret.command()
@click.argument("name", type=NAME)
async def delete(name: str) -> None:
    """Delete a secret, with its older versions and its bindings."""
    from pcmcp.operations import secrets

    async with open_vault() as vault:
        await secrets.delete(vault, name)
    click.echo(f"Deleted {name}.")


@secret.command("rotate-key")
async def rotate_key() -> None:
    """Encrypt everything again under a new key. Running gateways follow."""
    from pcmcp.vault.audit.chain import OPERATOR

    async with open_vault() as vault:
        await vault.keys.rotate(vault.store, lambda db: vault.chain.append(db, "rotation", OPERATOR))
    if vault.keys.place == "PCMCP_KEY":
        click.echo("Rotated. Now set PCMCP_KEY to the new key alone, and restart any gateway that lacks it.")
    else:
        click.echo("Rotated. The old key is gone.")


@click.group(cls=Group)
def password() -> None:
    """The operator password, which commands that confer authority then ask for."""


@password.command("set")
@click.option(
    "--password-stdin", is_flag=True, help="Read it from stdin. To change one, give the old and then the new."
)
async def set_operator_password(password_stdin: bool) -> None:
    """Set or change the password."""
    from pcmcp.vault.audit.reading import has_calls
    from pcmcp.vault.password import has_password, set_password

    async with open_vault() as vault:
        operator = Operator(vault, password_stdin)
        if await vault.store.read(has_password):
            await operator.check_password()
        elif not is_at_terminal() and await vault.store.read(has_calls):
            raise PcmcpError("This home has served calls, so its first password must be set in a terminal.")
        chosen = operator.hidden_line("New password: ")
        if has_terminal() and not password_stdin and operator.hidden_line("Repeat it: ") != chosen:
            raise PcmcpError("The two differ. Nothing was changed.")
        await set_password(vault.store, vault.chain, chosen)
    click.echo("The password is set.")


@click.group(cls=Group)
def token() -> None:
    """Bearer tokens for the HTTP fronts. A token's name is its caller."""


@token.command()
@click.argument("name", type=CALLER)
@click.option("--server", "servers", type=NAME, multiple=True, help="One that it reaches. Default: all.")
@click.option("--effect", type=click.Choice(get_args(Effect)), default="destructive", help="The strongest allowed.")
@click.option("--rate", type=Parsed("rate", parse_rate), help="Such as 100/m, over all gateways.")
@click.option("--ttl", type=Parsed("time", parse_duration), help="Such as 30d. Default: until revoked.")
@password_option
async def create(name: str, servers: tuple[str, ...], password_stdin: bool, **limits: Any) -> None:
    """Print a new token. It is shown only now."""
    from pcmcp.vault.tokens import create_token, in_words

    terms = CallerTerms(servers or None, **limits)
    async with open_vault() as vault:
        question = f"Let whoever holds this token call as {name}, {in_words(terms)}?"
        await Operator(vault, password_stdin).confirm(question)
        click.echo(await vault.store.write(lambda db: create_token(db, vault.chain, name, terms)))


@token.command("list")
@json_option
async def list_all_tokens(as_json: bool) -> None:
    """List the tokens, and what each may reach."""
    from pcmcp.vault.tokens import list_tokens

    async with open_vault() as vault:
        rows = await vault.store.read(list_tokens)
    columns = ("name", "state", "servers", "effect", "rate", "created", "expires")
    print_list(rows, columns, as_json=as_json, if_empty="No tokens. Make one with: pcmcp token create NAME")


@token.command()
@click.argument("name", type=NAME)
async def revoke(name: str) -> None:
    """Refuse a token from its next request."""
    from pcmcp.vault.tokens import revoke_token

    async with open_vault() as vault:
        await vault.store.write(lambda db: revoke_token(db, vault.chain, name))
    click.echo(f"Revoked {name}.")
