"""Carries out a plan: the secrets, then the config, then the hosts' files, and grants and logins last.

Each step is atomic, and none takes away what the next has yet to replace. So however a command ends, each host has
either its old list or a gateway that is ready for it.
"""

import contextlib

from pcmcp.cli.logging_in import log_out
from pcmcp.errors import PcmcpError
from pcmcp.presence import ROLL_CALL, call_the_roll, trust_edit
from pcmcp.store import Db
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp_hosts.documents import Document
from pcmcp_hosts.files import TextFile
from pcmcp_hosts.plans import Plan
from pcmcp_hosts.records import write_records


def check(plan: Plan) -> None:
    """Finds what would stop it, before the person is asked."""
    if plan.config.edited:
        plan.config.check()
        plan.config.file.check_writable()
    for path in plan.edited:
        plan.files[path].check_writable()


async def apply(plan: Plan, action: str, *, backups_first: bool = True) -> None:
    """Without `backups_first`, the records are written last, as when they give up a backup."""
    vault = plan.vault

    def keep_secrets(db: Db) -> None:
        for name, value in plan.new_secrets.items():
            vault.secrets.put(db, name, value, replace=False)

    if plan.new_secrets:
        await vault.store.write(keep_secrets)
    if plan.config.edited:
        await _write_config(plan)
    if not backups_first:
        _write_hosts(plan)
    await write_records(vault, plan.changed_records, action, sorted(plan.config.edited))
    if backups_first:
        _write_hosts(plan)
    await _settle_authority(plan)


async def held_servers(plan: Plan) -> set[str]:
    """Those whose entry a running gateway does not trust."""
    reports = (await call_the_roll(plan.vault.store)).values()
    return {edit.subject for report in reports for edit in report.held}


async def _settle_authority(plan: Plan) -> None:
    """After the files, so that a command which fails on one has granted and ended nothing."""
    vault = plan.vault

    def settle(db: Db) -> None:
        for terms in plan.new_grants:
            vault.grants.mint(db, terms, OPERATOR)
        for grant in plan.revoked:
            vault.grants.revoke(db, grant.id, OPERATOR)
        for secret, binding in plan.unbound:
            vault.secrets.drop_binding(db, secret, binding)

    if plan.new_grants or plan.revoked or plan.unbound:
        await vault.store.write(settle)
    for server, logins in plan.logouts.items():
        plan.notes.append(await log_out(vault, server, logins))


async def _write_config(plan: Plan) -> None:
    """A gateway holds every edit alike, so this command trusts those that are its own from first to last."""
    store, config = plan.vault.store, plan.config
    last_roll_call = (await store.revisions()).get(ROLL_CALL, 0)
    before = await call_the_roll(store)
    written = config.file.write(config.document.text, private=config.path in plan.private)
    after = await call_the_roll(store)

    def is_ours(gateway: str, subject: str) -> bool:
        if (earlier := before.get(gateway)) is None:
            return True  # it has started since, on the file as this command read it
        is_current = earlier.roll_call > last_roll_call and not earlier.config_problem
        return is_current and all(edit.subject != subject for edit in earlier.held)

    held = [
        (gateway, edit)
        for gateway, report in after.items()
        for edit in report.held
        if edit.subject in config.edited and config.is_at(report.config)
    ]
    ours = [] if written.has_changed else [each for each in held if is_ours(each[0], each[1].subject)]

    def trust(db: Db) -> None:
        for gateway, edit in ours:
            trust_edit(db, gateway, edit)
            plan.vault.chain.append(db, "trust", OPERATOR, origin=edit.subject, edit=edit.digest)

    if ours:
        await store.write(trust)
        await call_the_roll(store)
    if any(report.roll_call <= before[gateway].roll_call for gateway, report in after.items() if gateway in before):
        plan.notes.append(f"A running gateway did not answer, and may hold this edit. Run: {plan.command('trust')}")
    for subject in sorted({each[1].subject for each in held if each not in ours}):
        command = plan.command("trust", subject)
        plan.notes.append(f"A running gateway holds {subject}, since this is not its only edit. Review it: {command}")


def _write_hosts(plan: Plan) -> None:
    """All of them, or none."""
    with contextlib.ExitStack() as undo:
        for path in plan.edited:
            file, document = _brought_up_to_date(plan, plan.files[path])
            is_deleted = path in plan.deleted and file is plan.files[path]
            written = file.write(None if is_deleted else document.text, private=path in plan.private)
            undo.callback(written.write, file.text if file.exists else None)
        undo.pop_all()


def _brought_up_to_date(plan: Plan, read: TextFile) -> tuple[TextFile, Document]:
    """A running host may save its other settings while the person reads the plan."""
    edited = plan.edited[read.path]
    if not read.has_changed:
        return read, edited
    file = TextFile.read(read.path)
    old, new = Document(read.text, is_json=True), Document(file.text, is_json=True)
    for keys in {servers.keys for servers in plan.edited_lists if servers.place.path == read.path}:
        if new.source(keys) != old.source(keys):
            raise PcmcpError(f"The servers in {read.path} were changed by another program meanwhile. Run this again.")
        source = edited.source(keys)
        new = new.drop(keys) if source is None else new.put(keys, source)
    return file, new
