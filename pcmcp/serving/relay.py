"""Passes a request to the replica that holds what it refers to: a call that is waiting for an answer, or a long result.

It goes through the store, sealed, so that replicas need no addresses for each other and clients no stickiness.
"""

import asyncio
import contextlib
import secrets
import time
from collections.abc import Awaitable, Callable
from typing import Any

import msgspec

from pcmcp.errors import PcmcpError, RpcError
from pcmcp.presence import running_gateways
from pcmcp.store import Db, touch
from pcmcp.tasks import Tasks
from pcmcp.vault.vault import Vault
from pcmcp.wire import handles, jsonrpc
from pcmcp.wire.jsonrpc import Json, Message
from pcmcp.wire.requester import Caller

_TOPIC = "relays"
_POLL_SECONDS = 0.1
_LONGEST_SECONDS = 1800.0


class _Parcel(msgspec.Struct):
    caller: Caller
    method: str
    params: Json


class Relay:
    def __init__(self, vault: Vault, answer: Callable[[Caller, str, Json], Awaitable[Json]]) -> None:
        self._store, self._keys = vault.store, vault.keys
        self._answer = answer
        self._work = Tasks()

    async def passed_on(self, caller: Caller, message: Message) -> Json | None:
        """The response of another replica, if this request names one, and that is running."""
        owner = owner_named_in(params := message.params or {})
        if owner is None or owner == handles.OWNER:
            return None
        try:
            if not await self._store.read(lambda db: _is_running(db, owner)):
                return None
        except PcmcpError:  # the gate here meets the same fault, and says that nothing ran
            return None
        return await self._send(owner, _Parcel(caller, str(message.method), params), message.id)

    async def receive(self) -> None:
        """Answer what other replicas pass on, until cancelled."""
        seen, begun = None, set[str]()
        try:
            while True:
                with contextlib.suppress(PcmcpError):
                    if (revision := (await self._store.revisions()).get(_TOPIC)) != seen:
                        parcels = await self._store.read(_unanswered)
                        for parcel_id in parcels.keys() - begun:
                            self._work.spawn(self._reply(parcel_id, parcels[parcel_id]))
                        seen, begun = revision, set(parcels)
                await asyncio.sleep(_POLL_SECONDS)
        finally:
            await self._work.close()

    async def _send(self, owner: str, parcel: _Parcel, request_id: Any) -> Json:
        parcel_id, sealed = secrets.token_hex(16), self._keys.seal_note(jsonrpc.encode(parcel))

        def post(db: Db) -> None:
            db.execute("DELETE FROM relays WHERE created < ?", (time.time() - 2 * _LONGEST_SECONDS,))
            db.execute("INSERT INTO relays VALUES (?, ?, ?, ?, NULL)", (parcel_id, owner, time.time(), sealed))
            touch(db, _TOPIC)

        def look(db: Db) -> tuple[bytes | None, bool]:
            return db.execute("SELECT response FROM relays WHERE id = ?", (parcel_id,)).get, _is_running(db, owner)

        try:
            await self._store.write(post)
            deadline = time.monotonic() + _LONGEST_SECONDS
            while (found := await self._store.read(look)) == (None, True) and time.monotonic() < deadline:  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)
            if found[0] is None:
                raise PcmcpError("The replica that holds this call has ended, or gave no answer.")
            return {**msgspec.json.decode(self._keys.unseal_note(found[0])), "id": request_id}
        except PcmcpError as error:
            doubt = "The call may or may not have taken effect, so check before repeating it."
            return jsonrpc.response(request_id, RpcError(jsonrpc.INTERNAL_ERROR, f"{error} {doubt}"))
        finally:
            self._store.defer(lambda db: db.execute("DELETE FROM relays WHERE id = ?", (parcel_id,)))

    async def _reply(self, parcel_id: str, sealed: bytes) -> None:
        parcel = msgspec.json.decode(self._keys.unseal_note(sealed), type=_Parcel)
        response = self._keys.seal_note(jsonrpc.encode(await self._answer(parcel.caller, parcel.method, parcel.params)))
        self._store.defer(lambda db: db.execute("UPDATE relays SET response = ? WHERE id = ?", (response, parcel_id)))


def owner_named_in(params: Json) -> str | None:
    match params:
        case {"requestState": handle} | {"arguments": {"handle": handle} | {"args": {"handle": handle}}}:
            return handles.owner_of(handle)
    return None


def _unanswered(db: Db) -> dict[str, bytes]:
    return dict(db.execute("SELECT id, request FROM relays WHERE owner = ? AND response IS NULL", (handles.OWNER,)))


def _is_running(db: Db, owner: str) -> bool:
    return any(report.handles == owner for report in running_gateways(db).values())
