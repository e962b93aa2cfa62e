"""Answers the calls of the `ui_*` tools and of every app's."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcmcp_apps.driving.argv import argv_for
from pcmcp_apps.driving.orders import ADB_VARIABLES, Act, AndroidAct, Outcome, Run, WebAct
from pcmcp_apps.model import AppError
from pcmcp_net.messages import Reach

from pcmcp.builtin import Context
from pcmcp.children.inline import text_result
from pcmcp.children.worker import Worker
from pcmcp.errors import Refusal, RpcError
from pcmcp.gate.toggles import ALLOW_PRIVATE
from pcmcp.wire.jsonrpc import Json, encode
from pcmcp.wire.requester import Requester
from pcmcp_uimcp.apps import opcodes
from pcmcp_uimcp.apps.library import App, Library
from pcmcp_uimcp.apps.lookup import resolve
from pcmcp_uimcp.apps.offering import PRESSED, Tool, tools_of

if TYPE_CHECKING:
    from pcmcp_uimcp.apps.scripting import Scripting

_LISTED_OPCODES = 400


class Clerk:
    def __init__(self, context: Context, destructive_labels: Callable[[], Sequence[str]]) -> None:
        self.library = Library(context.locker)
        self.tools: dict[str, Tool] = {}
        self._context = context
        self._labels = destructive_labels

    async def reload(self) -> bool:
        if has_changed := await self.library.reload():
            self.tools = {tool.name: tool for app in self.library.apps.values() for tool in tools_of(app)}
        return has_changed

    def tools_of(self, name: str) -> list[Tool]:
        app = self.library.require(name)
        return [tool for tool in self.tools.values() if tool.app is app]

    def unwrap(self, name: str, args: Json) -> tuple[str, Json] | None:
        opcode = opcodes.Opcode.of(name)
        if opcode is None or opcode.app not in self.library.apps:
            return None
        if self._context.locker.holds_secret(name):  # a refusal would quote it
            raise Refusal("denied", "The opcode holds a secret. Leave it out, or send its ${secret:NAME}.")
        match = resolve(self.tools_of(opcode.app), opcode.element, labels=self._labels())
        return match.tool.name, opcodes.bound(match, opcode.arguments(), args)

    def complete(self, name: str, args: Json) -> Json:
        """Shows the gate where a command's relative paths start, and the whole of the label that is to be pressed."""
        element = self.tools[name].element if name in self.tools else None
        if element and element.command:
            try:
                argv_for(element.command, args)  # so that nobody is asked to approve what cannot run
                return args | {"cwd": str(Path(args.get("cwd", "")).expanduser().absolute())}
            except (AppError, RuntimeError, OSError) as error:
                raise Refusal("invalid_arguments", str(error), schema=self.tools[name].schema) from None
        if element and element.kind in PRESSED:
            label, given = element.label_with(args) or element.title, args.get("label", "")
            is_whole = given == label or given.startswith(f"{label}; ")
            return args | {"label": given if is_whole else "; ".join(filter(None, (label, given)))}
        return args

    async def answer(self, name: str, args: Json, requester: Requester) -> Mapping[str, Any] | str:
        try:
            if name in ("ui_script", "ui_plan"):
                if "app" in args and "window" in args:
                    raise AppError("Give `app` or `window`, not both. A script can switch with lines of its own.")
                return await (self._scripting.run if name == "ui_script" else self._scripting.plan)(args, requester)
            if name == "ui_apps":
                return await self._catalog(args, requester)
        except AppError as error:
            raise Refusal("invalid_arguments", str(error)) from None
        try:
            outcome = await self._drive(self.tools[name], args, requester)
        except (AppError, RpcError) as error:
            outcome = Outcome(str(error), has_failed=True)
        return text_result(outcome.text) | ({"isError": True} if outcome.has_failed else {})

    async def aclose(self) -> None:
        if "_worker" in vars(self):
            await self._worker.aclose()

    @cached_property
    def _worker(self) -> Worker:
        return self._context.worker("pcmcp_uimcp.apps.worker", "CHROME_PATH", *ADB_VARIABLES)

    @cached_property
    def _scripting(self) -> "Scripting":
        from pcmcp_uimcp.apps.scripting import Scripting

        return Scripting(self._context, self.tools_of, self._labels)

    async def _catalog(self, args: Json, requester: Requester) -> str:
        if "app" not in args:
            apps = self.library.apps.values()
            return "\n".join(f"{app.name}: {app.scan.framework}, {len(app.scan.elements)} elements" for app in apps)
        offered = (await self._context.catalog(requester)).tools.routes
        tools = [tool for tool in self.tools_of(args["app"]) if f"uimcp:{tool.name}" in offered]
        if "element" in args:
            return encode(resolve(tools, args["element"]).tool.definition).decode()
        lines = [opcodes.entry(tool, in_full=len(tools) == 1) for tool in tools[:_LISTED_OPCODES]]
        more = (
            f"and {len(tools) - _LISTED_OPCODES:,} more, which tools_find searches" if tools[_LISTED_OPCODES:] else ""
        )
        return "\n".join(filter(None, [*lines, more]))

    async def _drive(self, tool: Tool, args: Json, requester: Requester) -> Outcome:
        app, order = tool.app, Act(tool.action, args, tool.element, tuple(self._labels()))
        job: tuple[str, Run | WebAct | AndroidAct]
        if tool.element and tool.element.command:
            env = await self._context.locker.unseal(app.env, f"the environment of {app.name}")
            job = "run", Run(tool.element.command, str(app.python), args, env)
        elif app.scan.framework == "android_xml":
            job = "android", AndroidAct(order, app.package, app.device)
        else:
            job = "web", await self._in_browser(app, order, requester)
        return (await self._worker.run(job[0], job[1], Outcome)).scrubbed

    async def _in_browser(self, app: App, act: Act, requester: Requester) -> WebAct:
        """Each caller has a tab of its own, so that none acts under another's login."""
        locker = self._context.locker
        if app.url is None:
            command = locker.command("app", "add", app.path, "--name", app.name, "--url", "URL")
            raise AppError(f"It is not known where {app.name} runs. The person can run: {command}")
        origins = frozenset({"/".join(app.url.split("/")[:3]), *app.private_origins})
        reach = Reach(origins, await locker.is_loosened(ALLOW_PRIVATE), await locker.console_ports())
        session = hashlib.sha256(encode([app.name, app.url, requester.caller.name])).hexdigest()
        return WebAct(act, app.url, session, reach, locker.holds_secret(act.args))
