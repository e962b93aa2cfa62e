"""Checks a call's arguments against its tool's schema, and says what is wrong without quoting them."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from pcmcp.catalog.dialects import NOT_ASSERTED, Schema, modernise, names_in, resolve

if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

_FAULTS_SHOWN = 3
_FAULT_CHARACTERS = 200
_EXPLAINING_STEPS = 10_000
_CONTENT_KEYWORDS = frozenset({"pattern", "minLength", "maxLength", "enum", "const", "not", "oneOf"})


def compile_check(schema: object) -> Callable[[dict[str, Any]], str | None]:
    """A function that says what is wrong with a call's arguments, without quoting their values."""
    root = schema if isinstance(schema, dict) else {}
    compiled = cache(lambda: _compile(root))  # on first use: most tools of a large catalog are never called

    def check(arguments: dict[str, Any]) -> str | None:
        try:
            if compiled().is_valid(arguments):
                return None
            if not _cheap_to_explain(root, arguments):
                return "the arguments do not fit the schema, and are too large or too deep to say where"
            errors = (error for error in compiled().iter_errors(arguments) if not _excused(error))
            return "; ".join(map(_describe, islice(errors, _FAULTS_SHOWN))) or None
        except ValueError:
            return "the arguments hold something that is not valid JSON, such as a lone surrogate"

    return check


def _compile(schema: Schema) -> "Validator":
    """The strictest reading that compiles. What it lets through, the child still checks."""
    import jsonschema_rs

    limits = jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000, size_limit=1 << 20, dfa_size_limit=1 << 20)
    if "object" not in str(schema.get("type", "object")):
        schema = {**schema, "type": "object"}  # as hosts are told: arguments are nothing else
    readings: tuple[Callable[[], Schema], ...] = (
        lambda: schema,
        lambda: modernise(schema, portable=True),
        lambda: {"required": names_in(schema.get("required"))},
    )
    for reading in readings:
        with suppress(ValueError, RecursionError):
            return jsonschema_rs.validator_for(
                reading(), offline=True, validate_formats=False, mask="the value", pattern_options=limits
            )
    return jsonschema_rs.validator_for(True)


def _cheap_to_explain(root: Schema, arguments: object) -> bool:
    """Listing faults, unlike finding one, tries every branch on every value, which can take exponential time."""
    steps: list[tuple[Any, Any]] = [(root, arguments)]
    for schema, value in steps:
        if len(steps) > _EXPLAINING_STEPS:
            return False
        if isinstance(schema, list):
            steps += ((branch, value) for branch in schema)
        elif isinstance(schema, dict):
            steps += ((schema[k], value) for k in schema.keys() & {"allOf", "anyOf", "oneOf", "then", "else"})
            steps += [(resolve(root, schema["$ref"]), value)] if "$ref" in schema else []
            if isinstance(value, list):
                items = [schema[k] for k in schema.keys() & {"items", "prefixItems"}]
                steps += ((items, item) for item in value[:_EXPLAINING_STEPS] if items)
            elif isinstance(value, dict) and isinstance(named := schema.get("properties", {}), dict):
                members = islice(value.items(), _EXPLAINING_STEPS)
                steps += ((named.get(name, schema.get("additionalProperties")), item) for name, item in members)
    return True


def _excused(error: "ValidationError") -> bool:
    """Whether a fault is only apparent: in a secret not yet filled in, or past what we are willing to check."""
    from jsonschema_rs import ValidationErrorKind as Kind

    if isinstance(kind := error.kind, Kind.AnyOf | Kind.OneOfNotValid):
        return any(all(map(_excused, branch)) for branch in kind.context)
    if kind.name in NOT_ASSERTED or isinstance(kind, Kind.BacktrackLimitExceeded):
        return True
    return kind.name in _CONTENT_KEYWORDS and isinstance(error.instance, str) and "${secret:" in error.instance


def _describe(error: "ValidationError") -> str:
    from jsonschema_rs import ValidationErrorKind as Kind

    # "Not valid under any of the schemas" helps nobody. Of an optional argument, one branch says what was meant.
    if isinstance(error.kind, Kind.AnyOf | Kind.OneOfNotValid):
        faults = [next(fault for fault in branch if not _excused(fault)) for branch in error.kind.context]
        near = [fault for fault in faults if fault.kind.name != "type" or fault.instance_path != error.instance_path]
        return ", or ".join(dict.fromkeys(map(_describe, (near or faults)[:_FAULTS_SHOWN])))
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
    fault = f"{path.removeprefix('.')}: {error.message}" if path else error.message
    return fault if len(fault) <= _FAULT_CHARACTERS else fault[:_FAULT_CHARACTERS] + "..."
