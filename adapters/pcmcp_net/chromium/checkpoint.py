"""Pauses each request of a page, redirects included, to add credentials and to keep typed secrets in.

This speaks the DevTools protocol itself: Playwright's routes miss redirects, and carry added headers along them.
"""

from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pcmcp_net.chromium.fence import Fence
from pcmcp_net.chromium.proxy import USER
from pcmcp_net.hops import with_credential_headers
from pcmcp_net.leaks import with_credentials, without_credentials
from pcmcp_net.messages import WebError
from pcmcp_net.origins import Url

if TYPE_CHECKING:
    from playwright.async_api import CDPSession

Event = dict[str, Any]


class Checkpoint:
    def __init__(
        self, session: "CDPSession", fence: Fence, proxy_password: str, on_failure: Callable[[Url, WebError], None]
    ) -> None:
        self._session, self._fence, self._on_failure = session, fence, on_failure
        self._proxy_password = proxy_password

    async def start(self) -> None:
        self._session.on("Fetch.requestPaused", self._inspect)
        self._session.on("Fetch.authRequired", self._authenticate)
        self._session.on("Page.frameNavigated", self._note_document)
        await self._session.send("Page.enable")
        await self._session.send("Network.enable")
        # A service worker would make the page's requests for it, out of sight of this checkpoint.
        await self._session.send("Network.setBypassServiceWorker", {"bypass": True})
        await self._session.send("Fetch.enable", {"handleAuthRequests": True})

    def _note_document(self, event: Event) -> None:
        if "parentId" not in event["frame"]:
            self._fence.document_replaced()

    async def _inspect(self, event: Event) -> None:
        try:
            method, parameters = self._verdict(event)
        except WebError:
            method, parameters = "Fetch.failRequest", {"errorReason": "BlockedByClient"}
        await self._answer(method, event, **parameters)

    def _verdict(self, event: Event) -> tuple[str, Event]:
        request = event["request"]
        url = Url.parse(request["url"])
        if self._fence.credentials and (clean := without_credentials(url, self._fence.credentials)) != url:
            # A silent rewrite would leave the echoed credentials in the page's address and in its Referer.
            redirect = {"responseCode": 307, "responseHeaders": _listed({"location": str(clean)})}
            return "Fetch.fulfillRequest", redirect
        is_leaving = (event["resourceType"], request["method"]) == (
            "Document",
            "GET",
        ) and "redirectedRequestId" in event
        try:
            self._fence.check_request(url, _contents(request), is_leaving=is_leaving)
        except WebError as error:
            self._on_failure(url, error)
            raise
        changes: Event = {}
        if credentials := self._fence.credentials_for(url):
            own = {name.lower(): value for name, value in request["headers"].items()}
            changes["headers"] = _listed(with_credential_headers(own, credentials))
            if credentials.query:
                changes["url"] = str(with_credentials(url, credentials))
        return "Fetch.continueRequest", changes

    async def _authenticate(self, event: Event) -> None:
        """The proxy's password is for the proxy. A site that asks for one is shown to have refused."""
        answer = {"response": "CancelAuth"}
        if event["authChallenge"].get("source") == "Proxy":
            answer = {"response": "ProvideCredentials", "username": USER, "password": self._proxy_password}
        await self._answer("Fetch.continueWithAuth", event, authChallengeResponse=answer)

    async def _answer(self, method: str, event: Event, **parameters: object) -> None:
        from playwright.async_api import Error

        with suppress(Error):  # The request or its page is gone.
            await self._session.send(method, {"requestId": event["requestId"], **parameters})


def _contents(request: Event) -> str:
    body = b"".join(b64decode(entry.get("bytes", "")) for entry in request.get("postDataEntries", ()))
    return "\n".join([*request["headers"].values(), body.decode(errors="replace")])


def _listed(headers: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in headers.items()]
