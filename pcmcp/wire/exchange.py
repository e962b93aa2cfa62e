"""One request from a host, from its arrival to its answer.

A legacy host can be asked a question in mid-request. A modern one cannot: its request must end with
`input_required`, and be sent again with the answers. So when something asks a modern host, the exchange is
parked, with its work still waiting, and the repeated request is joined to it.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Protocol

from pcmcp import limits
from pcmcp.errors import RpcError
from pcmcp.wire import eras, jsonrpc
from pcmcp.wire.handles import new_handle
from pcmcp.wire.jsonrpc import Json, RequestId, Result
from pcmcp.wire.requester import Caller, Requester


class Outlet(Protocol):
    """Where the messages about one request go."""

    def send(self, message: Json) -> None: ...

    def finish(self, response: Json | None) -> None:
        """The last word; None if the request was cancelled."""


AskHost = Callable[[str, Json, Outlet], Awaitable[Result]]


@dataclass(slots=True)
class Line:
    """A request that awaits its response. A parked exchange has none, and gets a new one with each round."""

    id: RequestId
    outlet: Outlet
    progress_token: Any
    release: Callable[["Line"], None]
    exchange: "Exchange | None" = None


class Exchange(Requester):
    task: asyncio.Task[None]

    def __init__(
        self, caller: Caller, host: object, method: str, params: Json, ask_host: AskHost, parked: dict[str, "Exchange"]
    ) -> None:
        super().__init__(caller, host)
        self.method = method
        self.params = params
        self._ask_host = ask_host
        self._parked = parked
        self._line: Line | None = None
        self._questions: dict[str, tuple[Json, asyncio.Future[Result]]] = {}
        self._outcome: Result | RpcError | None = None
        self._may_ask = True
        self._expiry: asyncio.TimerHandle | None = None

    def connect(self, line: Line) -> None:
        self._line, line.exchange = line, self

    def notify(self, method: str, params: Json) -> None:
        if self._line:
            self._line.outlet.send(jsonrpc.notification(method, params))

    def progress(self, params: Json) -> None:
        if self._line and self._line.progress_token is not None:
            self.notify("notifications/progress", {**params, "progressToken": self._line.progress_token})

    def tell(self, method: str, params: Json) -> None:
        is_log = method == "notifications/message"
        if eras.is_logged(params.get("level"), self.log_level) if is_log else self.era == "legacy":
            self.notify(method, params)

    async def ask(self, method: str, params: Json) -> Result:
        if self.can_answer(method, params) and self._may_ask:
            if self.era == "legacy" and self._line:
                return await self._ask_host(method, params, self._line.outlet)
            if self.era == "modern" and self.method in eras.MAY_NEED_INPUT:
                return await self._ask_by_round({"method": method, "params": params})
        return await super().ask(method, params)

    def finish(self, outcome: Result | RpcError) -> None:
        self._outcome, self._may_ask = outcome, False
        self._respond(outcome)

    def cancel(self) -> None:
        self.task.cancel()
        self._respond(None)
        self.stop_asking()

    def stop_asking(self) -> None:
        self._may_ask = False
        for _, answer in self._questions.values():
            if not answer.done():
                answer.set_exception(RpcError(jsonrpc.REFUSED, "The client did not answer."))

    def answers_in(self, caller: Caller, method: str, params: Json) -> Json:
        """The answers that a request brings, provided that it repeats this one."""
        same = all(params.get(key) == self.params.get(key) for key in ("name", "uri", "arguments"))
        if caller != self.caller or method != self.method or not same:
            raise RpcError(jsonrpc.INVALID_PARAMS, "This `requestState` belongs to a different request.")
        answers = params.get("inputResponses") or {}
        if not isinstance(answers, dict) or not all(isinstance(answer, dict) for answer in answers.values()):
            raise RpcError(jsonrpc.INVALID_PARAMS, "`inputResponses` must map each key to a result object.")
        return answers

    def resume(self, line: Line, state: str, answers: Json) -> None:
        del self._parked[state]
        if self._expiry:
            self._expiry.cancel()
        self.connect(line)
        for key, (_, answer) in self._questions.items():
            if key in answers and not answer.done():
                answer.set_result(answers[key])
        if self._outcome is not None:
            self._respond(self._outcome)
        else:
            self._park()

    async def _ask_by_round(self, question: Json) -> Result:
        key, answer = f"input-{secrets.token_hex(4)}", asyncio.get_running_loop().create_future()
        self._questions[key] = question, answer
        try:
            self._park()
            result: Result = await answer
            return result
        finally:
            del self._questions[key]

    def _park(self) -> None:
        unanswered = {key: question for key, (question, answer) in self._questions.items() if not answer.done()}
        if not (self._line and unanswered):
            return
        # The state is a random handle, valid once, so a client has nothing in it to forge or replay.
        state = new_handle(24)
        self._parked[state] = self
        self._expiry = asyncio.get_running_loop().call_later(limits.INPUT_SECONDS, self._expire, state)
        self._respond({"resultType": "input_required", "inputRequests": unanswered, "requestState": state})

    def _expire(self, state: str) -> None:
        del self._parked[state]
        self.cancel()

    def _respond(self, outcome: Result | RpcError | None) -> None:
        line, self._line = self._line, None
        if line is None:
            return
        line.release(line)
        if outcome is not None and self.era == "modern":
            outcome = eras.for_modern_host(self.method, outcome)
        line.outlet.finish(None if outcome is None else jsonrpc.response(line.id, outcome))
