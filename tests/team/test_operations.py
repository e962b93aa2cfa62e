"""Probes, metrics, spans, logs and draining."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from tests.gate.rig import CANARY, keep_secret
from tests.support.site import eventually
from tests.team.fleet import stateful, token

pytestmark = pytest.mark.anyio

TRACE, PARENT = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.fixture
def collector():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            export = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"])))
            server.spans += [span for at in export.resource_spans for scope in at.scope_spans for span in scope.spans]
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.spans = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


async def test_a_call_is_counted_traced_and_logged(site, fleet, collector):
    site.configure({"notes": stateful()})
    await keep_secret("canary", CANARY)
    endpoint = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}"}
    (replica,), ann = await fleet.start(1, "--log-format", "json", env=endpoint), await token("ann")

    answer = await replica.call(ann, "note", {"traceparent": f"00-{TRACE}-{PARENT}-01"})
    assert await replica.outcome(ann, "note", text=CANARY) == "denied"

    assert (await replica.get("/metrics")).status_code == 401
    families = text_string_to_metric_families((await replica.get("/metrics", ann)).text)
    samples = {(it.name, *it.labels.values()): it.value for family in families for it in family.samples}
    assert samples["pcmcp_calls_total", "read", "ok"] == samples["pcmcp_calls_total", "read", "denied"] == 1
    assert (samples["pcmcp_call_duration_seconds_count",], samples["pcmcp_children_running",]) == (2, 1)

    replica.process.terminate()
    await eventually(lambda: replica.process.poll() == 0)
    ran, refused = collector.spans
    assert (ran.name, ran.trace_id.hex(), ran.parent_span_id.hex()) == ("tools/call notes:note", TRACE, PARENT)
    assert answer["traceparent"].startswith(f"00-{TRACE}-{ran.span_id.hex()}-")
    assert refused.status.code == refused.status.STATUS_CODE_ERROR and "c4nary" not in str(refused)

    lines = [json.loads(line) for line in replica.log.read_text().splitlines()]
    calls = [line for line in lines if line["message"] == "call"]
    assert [(it["caller"], it["tool"], it["status"]) for it in calls] == [
        ("ann", "notes:note", "ok"),
        ("ann", "notes:note", "denied"),
    ]
    assert calls[0]["trace_id"] == TRACE


@pytest.mark.parametrize(("drain", "status"), [("1m", "ok"), ("1s", "cancelled")])
async def test_sigterm_turns_new_calls_away_and_waits_a_while_for_those_in_flight(site, fleet, drain, status):
    site.configure({"notes": stateful()})
    (replica,), ann, gate = await fleet.start(1, "--drain", drain), await token("ann"), site.folder / "gate"
    assert (await replica.get("/readyz")).status_code == 200
    arguments = {"text": "slow", "wait_for": str(gate)}
    slow = asyncio.create_task(replica.post(ann, "tools/call", name="note", arguments=arguments))
    await eventually(gate.with_suffix(".slow").exists)

    replica.process.terminate()
    if status == "ok":
        await eventually(lambda: "Draining" in replica.log.read_text())
        assert [(await replica.get(path)).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        assert (await replica.post(ann, "tools/call", name="note")).status_code == 503
        gate.touch()
    assert ("slow" in (await slow).text) == (status == "ok")
    await eventually(lambda: replica.process.poll() == 0)
    assert [entry["status"] for entry in site.json("audit", "list")] == [status]
