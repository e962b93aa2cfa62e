"""Answers `ui_script` and `ui_plan`. Running is left to AutoMCP's engine, and the planner never asks for it."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pcmcp.builtin import Context
from pcmcp.config.fields import Field
from pcmcp.errors import PcmcpError, Refusal, RpcError
from pcmcp.text import clipped, counted
from pcmcp.wire.jsonrpc import Json, encode, plain
from pcmcp.wire.requester import Requester
from pcmcp_uimcp.apps import grounding
from pcmcp_uimcp.apps.compiling import Compiled, Setting, compile_script
from pcmcp_uimcp.apps.history import EarlierRun, History
from pcmcp_uimcp.apps.offering import Tool
from pcmcp_uimcp.apps.targets import DESKTOP

if TYPE_CHECKING:
    from pcmcp_llm.router import Router

ENGINE = "automcp:macro_run"
ROLE = "planner"

_DRAFTS = 2
_SHOWN_LENGTH = 4000


class Scripting:
    def __init__(
        self, context: Context, tools_of: Callable[[str], Sequence[Tool]], labels: Callable[[], Sequence[str]]
    ) -> None:
        self._context, self._tools_of, self._labels = context, tools_of, labels
        self._history = History(context.locker)

    async def run(self, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        setting = await self._setting(requester)
        compiled = _compiled(args["script"], setting, args)
        if faults := compiled.faults:
            message = f"Nothing ran, since the script has {counted(len(faults), 'error')}. Line {faults[0].line}: "
            raise Refusal("invalid_arguments", message + faults[0].message, errors=[each.as_json() for each in faults])
        macro = {
            "version": 1,
            "description": args.get("goal") or f"A script for {_target(args)}",
            "steps": compiled.steps,
        }
        if args.get("dry_run"):
            return encode({"valid": True, "macro": macro}).decode()
        if ENGINE not in setting.routes:
            message = "Scripts run on the built-in automcp, which is switched off here. Call the opcodes one by one."
            raise Refusal("child_unavailable", message)
        result = plain(await self._context.invoke(ENGINE, {"macro": macro}, requester))
        # Anonymous callers share one name, and so would see each other's scripts.
        with contextlib.suppress(ValueError, KeyError):  # a step has asked the host for input
            if (report := json.loads(_text(result)))["status"] == "done" and requester.caller.authenticated:
                run = EarlierRun(1, report["run"], _target(args), args.get("goal", ""), args["script"])
                await self._history.note(requester.caller.name, run)
        return result

    async def plan(self, args: Json, requester: Requester) -> str:
        known = await self._grounding(args, requester)
        why = "No planner model was configured when this gateway started."
        try:
            if self._context.llm:
                async with self._router(self._context.llm) as router:
                    if router.is_routed(ROLE):
                        return encode(await self._draft(router, known, args, requester)).decode()
        except PcmcpError as error:
            why = f"The planner model gave no plan. {error}"
        return encode({**known, "note": f"{why} Write the script from this, and give it to ui_script."}).decode()

    async def _draft(self, router: "Router", known: Json, args: Json, requester: Requester) -> Json:
        """A draft with errors is sent back once."""
        setting, asked = await self._setting(requester), known
        for _ in range(_DRAFTS):
            script = grounding.script_in(await router.text(ROLE, grounding.prompt(asked), system=grounding.SYSTEM))
            compiled = _compiled(script, setting, args, known.get("screen", ""))
            errors = [fault.as_json() for fault in compiled.faults]
            if not errors:
                return {"script": script, "valid": True, "note": "It has not run. Read it, then give it to ui_script."}
            asked = known | {"your_last_script": script, "its_errors": errors}
        note = "It has not run. Correct it from this, then give it to ui_script."
        return {"script": script, "valid": False, "errors": errors, **known, "note": note}

    async def _grounding(self, args: Json, requester: Requester) -> Json:
        known: Json = {"goal": args["goal"]}
        if "app" in args:
            tools = self._tools_of(args["app"])
            kind, screen = tools[0].app.scan.framework, args.get("screen", "")
            if kind != "cli_argparse" and not screen:
                known |= await self._look(f"uimcp:{tools[0].app.name}_screen", {}, requester)
                screen = known.get("shown", "").partition(":\n")[0].removeprefix("At ")
            known |= ({"screen": screen} if screen else {}) | grounding.elements_for(tools, args["goal"], screen)
        else:
            window = {"window": args["window"]} if args.get("window") else {}
            known |= await self._look(f"{DESKTOP}:dump_visible", window, requester)
        known["language"] = grounding.language(kind if "app" in args else "window")
        if found := await self._history.most_similar(requester.caller.name, _target(args), args["goal"]):
            run, similarity = found
            known["earlier_run"] = {"run": run.run, "goal": run.goal, "script": run.script}
            known["earlier_run"]["similarity"] = round(similarity, 2)
        return known

    async def _look(self, tool: str, args: Json, requester: Requester) -> Json:
        """A read, through the gate. An app can be planned for without it, but a window has no other catalog."""
        try:
            result = plain(await self._context.invoke(tool, args, requester))
        except (Refusal, RpcError) as error:
            if tool.startswith(DESKTOP):
                raise
            return {"not_shown": error.message}
        if result.get("isError") and tool.startswith(DESKTOP):
            raise Refusal("child_unavailable", f"The window could not be read. {_text(result)}")
        return {"not_shown" if result.get("isError") else "shown": clipped(_text(result), _SHOWN_LENGTH)}

    async def _setting(self, requester: Requester) -> Setting:
        return Setting(self._tools_of, (await self._context.catalog(requester)).tools.routes, self._labels())

    def _router(self, section: Field) -> "Router":
        from pcmcp_llm.router import Router
        from pcmcp_llm.secrecy import Secrecy
        from pcmcp_llm.settings import settings_in

        locker = self._context.locker
        secrecy = Secrecy(lambda text: locker.unseal(text, "model provider"), locker.scrub)
        return Router(settings_in(section, self._context.config_path, os.environ), secrecy)


def _compiled(script: str, setting: Setting, args: Json, screen: str = "") -> Compiled:
    return compile_script(script, setting, app=args.get("app"), window=args.get("window"), screen=screen)


def _target(args: Json) -> str:
    return args.get("app", "").lower() or "a desktop window"


def _text(result: Json) -> str:
    return "\n".join(block.get("text", "") for block in result.get("content", ()))
