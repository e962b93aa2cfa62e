"""Puts the lenient parser into one reply's stream. No I/O."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import structs

from pcmcp import lenient
from pcmcp.lenient.dialects import REASONING
from pcmcp.text import clipped
from pcmcp.wire.jsonrpc import too_deep
from pcmcp_llm.apis.reading import Draft, Received
from pcmcp_llm.messages import Call, Content, End, Event, Json, Problem, Reasoning, Request, new_call_id
from pcmcp_llm.routes import Member


class Splice:
    """A stream that fails never reaches its `End`, so whatever the parser is holding is lost with it."""

    def __init__(self, request: Request, member: Member) -> None:
        provider = member.provider
        self._member = member
        self._parser = lenient.Parser([*request.unlisted, *request.tools], in_reasoning=provider.reasoning_open)
        # With no tool to call, text that looks like a call is only text.
        self._reads_text = request.may_call and provider.tools != "native"
        self._takes_one = request.options.get("parallel_tool_calls") is False
        self._written: list[tuple[str, Json]] = []
        self._ids: set[str] = set()
        self._is_truncated = False

    def feed(self, received: Received) -> Iterator[Event]:
        if isinstance(received, Content) and self._reads_text:
            yield from self._converted(self._parser.feed(received.text))
        elif isinstance(received, Content | Reasoning):
            yield received
        else:
            yield from self._converted(self._parser.close())
            yield from self._native(received) if isinstance(received, Draft) else [self._end(received)]

    def _converted(self, events: Iterable[lenient.Event]) -> Iterator[Event]:
        for event in events:
            if isinstance(event, lenient.Content):
                yield Content(event.text)
            elif isinstance(event, lenient.Reasoning):
                yield Reasoning(event.text)
            elif isinstance(event, lenient.Call):
                self._written.append((event.name, event.arguments))
                yield self._admitted(Call("", event.name, event.arguments, event.dialect))
            else:
                yield self._problem(event)

    def _native(self, draft: Draft) -> Iterator[Event]:
        text = "".join(draft.pieces).strip()
        try:
            # With no arguments yet, a call that was cut off looks just like one that takes none.
            arguments = msgspec.json.decode(text if text or draft.may_be_cut else "{}")
        except (msgspec.DecodeError, RecursionError) as error:
            if draft.may_be_cut or "truncated" in str(error):
                cut = f"Your call of {clipped(draft.name, 100)} was cut off."
                yield self._problem(lenient.ProtocolError("truncated", cut))
                return
            arguments = None
        (judged,) = self._parser.native(draft.name, text)
        if isinstance(judged, lenient.Call):
            # A server that reads a call itself may also leave it in the text.
            if (judged.name, judged.arguments) in self._written:
                self._written.remove((judged.name, judged.arguments))
            else:
                yield self._admitted(Call(draft.id, judged.name, judged.arguments, extra=draft.extra))
        elif draft.name and isinstance(arguments, dict) and not too_deep(arguments):
            # It has an id, so whoever runs the calls can answer that there is no such tool.
            yield self._admitted(Call(draft.id, draft.name, arguments, extra=draft.extra))
        else:
            yield from self._converted([judged])

    def _admitted(self, call: Call) -> Call | Problem:
        if self._takes_one and self._ids:
            return Problem("parallel_call", f"Your call of {call.name} did not run. Make one call at a time.")
        call_id = call.id if call.id and call.id not in self._ids else new_call_id()
        self._ids.add(call_id)
        return structs.replace(call, id=call_id)

    def _problem(self, problem: lenient.Problem) -> Problem:
        self._is_truncated |= problem.flag in ("truncated", "too_large")
        return Problem(problem.flag, problem.feedback)

    def _end(self, end: End) -> End:
        finish = end.finish
        if finish == "stop":
            finish = "length" if self._is_truncated else "tool_calls" if self._ids else "stop"
        return End(finish, end.usage, self._member.provider.name, end.model or self._member.model)


def without_reasoning(text: str) -> str:
    """A whole reply that the parser has not read, less the reasoning at its start. Its opener may be in the prompt."""
    for opener, closer in REASONING.items():
        before, found, after = text.partition(closer)
        if found and (before.lstrip().startswith(opener) or (opener not in before and before.endswith("\n"))):
            return after.strip()
    return text.strip()
