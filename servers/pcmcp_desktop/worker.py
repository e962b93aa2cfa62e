"""The process that talks to the desktop, where an application can hang it or lie to it."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import Struct

from pcmcp import tasks
from pcmcp.wire.jobs import serve_jobs
from pcmcp.wire.jsonrpc import Json, encode
from pcmcp_desktop import acting, canvas, menus, processes, questions, reading, windows
from pcmcp_desktop.backend import Backend, open_backend
from pcmcp_desktop.model import DesktopError, Window
from pcmcp_desktop.pace import Pace, attempts
from pcmcp_desktop.seat import Memory, Seat

Tool = Callable[..., Awaitable[Json | str]]

_LOOKING: tuple[Tool, ...] = (
    *(reading.list_windows, reading.dump_visible, reading.read_text, reading.wait_for),
    canvas.computer_screenshot,
)
_ACTING: tuple[Tool, ...] = (
    *(acting.click_button, acting.type_into, acting.set_checkbox, acting.focus_window),
    *(menus.select_menu_item, menus.select_dropdown),
    *(canvas.computer_click, canvas.computer_type, canvas.computer_key, processes.computer_launch),
)
_BUSY_SECONDS = 3
_NOT_READY = ("disabled", "not_found")  # neither follows a press, so trying again cannot act twice
_SECOND_LOOK_SECONDS = 0.2
_TOOLS = {tool.__name__: tool for tool in (*_LOOKING, *_ACTING)}


class Order(Struct):
    tool: str
    args: dict[str, Any]
    in_one_window: bool
    caller: str
    excluded: list[str]
    labels: list[str]
    host: int
    """The process that started the gateway."""


class Jobs:
    def __init__(self, pace: Pace) -> None:
        self._backend: Backend | None = None
        self._connecting = asyncio.Lock()
        self._memory = Memory(pace)
        self._lineages: dict[int, set[int]] = {}

    async def complete(self, order: Order) -> Json:
        """What the gate must see of a call. Nobody has allowed it yet, so this changes and explains nothing."""
        found: Json = {}
        with contextlib.suppress(DesktopError):
            seat = await self._seat(order)
            async for _ in attempts(_BUSY_SECONDS):  # when it is done, it may have another title or a dialog
                if (window := await _meant(seat, order)).trouble != "not responding":
                    break
            found["window"] = window.name
            if order.tool == "click_button" and window.dialog:
                label, tree = order.args.get("label", ""), await seat.read(window)
                if question := questions.confirmed_by(label, window, tree, order.labels):
                    found["confirms"] = question
        return found

    async def call(self, order: Order) -> Json:
        tool = _TOOLS[order.tool]
        try:
            answer = await (self._run if tool in _LOOKING else self._act)(tool, order)
        except DesktopError as error:
            if error.code == "no_desktop":
                await self.aclose()  # the next call connects afresh
            return {"content": [{"type": "text", "text": encode(error.body).decode()}], "isError": True}
        return {"content": [{"type": "text", "text": answer}]} if isinstance(answer, str) else answer

    async def aclose(self) -> None:
        backend, self._backend = self._backend, None
        if backend:
            await backend.aclose()

    async def _act(self, tool: Tool, order: Order) -> Json | str:
        """A macro's next step comes sooner than a person's would, so a control that is not ready gets a moment."""
        pace = self._memory.pace
        async with pace.turn:
            await asyncio.sleep(pace.admit())
            while True:
                patience = pace.reaction_left
                try:
                    answer = await self._run(tool, order)
                except DesktopError as error:
                    if not (patience and error.code in _NOT_READY):
                        raise
                    await asyncio.sleep(min(pace.reaction_left, _SECOND_LOOK_SECONDS))
                else:
                    pace.note_action()
                    return answer

    async def _run(self, tool: Tool, order: Order) -> Json | str:
        seat = await self._seat(order)
        if not order.in_one_window:
            return await tool(seat, **order.args)
        window = await _meant(seat, order)
        if window.name != order.args.get("window"):
            raise windows.refusal("window_changed", "The windows changed while the call was being checked.", [window])
        seat.note_use(window)
        return await tool(seat, **order.args | {"window": window})

    async def _seat(self, order: Order) -> Seat:
        await self._memory.pace.settled()
        async with self._connecting:
            self._backend = self._backend or await open_backend()
        if order.host not in self._lineages:
            self._lineages[order.host] = processes.lineage(order.host)
        return Seat(self._backend, self._memory, order.caller, order.excluded, self._lineages[order.host], order.labels)


async def _meant(seat: Seat, order: Order) -> Window:
    await seat.look()
    wanted = order.args.get("window") or order.args.get("title")
    if order.tool == "computer_click" and not wanted:
        return await canvas.window_at(seat, order.args["x"], order.args["y"])
    return seat.choose(wanted)


async def main() -> None:
    jobs = Jobs(Pace())
    try:
        await serve_jobs({"complete": jobs.complete, "call": jobs.call}, DesktopError)
    finally:
        await jobs.aclose()


if __name__ == "__main__":
    tasks.run(main())
