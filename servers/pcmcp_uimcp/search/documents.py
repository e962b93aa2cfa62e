"""The text of a tool that is worth searching. A tool comes from someone else, so any part may be malformed. No I/O."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from pcmcp_uimcp.search.words import plain, spaced

_MAX_DESCRIPTION = 2000
_MAX_PARAMETERS = 40
_MAX_PARAMETER_TEXT = 200
_MAX_CHOICES = 20
_FIRST_SENTENCE = re.compile(r".{0,200}?(?:[.!?](?=\s)|[。\n])|.{0,200}")


@dataclass(frozen=True, slots=True)
class Document:
    id: str  # origin:name
    origin: str
    name: str
    tool: dict[str, Any]
    aliases: tuple[str, ...] = ()  # other exact spellings, such as the listed name

    @property
    def summary(self) -> str:
        """The description's first sentence."""
        return plain(next(_FIRST_SENTENCE.finditer(self.description.lstrip()))[0])

    @property
    def description(self) -> str:
        return _text(self.tool.get("description"), _MAX_DESCRIPTION)

    @property
    def parameters(self) -> dict[str, str]:
        """Each top-level parameter's name, with its description and choices."""
        properties = _mapping(_mapping(self.tool.get("inputSchema")).get("properties"))
        return {name: _explanation(_mapping(schema)) for name, schema in islice(properties.items(), _MAX_PARAMETERS)}

    @property
    def passages(self) -> list[str]:
        """What the model reads. The tool's vector is their mean, so a long description cannot drown the name."""
        origin, name = spaced(self.origin[:100]), spaced(self.name[:200])
        heading = name if origin.casefold() in name.casefold() else f"{origin} {name}"
        parameters = "; ".join(f"{spaced(key[:100])}: {text[:100]}" for key, text in self.parameters.items())
        whole = f"{heading}: {plain(self.description)[:400]} {plain(parameters)[:400]}"
        return [passage for passage in (heading, self.summary, whole) if passage]


def _explanation(schema: dict[str, Any]) -> str:
    choices = schema["enum"][:_MAX_CHOICES] if isinstance(schema.get("enum"), list) else []
    return " ".join(_text(part, _MAX_PARAMETER_TEXT) for part in (schema.get("description"), *choices))


def _text(value: object, length: int) -> str:
    return value[:length] if isinstance(value, str) else ""


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
