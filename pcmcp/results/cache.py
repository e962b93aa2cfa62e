"""Answers a repeated read from memory. It sits after the gate, so a hit is checked and recorded like any call."""

import hashlib
import re
from collections import Counter
from collections.abc import Awaitable, Callable

import msgspec

from pcmcp.gate.call import Call
from pcmcp.results.expiring import ExpiringMap
from pcmcp.wire import eras
from pcmcp.wire.jsonrpc import Result, encode, member

_ENTRIES = 1000
_BYTES = 64 * 1024 * 1024
# Keys of `_meta` with which hosts label each call, such as `claudecode/toolUseId`. Any other may change the answer.
_CALL_LABEL = re.compile(r"^trace(parent|state)$|(tool_?use|call|request)_?id$", re.IGNORECASE)


class ResultCache:
    def __init__(self, version: Callable[[], object]) -> None:
        """Nothing outlives a change of `version`, which stands for the config and the secrets."""
        self._version = version
        self._results: ExpiringMap[bytes] = ExpiringMap(_ENTRIES, _BYTES)
        self._writes: Counter[str] = Counter()

    async def through(self, call: Call, era: eras.Era, seconds: float, send: Callable[[], Awaitable[Result]]) -> Result:
        """Every call to a child that has a `cache` comes through here, since a write ends what was kept from it."""
        target, origin = call.resolved, call.resolved.origin
        if target.effect != "read":
            self._writes[origin] += 1
            try:
                return await send()
            finally:
                self._writes[origin] += 1  # a read that overlapped it may have seen either state
        if not seconds or not call.params.keys().isdisjoint(("inputResponses", "requestState")):
            return await send()

        meta = {name: value for name, value in eras.meta_of(call.params).items() if not _CALL_LABEL.search(name)}
        asked = call.caller.name, era, target.id, target.via, target.definition, call.arguments, meta
        key = hashlib.sha256(msgspec.json.encode(asked, order="sorted")).digest(), self._writes[origin], self._version()
        if kept := self._results.get(key):
            call.cached = True
            return msgspec.json.decode(kept, type=dict[str, msgspec.Raw])
        result = await send()
        if not member(result, "isError") and not eras.needs_input(result):
            self._results.put(key, data := encode(result), len(data), seconds)
        return result
