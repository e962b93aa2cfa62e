"""A form's arguments as JSON Schema."""

import re
from decimal import Decimal
from typing import Any

from pcmcp_autoweb.pages import values
from pcmcp_autoweb.pages.arguments import by_argument, options_of
from pcmcp_autoweb.pages.model import Button, Control

Schema = dict[str, Any]

_MOST_IN_ENUM = 300
_MOST_EXPLAINED = 60
_LONGEST_DEFAULT = 200
_FORMATS = {"email": "email", "url": "uri", "date": "date"}
_LENGTHS = {"minlength": "minLength", "maxlength": "maxLength"}
# Set operations in a class mean something else outside a browser, and Python's own extensions mean nothing in one.
_UNPORTABLE = re.compile(r"\[\[|--|&&|\|\||~~|\(\?[P#>(a-zA-Z]|\\[ANUZ]")
_WIDE_CHARACTER = re.compile(r"\\u[0-9a-fA-F]{4}|[^\x00-\xff]")


def schema_of(controls: tuple[Control, ...], buttons: tuple[Button, ...], button_argument: str | None) -> Schema:
    groups = by_argument(controls)
    properties = {argument: _property(group) for argument, group in groups.items()}
    if button_argument:
        labels = [button.label for button in buttons]
        properties[button_argument] = _described(
            {"type": "string", "enum": labels, "default": labels[0]}, "The button to press"
        )
    schema: Schema = {"type": "object", "properties": properties, "additionalProperties": False}
    # Where only some buttons skip validation ("Cancel", "Save draft"), what is needed depends on the button.
    if len({button.validates for button in buttons}) == 1:
        required = [argument for argument, group in groups.items() if _must_be_given(group)]
        schema |= {"required": required} if required else {}
    return schema


def _must_be_given(group: list[Control]) -> bool:
    has_default = group[0].value or any(
        option.selected and (option.value or group[0].type != "select") for option in options_of(group)
    )
    return any(control.required for control in group) and not has_default


def _property(group: list[Control]) -> Schema:
    control = group[0]
    if control.type == "checkbox" and not control.multiple:
        return _described({"type": "boolean", "default": control.options[0].selected}, control.label)
    if control.type == "file":
        return _upload(control)
    if control.options:
        return _choice(group)
    return _number(control) if control.type in ("number", "range") else _text(control)


def _choice(group: list[Control]) -> Schema:
    control, options = group[0], options_of(group)
    labels = {option.value: option.label for option in options}
    schema: Schema = {"type": "string", "enum": list(labels)} if len(labels) <= _MOST_IN_ENUM else {"type": "string"}
    selected = [option.value for option in options if option.selected]
    if control.multiple:
        schema = {"type": "array", "items": schema}
    if selected and len(selected) <= _MOST_IN_ENUM:
        schema["default"] = selected if control.multiple else selected[0]
    if "enum" in schema.get("items", schema):
        meanings = [f'"{value}" = {label}' for value, label in labels.items() if label and label != value]
        return _described(schema, control.label, "; ".join(meanings))
    examples = "; ".join(option.label or option.value for option in options[:_MOST_EXPLAINED])
    return _described(schema, control.label, f"The value or text of any of {len(labels):,} options, such as {examples}")


def _number(control: Control) -> Schema:
    rules = {"min": "0", "max": "100", **control.rules} if control.type == "range" else control.rules
    low, high, step, initial = (values.number(rules.get(name, "")) for name in ("min", "max", "step", "value"))
    step = None if rules.get("step", "").lower() == "any" else step if step and step > 0 else Decimal(1)
    base = (initial if low is None else low) or Decimal(0)
    is_whole = step is not None and step == int(step) and base == int(base)
    schema: Schema = {"type": "integer" if is_whole else "number"}
    bounds = {"minimum": low, "maximum": high, "default": values.number(control.value)}
    schema |= {keyword: _as_json(bound) for keyword, bound in bounds.items() if bound is not None}
    if step is None or (is_whole and step == 1):
        return _described(schema, control.label)
    # `multipleOf` counts from zero, and validators get it wrong for fractions.
    if is_whole and int(base) % int(step) == 0:
        return _described(schema | {"multipleOf": _as_json(step)}, control.label)
    return _described(schema, control.label, f"In steps of {_as_json(step)} from {_as_json(base)}")


def _text(control: Control) -> Schema:
    rules = control.rules
    schema: Schema = {"type": "string"}
    if control.type in _FORMATS and "multiple" not in rules:
        schema["format"] = _FORMATS[control.type]
    if control.type == "password":
        schema["writeOnly"] = True
    elif 0 < len(control.value) <= _LONGEST_DEFAULT:
        schema["default"] = control.value
    notes = ["Keeps its current value if left out"] if control.value and "default" not in schema else []
    if control.type in values.FORMATS:
        notes.append(f"As {values.FORMATS[control.type]}")
        notes += [f"{word} {rules[name][:30]}" for name, word in (("min", "From"), ("max", "Up to")) if rules.get(name)]
        return _described(schema, control.label, *notes)
    schema |= {
        word: int(rules[name]) for name, word in _LENGTHS.items() if re.fullmatch("[0-9]{1,9}", rules.get(name, ""))
    }
    if control.type != "textarea" and "multiple" not in rules and _is_portable(pattern := rules.get("pattern", "")):
        can_be_cleared = control.value and not control.required
        schema["pattern"] = f"^(?:{pattern}){'?' if can_be_cleared else ''}$"
    return _described(schema, control.label, *notes)


def _upload(control: Control) -> Schema:
    file = {
        "type": "object",
        "properties": {
            "filename": {"type": "string"},
            "content": {"type": "string", "description": "The file's text"},
            "base64": {"type": "string", "description": "The file's bytes, in place of content"},
            "content_type": {"type": "string"},
        },
        "required": ["filename"],
        "additionalProperties": False,
    }
    accepted = control.rules.get("accept", "")[:200]
    schema = {"type": "array", "items": file} if control.multiple else file
    return _described(schema, control.label, accepted and f"Accepts {accepted}")


def _is_portable(pattern: str) -> bool:
    if not 0 < len(pattern) <= 300 or _UNPORTABLE.search(pattern):
        return False
    try:
        re.compile(_WIDE_CHARACTER.sub("z", pattern))  # only the syntax matters, and wide ranges compile slowly
    except (re.error, OverflowError, RecursionError):
        return False  # a browser, too, ignores a pattern that does not compile
    return True


def _as_json(number: Decimal) -> int | float:
    return int(number) if number == int(number) and abs(number) < 2**53 else float(number)


def _described(schema: Schema, *sentences: str) -> Schema:
    description = ". ".join(filter(None, sentences))
    return schema | {"description": description} if description else schema
