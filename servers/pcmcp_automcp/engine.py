"""Runs a macro. Each step is on record as begun before it is called, so after a crash it is known to be in doubt."""

import asyncio
import contextlib
from typing import Literal

from pcmcp.builtin import Context
from pcmcp.catalog.entries import Entry
from pcmcp.errors import PcmcpError, Refusal, RpcError
from pcmcp.text import clipped
from pcmcp.wire import jsonrpc
from pcmcp.wire.jsonrpc import Json, Result
from pcmcp.wire.requester import Requester
from pcmcp_automcp.library import Library
from pcmcp_automcp.model import MacroError, Step, macro_called
from pcmcp_automcp.preflight import Preflight, of_step
from pcmcp_automcp.results import part_of, text_of
from pcmcp_automcp.runs import Progress, Run, Runs, StepStatus, new_id
from pcmcp_automcp.steps import Known, wanted_from

Choice = Literal["repeat", "skip"]

_RESULT_LENGTH = 2_000
_LAST_RESULT_LENGTH = 50_000
_MEDIA = ("image", "audio", "resource_link")


class StepRequester(Requester):
    """The run's own requester, as a step sees it."""

    takes_rounds = False

    def __init__(self, outer: Requester, tool: str, run: Run, choice: Choice | None) -> None:
        super().__init__(outer.caller, outer.host)
        self.sole, self.era, self.capabilities = outer.sole, outer.era, outer.capabilities
        self.client_info, self.log_level = outer.client_info, outer.log_level
        self._outer, self._done, self._total, self._heard = outer, run.next, len(run.steps), 0
        self.macro, self.run_id, self.choice = macro_called(tool), run.steps[run.next].run, choice
        """If the step is a macro: the run that it is to begin or go on with, and how."""

    def progress(self, params: Json) -> None:
        """A step's own count becomes ever smaller parts of that step, since the run's must only rise."""
        self._heard += 1
        done = self._done + self._heard / (self._heard + 10)
        self._outer.progress({"progress": done, "total": self._total, "message": str(params.get("message", ""))})

    def tell(self, method: str, params: Json) -> None:
        self._outer.tell(method, params)

    async def ask(self, method: str, params: Json) -> Result:
        return await self._outer.ask(method, params)


class _Fault(Exception):
    """Why one try of a step gave no good result."""

    def __init__(self, status: StepStatus, message: str, refusal: Refusal | None = None) -> None:
        super().__init__(message if message.endswith(".") else f"{message}.")
        self.status = status
        self.refusal = refusal
        """The gate's, which no policy overrides."""


class Engine:
    """For one stretch of one run: from its start, or from where it stopped."""

    def __init__(self, context: Context, runs: Runs, run: Run, requester: Requester) -> None:
        self._context = context
        self._runs = runs
        self._run = run
        self._requester = requester
        self._media: list[Json] = []

    async def advance(self, library: Library, choice: Choice | None = None) -> Json:
        """The run's report, as a tool result. If the gate stopped it, the report is raised as that Refusal."""
        run = self._run
        if run.id in self._runs.active or (run.revision and run.status == "running"):
            raise Refusal("denied", f"The run {run.id} is still going. Wait, then see it with macro_runs.")
        self._runs.active.add(run.id)
        try:
            if run.status != "done":
                await self._proceed(library, choice)
        finally:
            self._runs.active.discard(run.id)
        answer = {"content": [{"type": "text", "text": jsonrpc.encode(run.report()).decode()}, *self._media]}
        return answer if run.status == "done" else answer | {"isError": True}

    async def _proceed(self, library: Library, choice: Choice | None) -> None:
        run = self._run
        if choice == "skip" and not run.stopped_step.run:
            if run.stopped_step.status == "pending":
                raise MacroError(f"The run {run.id} stopped between steps, so there is none to skip. Just resume it.")
            run.stopped_step.status, choice = "skipped", None
        if choice is None and await self._is_in_doubt():
            return await self._stop(_Fault("unknown", "it may or may not have taken effect"), run.next)
        if holds := await Preflight(self._context, library, self._requester).holds(run):
            return await self._hold(holds)
        run.status, run.problem = "running", {}
        try:
            await self._take_steps(choice)
        finally:
            if run.status == "running":
                run.interrupt()
                with contextlib.suppress(Refusal, PcmcpError):  # unsaved, it still reads as interrupted
                    await self._runs.save(run)

    async def _take_steps(self, choice: Choice | None) -> None:
        run, steps = self._run, self._run.macro.steps
        for index in run.remaining[1:]:
            run.steps[index] = Progress()  # whatever was foreseen of it no longer holds
        for index in run.remaining:
            run.next = index
            if doomed := self._doomed_step():
                return await self._stop(*doomed)
            step = steps[run.next]
            self._tell(f"{step.title(run.next + 1)} of {len(steps)}")
            try:
                await self._take(step, choice)
            except _Fault as fault:
                if fault.status != "failed" or fault.refusal or step.on_error == "stop":
                    return await self._stop(fault, run.next)
                run.steps[run.next].status, run.steps[run.next].error = "failed", str(fault)
            choice = None
        run.status, run.next = "done", len(steps)
        await self._runs.save(run)
        self._tell("Done")

    async def _take(self, step: Step, choice: Choice | None) -> None:
        run, progress = self._run, self._run.steps[self._run.next]
        if lost := Known(run.args, run.values).missing(step.templates):
            raise _Fault("failed", f"nothing was found for {lost[0]}")
        entry = await self._entry(step)
        for tries_left in range(step.retries, -1, -1):
            if entry and macro_called(entry.id):
                progress.run = progress.run or new_id()
            progress.status, progress.error = "running", ""
            await self._runs.save(run)  # and with it, the outcome of the step before
            try:
                await (self._call(step, entry, choice) if step.tool else asyncio.sleep(step.wait or 0))
                break
            except _Fault as fault:
                if not tries_left or fault.status != "failed" or fault.refusal or not self._is_repeatable(step, entry):
                    raise
            await asyncio.sleep(step.retry_delay)
        progress.status = "done"

    async def _call(self, step: Step, entry: Entry | None, choice: Choice | None) -> None:
        run = self._run
        known = Known(run.args, run.values)
        args, _ = known.arguments(step, entry and entry.definition.get("inputSchema"))
        requester = StepRequester(self._requester, entry.id if entry else step.tool, run, choice)
        try:
            answer = await self._context.invoke(step.tool, args, requester, run.id)
        except RpcError as error:
            raise _Fault("failed", clipped(error.message, _RESULT_LENGTH)) from None
        except Refusal as refusal:
            raise self._fault_for(refusal, step, entry) from None
        result = jsonrpc.plain(answer)
        if result.get("isError") is True and entry and entry.profile.composite:
            is_unknown = part_of(result, ("error",)) == "outcome_unknown"
            raise _Fault("unknown" if is_unknown else "failed", str(part_of(result, ("cause",)) or text_of(result)))
        if result.get("isError") is True:
            raise _Fault("failed", clipped(text_of(result), _RESULT_LENGTH))
        self._keep(step, result)
        try:
            known.check(step, result)
        except MacroError as error:
            run.steps[run.next].run = ""  # a macro's finished run would only give the same answer again
            raise _Fault("failed", str(error)) from None

    def _keep(self, step: Step, result: Json) -> None:
        run = self._run
        is_last = not any(later.tool for later in run.macro.steps[run.next + 1 :])
        run.steps[run.next].result = clipped(text_of(result), _LAST_RESULT_LENGTH if is_last else _RESULT_LENGTH)
        if step.id:
            run.values |= wanted_from(run.macro, step, result)
        if is_last and isinstance(content := result.get("content"), list):
            self._media = [block for block in content if isinstance(block, dict) and block.get("type") in _MEDIA]

    def _fault_for(self, refusal: Refusal, step: Step, entry: Entry | None) -> _Fault:
        if refusal.code == "approval_required":
            return _Fault("held", refusal.message, refusal)
        is_doubtful = refusal.admitted and not self._run.steps[self._run.next].run and not self._reads(step, entry)
        is_childs = refusal.code in ("timeout", "child_unavailable", "too_large")
        return _Fault("unknown" if is_doubtful else "failed", refusal.message, None if is_childs else refusal)

    def _doomed_step(self) -> tuple[_Fault, int] | None:
        """A later step that needs what an earlier one did not give: no reason to take those between."""
        run, steps = self._run, self._run.macro.steps
        behind, known = {step.id for step in steps[: run.next] if step.id}, Known(run.args, run.values)
        for index in run.remaining if behind else ():
            lost = [binding for binding in known.missing(steps[index].templates) if binding.name in behind]
            if lost and steps[index].on_error == "stop":
                return _Fault("failed", f"nothing was found for {lost[0]}"), index
        return None

    async def _is_in_doubt(self) -> bool:
        """Whether going on could do something a second time. A macro answers that for itself."""
        step, progress = self._run.macro.steps[self._run.next], self._run.steps[self._run.next]
        if progress.status != "unknown" or progress.run or not step.tool:
            return False
        return not self._reads(step, await self._entry(step))

    def _reads(self, step: Step, entry: Entry | None) -> bool:
        args, _ = Known(self._run.args, self._run.values).arguments(step, entry and entry.definition.get("inputSchema"))
        return entry is not None and entry.profile.effect_of(args) == "read"

    def _is_repeatable(self, step: Step, entry: Entry | None) -> bool:
        hints = entry and entry.definition.get("annotations")
        return self._reads(step, entry) or (isinstance(hints, dict) and hints.get("idempotentHint") is True)

    async def _entry(self, step: Step) -> Entry | None:
        if not step.tool:
            return None
        return (await self._context.catalog_with([step.tool], self._requester)).tools.routes.get(step.tool)

    async def _stop(self, fault: _Fault, index: int) -> None:
        run, step = self._run, self._run.macro.steps[index]
        run.steps[index].status, run.steps[index].error = fault.status, str(fault)
        if fault.refusal and fault.status == "held":
            return await self._hold([of_step(fault.refusal, step, index)])
        cause, resume = f"{step.title(index + 1)}: {fault}", f'macro_run with {{"resume": "{run.id}"'
        if fault.status == "unknown":
            code = "outcome_unknown"
            advice = f'Find out which. Then call {resume}, "stopped_step": "skip"}} if it did, or "repeat" if not.'
        else:
            code, advice = "step_failed", f"To go on without repeating the steps that are done, call {resume}}}."
        code = fault.refusal.code if fault.refusal else code
        run.status = "interrupted" if fault.status == "unknown" else "failed"
        run.problem = {"error": code, "message": f"{cause} {advice}", "step": index + 1, "cause": cause}
        await self._runs.save(run)
        if fault.refusal:
            raise self._as_refusal(fault.refusal)

    async def _hold(self, holds: list[Refusal]) -> None:
        run, first = self._run, holds[0]
        for hold in holds:
            if (progress := run.steps[hold.details["step"] - 1]).status != "unknown":
                progress.status = "held"
        run.status = "held"
        run.problem = first.body() | {"message": "\n".join(hold.message for hold in holds)}
        await self._runs.save(run)
        raise self._as_refusal(first)

    def _as_refusal(self, cause: Refusal) -> Refusal:
        details = self._run.report()
        del details["error"]
        return Refusal(cause.code, details.pop("message"), **details)

    def _tell(self, message: str) -> None:
        self._requester.progress({"progress": self._run.next, "total": len(self._run.steps), "message": message})
