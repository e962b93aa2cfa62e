"""`pcmcp approvals`, `approve`, `deny`, `clear`, `stop` and `resume`."""

from typing import TYPE_CHECKING

import click

from pcmcp.cli.authority import Operator, password_option
from pcmcp.cli.command import NAME, Command, json_option, open_home, open_vault
from pcmcp.cli.output import print_list
from pcmcp.errors import PcmcpError
from pcmcp.text import clipped, shown

if TYPE_CHECKING:
    from pcmcp.gate.approvals import Span

_DESCRIPTION_LENGTH = 600


@click.command(cls=Command)
@json_option
async def approvals(as_json: bool) -> None:
    """List the calls that are waiting for you."""
    from pcmcp.gate.approvals import Approvals

    async with open_vault() as vault:
        rows = [approval.described() for approval in await vault.store.read(Approvals(vault).pending)]
    print_list(rows, ("id", "caller", "tool", "effect", "arguments"), as_json=as_json, if_empty="Nothing is waiting.")


@click.command(cls=Command)
@click.argument("approval_id", type=NAME, metavar="ID")
@click.option("--once", "span", flag_value="once", default=True, help="This exact call, once. The default.")
@click.option("--hour", "span", flag_value="hour", help="Also any call of this tool by this caller, for an hour.")
@click.option("--always", "span", flag_value="always", help="The same, until you revoke the grant.")
@click.option("--server", "span", flag_value="server", help="Also its server's other tools, for an hour.")
@click.option("--as-write", is_flag=True, help="Relabel a tool that only its server's hint makes destructive.")
@password_option
async def approve(approval_id: str, span: "Span", as_write: bool, password_stdin: bool) -> None:
    """Show a held call in full, and let it run when the agent repeats it."""
    from pcmcp.gate.approvals import Approvals, check_choice
    from pcmcp.gate.asking import presented, reach_of
    from pcmcp.operations import consent

    async with open_vault() as vault:
        approval = await vault.store.read(lambda db: Approvals(vault).require(db, approval_id))
        check_choice(approval, span, as_write=as_write)
        click.echo(f"{presented(approval)}\n")
        if isinstance(description := approval.request.definition.get("description"), str):
            click.echo(f"Its server says: {shown(clipped(description, _DESCRIPTION_LENGTH))}\n")
        if span == "once" and len(spans := approval.spans(as_write=approval.request.only_hinted)) > 1:
            relabel = " with --as-write" if approval.request.only_hinted else ""
            wider = f", or --server for {reach_of(approval, 'server')}" if "server" in spans else ""
            click.echo(f"To be asked less, use --hour or --always{relabel}{wider}.", err=True)
        to_deny = vault.home.command("deny", approval.id)
        await Operator(vault, password_stdin).confirm(
            "Grant it?" if approval.request.grant else f"Approve {reach_of(approval, span)}?",
            if_declined=f"Not approved, and still waiting. To refuse it, run: {to_deny}",
        )
        grants = await consent.approve(vault, approval_id, span, as_write=as_write)
    click.echo(
        "Approved. Tell the agent to go on." + "".join(f"\nTo undo it: pcmcp revoke {grant}" for grant in grants)
    )


@click.command(cls=Command)
@click.argument("approval_id", type=NAME, metavar="ID")
async def deny(approval_id: str) -> None:
    """Refuse a held call, or take back an approval that is not yet used, with the grants that it made."""
    from pcmcp.operations import consent

    async with open_vault() as vault:
        await consent.deny(vault, approval_id)
    click.echo("Denied.")


@click.command(cls=Command)
@click.argument("caller", type=NAME)
@password_option
async def clear(caller: str, password_stdin: bool) -> None:
    """Trust a caller again after it has read injected instructions."""
    from pcmcp.gate import taint
    from pcmcp.operations import consent

    async with open_vault() as vault:
        operator = Operator(vault, password_stdin)
        if not (cause := await vault.store.read(lambda db: taint.taint_of(db, caller))):
            await operator.check_standing()
            return click.echo(f"{caller} is not under suspicion.")
        question = (
            f"{caller} needs approvals, since {cause}. Clear it once it has started a new conversation. Clear it?"
        )
        await operator.confirm(question)
        await consent.clear(vault, caller)
    return click.echo(f"Cleared {caller}.")


@click.command(cls=Command)
async def stop() -> None:
    """The kill switch: refuse new calls in every gateway, and cancel those in flight."""
    from pcmcp.operations import consent

    consent.stop(open_home())
    click.echo("Stopped. To go on, run: pcmcp resume")
    try:
        async with open_vault() as vault:
            await consent.record_stop(vault)
    except PcmcpError as error:
        click.echo(f"The stop holds for this home, but it is not in the store. {error}", err=True)


@click.command(cls=Command)
@password_option
async def resume(password_stdin: bool) -> None:
    """Lift the kill switch."""
    from pcmcp.operations import consent

    async with open_vault() as vault:
        await Operator(vault, password_stdin).confirm("Let calls run again?")
        await consent.resume(vault)
    click.echo("Resumed.")
