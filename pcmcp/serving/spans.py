"""An OpenTelemetry span for each call. It joins the trace in the call's `_meta`, and hands its own to the child."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from pcmcp.gate.call import Call
from pcmcp.version import __version__
from pcmcp.wire import eras

_PROPAGATOR = TraceContextTextMapPropagator()


class Spans:
    """The standard `OTEL_*` variables configure it."""

    def __init__(self, service: str) -> None:
        self._provider = TracerProvider(resource=Resource.create({"service.name": service}), shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("pcmcp", __version__)

    @contextmanager
    def trace(self, call: Call) -> Iterator[None]:
        meta = eras.meta_of(call.params)
        given = {name: value for name in _PROPAGATOR.fields if isinstance(value := meta.get(name), str)}
        with self._tracer.start_as_current_span(
            call.method,
            _PROPAGATOR.extract(given) if given else None,
            SpanKind.SERVER,
            record_exception=False,  # its message may quote the call
            set_status_on_exception=False,
        ) as span:
            _PROPAGATOR.inject(passed := dict(meta))
            call.params["_meta"] = passed
            try:
                yield
            finally:
                span.set_attributes(
                    {"mcp.method.name": call.method, "pcmcp.caller": call.caller.name, "pcmcp.status": call.status}
                )
                if call.target:
                    span.update_name(f"{call.method} {call.target.id}")
                    span.set_attributes({"gen_ai.tool.name": call.target.id, "pcmcp.effect": call.target.effect})
                if call.intent:
                    span.set_attribute("pcmcp.record", call.intent.id)
                if call.status != "ok":
                    span.set_attribute("error.type", call.status)
                    span.set_status(StatusCode.ERROR)

    def close(self) -> None:
        """Sends what is left."""
        self._provider.shutdown()
