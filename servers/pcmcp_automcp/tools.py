"""The `automcp` child's tools. The rest is imported once there is a macro, or a call."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pcmcp.builtin import Builtin, Context, define_tool
from pcmcp.gate.call import Witnessed
from pcmcp.text import counted
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Requester

if TYPE_CHECKING:
    from pcmcp_automcp.clerk import Clerk
    from pcmcp_automcp.recorder import Recorder

_TEXT = {"type": "string", "minLength": 1}
_MACRO = {
    "type": "object",
    "description": "{name, description, parameters: {NAME: schema}, steps: [{id, tool, args}]}. "
    "A string in args may hold {{NAME}}, or {{id.key}} from an earlier step's result.",
}
_OWN_TOOLS = (
    define_tool("macro_list", "List macros, and proposals to automate repeated routines.", {}, readOnlyHint=True),
    define_tool(
        "macro_propose",
        "Propose a macro: several tool calls as one tool. It becomes a tool once the person approves it.",
        {"macro": _MACRO},
        "macro",
        readOnlyHint=True,
    ),
    define_tool(
        "macro_run",
        "Run several tool calls as an unsaved `macro`, `resume` a stopped run by its id, or `replay` one anew.",
        {
            "macro": _MACRO,
            "args": {"type": "object"},
            "resume": _TEXT,
            "replay": _TEXT,
            "stopped_step": {"enum": ["repeat", "skip"]},
        },
        readOnlyHint=False,
    ),
    define_tool(
        "macro_runs",
        "List your macro runs, newest first, or show one in full.",
        {"run": _TEXT, "limit": {"type": "integer", "minimum": 1}},
        readOnlyHint=True,
    ),
)

_HOUSEKEEPING = (
    "automcp:macro_",
    "vault:",
    "uimcp:mcp_optimize",
    "uimcp:result_page",
    "uimcp:ui_apps",
    "uimcp:ui_plan",
    "autowebmcp:webmcp_",
)
# The traces are searched whenever somebody asks for proposals, and otherwise only so that none expire unread.
_TURNS_BETWEEN_LOOKS = 2500


class AutoMcp(Builtin):
    tools: tuple[Json, ...] = _OWN_TOOLS

    def __init__(self, context: Context) -> None:
        self._context = context
        self._turns: dict[str, int] = {}

    @cached_property
    def recorder(self) -> "Recorder":
        from pcmcp_automcp.recorder import Recorder

        return Recorder(self._context.locker, self._count_turns)

    @cached_property
    def clerk(self) -> "Clerk":
        from pcmcp_automcp.clerk import Clerk

        return Clerk(self._context, self.recorder)

    def witness(self, call: Witnessed) -> None:
        is_housekeeping = call.tool.startswith(_HOUSEKEEPING) or call.tool.endswith(":tools_find")
        # Anonymous callers share one name, and so would see each other's calls.
        if call.caller.authenticated and not (call.nested or is_housekeeping):
            self.recorder.note(call)

    async def reload(self) -> None:
        if "clerk" not in vars(self) and not await self._context.locker.keys("macro/"):
            return
        library = await self.clerk.reload()
        tools = (*_OWN_TOOLS, *map(library.definition, library.saved))
        rules = {name: library.rule(name) for name in library.saved}
        if (tools, rules) != (self.tools, self.rules):
            self.tools, self.rules = tools, rules

    async def invoke(self, name: str, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        return await self.clerk.answer(name, args, requester)

    async def reminder(self) -> str | None:
        from pcmcp_automcp.proposals import Proposals

        locker = self._context.locker
        if not (waiting := await Proposals(locker).waiting(None)):
            return None
        return f"{counted(len(waiting), 'proposed macro')} waiting. Run: {locker.command('macros', 'list')}"

    async def aclose(self) -> None:
        for part in ("recorder", "clerk"):
            if part in vars(self):
                await getattr(self, part).aclose()

    def _count_turns(self, caller: str, turns: int) -> None:
        self._turns[caller] = self._turns.get(caller, 0) + turns
        if self._turns[caller] >= _TURNS_BETWEEN_LOOKS:
            del self._turns[caller]
            self.clerk.scout.look_later(caller)
