"""A caller's calls, in the order in which one could have led to the next."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import msgspec

from pcmcp.wire.jsonrpc import Json
from pcmcp_automcp.bindings import Path
from pcmcp_automcp.records import Trace
from pcmcp_automcp.results import parts_of, walk

_PAUSE_SECONDS = 30 * 60
_VALUES = 300
_WORDS = 30
_WORD = re.compile(r"[^\W_]+")


class Call:
    def __init__(self, trace: Trace, session: str) -> None:
        self.at, self.tool, self.effect, self.ok, self.session = trace.at, trace.tool, trace.effect, trace.ok, session
        self.arguments = _object(trace.arguments)
        self.trace, self.was_repeated = trace, trace.was_repeated

    def parts(self) -> dict[Path, Any]:
        return parts_of(_object(self.trace.result), _VALUES)

    @cached_property
    def settings(self) -> list[tuple[str, str, str]]:
        """Its tool, with each argument's name and value."""
        return [(self.tool, name, repr(value)) for name, value in sorted(self.arguments.items())]

    @cached_property
    def given(self) -> frozenset[int]:
        """Hashes of its arguments' values, and of the words in them."""
        texts = list(_texts(value for _, value in islice(walk(self.arguments), _VALUES)))
        return frozenset(map(hash, [*texts, *(word for text in texts for word in _WORD.findall(text)[:_WORDS])]))

    @cached_property
    def offered(self) -> frozenset[int]:
        """Those, and the values in its result: whatever a later call could have taken from it."""
        return self.given.union(map(hash, _texts(self.parts().values())))


def threads(calls: Iterable[Call]) -> Iterator[list[Call]]:
    """The stretches of uninterrupted work, with each retry in place of the try before it."""
    sessions: dict[str, list[Call]] = defaultdict(list)
    for call in sorted(calls, key=lambda call: call.at):
        sessions[call.session].append(call)
    # Each `pcmcp call` is a gateway of its own, and a script of them is still one piece of work.
    lone = [session[0] for session in sessions.values() if len(session) == 1]
    for session in (lone, *(session for session in sessions.values() if len(session) > 1)):
        thread: list[Call] = []
        for call in session:
            if thread and call.at - thread[-1].at > _PAUSE_SECONDS:
                yield thread
                thread = []
            if thread and _retries(call, thread[-1]):
                call.was_repeated |= call.trace.repeats(thread.pop().trace)
            thread.append(call)
        yield thread


def _retries(call: Call, last: Call) -> bool:
    return call.tool == last.tool and (not last.ok or call.arguments == last.arguments)


def _texts(values: Iterable[Any]) -> Iterator[str]:
    return (str(value) for value in values if type(value) in (str, int, float) and value != "")


def _object(data: msgspec.Raw) -> Json:
    try:
        return msgspec.json.decode(data, type=Json)
    except (ValueError, RecursionError):
        return {}
