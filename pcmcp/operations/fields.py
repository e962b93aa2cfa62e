"""What the operator writes in an option or a form. A reader raises ValueError, and its caller names the field."""

from collections.abc import Sequence

from pcmcp.errors import PcmcpError
from pcmcp.text import as_name


def tool_glob(text: str) -> str:
    if not any(character in text for character in ":*?["):
        raise ValueError(f"a tool is known as origin:name, so this would match none. Write ORIGIN:{text}")
    return as_name(text)


def name_and_glob(text: str) -> tuple[str, str]:
    argument, equals, glob = text.partition("=")
    if not (argument and equals):
        raise ValueError("expected NAME=GLOB, such as repo='acme/*'")
    return argument, glob


def by_name(pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
    if len(globs := dict(pairs)) < len(pairs):
        raise PcmcpError("An argument is given two globs. Give each one, or run the command once for each.")
    return globs
