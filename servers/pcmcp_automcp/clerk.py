"""Answers an agent's calls. It sees only its own proposals and runs, and can approve nothing."""

import time
from collections.abc import Mapping
from typing import Any

import msgspec

from pcmcp.builtin import Context
from pcmcp.catalog.validation import compile_check
from pcmcp.errors import Refusal
from pcmcp.text import clipped, moment
from pcmcp.wire.jsonrpc import Json, encode
from pcmcp.wire.requester import Requester
from pcmcp_automcp.checking import check_name, macro_from
from pcmcp_automcp.engine import Engine, StepRequester
from pcmcp_automcp.library import Library, pinned
from pcmcp_automcp.model import ORIGIN, Macro, MacroError
from pcmcp_automcp.proposals import Proposal, Proposals
from pcmcp_automcp.recorder import Recorder
from pcmcp_automcp.runs import Run, Runs
from pcmcp_automcp.scout import Scout

_RUNS_SHOWN = 10
_HELD_SECONDS = 86400


class Clerk:
    def __init__(self, context: Context, recorder: Recorder) -> None:
        self.context = context
        self.library = Library({})
        self.proposals = Proposals(context.locker)
        self.runs = Runs(context.locker, context.gateway, context.gateways)
        self.scout = Scout(context, self.proposals)
        self._recorder = recorder

    async def reload(self) -> Library:
        self.library = await Library.load(self.context.locker)
        return self.library

    async def answer(self, name: str, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        reads = {"macro_list": self._list, "macro_propose": self._propose, "macro_runs": self._runs}
        try:
            if name in reads:
                return encode(await reads[name](args, requester)).decode()
            return await (self._run(args, requester) if name == "macro_run" else self._run_saved(name, args, requester))
        except MacroError as error:
            raise Refusal("invalid_arguments", str(error)) from None

    async def waiting(self, caller: str | None) -> list[Proposal]:
        """With whatever the latest calls show, less the routines that are macros already."""
        await self._recorder.flush()
        await self.scout.look(caller)
        approved = [saved.macro for saved in self.library.saved.values()]
        return [
            it
            for it in await self.proposals.waiting(caller)
            if not (it.evidence and any(one.tools == it.macro.tools and one.is_for(it.caller) for one in approved))
        ]

    def describe(self, proposal: Proposal) -> Json:
        evidence = msgspec.to_builtins(proposal.evidence) or {}
        times = {key: moment(evidence[key]) for key in ("first_seen", "last_seen") if evidence}
        return {
            "id": proposal.id,
            **outline(proposal.macro),
            "status": proposal.state,
            "source": "inferred" if evidence else "agent",
            "evidence": evidence | times,
            "definition": msgspec.to_builtins(proposal.macro),
            "command": self.context.locker.command("macros", "approve", proposal.id),
        }

    async def aclose(self) -> None:
        await self.scout.aclose()

    async def _list(self, _: Json, requester: Requester) -> Json:
        macros = [
            {"tool": f"{ORIGIN}:{name}", **outline(saved.macro), "status": "stale" if saved.stale else "approved"}
            for name, saved in (await self.reload()).saved.items()
            if saved.macro.is_for(requester.caller.name)
        ]
        return {"macros": macros, "proposals": list(map(self.describe, await self.waiting(requester.caller.name)))}

    async def _propose(self, args: Json, requester: Requester) -> Json:
        if not requester.caller.authenticated:
            raise Refusal("denied", "An anonymous caller cannot propose a macro. Connect with a token.")
        macro = macro_from(args["macro"])
        check_name(macro.name)
        macro, _ = pinned(macro, await self.context.catalog_with(macro.tools, requester), {})
        proposal = await self.proposals.offer(requester.caller.name, macro)
        if proposal.state == "rejected":
            raise Refusal("denied", "The person has rejected this macro. Do not propose it again.")
        return self.describe(proposal)

    async def _runs(self, args: Json, requester: Requester) -> Json:
        if "run" in args:
            run = await self._own_run(args["run"], requester)
            return run.report() | {"definition": msgspec.to_builtins(run.macro), "args": run.args}
        reports: list[Json] = []
        async for run in self.runs.newest_first(requester.caller.name):
            if len(reports) >= args.get("limit", _RUNS_SHOWN) or not requester.caller.authenticated:
                break
            reports.append(run.report(results=False))
        return {"runs": reports}

    async def _run(self, args: Json, requester: Requester) -> Json:
        if len(args.keys() & {"macro", "resume", "replay"}) != 1:
            raise MacroError("macro_run takes exactly one of `macro`, `resume` and `replay`.")
        if ("args" if "resume" in args else "stopped_step") in args:
            raise MacroError("`stopped_step` goes with `resume`, and `args` with `macro` or `replay`.")
        if "resume" in args:
            run = await self._own_run(args["resume"], requester)
            return await Engine(self.context, self.runs, run, requester).advance(self.library, args.get("stopped_step"))
        if "macro" in args:
            return await self._begin(macro_from(args["macro"]), args.get("args", {}), requester, is_saved=False)
        old = await self._own_run(args["replay"], requester)
        given = {name: value for name, value in old.args.items() if value is not None} | args.get("args", {})
        return await self._begin(old.macro, given, requester, is_saved=old.is_saved)

    async def _run_saved(self, name: str, args: Json, requester: Requester) -> Json:
        if not (saved := self.library.saved.get(name)):
            raise Refusal("tool_not_found", f"The macro {name} has just been removed.", candidates=[])
        if not (isinstance(requester, StepRequester) and requester.macro == name):
            return await self._begin(saved.macro, args, requester, is_saved=True)
        caller = requester.caller.name
        run = await self.runs.latest(caller, requester.run_id)
        run = run or Run.of(saved.macro, args, caller, is_saved=True, run_id=requester.run_id)
        return await Engine(self.context, self.runs, run, requester).advance(self.library, requester.choice)

    async def _begin(self, macro: Macro, args: Json, requester: Requester, *, is_saved: bool) -> Json:
        if fault := compile_check(macro.input_schema)(args):
            raise Refusal("invalid_arguments", f"The macro's `args` are invalid: {fault}.", schema=macro.input_schema)
        run = Run.of(macro, args, requester.caller.name, is_saved=is_saved)
        # An agent repeats a held call once it is approved, and must not thereby repeat the steps before the hold.
        last = await self.runs.latest(run.caller, run.call)
        if last and last.status == "held" and time.time() - last.began < _HELD_SECONDS:
            run = last
        return await Engine(self.context, self.runs, run, requester).advance(self.library)

    async def _own_run(self, run_id: str, requester: Requester) -> Run:
        if (run := await self.runs.latest(requester.caller.name, run_id)) and run.id == run_id:
            return run
        raise MacroError(f"This caller has no run {clipped(run_id, 60)!r}. List its runs with macro_runs.")


def outline(macro: Macro) -> Json:
    return {
        "name": macro.name,
        "description": macro.description,
        "parameters": list(macro.parameters),
        "steps": macro.tools,
    }
