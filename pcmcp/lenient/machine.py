"""The state machine."""

from pcmcp.lenient.events import Content, Event
from pcmcp.lenient.toolbox import Toolbox


class Machine:
    """So far it reads no markers."""

    held = 0

    def __init__(self, toolbox: Toolbox, *, in_reasoning: bool) -> None:
        self._toolbox = toolbox

    def feed(self, chunk: str) -> list[Event]:
        return [Content(chunk)]

    def close(self) -> list[Event]:
        return []
