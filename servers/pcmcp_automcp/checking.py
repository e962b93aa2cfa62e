"""Turns plain data into a macro, finding every fault that shows without the catalog. No I/O."""

import re
from collections.abc import Collection
from typing import Any

import msgspec

from pcmcp.catalog.names import WRAPPERS
from pcmcp.text import clipped
from pcmcp_automcp.bindings import NAME, bindings_in, parse_path
from pcmcp_automcp.model import MAX_STEPS, ORIGIN, OWN_PREFIX, Macro, MacroError, Step

MAX_MEBIBYTES = 1

_MACRO_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,47}")
_IN_STEP = re.compile(r"(?P<fault>.*) - at `\$\.steps\[(?P<index>\d+)\]\.?(?P<key>.*)`", re.DOTALL)
_NAME_RULE = "must be a letter, then letters, digits, _ or -"


def macro_from(data: Any) -> Macro:
    if len(msgspec.json.encode(data)) > MAX_MEBIBYTES << 20:
        raise MacroError(f"The macro is larger than {MAX_MEBIBYTES} MiB. Pass long values as parameters.")
    try:
        macro = msgspec.convert(data, Macro)
    except msgspec.ValidationError as error:
        raise MacroError(_explained(str(error))) from None
    if not 0 < len(macro.steps) <= MAX_STEPS:
        raise MacroError(f"A macro needs `steps`: 1 to {MAX_STEPS} of them.")
    for name, schema in macro.parameters.items():
        _check_parameter(name, schema)
    known = set(macro.parameters)
    for number, step in enumerate(macro.steps, 1):
        try:
            _check_step(step, known)
        except MacroError as error:
            raise MacroError(f"{step.title(number)}: {error}.") from None
        known |= {step.id} - {""}
    return macro


def check_name(name: str) -> None:
    if not _MACRO_NAME.fullmatch(name):
        raise MacroError(f"A macro's `name` {_NAME_RULE}, 48 at most. It cannot be {clipped(name, 60)!r}.")
    if name.startswith(OWN_PREFIX):
        raise MacroError(f"Names that start with {OWN_PREFIX} are kept for PCMCP's own tools. Choose another.")


def _check_parameter(name: str, schema: dict[str, Any]) -> None:
    import jsonschema_rs

    if not re.fullmatch(NAME, name):
        raise MacroError(f"The name of the parameter {clipped(name, 60)!r} {_NAME_RULE}.")
    try:
        validator = jsonschema_rs.validator_for(schema, offline=True)
    except ValueError as error:
        fault = clipped(str(error).partition("\n")[0], 200)
        raise MacroError(f"The parameter {name} needs a JSON Schema, such as {{type: string}}: {fault}.") from None
    if schema.get("default") is not None and not validator.is_valid(schema["default"]):
        raise MacroError(f"The default of the parameter {name} does not fit its schema. If it is text, quote it.")


def _check_step(step: Step, known: Collection[str]) -> None:
    if bool(step.tool) == (step.wait is not None):
        raise MacroError("a step needs either `tool` or `wait`")
    if not step.tool and (step.id or step.args or step.expect):
        raise MacroError("a wait takes no `id`, `args` or `expect`")
    if step.tool.startswith(f"{ORIGIN}:{OWN_PREFIX}"):
        raise MacroError("that tool cannot be a step. Name an approved macro itself")
    if step.tool in WRAPPERS:  # it would hide the tool from the checks for cycles and for steps in doubt
        raise MacroError("that tool cannot be a step. Name the tool that it would call")
    if step.id and (step.id in known or not re.fullmatch(NAME, step.id)):
        raise MacroError(f"its `id` {_NAME_RULE}, and differ from every parameter and other id")
    for assertion in step.expect:
        parse_path(assertion.path)
        if len(assertion.tests) != 1:
            raise MacroError("an assertion needs one of `equals`, `contains`, `lacks` and `exists`")
    for binding in bindings_in(step.templates):
        if binding.name not in known:
            raise MacroError(f"{binding} names neither a parameter nor the `id` of an earlier step")


def _explained(fault: str) -> str:
    """msgspec counts steps from 0."""
    if fault.endswith("`$.version`"):
        return "This PCMCP reads macros of `version` 1. Correct that, or upgrade PCMCP."
    if fault.endswith("`$.parameters[...]`"):
        return "Each of `parameters` needs a JSON Schema, such as {type: string}."
    if not (found := _IN_STEP.fullmatch(fault)):
        return f"This is not a macro: {clipped(fault.replace('`$.', '`'), 300)}."
    place = f", in `{found['key']}`" if found["key"] else ""
    return f"Step {int(found['index']) + 1}{place}: {clipped(found['fault'], 300)}."
