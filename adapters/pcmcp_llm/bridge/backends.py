"""Where the bridge's requests go: to one upstream with the client's own key, or through the router."""

import contextlib
from collections.abc import AsyncGenerator, Mapping
from typing import Any, Protocol

from pcmcp.text import clipped
from pcmcp.vault.tokens import PREFIX
from pcmcp_llm.bridge.requests import Order
from pcmcp_llm.messages import Event, ModelError
from pcmcp_llm.models import Models
from pcmcp_llm.router import Router
from pcmcp_llm.routes import DEFAULT, Member, Provider
from pcmcp_llm.transport import Address

_PASSED_ON = ("authorization", "api-key", "x-api-key", "openai-organization", "openai-project")


class Backend(Protocol):
    def stream(self, order: Order, headers: Mapping[str, str]) -> AsyncGenerator[Event, None]: ...
    async def listing(self, headers: Mapping[str, str]) -> Any: ...


class Upstream:
    """It never retries: the client gets the status and Retry-After, and has a policy of its own."""

    def __init__(self, provider: Provider, models: Models) -> None:
        self._provider = provider
        self._models = models

    async def stream(self, order: Order, headers: Mapping[str, str]) -> AsyncGenerator[Event, None]:
        events = self._models.stream(Member(self._provider, order.model), await self._address(headers), order.request)
        async with contextlib.aclosing(events):
            async for event in events:
                yield event

    async def listing(self, headers: Mapping[str, str]) -> Any:
        listed = await self._models.listing(await self._address(headers))
        if isinstance(listed, list):  # as Together has it
            return {"object": "list", "data": listed}
        if not isinstance(listed, dict):
            raise ModelError("The upstream's answer is not a list of models. Check --upstream.")
        return listed

    async def _address(self, headers: Mapping[str, str]) -> Address:
        given = {name: headers[name] for name in _PASSED_ON if name in headers}
        # A PCMCP token also opens the gateway, so no provider is shown one.
        keys = {name: value for name, value in given.items() if not value.rpartition(" ")[2].startswith(PREFIX)}
        address = await self._models.address("The upstream", self._provider)
        return address._replace(headers=keys)


class Routed:
    def __init__(self, router: Router) -> None:
        self._router = router

    async def stream(self, order: Order, headers: Mapping[str, str]) -> AsyncGenerator[Event, None]:
        settings = self._router.settings
        if (route := settings.named(order.model or DEFAULT)) is None:
            known = clipped(", ".join(settings.names()), 500)
            message = f"There is no model named {clipped(order.model, 100)!r}. Use one of: {known}."
            raise ModelError(message, 404, code="model_not_found")
        try:
            async with contextlib.aclosing(self._router.stream(route, order.request, held=not order.streams)) as events:
                async for event in events:
                    yield event
        except ModelError as error:
            if error.is_bad_key:  # the client's own token is in order
                error.status = 502
            raise

    async def listing(self, headers: Mapping[str, str]) -> Any:
        names = self._router.settings.names()
        models = [{"id": name, "object": "model", "created": 0, "owned_by": "pcmcp"} for name in names]
        return {"object": "list", "data": models}
