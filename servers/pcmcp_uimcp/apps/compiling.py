"""Checks a script against the catalog, and writes it as one of AutoMCP's macros. No I/O."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from pcmcp_apps.driving.argv import argv_for
from pcmcp_apps.model import AppError

from pcmcp.catalog.entries import Entry
from pcmcp.errors import Refusal
from pcmcp.wire.jsonrpc import Json
from pcmcp_uimcp.apps.literals import Bare
from pcmcp_uimcp.apps.offering import Tool
from pcmcp_uimcp.apps.script import MAX_STEPS, Fault, Line, checked_policy, parse
from pcmcp_uimcp.apps.targets import AppTarget, Call, WindowTarget

MAX_FAULTS = 50
_MAX_PAUSE_SECONDS = 60
_NOTE_LENGTH = 100
_OUTPUT_TESTS = {"assert": "contains", "assert_not": "lacks"}


class Compiled(NamedTuple):
    steps: list[Json]
    faults: list[Fault]


class Setting(NamedTuple):
    """What a script is checked against."""

    tools_of: Callable[[str], Sequence[Tool]]
    """By an app's name. It raises an AppError for one that does not exist."""
    routes: Mapping[str, Entry]
    """The caller's catalog."""
    destructive_labels: Sequence[str] = ()


def compile_script(script: str, setting: Setting, *, app: str | None, window: str | None, screen: str = "") -> Compiled:
    compiler = _Compiler(setting, screen)
    faults = []
    compiler.aim(app, window)
    for line in parse(script):
        if fault := line if isinstance(line, Fault) else compiler.fault_in(line):
            faults.append(fault)
        if len(faults) >= MAX_FAULTS:
            break
        if len(compiler.steps) > MAX_STEPS:
            faults.append(Fault(line[0], f"A script may have {MAX_STEPS} steps. Split it."))
            break
    return Compiled(compiler.steps, faults or ([] if compiler.steps else [Fault(1, "The script has no steps.")]))


class _Compiler:
    def __init__(self, setting: Setting, screen: str) -> None:
        self.steps: list[Json] = []
        self._setting, self._screen = setting, screen
        self._target: AppTarget | WindowTarget | None = None
        self._on_error = "stop"
        self._last_command: Json | None = None

    def aim(self, app: str | None, window: str | None) -> None:
        self._target = self._app(app) if app else None if window is None else WindowTarget(window)

    def fault_in(self, line: Line) -> Fault | None:
        """A line that has none is added."""
        try:
            self._add(line)
        except (ValueError, AppError, Refusal) as error:
            return Fault.of(line.number, error)
        return None

    def _add(self, line: Line) -> None:
        first = next(iter(line.arguments.by_place), "")
        if line.opcode:
            self._call(line, self._app(line.opcode.app).call_opcode(line.opcode.element, line.arguments))
        elif line.verb in ("app", "window"):
            self._target = self._last_command = None
            self.aim(*((str(first), None) if line.verb == "app" else (None, str(first))))
        elif line.verb == "on_error":
            self._on_error = checked_policy(first)
        elif line.verb == "wait" and isinstance(first, Bare) and first[:1] in "0123456789.-":
            if line.arguments.by_name:
                raise ValueError("a pause takes no options. To wait for a number to be shown, put it in quotes")
            self.steps.append({"wait": _seconds(first), "note": _note(line)})
        elif line.verb in _OUTPUT_TESTS and self._last_command is not None:
            if line.on_error or line.arguments.by_name:
                raise ValueError("an assertion on a command's output is part of that step, and takes no options")
            self._last_command.setdefault("expect", []).append({_OUTPUT_TESTS[line.verb]: _escaped(first)})
        elif self._target is None:
            raise ValueError('say first what this acts on, with `app "NAME"` or `window "TITLE"`')
        else:
            self._call(line, self._target.call(line.verb, line.arguments))

    def _app(self, name: str) -> AppTarget:
        if isinstance(self._target, AppTarget) and self._target.app.name == name:
            return self._target
        return AppTarget(self._setting.tools_of(name), self._setting.destructive_labels, self._screen)

    def _call(self, line: Line, call: Call) -> None:
        step: Json = {"tool": call.tool, "args": _escaped(call.args), "note": _note(line)}
        if call.expect:
            step["expect"] = _escaped(list(call.expect))
        if (line.on_error or self._on_error) != "stop":
            step["on_error"] = line.on_error or self._on_error
        self._last_command = step if call.command else None
        if (entry := self._setting.routes.get(call.tool)) is None:
            raise ValueError(f"{call.tool} is switched off, or not offered to this caller")
        if problem := entry.check(call.args):
            raise ValueError(problem)
        if call.command:
            argv_for(call.command, call.args)
        self.steps.append(step)


def _seconds(word: str) -> float:
    found = re.fullmatch(r"([0-9]{0,9}\.?[0-9]{1,9})(m?s)?", word)
    if not found or (seconds := float(found[1]) / (1000 if found[2] == "ms" else 1)) > _MAX_PAUSE_SECONDS:
        raise ValueError(f"a pause is from 0 to {_MAX_PAUSE_SECONDS} seconds, as in `wait 2` or `wait 500ms`")
    return seconds


def _note(line: Line) -> str:
    return f"line {line.number}: {line.text}"[:_NOTE_LENGTH]


def _escaped(value: Any) -> Any:
    """A script's text stays text, even where it looks like one of a macro's bindings."""
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return value.replace("{{", '{{"{{"}}') if isinstance(value, str) else value
