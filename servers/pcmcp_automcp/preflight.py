"""Everything that can be known of a run's remaining steps, checked before it takes any of them."""

from collections import Counter
from collections.abc import Sequence

from msgspec import structs

from pcmcp.builtin import Context
from pcmcp.catalog.entries import Entry
from pcmcp.errors import Refusal
from pcmcp.wire.requester import Requester
from pcmcp_automcp.library import Library, Saved, staleness
from pcmcp_automcp.model import MAX_NESTING, ORIGIN, OWN_PREFIX, Macro, Step, macro_called
from pcmcp_automcp.records import MACROS, amend
from pcmcp_automcp.runs import Run
from pcmcp_automcp.steps import Known, fault_in_part

_MAX_CALLS = 1000


class Preflight:
    """For one run. It goes on past a step that needs approval, so that the person can answer for them all at once."""

    def __init__(self, context: Context, library: Library, requester: Requester) -> None:
        self._context = context
        self._library = library
        self._requester = requester
        self._calls = 0
        self._promised: Counter[str] = Counter()

    async def holds(self, run: Run) -> list[Refusal]:
        """Raises any other refusal. Each has `step` among its details."""
        # A macro that has begun as a step checks its own remaining steps, when its turn comes.
        indexes = [index for index in run.remaining if not run.steps[index].run]
        saved = self._library.saved.get(run.macro.name) if run.is_saved else None
        holds = await self._walk(run.macro, saved, Known(run.args, run.values), indexes, depth=1)
        return list({hold.details["approval_id"]: hold for hold in reversed(holds)}.values())[::-1]

    async def _walk(
        self, macro: Macro, saved: Saved | None, known: Known, indexes: Sequence[int], depth: int
    ) -> list[Refusal]:
        calls = [(index, macro.steps[index]) for index in indexes if macro.steps[index].tool]
        self._calls += len(calls)
        if depth > MAX_NESTING or self._calls > _MAX_CALLS:
            raise Refusal("too_large", f"A run may nest macros {MAX_NESTING} deep, and make {_MAX_CALLS:,} calls.")
        for index, step in calls:  # first, so that nobody is asked to approve a step of a stale macro
            await self._check_pin(saved, step, index)
        holds = []
        for index, step in calls:
            try:
                holds += [of_step(hold, step, index) for hold in await self._check(step, known, depth)]
            except Refusal as refusal:
                await self._check_pin(saved, step, index)  # which explains it better
                raise of_step(refusal, step, index) from None
            await self._check_pin(saved, step, index)  # again, now that its server has been started and listed
        if saved and saved.stale and len(indexes) == len(macro.steps):
            await self._mark(saved, "")
        return holds

    async def _check(self, step: Step, known: Known, depth: int) -> list[Refusal]:
        if lost := [binding for binding in known.missing(step.templates) if binding.name in known.args]:
            raise Refusal("invalid_arguments", f"The arguments have nothing at {lost[0]}.")
        entry = await self._entry(step)
        if entry and entry.id.startswith(f"{ORIGIN}:{OWN_PREFIX}"):
            raise Refusal("invalid_arguments", "That tool cannot be a step. Name an approved macro itself.")
        schema = entry and entry.definition.get("inputSchema")
        args, unknown = known.arguments(step, schema)
        if unknown and (fault := fault_in_part(schema, args, unknown)):
            raise Refusal("invalid_arguments", f"Its arguments are invalid: {fault}.")
        try:
            await self._context.foresee(step.tool, args, self._requester, unknown, self._promised)
        except Refusal as refusal:
            if refusal.code != "approval_required":
                raise
            return [refusal]
        if inner := self._library.saved.get((entry and macro_called(entry.id)) or ""):
            given = {name: value for name, value in inner.macro.defaults.items() if name not in unknown} | args
            return await self._walk(inner.macro, inner, Known(given, {}), range(len(inner.macro.steps)), depth + 1)
        return []

    async def _check_pin(self, saved: Saved | None, step: Step, index: int) -> None:
        if not (saved and step.tool in saved.pins and (entry := await self._entry(step))):
            return
        if change := staleness(step, saved.pins[step.tool], entry):
            await self._mark(saved, reason := f"{step.title(index + 1)}: {change}")
            command = self._context.locker.command("macros", "approve", saved.macro.name)
            message = (
                f"The macro {saved.macro.name} is stale, so it did not run. {reason}. The person can run: {command}"
            )
            raise Refusal("quarantined", message, step=index + 1)

    async def _entry(self, step: Step) -> Entry | None:
        return (await self._context.catalog_with([step.tool], self._requester)).tools.routes.get(step.tool)

    async def _mark(self, saved: Saved, stale: str) -> None:
        def mark(now: Saved | None) -> Saved | None:
            return structs.replace(now, stale=stale) if now and now.approved_at == saved.approved_at else now

        await self._context.locker.change({MACROS + saved.macro.name: amend(Saved, mark)}, relist=False)


def of_step(refusal: Refusal, step: Step, index: int) -> Refusal:
    # A step's schema is not the macro's, and would mislead whoever corrects the call by it.
    details = {key: value for key, value in refusal.details.items() if key != "schema"}
    message = refusal.message.removesuffix(" Correct them to fit `schema`.")
    return Refusal(refusal.code, f"{step.title(index + 1)}: {message}", **details | {"step": index + 1})
