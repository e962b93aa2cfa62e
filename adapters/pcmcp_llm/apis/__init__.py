"""The wire formats. Each turns a request into a body, and a response into events. No I/O."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from pcmcp_llm.apis import anthropic, openai
from pcmcp_llm.apis.reading import Received
from pcmcp_llm.messages import Json, Request
from pcmcp_llm.presets import ApiName


class Decoder(Protocol):
    """Reads one response. It raises a ModelError at an error or a malformed event."""

    is_over: bool
    """Whether the stream has said that nothing follows."""

    def feed(self, data: str) -> Iterator[Received]:
        """The data of one server-sent event."""

    def whole(self, body: str) -> Iterator[Received]:
        """From a server that does not stream."""

    def close(self) -> Iterator[Received]:
        """The native calls, and the end. Raises if the response stopped short."""


class Api(NamedTuple):
    path: str
    headers: dict[str, str]
    body: Callable[[Request, str], Json]
    decoder: Callable[[], Decoder]


APIS: dict[ApiName, Api] = {
    "openai": Api("/chat/completions", {}, openai.body, openai.Decoder),
    "anthropic": Api("/messages", {"anthropic-version": anthropic.VERSION}, anthropic.body, anthropic.Decoder),
}
