"""The `desktop_a11y` child's tools. All of the work is done in its worker, which starts at the first call."""

import contextlib
import os
from functools import cached_property

from pcmcp.builtin import Builtin, Context, define_tool
from pcmcp.children.worker import Worker
from pcmcp.errors import Refusal, RpcError
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Requester

# How the applications that it launches find the desktop and fit in with it.
_VARIABLES = (
    *("PCMCP_DESKTOP_BACKEND", "DESKTOP_SESSION", "GDK_BACKEND", "GDK_SCALE", "GSK_RENDERER", "GSETTINGS_BACKEND"),
    *("GTK_MODULES", "GTK_THEME", "GTK_USE_PORTAL", "QT_QPA_PLATFORM", "QT_QPA_PLATFORMTHEME", "QT_SCALE_FACTOR"),
)
_LABEL = {"type": "string", "maxLength": 500}
_FLAG = {"type": "boolean"}
_REF = {"type": "string", "maxLength": 16, "description": "From a dump, as in #k3f9"}
_READ_BACK = {**_FLAG, "description": "false: return at once, without the changes"}
_COORDINATE = {"type": "integer", "minimum": 0, "maximum": 32767}


def _number(most: int) -> Json:
    return {"type": "integer", "minimum": 1, "maximum": most}


def _tool(name: str, description: str, properties: Json, *required: str, reads: bool = False) -> Json:
    window = {**_LABEL, "description": "Title or application"}
    return define_tool(name, description, {**properties, "window": window}, *required, readOnlyHint=reads)


_TOOLS = (
    _tool("list_windows", "List the open windows of desktop applications.", {}, reads=True),
    _tool(
        "dump_visible",
        "Show the controls and text of a desktop window, by default the active one. `within` (a label or #ref) "
        "narrows it to one part, or lists a closed menu. `first_row` and `rows` page through a table.",
        {
            "within": _LABEL,
            "role": _LABEL,
            "first_row": _number(10**9),
            "rows": _number(200),
            "max_nodes": _number(2500),
        },
        reads=True,
    ),
    _tool(
        "read_text",
        "Read the whole text of a field, or of a desktop window.",
        {"field": _LABEL, "ref": _REF, "page": _number(1000)},
        reads=True,
    ),
    _tool(
        "wait_for",
        "Wait until a desktop window, a control with this label, or some text appears, or is `gone`.",
        {
            "label": _LABEL,
            "role": _LABEL,
            "text": _LABEL,
            "gone": _FLAG,
            "timeout": {"type": "number", "minimum": 0, "maximum": 60, "description": "Seconds. Default 10."},
        },
        reads=True,
    ),
    _tool(
        "click_button",
        "Click a button, tab, link or table cell of a desktop application by its label, and report what changed.",
        {
            "label": _LABEL,
            "role": _LABEL,
            "ref": _REF,
            "double": _FLAG,
            "read_back": _READ_BACK,
            "confirms": {"type": "string", "description": "Leave out: the gateway fills it in"},
        },
    ),
    _tool(
        "type_into",
        "Replace the text of a desktop application's field, or `append` to it. Leave `field` out for one with no "
        "label. `keystrokes` is for fields that react only to real typing.",
        {
            "field": _LABEL,
            "text": {"type": "string", "maxLength": 1_000_000},
            "ref": _REF,
            "append": _FLAG,
            "keystrokes": _FLAG,
        },
        "text",
    ),
    _tool(
        "select_menu_item",
        'Choose from a desktop application\'s menu, as in ["File", "Save As"].',
        {
            "path": {"anyOf": [{"type": "array", "items": _LABEL, "minItems": 1, "maxItems": 10}, _LABEL]},
            "read_back": _READ_BACK,
        },
        "path",
    ),
    _tool(
        "set_checkbox",
        "Check (the default) or uncheck a checkbox, switch or radio button of a desktop application.",
        {"label": _LABEL, "checked": _FLAG, "ref": _REF},
    ),
    _tool(
        "select_dropdown",
        "Choose an option in a dropdown of a desktop application.",
        {"label": _LABEL, "option": _LABEL, "ref": _REF},
        "option",
    ),
    _tool("focus_window", "Bring a desktop window to the front.", {"title": _LABEL}),
    _tool("computer_screenshot", "Take a picture of the screen or a window, for what has no labels.", {}, reads=True),
    _tool(
        "computer_click",
        "Click the mouse at screen coordinates, where there is no label to click.",
        {"x": _COORDINATE, "y": _COORDINATE, "button": {"enum": ["left", "middle", "right"]}, "count": _number(3)},
        "x",
        "y",
    ),
    _tool("computer_type", "Type on the keyboard, where there is no field.", {"text": {"type": "string"}}, "text"),
    _tool("computer_key", "Press a key on the keyboard, as in enter or ctrl+s.", {"key": _LABEL}, "key"),
    define_tool(
        "computer_launch",
        "Start a desktop application: the program, then each argument. No shell is used.",
        {"argv": {"type": "array", "items": {"type": "string", "maxLength": 4096}, "minItems": 1, "maxItems": 100}},
        "argv",
        readOnlyHint=False,
    ),
)
_NAMES = frozenset(tool["name"] for tool in _TOOLS)


class Desktop(Builtin):
    tools = _TOOLS

    def __init__(self, context: Context) -> None:
        self._context = context

    @cached_property
    def _worker(self) -> Worker:
        return self._context.worker("pcmcp_desktop.worker", *_VARIABLES)

    def unwrap(self, name: str, args: Json) -> tuple[str, Json] | None:
        if name not in _NAMES:
            return None
        from pcmcp_desktop.spellings import respelt

        return (name, right) if (right := respelt(name, args)) != args else None

    async def complete(self, name: str, args: Json, requester: Requester) -> Json:
        """Adds the window's full name, and what a dialog's button agrees to. The worker acts on nothing else."""
        _, args = self.unwrap(name, args) or (name, args)  # again, since the gateway may have repaired them
        args = {key: value for key, value in args.items() if key != "confirms"}
        if _in_one_window(name, args):
            with contextlib.suppress(Refusal, RpcError):
                return args | (await self._worker.run("complete", self._order(name, args, requester), Json)).scrubbed
        return args

    async def invoke(self, name: str, args: Json, requester: Requester) -> Json:
        return (await self._worker.run("call", self._order(name, args, requester), Json)).scrubbed

    async def aclose(self) -> None:
        if "_worker" in vars(self):
            await self._worker.aclose()

    def _order(self, name: str, args: Json, requester: Requester) -> Json:
        return {
            "tool": name,
            "args": args,
            "in_one_window": _in_one_window(name, args),
            "caller": requester.caller.name,
            "excluded": self.policy.exclude_windows,
            "labels": self.policy.destructive_labels,
            "host": os.getppid(),
        }


def _in_one_window(name: str, args: Json) -> bool:
    if name == "computer_screenshot":
        return bool(args.get("window"))
    return name not in ("list_windows", "wait_for", "computer_launch")
