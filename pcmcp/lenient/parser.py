"""The public face: chunks in, events out."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pcmcp.lenient import bounds
from pcmcp.lenient.coercers import Coercers, EarlierResult
from pcmcp.lenient.events import Call, Content, Event, Problem, ProtocolError, Reasoning, feedback
from pcmcp.lenient.machine import Machine
from pcmcp.lenient.toolbox import Toolbox

# Limits are checked only at multiples of this offset, so that they bite at the same place however the text is cut.
_STRIDE = 64 * 1024


class Parser:
    """Reads one reply. Any text gives events, never an exception, and the same ones however it is cut.

    `tools` are MCP or OpenAI tool objects. `in_reasoning` says that the prompt already opened reasoning.
    `resolve_paraphrases` lets a name's best match run, rather than be suggested. `coercers` reshape particular
    tools' arguments, and may look into `history`, the earlier results, oldest first.
    """

    def __init__(
        self,
        tools: Iterable[Any],
        *,
        in_reasoning: bool = False,
        resolve_paraphrases: bool = False,
        coercers: Coercers | None = None,
        history: Sequence[EarlierResult] = (),
    ) -> None:
        self._toolbox = Toolbox(tools, resolve_paraphrases=resolve_paraphrases, coercers=coercers, history=history)
        self._machine = Machine(self._toolbox, in_reasoning=in_reasoning)
        self._room = _STRIDE
        self._open = True

    def feed(self, chunk: str) -> list[Event]:
        """The events that this chunk settles. Text is held back only while it could yet be part of a call or marker."""
        if len(chunk) < self._room and self._open:
            self._room -= len(chunk)
            return self._machine.feed(chunk)
        events: list[Event] = []
        start = 0
        while start < len(chunk) and self._open:
            piece = chunk[start : start + self._room]
            events += self._machine.feed(piece)
            start += len(piece)
            self._room -= len(piece)
            if not self._room:
                self._room = _STRIDE
                events += self._check_limit()
        return events

    def native(self, name: str, arguments: str | Mapping[str, Any] | None, id: str | None = None) -> list[Event]:
        """A whole call from the provider's own tool-call field. A good one passes unchanged; others are repaired
        or dropped as a call in the text would be. `arguments` may be JSON text."""
        return [self._toolbox.admit_native(name, arguments, id)]

    def close(self) -> list[Event]:
        """The events that the end of the reply settles. Whatever is fed later is ignored."""
        was_open, self._open = self._open, False
        return self._machine.close() if was_open else []

    def _check_limit(self) -> list[Event]:
        if self._machine.held <= bounds.HELD_CHARACTERS:
            return []
        self._open = False  # past this point a value cannot be told from a call
        message = f"It is longer than {bounds.HELD_CHARACTERS:,} characters, so the rest of the reply was discarded."
        return [ProtocolError("too_large", message, dialect="")]


@dataclass(frozen=True)
class Reply:
    calls: list[Call]
    content: str
    reasoning: str
    problems: list[Problem]

    @classmethod
    def of(cls, events: Sequence[Event]) -> "Reply":
        return cls(
            [event for event in events if isinstance(event, Call)],
            "".join([event.text for event in events if isinstance(event, Content)]),
            "".join([event.text for event in events if isinstance(event, Reasoning)]),
            [event for event in events if isinstance(event, Problem)],
        )

    @property
    def flags(self) -> list[str]:
        """Each kind of problem, once."""
        return list(dict.fromkeys(problem.flag for problem in self.problems))

    @property
    def feedback(self) -> str:
        return feedback(self.problems)


def parse(text_or_chunks: str | Iterable[str], tools: Iterable[Any], **options: Any) -> Reply:
    """A whole reply. The options are `Parser`'s."""
    parser = Parser(tools, **options)
    chunks = [text_or_chunks] if isinstance(text_or_chunks, str) else text_or_chunks
    return Reply.of([event for chunk in chunks for event in parser.feed(chunk)] + parser.close())
