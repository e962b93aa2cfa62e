"""What has been said so far, and what to give up when it outgrows the model's context. No I/O."""

from dataclasses import dataclass

import msgspec

from pcmcp_llm import prompting
from pcmcp_llm.messages import Json

_SHORT_RESULT = 1000
_GAP = "\n[Part of this result was left out, to fit the context.]\n"


@dataclass
class _Entry:
    turn: int
    message: Json
    is_result: bool


class History:
    def __init__(self) -> None:
        self._entries: list[_Entry] = []
        self._turn = 0

    def begin_turn(self, prompt: str) -> None:
        self._turn += 1
        self._entries.append(_Entry(self._turn, {"role": "user", "content": prompt}, is_result=False))

    def add(self, *messages: Json) -> None:
        """The model's reply, and what it is told of its calls."""
        self._entries += [_Entry(self._turn, message, message["role"] != "assistant") for message in messages]

    def messages(self) -> list[Json]:
        return prompting.alternating(entry.message for entry in self._entries)

    def shorten(self) -> bool:
        """By about half: the longest results lose their middles, then the oldest turns go. False if nothing can."""
        before = self._size()
        while self._size() > before / 2 and (self._halve_a_result() or self._drop_a_turn()):
            pass
        return self._size() < before

    def _size(self) -> int:
        return len(msgspec.json.encode([entry.message for entry in self._entries]))

    def _halve_a_result(self) -> bool:
        """Its ends stay, since they hold the dialect's markers and any feedback."""
        results = [entry for entry in self._entries if entry.is_result]
        longest = max(results, key=lambda entry: len(entry.message["content"]), default=None)
        if longest is None or len(text := longest.message["content"]) <= _SHORT_RESULT:
            return False
        kept = len(text) // 4
        longest.message = longest.message | {"content": f"{text[:kept]}{_GAP}{text[-kept:]}"}
        return True

    def _drop_a_turn(self) -> bool:
        if (oldest := self._entries[0].turn) == self._turn:
            return False
        self._entries = [entry for entry in self._entries if entry.turn != oldest]
        return True
