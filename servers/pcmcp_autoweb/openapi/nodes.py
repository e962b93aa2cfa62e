"""Reads the parts of a document, any of which may be missing or of the wrong type."""

from typing import Any

Node = dict[str, Any]


def mapping(value: object) -> Node:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def texts(value: object) -> list[str]:
    return [item for item in sequence(value) if isinstance(item, str)]
