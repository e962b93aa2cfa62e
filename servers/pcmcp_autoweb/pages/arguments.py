"""Fills a form in. Errors name fields and choices, never what was given, which may be a secret."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from pcmcp_net.messages import WebError

from pcmcp_autoweb.pages import charsets, values
from pcmcp_autoweb.pages.model import Button, Control, Form, Option

UNKNOWN_TYPE = "application/octet-stream"
_CHOICES_SHOWN = 30
_UPLOAD_KEYS = frozenset({"filename", "content", "base64", "content_type"})
_MEDIA_TYPE = re.compile(r"[ -~]+")
# Not `mimetypes`, which reads the machine's files and answers differently on each.
_TYPES = {
    **{name: f"application/{name}" for name in ("json", "pdf", "zip")},
    **{name: f"image/{name}" for name in ("avif", "bmp", "gif", "jpeg", "png", "webp")},
    **{name: f"text/{name}" for name in ("css", "csv", "html", "xml")},
    "jpg": "image/jpeg",
    "md": "text/markdown",
    "mp3": "audio/mpeg",
    "mp4": "video/mp4",
    "svg": "image/svg+xml",
    "txt": "text/plain",
}


class Upload(Struct, frozen=True):
    filename: str = ""
    content: bytes = b""
    content_type: str = UNKNOWN_TYPE


Filled = list[str] | list[Upload]
"""What one control holds."""


def by_argument(controls: Iterable[Control]) -> dict[str, list[Control]]:
    groups = defaultdict(list)
    for control in controls:
        if control.argument:
            groups[control.argument].append(control)
    return dict(groups)


def options_of(group: list[Control]) -> list[Option]:
    return [option for control in group for option in control.options]


def chosen_button(form: Form, args: dict[str, Any]) -> Button:
    """The button that these arguments press."""
    wanted = args.get(_button_argument(form))
    if wanted is None:
        return form.buttons[0]
    # Exactly, because the gate judged the call by this label.
    for button in form.buttons:
        if button.label == wanted:
            return button
    raise WebError(f"The form has no such button. Its buttons are: {_listed(each.label for each in form.buttons)}.")


def fill(form: Form, args: dict[str, Any], *, validates: bool) -> list[Filled]:
    """What each control holds once the arguments are applied. A null argument is as good as none."""
    groups = by_argument(form.controls)
    if unknown := [name for name in args if name not in groups and name != _button_argument(form)]:
        raise WebError(f"The form has no field {_listed(unknown)}. Its fields are: {_listed(groups) or 'none'}.")
    filled = {name: _fill_group(name, group, args.get(name)) for name, group in groups.items()}
    if validates and (missing := [name for name, group in groups.items() if _is_missing(group, filled[name])]):
        raise WebError(f"The form needs a value for {_listed(missing)}.")
    in_order = {name: iter(held) for name, held in filled.items()}
    return [next(in_order[each.argument]) if each.argument else _untouched(each) for each in form.controls]


def _button_argument(form: Form) -> str:
    """A caller may still name the button of a form that has lost its others since it was listed."""
    is_taken = "button" in form.schema.get("properties", ())
    return form.button_argument or ("button_2" if is_taken else "button")


def _untouched(control: Control) -> Filled:
    if control.type in ("select", "checkbox", "radio"):
        return [option.value for option in control.options if option.selected]
    return [Upload()] if control.type == "file" else [control.value]


def _fill_group(name: str, group: list[Control], given: Any) -> list[Filled]:
    control = group[0]
    if given is None:
        return [_untouched(each) for each in group]
    if control.type == "checkbox" and len(group) == 1 and isinstance(given, bool):
        return [[control.options[0].value] if given else []]
    if control.type != "file" and not control.options:
        return [[_typed(name, control, given)]]
    items = given if isinstance(given, list) else [given]
    if len(items) > 1 and not control.multiple:
        raise WebError(f'"{name}" takes one value, not a list.')
    if control.type == "file":
        return [[_upload(name, item) for item in items] or [Upload()]]
    chosen = _chosen(name, options_of(group), items)
    held = [[option.value for option in each.options if id(option) in chosen] for each in group]
    return [[",".join(held[0])]] if control.type == "dropdown" else list(held)


def _is_missing(group: list[Control], held: list[Filled]) -> bool:
    control = group[0]
    if control.type == "checkbox":
        return any(box.required and not ticked for box, ticked in zip(group, held, strict=True))
    if control.type == "radio":
        return any(each.required for each in group) and not any(held)
    return control.required and held[0] in ([], [""], [Upload()])


def _as_text(name: str, given: Any) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, int | float):
        return json.dumps(given).removesuffix(".0")
    raise WebError(f'"{name}" takes text or a number.')


def _typed(name: str, control: Control, given: Any) -> str:
    text = _as_text(name, given)
    # A browser would silently send a blank instead.
    if text and not values.is_well_formed(control.type, text):
        raise WebError(f'"{name}" must be {values.FORMATS[control.type]}.')
    return values.sanitise(control.type, text, control.rules)


def _chosen(name: str, options: list[Option], items: list[Any]) -> set[int]:
    """The `id`s of the options meant, since two may be equal. A value wins over another option's text."""
    by_value = {option.value: option for option in reversed(options)}
    by_label = defaultdict(list)
    for option in by_value.values():
        by_label[option.label.casefold()].append(option)
    chosen = set()
    for text in (_as_text(name, item) for item in items):
        meant = [by_value[text]] if text in by_value else by_label[" ".join(text.split()).casefold()] if text else []
        if len(meant) != 1:
            problem = "has several options with that text; give a value" if meant else "has no such option. It has"
            raise WebError(f'"{name}" {problem}: {_listed_options(meant[::-1] or options)}.')
        chosen.add(id(meant[0]))
    return chosen


def _upload(name: str, given: Any) -> Upload:
    if not (
        isinstance(given, dict)
        and given.keys() <= _UPLOAD_KEYS
        and all(isinstance(part, str) for part in given.values())
        and given.get("filename")
        and ("content" in given) != ("base64" in given)
    ):
        raise WebError(f'"{name}" takes a file as {{filename, content or base64, content_type}}, not as a path.')
    content_type = given.get("content_type") or _TYPES.get(given["filename"].rpartition(".")[2].lower())
    if content_type and not _MEDIA_TYPE.fullmatch(content_type):
        raise WebError(f'The content_type of "{name}" must be a media type, such as image/png.')
    try:
        if "content" in given:
            content = charsets.encode(given["content"], charsets.UTF_8)
        else:
            content = base64.b64decode("".join(given["base64"].split()), validate=True)
    except ValueError:
        raise WebError(f'The base64 of "{name}" is not valid.') from None
    return Upload(given["filename"], content, content_type or UNKNOWN_TYPE)


def _listed(names: Iterable[str]) -> str:
    return _some([f'"{name[:80]}"' for name in names])


def _listed_options(options: list[Option]) -> str:
    return _some(
        [f'"{each.value}"' + (f" ({each.label})" if each.label not in ("", each.value) else "") for each in options]
    )


def _some(items: list[str]) -> str:
    more = len(items) - _CHOICES_SHOWN
    return ", ".join(items[:_CHOICES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
