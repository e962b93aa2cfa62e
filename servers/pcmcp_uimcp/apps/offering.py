"""An app's tools, and what the gate is told of each. No I/O."""

from collections.abc import Iterator
from typing import NamedTuple

from pcmcp_apps.driving.argv import schema_of
from pcmcp_apps.driving.orders import MAX_WAIT_SECONDS, TOGGLE, Action
from pcmcp_apps.model import Command, Element, Kind

from pcmcp.builtin import define_tool
from pcmcp.catalog.labels import destructive_label
from pcmcp.catalog.manifests import Case, ToolRule
from pcmcp.config.model import Effect
from pcmcp.gate.toggles import ALLOW_BROWSER_ACTIONS
from pcmcp.wire.jsonrpc import Json
from pcmcp_uimcp.apps.library import App

PRESSED: tuple[Kind, ...] = ("button", "link", "checkbox")
SHARED_ARGUMENTS = ("near", "nth", "label", "stdin", "cwd", "timeout")
"""Many tools take these, so an opcode's signature leaves them out."""

_TEXT = {"type": "string"}
_LABEL = {"type": "string", "description": "What it says now, if that is not what is expected"}
_WHICH = {
    "near": {"type": "string", "description": "If there are several: text in the same row"},
    "nth": {"type": "integer", "minimum": 1},
}
_OF_A_PROCESS = {"stdin": _TEXT, "cwd": {"type": "string", "description": "The working folder"}}
_VERBS = {"button": "Click", "link": "Follow", "field": "Fill", "checkbox": "Check or uncheck", "select": "Choose in"}


class Tool(NamedTuple):
    app: App
    short_name: str
    action: Action
    element: Element | None
    definition: Json
    rule: ToolRule

    @property
    def name(self) -> str:
        return f"{self.app.name}_{self.short_name}"

    @property
    def opcode(self) -> str:
        return f"{self.app.name}#{self.short_name}"

    @property
    def schema(self) -> Json:
        schema: Json = self.definition["inputSchema"]
        return schema


class _Terms(NamedTuple):
    description: str
    properties: Json
    required: list[str]
    effect: Effect = "write"
    act: str = "use"
    """The words in which the gate looks for a commitment, such as paying."""
    label_arguments: tuple[str, ...] = ()
    cases: tuple[Case, ...] = ()


def tools_of(app: App) -> Iterator[Tool]:
    for element in app.scan.elements:
        terms = _of_command(app, element, element.command) if element.command else _of_control(app, element)
        yield _tool(app, element.name, "use", element, terms)
    if app.scan.framework != "cli_argparse":
        for action, terms in _of_screen(app).items():
            yield _tool(app, action, action, None, terms)


def _tool(app: App, name: str, action: Action, element: Element | None, terms: _Terms) -> Tool:
    definition = define_tool(
        f"{app.name}_{name}",
        f"{terms.description} Opcode: {app.name}#{name}",
        terms.properties,
        *terms.required,
        readOnlyHint=terms.effect == "read",
        destructiveHint=terms.effect == "destructive",
    )
    acts_in_browser = app.scan.framework == "web_react" and terms.effect != "read"
    rule = ToolRule(
        effect=terms.effect,
        when=terms.cases,
        label_arguments=terms.label_arguments,
        own_name=terms.act,
        review=f"it acts in a browser, at {app.url}" if acts_in_browser and app.url else None,
        review_unless=ALLOW_BROWSER_ACTIONS.name if acts_in_browser else None,
        untrusted=True,
    )
    return Tool(app, name, action, element, definition, rule)


def _of_command(app: App, element: Element, command: Command) -> _Terms:
    """A switch such as `--delete`, or a choice such as `purge`, makes a call destructive as a subcommand does."""
    cases: list[Case] = []
    for parameter in command.parameters:
        if parameter.type == "boolean" and destructive_label(parameter.name) and not parameter.name.startswith("no_"):
            cases.append(Case(parameter.name, True, "destructive"))
    choosing = tuple(each.name for each in command.parameters if each.choices)
    line = " ".join([command.launch.program, *command.words])
    return _Terms(
        f"Run `{line}`. {element.help}".strip(),
        {parameter.name: schema_of(parameter) for parameter in command.parameters} | _OF_A_PROCESS,
        [parameter.name for parameter in command.parameters if parameter.required],
        _effect_of(" ".join(command.words)),
        " ".join(command.words) or "run",
        choosing,
        tuple(cases),
    )


def _of_control(app: App, element: Element) -> _Terms:
    holes: Json = {hole: {"type": ["string", "integer"]} for hole in element.holes}
    if element.kind == "route":
        return _Terms(f"Open {element.label} in {app.name}.", holes, list(holes))
    required = [] if element.marks.keys() & {"id", "testid"} else list(holes)
    where = f", on {', '.join(element.screens[:3])}" if element.screens else ""
    description = f'{_VERBS[element.kind]} the {element.kind} "{element.title}" in {app.name}{where}.'
    if element.kind in PRESSED:
        value = {"value": {"enum": [True, False, TOGGLE], "default": True}} if element.kind == "checkbox" else {}
        properties = holes | value | _WHICH | {"label": _LABEL}
        return _Terms(description, properties, required, _effect_of(element.title), element.title, ("label",))
    given = {"enum": list(element.choices)} if element.choices else {"type": ["string", "number"]}
    labels = ("value",) if element.kind == "select" else ()
    return _Terms(description, holes | {"value": given} | _WHICH, [*required, "value"], label_arguments=labels)


def _of_screen(app: App) -> dict[Action, _Terms]:
    expected = {
        **dict.fromkeys(("text", "field", "route"), _TEXT),
        "absent": {"type": "boolean"},
        "timeout": {"type": "number", "minimum": 0, "maximum": MAX_WAIT_SECONDS},
    }
    return {
        "screen": _Terms(f"Read what {app.name} shows now.", {}, [], "read"),
        "key": _Terms(
            f"Press a key in {app.name}, such as Enter.",
            {"key": {"type": "string", "maxLength": 50}, "label": {**_TEXT, "description": "The button it presses"}},
            ["key"],
            label_arguments=("key", "label"),
        ),
        "expect": _Terms(
            f"Fail unless {app.name} shows `text` (in `field`, at `route`) within `timeout` seconds.",
            expected,
            [],
            "read",
        ),
    }


def _effect_of(label: str) -> Effect:
    return "destructive" if destructive_label(label) else "write"
