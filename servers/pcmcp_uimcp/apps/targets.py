"""What each verb of a script means for an app, and for a desktop window. No I/O."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pcmcp_apps.driving.orders import TOGGLE
from pcmcp_apps.model import Command, Kind

from pcmcp.wire.jsonrpc import Json
from pcmcp_uimcp.apps.literals import Arguments, fitted
from pcmcp_uimcp.apps.lookup import Match, resolve, route_values
from pcmcp_uimcp.apps.offering import PRESSED, Tool
from pcmcp_uimcp.apps.opcodes import bound

DESKTOP = "desktop_a11y"

_SHOWN_ROUTES = 30
_WAIT_SECONDS = 10
_ASSERT_SECONDS = 2  # an app may still be drawing what the last step did
_KINDS: dict[str, tuple[Kind, ...]] = {
    "nav": ("route",),
    "click": PRESSED,
    "menu": PRESSED,
    "fill": ("field",),
    "check": ("checkbox", "button"),
    "uncheck": ("checkbox",),
    "select": ("select",),
    "run": ("command",),
}
_STATES = {"check": True, "uncheck": False}
_TEXT_CHECKS = {
    "wait": (False, _WAIT_SECONDS),
    "wait_gone": (True, _WAIT_SECONDS),
    "assert": (False, _ASSERT_SECONDS),
    "assert_not": (True, _ASSERT_SECONDS),
}
_WINDOW_OPTIONS = {"timeout": "number", "double": "boolean", "append": "boolean", "keystrokes": "boolean"}


class Call(NamedTuple):
    tool: str
    args: Json
    expect: tuple[Json, ...] = ()
    command: Command | None = None


class AppTarget:
    def __init__(self, tools: Sequence[Tool], labels: Sequence[str], screen: str = "") -> None:
        self.app = tools[0].app
        self._tools, self._labels, self._screen = tools, labels, screen

    def call(self, verb: str, given: Arguments) -> Call:
        """Raises a ValueError or a Refusal."""
        first, *rest = given.by_place
        if verb in _KINDS:
            match = self._element(verb, given.by_place[-1] if verb == "menu" else first)
            is_checkbox = match.tool.element and match.tool.element.kind == "checkbox"
            state = {"value": _STATES.get(verb, TOGGLE)} if is_checkbox else {}
            value = {"value": rest.pop()} if verb in ("fill", "select") else {}
            self._screen = first if verb == "nav" else self._screen
            return self._of(match, Arguments(rest if verb == "run" else [], _with_options(value, given.by_name)), state)
        if self.app.scan.framework == "cli_argparse":
            raise ValueError(f"{self.app.name} is a command-line program, so its verbs are run, assert and assert_not")
        tool = next(tool for tool in self._tools if tool.action == ("key" if verb == "key" else "expect"))
        return self._of(
            Match(tool, {}), Arguments([], _with_options(self._expected(verb, first, rest), given.by_name)), {}
        )

    def call_opcode(self, element: str, given: Arguments) -> Call:
        return self._of(resolve(self._tools, element, screen=self._screen, labels=self._labels), given, {})

    def _element(self, verb: str, label: str) -> Match:
        fitting = [(tool, tool.element) for tool in self._tools if tool.element and tool.element.kind in _KINDS[verb]]
        if verb != "nav" or not label.startswith("/"):
            tools = [tool for tool, _ in fitting]
            return resolve(tools, label, what=_KINDS[verb][0], screen=self._screen, labels=self._labels)
        # A path is right or wrong, never a part of another.
        routes = [Match(tool, values) for tool, route in fitting for values in _readings(route.label, label)]
        if not routes:
            known = ", ".join(route.label for _, route in fitting[:_SHOWN_ROUTES]) or "(none)"
            raise ValueError(f"there is no route {label[:100]!r}. The routes are: {known}")
        return min(routes, key=lambda match: len(match.args))

    def _expected(self, verb: str, first: str, rest: list[Any]) -> Json:
        if verb == "key":
            return {"key": first}
        if verb == "assert_route":
            self._element("nav", first)
            return {"route": first, "timeout": _ASSERT_SECONDS}
        if verb == "assert_value":
            valued = [
                tool for tool in self._tools if tool.element and tool.element.kind in ("field", "checkbox", "select")
            ]
            tool, holes = resolve(valued, first, what="field", screen=self._screen)
            assert tool.element
            is_by_id = self.app.scan.framework == "android_xml" and "id" in tool.element.marks
            field = tool.element.marks["id"] if is_by_id else tool.element.label_with(holes) or tool.element.title
            return {"field": field, "text": rest[0], "timeout": _ASSERT_SECONDS}
        is_absent, seconds = _TEXT_CHECKS[verb]
        return {"text": first, "timeout": seconds} | ({"absent": True} if is_absent else {})

    def _of(self, match: Match, given: Arguments, also: Json) -> Call:
        command = match.tool.element.command if match.tool.element else None
        return Call(f"uimcp:{match.tool.name}", bound(match, given, also), command=command)


class WindowTarget:
    """A window has no catalog but what it shows, so its labels are looked for as each step runs."""

    def __init__(self, title: str) -> None:
        self._window = {"window": title} if title else {}

    def call(self, verb: str, given: Arguments) -> Call:
        tool, args, expect, _ = self._meaning(verb, list(map(str, given.by_place)))
        more = {
            name: fitted(value, {"type": _WINDOW_OPTIONS.get(name, "string")}) for name, value in given.by_name.items()
        }
        return Call(f"{DESKTOP}:{tool}", _with_options(args | self._window, more), expect)

    def _meaning(self, verb: str, values: list[str]) -> Call:
        first, last = values[0], values[-1]
        if verb in _TEXT_CHECKS:
            is_gone, seconds = _TEXT_CHECKS[verb]
            return Call("wait_for", {"text": first, "timeout": seconds} | ({"gone": True} if is_gone else {}))
        meanings = {
            "click": Call("click_button", {"label": first}),
            "fill": Call("type_into", ({"field": first} if first else {}) | {"text": last}),
            "check": Call("set_checkbox", {"label": first, "checked": True}),
            "uncheck": Call("set_checkbox", {"label": first, "checked": False}),
            "select": Call("select_dropdown", {"label": first, "option": last}),
            "menu": Call("select_menu_item", {"path": values if values[1:] else first}),
            "key": Call("computer_key", {"key": first}),
            "assert_value": Call("read_text", {"field": first} if first else {}, ({"equals": last},)),
        }
        if verb not in meanings:
            raise ValueError(f"a desktop window has no {verb}. For its menus, use menu")
        return meanings[verb]


def _with_options(args: Json, options: Json) -> Json:
    if twice := args.keys() & options.keys() - {"timeout", "window"}:
        raise ValueError(f"`{min(twice)}` is given twice")
    return args | options


def _readings(route: str, path: str) -> list[Json]:
    """The values of its holes, if the path fits it. `/tasks` also stands for a hash router's `/#/tasks`."""
    found = (route_values(each, path) for each in (route, route.removeprefix("/#")))
    return [values for values in found if values is not None]
