"""Asks one model once: adapts the request to it, scrubs it, and reads the calls out of its answer."""

import contextlib
from collections.abc import AsyncGenerator, Iterable, Iterator
from typing import Any

from msgspec import Struct, structs

from pcmcp import lenient
from pcmcp.text import clipped
from pcmcp_llm import prompting, quirks
from pcmcp_llm.apis import APIS
from pcmcp_llm.messages import NATIVE, Call, End, Event, Json, ModelError, Request
from pcmcp_llm.routes import Member, Provider
from pcmcp_llm.secrecy import Secrecy
from pcmcp_llm.splice import Splice
from pcmcp_llm.transport import Address, Transport

_REMEMBERED_MODELS = 1024
_MESSAGE_LENGTH = 700
_MASKED_LENGTH = 8  # a shorter value is a stand-in such as `none`, and matches ordinary words


class _Habits(Struct, frozen=True):
    refuses: frozenset[str] = frozenset()
    dialect: str = prompting.TAUGHT_DIALECT


class Models:
    def __init__(self, secrecy: Secrecy) -> None:
        self.transport = Transport()
        self._secrecy = secrecy
        self._habits: dict[str, _Habits] = {}

    def warm_up(self, providers: Iterable[Provider]) -> None:
        """Loads and compiles what would otherwise hold up the first request."""
        for provider in providers:
            self.transport.client(provider.is_direct)
        lenient.parse("Hello", [])

    async def address(self, name: str, provider: Provider, key: int = 0) -> Address:
        if provider.problem:
            raise ModelError(f"{provider.name} cannot be used: {provider.problem}", 401, code="no_key")
        fill, headers = self._secrecy.fill, dict(APIS[provider.api].headers)
        if provider.keys[key]:
            headers["authorization"] = f"Bearer {(await fill(provider.keys[key])).strip()}"
        headers |= {header.lower(): (await fill(value)).strip() for header, value in provider.headers.items()}
        return Address(name, await fill(provider.url), headers, provider.timeout, provider.is_direct)

    async def stream(self, member: Member, address: Address, request: Request) -> AsyncGenerator[Event, None]:
        provider, api = member.provider, APIS[member.provider.api]
        habits, has_begun = self._habits.get(str(member), _Habits()), False
        with self._blamed(address):
            while True:
                body = self._body(member, request, habits)
                splice = Splice(request, member)
                events = self.transport.events(address, api.path, self._secrecy.encode(body), api.decoder())
                try:
                    async with contextlib.aclosing(events):
                        async for received in events:
                            has_begun = True
                            for event in splice.feed(received):
                                habits = self._learn(member, habits, event)
                                yield event
                    return
                except ModelError as error:
                    settled = habits.refuses if provider.tools == "auto" else habits.refuses | {quirks.TOOLS}
                    part = next((part for part in quirks.refused(error, body) if part not in settled), None)
                    if part is None or has_begun or provider.api != "openai":
                        raise
                    habits = structs.replace(habits, refuses=habits.refuses | {part})

    async def listing(self, address: Address) -> Any:
        with self._blamed(address):
            return await self.transport.fetch(address, "/models")

    def _body(self, member: Member, request: Request, habits: _Habits) -> Json:
        provider = member.provider
        if provider.tools == "prompt" or quirks.TOOLS in habits.refuses:
            request = prompting.in_text(request, habits.dialect)
        elif provider.tools == "auto":
            request = prompting.hinted(request, member.model)
        body = {**provider.body, **APIS[provider.api].body(request, member.model)}
        return quirks.without(body, habits.refuses)

    def _learn(self, member: Member, habits: _Habits, event: Event) -> _Habits:
        """Only a whole answer shows that a change to the request was the right one."""
        if isinstance(event, Call) and event.dialect != NATIVE:
            return structs.replace(habits, dialect=event.dialect)
        if isinstance(event, End):
            self._habits.pop(str(member), None)
            self._habits[str(member)] = habits
            if len(self._habits) > _REMEMBERED_MODELS:
                del self._habits[next(iter(self._habits))]
        return habits

    @contextlib.contextmanager
    def _blamed(self, address: Address) -> Iterator[None]:
        """Says whose error it is. A provider may quote the key that it refuses."""
        try:
            yield
        except ModelError as error:
            message = str(error)
            for name, value in address.headers.items():
                credential = value.rpartition(" ")[2]
                if any(word in name for word in ("auth", "key", "token")) and len(credential) >= _MASKED_LENGTH:
                    message = message.replace(credential, "[key]")
            said = clipped(self._secrecy.scrub(message), _MESSAGE_LENGTH).rstrip(".")
            error.args = (f"{clipped(address.name, 200)} {said}.",)
            raise
