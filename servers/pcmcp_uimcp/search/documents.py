"""The text of a tool that is worth searching. A tool comes from someone else, so any part may be malformed. No I/O."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

_MAX_DESCRIPTION = 2000
_MAX_PARAMETERS = 40
_MAX_PARAMETER_TEXT = 200
_MAX_CHOICES = 20


@dataclass(frozen=True, slots=True)
class Document:
    id: str  # origin:name
    origin: str
    name: str
    tool: dict[str, Any]
    aliases: tuple[str, ...] = ()  # other exact spellings, such as the listed name

    @property
    def title(self) -> str:
        return _text(self.tool.get("title") or _mapping(self.tool.get("annotations")).get("title"), 100)

    @property
    def description(self) -> str:
        return _text(self.tool.get("description"), _MAX_DESCRIPTION)

    @property
    def parameters(self) -> dict[str, str]:
        """Each top-level parameter's name, with its description and choices."""
        properties = _mapping(_mapping(self.tool.get("inputSchema")).get("properties"))
        return {name: _explanation(_mapping(schema)) for name, schema in islice(properties.items(), _MAX_PARAMETERS)}


def _explanation(schema: dict[str, Any]) -> str:
    choices = schema["enum"][:_MAX_CHOICES] if isinstance(schema.get("enum"), list) else []
    return " ".join(_text(part, _MAX_PARAMETER_TEXT) for part in (schema.get("description"), *choices))


def _text(value: object, length: int) -> str:
    return value[:length] if isinstance(value, str) else ""


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
