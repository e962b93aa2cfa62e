"""The loop: ask the model, run its calls, tell it what happened, until it has an answer."""

import contextlib
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from pcmcp.errors import PcmcpError
from pcmcp.text import counted
from pcmcp_llm import prompting, quirks
from pcmcp_llm.apis.openai import written_reply
from pcmcp_llm.chat.history import History
from pcmcp_llm.messages import NATIVE, Call, Content, Event, Json, ModelError, Problem, Reply, Request, Usage
from pcmcp_llm.router import Router
from pcmcp_llm.routes import Route

INVENTED = "hallucinated_results"
DIRECTIVE = (
    "In your last reply you wrote a tool's result yourself. It was discarded. "
    "Only the tools give results: make the call, stop, and wait for the next message."
)
_DIRECTIVES = 2
_CORRECTIONS_IN_A_ROW = 3


class Outcome(NamedTuple):
    text: str
    is_error: bool = False


class Tools(Protocol):
    async def offered(self) -> tuple[list[Json], list[Json]]:
        """Those to list, and those that may be called besides."""

    async def run(self, call: Call) -> Outcome: ...


class Watcher(Protocol):
    def event(self, event: Event) -> None: ...
    def running(self, call: Call) -> None: ...
    def ran(self, outcome: Outcome) -> None: ...
    def note(self, text: str) -> None: ...


@dataclass
class Tally:
    steps: int = 0
    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    unmetered: int = 0
    """Steps whose provider gave no usage."""
    models: dict[str, None] = field(default_factory=dict)

    def count(self, reply: Reply) -> None:
        self.steps += 1
        self.usage += reply.end.usage or Usage()
        self.unmetered += reply.end.usage is None
        self.models[f"{reply.end.provider}/{reply.end.model}".rstrip("/")] = None

    def __str__(self) -> str:
        cached = f" ({self.usage.cached:,} cached)" if self.usage.cached else ""
        tokens = f"{counted(self.usage.input, 'token')} in{cached}, {self.usage.output:,} out"
        if self.unmetered:
            missing = f"no usage reported for {counted(self.unmetered, 'step')}"
            tokens = missing if self.unmetered == self.steps else f"{tokens}, {missing}"
        return f"{counted(self.steps, 'step')}, {counted(self.calls, 'tool call')}, {tokens}; {', '.join(self.models)}"


class Agent:
    def __init__(self, router: Router, route: Route, tools: Tools, watcher: Watcher, system: str, steps: int) -> None:
        self.tally = Tally()
        self._router = router
        self._route = route
        self._tools = tools
        self._watcher = watcher
        self._system = system
        self._steps = steps
        self._history = History()

    async def answer(self, prompt: str) -> None:
        """Raises a PcmcpError if there is no answer. The conversation can go on after that."""
        self._history.begin_turn(prompt)
        directives, corrections, directive = 0, 0, ""
        for _ in range(self._steps):
            reply = await self._ask_within_context(directive)
            has_invented = any(problem.flag == INVENTED for problem in reply.problems)
            directive = DIRECTIVE if has_invented and directives < _DIRECTIVES else ""
            directives += bool(directive)
            feedback = "\n".join(dict.fromkeys(it.feedback for it in reply.problems if it.flag != INVENTED))
            corrections = corrections + 1 if feedback and not reply.calls else 0
            if corrections > _CORRECTIONS_IN_A_ROW:
                raise PcmcpError(f"The model wrote {corrections} calls in a row that could not run. Try another model.")
            if reply.calls:
                await self._act(reply, feedback)
            elif feedback:
                said = written_reply(reply.content.strip() or "(a call that did not run)", "", [])
                self._history.add(said, {"role": "user", "content": feedback})
            elif not has_invented:
                return self._conclude(reply)
            elif not directive:
                raise PcmcpError("The model keeps inventing tool results, so its answer is not to be trusted.")
        raise PcmcpError(f"There is no answer after {counted(self._steps, 'step')}. To allow more, pass --max-steps.")

    async def _ask_within_context(self, directive: str) -> Reply:
        """Only the provider knows how much fits, so the history is shortened when it says so."""
        while True:
            try:
                return await self._ask(directive)
            except ModelError as error:
                if not quirks.is_overflow(error):
                    raise
                if not self._history.shorten():
                    raise PcmcpError(f"{error} Shorten the prompt, or pass --catalog compact.") from None
                self._watcher.note("The model's context is full, so long results or early turns were left out.")

    async def _ask(self, directive: str) -> Reply:
        listed, unlisted = await self._tools.offered()
        system = {"role": "system", "content": f"{self._system}\n\n{directive}".strip()}
        events: list[Event] = []
        has_invented = False
        request = Request([system, *self._history.messages()], listed, unlisted=unlisted)
        async with contextlib.aclosing(self._router.stream(self._route, request)) as stream:
            async for event in stream:
                if has_invented and isinstance(event, Content | Call):
                    continue  # it rests on a result that never was
                has_invented |= isinstance(event, Problem) and event.flag == INVENTED
                self._watcher.event(event)
                events.append(event)
        self.tally.count(reply := Reply.of(events))
        return reply

    async def _act(self, reply: Reply, feedback: str) -> None:
        """Only after the whole reply has come, so a stream that breaks runs nothing."""
        results = [{"role": "tool", "tool_call_id": call.id, "content": "It was interrupted."} for call in reply.calls]
        try:
            for call, result in zip(reply.calls, results, strict=True):
                self._watcher.running(call)
                self.tally.calls += 1
                self._watcher.ran(outcome := await self._tools.run(call))
                result["content"] = outcome.text
        finally:
            turn = [written_reply(reply.content.strip(), reply.reasoning, reply.calls), *results]
            dialect = next((call.dialect for call in reply.calls if call.dialect != NATIVE), None)
            *before, last = prompting.flattened(turn, dialect) if dialect else turn
            self._history.add(*before, prompting.extended(last, feedback))

    def _conclude(self, reply: Reply) -> None:
        if answer := reply.content.strip():
            self._history.add(written_reply(answer, "", []))
        if reply.end.finish in ("length", "content_filter"):
            why = "its provider's filter" if reply.end.finish == "content_filter" else "max_tokens or the context size"
            raise PcmcpError(f"The answer was cut off by {why}.")
        if not answer:
            raise PcmcpError("The model's answer is empty.")
