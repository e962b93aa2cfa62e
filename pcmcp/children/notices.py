"""Carries what children say between requests to the hosts that asked to hear it, and may."""

from collections.abc import Callable, Mapping

from pcmcp.children.child import CHANGED_LISTS, Child, Listing
from pcmcp.wire.jsonrpc import Json
from pcmcp.wire.requester import Caller, Listener, Requester


class Notices:
    def __init__(self, children: Callable[[], Mapping[str, Child]]) -> None:
        self.listeners: set[Listener] = set()
        self.has_listed = False
        """Until some host has been given a list, none has one to bring up to date."""
        self._children = children

    def announce(self, method: str, about: Child | None = None) -> None:
        if self.has_listed:
            self._send(method, {}, about)

    def relisted(self, child: Child, before: Listing, announced: str | None) -> None:
        for method, lists in CHANGED_LISTS.items():
            if method == announced:
                self._send(method, {}, child)
            elif any(getattr(before, name) != getattr(child.listing, name) for name in lists):
                self.announce(method, child)

    def relay(self, child: Child, method: str, params: Json, last_user: Requester | None) -> None:
        if method == "notifications/resources/updated" and isinstance(uri := params.get("uri"), str):
            self._updated(child, uri, params, last_user.caller if last_user and child.policy.per_caller else None)
        elif last_user:  # it may be about that caller's data
            for listener in list(self.listeners):
                if listener.caller == last_user.caller and method in listener.wants:
                    listener.notify(method, params)

    def forget(self, listener: Listener, uri: str) -> None:
        route = listener.watching.pop(uri, None)
        if route and not any(route in other.watching.values() for other in self.listeners):
            origin, own_uri = route
            if child := self._children().get(origin):
                child.unwatch(own_uri)

    def _updated(self, child: Child, uri: str, params: Json, only: Caller | None) -> None:
        for listener in [listener for listener in self.listeners if only in (None, listener.caller)]:
            for known_as, (origin, watched) in listener.watching.items():
                is_within = uri == watched or uri.startswith((watched.rstrip("/") + "/", f"{watched}#", f"{watched}?"))
                if origin == child.origin and is_within and child.serves(listener.caller):
                    listener.notify("notifications/resources/updated", params | {"uri": known_as + uri[len(watched) :]})
                    break

    def _send(self, method: str, params: Json, about: Child | None) -> None:
        for listener in list(self.listeners):
            if method in listener.wants and (about is None or about.serves(listener.caller)):
                listener.notify(method, params)
