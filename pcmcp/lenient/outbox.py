"""Turns what the machine decides into events, and remembers the little that it needs of the text just written."""

import re

from pcmcp.lenient.calls import Found
from pcmcp.lenient.drafts import UNREADABLE
from pcmcp.lenient.events import Content, Event, Reasoning
from pcmcp.lenient.quoted import quoted_call
from pcmcp.lenient.shapes import Shapes
from pcmcp.lenient.toolbox import Toolbox

_TAIL = 64
_WINDOW = 64 * 1024  # of visible text, searched for shapes at a time
_OVERLAP = 1024
_IN_SENTENCE = re.compile(r"""(?:[\w,;:`*>|\]][ \t]+|[>\]]/|\s["'(*“\u2018]+)\Z""")
_LINE_START = re.compile(r"\n[ \t>]*(?:[-*] |\d+\. )?\Z")


class Outbox:
    def __init__(self, toolbox: Toolbox) -> None:
        self.events: list[Event] = []
        self.reasoning = False
        self.spoke = False
        """Whether there has been visible text since the start, or since reasoning."""
        self._toolbox = toolbox
        self._shapes = Shapes(toolbox)
        self._tail = "\n"
        self._visible: list[str] = []
        self._visible_length = 0

    @property
    def in_sentence(self) -> bool:
        return bool(_IN_SENTENCE.search(self._tail))

    @property
    def after_colon(self) -> bool:
        return self._tail.rstrip().endswith(":")

    @property
    def at_line_start(self) -> bool:
        return bool(_LINE_START.search(self._tail))

    def text(self, text: str) -> None:
        if not text:
            return
        self._tail = (self._tail + text)[-_TAIL:]
        if self.reasoning:
            self.events.append(Reasoning(text))
            return
        self.events.append(Content(text))
        self.spoke = self.spoke or not text.isspace()
        self._visible.append(text)
        self._visible_length += len(text)
        while self._visible_length >= _WINDOW:
            visible = "".join(self._visible)
            self._inspect(visible[:_WINDOW])
            self._visible = [visible[_WINDOW - _OVERLAP :]]
            self._visible_length = len(self._visible[0])

    def end_line(self) -> None:
        """What comes next is read as the start of a line."""
        self._tail = "\n"

    def end_text(self) -> None:
        """A run of text is over."""
        if self._visible:
            self._inspect("".join(self._visible))
        self._visible, self._visible_length = [], 0
        self.end_line()

    def calls(self, found: Found, source: str) -> None:
        self.end_text()
        self.events += [self._toolbox.admit(draft, found.dialect.name, source) for draft in found.drafts]
        if found.drafts == [UNREADABLE] and (shape := self._shapes.find(source[:_WINDOW])):
            self.events.append(shape)

    def _inspect(self, visible: str) -> None:
        if not visible.isspace() and (shape := quoted_call(visible, self._toolbox) or self._shapes.find(visible)):
            self.events.append(shape)
