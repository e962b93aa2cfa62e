"""What the operator can do with macros, for the commands and the console alike.

Each function takes an open Runtime, returns plain JSON, and raises PcmcpError. Whoever calls `approve` must first have
made sure that the operator is asking.
"""

import time
from typing import Literal

from msgspec import structs, to_builtins

from pcmcp.errors import PcmcpError, Refusal
from pcmcp.runtime import Runtime
from pcmcp.text import clipped, moment
from pcmcp.vault.audit.chain import OPERATOR
from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import ANONYMOUS, Caller, Requester
from pcmcp_automcp.checking import check_name
from pcmcp_automcp.clerk import Clerk, outline
from pcmcp_automcp.files import read_macro, write_macro
from pcmcp_automcp.library import Library, Saved, pinned, staleness
from pcmcp_automcp.model import LOCAL, ORIGIN, Macro, MacroError
from pcmcp_automcp.proposals import Proposal, State, decision
from pcmcp_automcp.records import MACROS, SIGHTINGS, SURVEYS, TRACES, Sighting, amend, load, put, shelf
from pcmcp_automcp.results import text_of
from pcmcp_automcp.tools import AutoMcp


async def list_proposals(runtime: Runtime, caller: str | None = None) -> list[Json]:
    """Those that are pending or deferred, each with its `evidence` and its `yaml`."""
    clerk = await _clerk(runtime)
    return [_proposal_row(clerk, proposal) for proposal in await clerk.waiting(caller)]


async def list_macros(runtime: Runtime) -> list[Json]:
    """The approved ones, each with its `yaml`. A `status` of "stale" comes with a `problem`."""
    library = (await _clerk(runtime)).library
    return [_macro_row(runtime, library, name) for name in library.saved]


async def list_runs(runtime: Runtime, caller: str | None = None, limit: int = 50) -> list[Json]:
    """Newest first."""
    rows: list[Json] = []
    async for run in (await _clerk(runtime)).runs.newest_first(caller):
        if len(rows) >= limit:
            break
        rows.append({"id": run.id, "kind": "run", "caller": run.caller} | run.report(results=False))
    return rows


async def show(runtime: Runtime, subject: str) -> Json:
    """A macro by its name, or a proposal or a run by its id. Its `kind` says which."""
    clerk = await _clerk(runtime)
    if (name := subject.removeprefix(f"{ORIGIN}:")) in clerk.library.saved:
        return _macro_row(runtime, clerk.library, name)
    if run := await clerk.runs.latest(None, subject):
        about = {"id": run.id, "kind": "run", "caller": run.caller, "args": run.args, "yaml": write_macro(run.macro)}
        return about | run.report()
    return _proposal_row(clerk, await clerk.proposals.get(subject))


async def preview(runtime: Runtime, subject: str | None, name: str | None = None, yaml: str | None = None) -> Json:
    """What `approve` would save, with the same checks. It changes nothing."""
    library, _, saved = await _draft(runtime, subject, name, yaml)
    return _macro_row(runtime, library, saved.macro.name)


async def approve(runtime: Runtime, subject: str | None, name: str | None = None, yaml: str | None = None) -> Json:
    """Makes a tool of a proposal, approves a macro again as its tools now are, or with no subject adds a new one.

    `name` and `yaml` replace the subject's own. Pass the `yaml` that was shown: a proposal changes with its evidence.
    """
    library, source, saved = await _draft(runtime, subject, name, yaml)
    name, replaced = saved.macro.name, source.macro.name if isinstance(source, Saved) else None

    def save(stored: Saved | None) -> Saved:
        if stored and name != replaced:
            raise MacroError(f"A macro named {name} has just been added. Choose another name.")
        return saved

    changes = decision(source, "approved") if isinstance(source, Proposal) else {}
    changes |= {MACROS + replaced: put(None)} if replaced else {}
    event = {"action": "approve", "macro": name, "steps": saved.macro.tools}
    locker = (await _clerk(runtime)).context.locker
    await locker.change(changes | {MACROS + name: amend(Saved, save)}, relist=True, by=OPERATOR, **event)
    await runtime.catch_up()
    return _macro_row(runtime, library, name)


async def reject(runtime: Runtime, proposal_id: str) -> None:
    """For good: the same routine is not proposed to that caller again."""
    await _decide(runtime, proposal_id, "rejected", "reject")


async def defer(runtime: Runtime, proposal_id: str) -> None:
    await _decide(runtime, proposal_id, "deferred", "defer")


async def remove(runtime: Runtime, name: str) -> None:
    clerk, name = await _clerk(runtime), name.removeprefix(f"{ORIGIN}:")
    if name not in clerk.library.saved:
        raise PcmcpError(f"There is no macro {clipped(name, 60)!r}. See: pcmcp macros list")
    _check_unused(clerk.library, name)
    await clerk.context.locker.change({MACROS + name: put(None)}, relist=True, by=OPERATOR, action="remove", macro=name)
    await runtime.catch_up()


async def resume(runtime: Runtime, run_id: str, stopped_step: Literal["repeat", "skip"] | None = None) -> Json:
    """As the run's own caller, and through the gate. The report has `error` if the run has stopped again."""
    clerk = await _clerk(runtime)
    if not (run := await clerk.runs.latest(None, run_id)):
        raise PcmcpError(f"There is no run {clipped(run_id, 60)!r}. See: pcmcp macros list --runs")
    args = {"resume": run.id} | ({"stopped_step": stopped_step} if stopped_step else {})
    try:
        result = jsonrpc.plain(await clerk.context.invoke(f"{ORIGIN}:macro_run", args, _requester(run.caller)))
    except Refusal as refusal:
        return run.report() | refusal.body()
    if not (after := await clerk.runs.latest(run.caller, run.id)) or (result.get("isError") and not after.problem):
        raise PcmcpError(f"The run could not go on: {text_of(result)}")
    return after.report()


async def forget(runtime: Runtime, caller: str | None = None) -> None:
    """Deletes the recorded calls of one caller, or of all. Macros, proposals and runs stay."""
    locker = (await _clerk(runtime)).context.locker
    prefixes = [kind if caller is None else shelf(kind, caller) for kind in (TRACES, SURVEYS, SIGHTINGS)]
    keys = [key for prefix in prefixes for key in await locker.keys(prefix)]
    await locker.change(dict.fromkeys(keys, put(None)), relist=False, by=OPERATOR, action="forget", of=caller)


async def _clerk(runtime: Runtime) -> Clerk:
    if not isinstance(automcp := runtime.builtins.loaded.get(ORIGIN), AutoMcp):
        raise PcmcpError(f"Macros are switched off. Set `builtins: {{{ORIGIN}: {{}}}}` in the config.")
    await runtime.catch_up()
    await automcp.clerk.reload()
    return automcp.clerk


async def _draft(
    runtime: Runtime, subject: str | None, name: str | None, yaml: str | None
) -> tuple[Library, Proposal | Saved | None, Saved]:
    """The library as it would be, what the macro comes from, and the macro."""
    clerk = await _clerk(runtime)
    others = dict(clerk.library.saved)
    source: Proposal | Saved | None = None
    if subject is not None:
        source = others.pop(subject.removeprefix(f"{ORIGIN}:"), None) or await clerk.proposals.get(subject)
    macro = source.macro if source and yaml is None else read_macro(yaml or "")
    macro = structs.replace(macro, name=name or macro.name or (source.macro.name if source else ""))
    check_name(macro.name)
    if clerk.context.locker.holds_secret(to_builtins(macro)):
        raise MacroError("The macro holds the value of a secret. Write ${secret:NAME} in its place.")
    if macro.name in others:
        raise MacroError(f"A macro is already named {macro.name}. Give this one another with --name, or edit that one.")
    if isinstance(source, Saved) and source.macro.name != macro.name:
        _check_unused(clerk.library, source.macro.name)
    Library(others | {macro.name: Saved(macro, {}, 0)}).check_nesting(macro.name)  # before it is sought as a tool
    saved = await _pinned(clerk, macro, source)
    library = Library(others | {macro.name: saved})
    for each in library.saved:
        library.check_nesting(each)
        library.check_callers(each)
    return library, source, saved


async def _pinned(clerk: Clerk, macro: Macro, source: Proposal | Saved | None) -> Saved:
    """A gateway may have had servers that this command's config lacks. They are taken as they were last seen."""
    caller = source.caller if source else LOCAL
    if macro.callers and caller not in macro.callers:
        caller = macro.callers[0]
    seen = dict(source.pins) if isinstance(source, Saved) else {}
    for tool in macro.tools:
        if sighting := await load(clerk.context.locker, shelf(SIGHTINGS, caller) + tool, Sighting):
            seen[tool] = sighting
    catalog = await clerk.context.catalog_with(macro.tools, _requester(caller))
    return Saved(*pinned(macro, catalog, seen), time.time(), caller)


async def _decide(runtime: Runtime, proposal_id: str, state: State, action: str) -> None:
    clerk = await _clerk(runtime)
    changes = decision(await clerk.proposals.get(proposal_id), state)
    await clerk.context.locker.change(changes, relist=False, by=OPERATOR, action=action, proposal=proposal_id)


def _check_unused(library: Library, name: str) -> None:
    if users := library.users_of(name):
        raise MacroError(f"{name} is a step of {', '.join(users)}. Edit or remove that first.")


def _requester(caller: str) -> Requester:
    return Requester(ANONYMOUS if caller == ANONYMOUS.name else Caller(caller))


def _proposal_row(clerk: Clerk, proposal: Proposal) -> Json:
    return clerk.describe(proposal) | {
        "kind": "proposal",
        "caller": proposal.caller,
        "yaml": write_macro(proposal.macro),
    }


def _macro_row(runtime: Runtime, library: Library, name: str) -> Json:
    saved, rule = library.saved[name], library.rule(name)
    problem = _problem(runtime, saved)
    return {
        "id": name,
        "kind": "macro",
        "tool": f"{ORIGIN}:{name}",
        **outline(saved.macro),
        "status": "stale" if problem else "approved",
        "problem": problem,
        "callers": saved.macro.callers,
        "effect": rule.effect,
        "requires": sorted({*rule.requires, *rule.requires_grant}),
        "approved_at": moment(saved.approved_at),
        "definition": to_builtins(saved.macro),
        "yaml": write_macro(saved.macro),
    }


def _problem(runtime: Runtime, saved: Saved) -> str | None:
    """From the lists as they are remembered, so that no server is started."""
    catalog = runtime.directory.catalog(Caller(saved.caller))
    for number, step in enumerate(saved.macro.steps, 1):
        offer = catalog.offers.get(step.tool.partition(":")[0])
        if entry := catalog.tools.routes.get(step.tool):
            if change := staleness(step, saved.pins[step.tool], entry):
                return f"{step.title(number)}: {change}"
        elif offer and offer.shelf.entries:
            return f"{step.title(number)}: its tool has been removed"
    return saved.stale or None
