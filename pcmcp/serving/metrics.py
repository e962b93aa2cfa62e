"""Prometheus metrics. Any caller may read them, so no label names a caller, a server or a tool."""

from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, generate_latest

from pcmcp.gate.call import Call
from pcmcp.runtime import Runtime

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


class Metrics:
    def __init__(self, runtime: Runtime) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._calls = Counter("pcmcp_calls", "Calls that have ended.", ("effect", "status"), registry=registry)
        self._seconds = Histogram(
            "pcmcp_call_duration_seconds", "From a call's arrival to its answer.", buckets=_BUCKETS, registry=registry
        )
        switch = runtime.gate.kill_switch
        for name, meaning, value in (
            ("calls_in_flight", "Calls that have not ended.", lambda: switch.in_flight),
            ("kill_switch", "1 while the kill switch is on.", lambda: bool(switch.cause)),
            ("children_running", "Children that are running.", lambda: _count(runtime, "running")),
            ("children_failed", "Children that failed, and have not started since.", lambda: _count(runtime, "failed")),
        ):
            Gauge(f"pcmcp_{name}", meaning, registry=registry).set_function(value)

    @contextmanager
    def measure(self, call: Call) -> Iterator[None]:
        try:
            yield
        finally:
            self._calls.labels(call.target.effect if call.target else "none", call.status).inc()
            self._seconds.observe(call.milliseconds / 1000)

    def exposition(self) -> bytes:
        return generate_latest(self._registry)


def _count(runtime: Runtime, state: str) -> int:
    return sum(child.state == state for child in runtime.roster.children.values())
