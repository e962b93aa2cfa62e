"""One step's arguments, from what a run knows so far, and the verdict on its result. No I/O."""

import re
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from msgspec import UNSET

from pcmcp.catalog.validation import compile_check
from pcmcp.text import clipped, shown
from pcmcp.wire.jsonrpc import Json
from pcmcp_automcp.bindings import Binding, as_text, bindings_in, filled, parse_path, pieces
from pcmcp_automcp.model import Macro, MacroError, Step
from pcmcp_automcp.results import descend, part_of

_INTEGER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")
_OF_EACH_ARGUMENT = ("required", "additionalProperties", "patternProperties", "$schema", "$defs", "definitions")


class Known(NamedTuple):
    args: Mapping[str, Any]
    values: Mapping[str, Any]
    """The parts of earlier results, by binding."""

    def value_of(self, binding: Binding) -> Any:
        if binding.name in self.args:
            return descend(self.args[binding.name], binding.path)
        return self.values.get(str(binding), UNSET)

    def missing(self, template: Any) -> list[Binding]:
        return [binding for binding in bindings_in(template) if self.value_of(binding) is UNSET]

    def arguments(self, step: Step, schema: Any) -> tuple[Json, list[str]]:
        """Those that are known, and the names of those that are not."""
        properties = schema.get("properties") if isinstance(schema, dict) else None
        arguments, unknown = {}, []
        for name, template in step.args.items():
            if self.missing(template):
                unknown.append(name)
            elif not (binding := _only_binding(template)):
                arguments[name] = filled(template, self.value_of)
            elif self.args.get(binding.name, UNSET) is not None:  # else an optional parameter that was not given
                wanted = properties.get(name) if isinstance(properties, dict) else None
                arguments[name] = _fitted(self.value_of(binding), wanted)
        return arguments, unknown

    def check(self, step: Step, result: Json) -> None:
        for assertion in step.expect:
            ((test, template),) = assertion.tests.items()
            operand, value = filled(template, self.value_of), part_of(result, parse_path(assertion.path))
            if not _holds(test, operand, value):
                found = "missing" if value is UNSET else _brief(value)
                subject = assertion.path or "its text"
                raise MacroError(f"the assertion `{test}: {_brief(operand)}` failed, since {subject} is {found}")


def wanted_from(macro: Macro, step: Step, result: Json) -> Json:
    """What the macro binds from a step's result, which is all of it that a run must keep."""
    bindings = {binding for later in macro.steps for binding in bindings_in(later.templates) if binding.name == step.id}
    return {str(binding): part for binding in bindings if (part := part_of(result, binding.path)) is not UNSET}


def fault_in_part(schema: Any, args: Json, unknown: Collection[str]) -> str | None:
    """What is wrong with the known arguments, whatever the others turn out to be."""
    if not (isinstance(schema, dict) and isinstance(properties := schema.get("properties", {}), dict)):
        return None
    kept = {key: value for key, value in schema.items() if key in _OF_EACH_ARGUMENT}
    is_open = schema.get("additionalProperties") is not False or "patternProperties" in schema
    kept["properties"] = properties | {name: {} for name in unknown if is_open or name in properties}
    fault = compile_check(kept)(args | dict.fromkeys(unknown))
    return fault and fault.rstrip(".")


def _only_binding(template: Any) -> Binding | None:
    found = list(pieces(template)) if isinstance(template, str) else []
    return found[0] if len(found) == 1 and isinstance(found[0], Binding) else None


def _fitted(value: Any, schema: Any) -> Any:
    """One tool gives an id as a number, and the next takes it as text."""
    wanted = schema.get("type") if isinstance(schema, dict) else None
    if wanted == "string" and type(value) in (int, float):
        return as_text(value)
    if wanted in ("integer", "number") and isinstance(value, str) and _INTEGER.fullmatch(value):
        return int(value)
    return value


def _holds(test: str, operand: Any, value: Any) -> bool:
    if test == "exists":
        return bool((value is not UNSET) == operand)
    if test == "equals":
        return _same(value, operand)
    if isinstance(value, str):
        return (as_text(operand) in value) == (test == "contains")
    return isinstance(value, list) and any(_same(item, operand) for item in value) == (test == "contains")


def _same(one: Any, other: Any) -> bool:
    """To Python, 1 is true."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _brief(value: Any) -> str:
    return clipped(shown(value, indent=None), 200)
