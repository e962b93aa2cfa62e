"""The durable record of each run, and what a caller is told of it."""

import secrets
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Container
from typing import Any, Literal

from msgspec import Struct, field, structs

from pcmcp.errors import Refusal
from pcmcp.locker import Locker
from pcmcp.text import moment
from pcmcp.wire.jsonrpc import Json
from pcmcp_automcp.model import Macro
from pcmcp_automcp.records import RUNS, Record, amend, digest, load, put, shelf

Status = Literal["running", "done", "failed", "held", "interrupted"]
StepStatus = Literal["pending", "running", "done", "failed", "held", "skipped", "unknown"]

KEPT = 200


class Progress(Struct, omit_defaults=True):
    """Of one step."""

    status: StepStatus = "pending"
    result: str = ""
    error: str = ""
    run: str = ""
    """If the step is a macro: that macro's own run."""


class Run(Record):
    id: str
    caller: str
    macro: Macro
    args: Json
    steps: list[Progress]
    began: float
    is_saved: bool
    """Whether its macro is an approved one."""
    status: Status = "running"
    next: int = 0
    """The index of the first step that is not behind it."""
    values: dict[str, Any] = field(default_factory=dict)
    """What later steps need from the results so far, by binding."""
    problem: Json = field(default_factory=dict)
    gateway: str = ""
    """The one that last worked on it."""
    revision: int = 0

    @classmethod
    def of(cls, macro: Macro, args: Json, caller: str, *, is_saved: bool, run_id: str = "") -> "Run":
        steps = [Progress() for _ in macro.steps]
        return cls(run_id or new_id(), caller, macro, macro.defaults | args, steps, time.time(), is_saved)

    @property
    def call(self) -> str:
        """Equal for runs of the same steps on the same arguments."""
        return digest(self.macro.steps, sorted(self.args.items()))

    @property
    def key(self) -> str:
        return f"{shelf(RUNS, self.caller)}{self.began:018.6f}/{self.call}/{self.id}"

    @property
    def remaining(self) -> list[int]:
        return [index for index in range(self.next, len(self.steps)) if self.steps[index].status != "skipped"]

    @property
    def stopped_step(self) -> Progress:
        """It may be a later one than the next, which was seen in advance to be held or bound to fail."""
        return self.steps[int(self.problem.get("step", self.next + 1)) - 1]

    def interrupt(self) -> None:
        self.status = "interrupted"
        for progress in self.steps:
            if progress.status == "running":
                progress.status = "unknown"

    def report(self, *, results: bool = True) -> Json:
        steps = []
        for number, (step, progress) in enumerate(zip(self.macro.steps, self.steps, strict=True), 1):
            told = {"tool": step.tool, "wait": step.wait, "note": step.note, **structs.asdict(progress)}
            told["result"] = results and progress.result
            steps.append({"step": number} | {key: value for key, value in told.items() if value})
        about = {"run": self.id, "macro": self.macro.name, "description": self.macro.description}
        return self.problem | about | {"status": self.status, "began": moment(self.began), "steps": steps}


def new_id() -> str:
    return f"r-{secrets.token_hex(6)}"


class Runs:
    def __init__(self, locker: Locker, gateway: str, live_gateways: Callable[[], Awaitable[Container[str]]]) -> None:
        self._locker = locker
        self._gateway = gateway
        self._live_gateways = live_gateways
        self.active: set[str] = set()
        """The ids of the runs that this gateway is working on."""

    async def newest_first(self, caller: str | None, matching: str = "") -> AsyncIterator[Run]:
        """Of one caller, or of all. `matching` is a run's id, or its `call`."""
        keys = await self._locker.keys(RUNS if caller is None else shelf(RUNS, caller))
        for key in sorted(keys, key=lambda key: key.split("/")[2], reverse=True):
            if (not matching or matching in key.split("/")[3:]) and (run := await load(self._locker, key, Run)):
                if run.status == "running" and not await self._is_alive(run):
                    run.interrupt()
                yield run

    async def latest(self, caller: str | None, matching: str) -> Run | None:
        return await anext(self.newest_first(caller, matching), None) if matching else None

    async def save(self, run: Run) -> None:
        """Fails if anyone else has saved it since it was read, so two gateways never both take its next step.

        It is not synced: the gate syncs a step's own record, and with it this one, before the step has any effect.
        """
        saved = structs.replace(run, revision=run.revision + 1, gateway=self._gateway)

        def replace(stored: Run | None) -> Run:
            if stored and stored.revision != run.revision:
                raise Refusal("denied", f"Another call has taken over the run {run.id}. See it with macro_runs.")
            return saved

        expired = [] if run.revision else (await self._locker.keys(shelf(RUNS, run.caller)))[: 1 - KEPT]
        changes = dict.fromkeys(expired, put(None)) | {run.key: amend(Run, replace)}
        await self._locker.change(changes, relist=False)
        run.revision = saved.revision

    async def _is_alive(self, run: Run) -> bool:
        return run.id in self.active if run.gateway == self._gateway else run.gateway in await self._live_gateways()
