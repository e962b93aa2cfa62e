"""Writes a call in a dialect, as when a conversation is replayed to its model."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from pcmcp.lenient.dialects import BY_NAME, HERMES, Dialect, Envelope, Headed, Nested, Paired, Pythonic, Tagged
from pcmcp.lenient.schemas import type_of

_WORD = re.compile(r"[\w.$@-]+")


class _Inexpressible(Exception):
    """The dialect has no escape for something in the call."""


def render_call(name: str, arguments: Mapping[str, Any], dialect: str = "hermes") -> str:
    """A call that the dialect cannot hold, such as a raw value with its own closer in it, is written as `hermes`.
    So is one in the dialect `native`."""
    try:
        return _rendered(name, dict(arguments), BY_NAME.get(dialect, HERMES))
    except _Inexpressible:
        return _rendered(name, dict(arguments), HERMES)


def _rendered(name: str, arguments: dict[str, Any], dialect: Dialect) -> str:
    match family := dialect.family:
        case Envelope():
            call = {family.name_key: name, family.arguments_key: arguments} if family.name_key else {name: arguments}
            body = _json([call] if family.listed else call)
        case Headed():
            body = _headed(name, arguments, family)
        case Tagged():
            body = "".join(_tagged(name, arguments, family))
        case Paired(key=key, value=value):
            pairs = (f"{_word(k).join(key)}{_raw(v, value.closer).join(value)}" for k, v in arguments.items())
            body = f"{_word(name)}{family.after_name}{''.join(pairs)}"
        case Nested():
            body = f' name="{_word(name)}">{_nested(arguments, family.token)}'
        case Pythonic():
            body = f"{_word(name)}({', '.join(f'{_word(key)}={value!r}' for key, value in arguments.items())})"
            body = f"[{body}]" if family.listed else body
    gap = "\n" if isinstance(family, Tagged) and family.tag_end == ">" and dialect.wrapper.opener else ""
    return gap.join([dialect.wrapper.opener, body.join(dialect.call), dialect.wrapper.closer])


def _headed(name: str, arguments: dict[str, Any], family: Headed) -> str:
    head = "".join(family.head).format(name=family.name_form.format(_word(name)))
    if family.quote:
        return head + _token_quoted(arguments, family.quote)
    return f"{head}\n```json\n{_json(arguments)}\n```" if family.fenced else head + _json(arguments)


def _token_quoted(value: Any, quote: str) -> str:
    match value:
        case str() if quote in value:
            raise _Inexpressible
        case str():
            return f"{quote}{value}{quote}"
        case dict():
            return f"{{{','.join(f'{_word(key)}:{_token_quoted(item, quote)}' for key, item in value.items())}}}"
        case list():
            return f"[{','.join(_token_quoted(item, quote) for item in value)}]"
    return _json(value)


def _tagged(name: str, arguments: dict[str, Any], family: Tagged) -> Iterator[str]:
    gap, pad = "\n" if family.tag_end == ">" else "", "\n" if family.padded else ""
    yield f"{family.call_attributes.format(name=_word(name))}{family.tag_end}{gap}"
    for key, value in arguments.items():
        kind = type_of(value).replace("integer", "number")
        attributes = family.argument_attributes.format(key=_word(key), type=kind, is_string=_json(kind == "string"))
        text = _raw(value, family.argument.closer)
        if family.cdata and text.startswith("<![CDATA["):
            raise _Inexpressible
        yield f"{attributes}{family.tag_end}{pad}{text}{pad}".join(family.argument) + gap


def _nested(value: Any, token: str) -> str:
    if not isinstance(value, dict | list):
        return _raw(value, token)
    members = value.items() if isinstance(value, dict) else [("item", item) for item in value]
    if any(item is None or key == "invoke" for key, item in members):
        raise _Inexpressible
    return "".join(f"{token}<{_word(key)}>{_nested(item, token)}{token}</{key}>" for key, item in members)


def _raw(value: Any, closer: str) -> str:
    text = value if isinstance(value, str) else _json(value)
    if closer in text:
        raise _Inexpressible
    return text


def _word(text: str) -> str:
    if not _WORD.fullmatch(text):
        raise _Inexpressible
    return text


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
