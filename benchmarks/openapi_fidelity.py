"""Whether the requests that we make from real documents are the ones that those documents describe.

Run from the repository: python -m benchmarks.openapi_fidelity [PART_OF_A_FILE_NAME]
Each operation is called twice, with its required arguments and with all of them, always at a loopback recorder.
It exits non-zero if an operation is missing, or a miss has no explanation.
"""

import base64
import json
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any, NamedTuple

import httpx2
from pcmcp_autoweb.openapi.model import Api, Operation
from pcmcp_autoweb.openapi.requests import request_for
from pcmcp_autoweb.openapi.security import credentials_for

from benchmarks.openapi_calls import call_for
from benchmarks.openapi_documents import documents, load
from benchmarks.openapi_misses import UNEXPLAINED, explain
from pcmcp.catalog.validation import compile_check

OPERATIONS = 1646
PYTHON_VALIDATORS = ("openapi-core==0.23.1", "bravado-core==6.4.1")
NODE_VALIDATORS = ("qs@6.17.2", "ajv@8.20.0")

_FOLDER = Path(__file__).resolve().parents[1] / ".tools" / "openapi-core"

Json = dict[str, Any]


class Call(NamedTuple):
    operation: Operation
    args: Json
    full: bool


class Recorder(HTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.last: Json = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    server: Recorder

    def record(self) -> None:
        body = base64.b64encode(self.rfile.read(int(self.headers.get("Content-Length", 0)))).decode()
        self.server.last = {"method": self.command, "target": self.path, "headers": self.headers.items(), "body": body}
        self.send_response_only(204)
        self.end_headers()

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = record  # noqa: N815


def validators_python() -> Path:
    """Installs them at first use."""
    python = _FOLDER / "bin" / "python"
    if not (_FOLDER / "node_modules" / "ajv").exists():
        subprocess.run([sys.executable, "-m", "venv", _FOLDER], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PYTHON_VALIDATORS], check=True)
        subprocess.run(["npm", "install", "--silent", "--prefix", _FOLDER, *NODE_VALIDATORS], check=True)
    return python


def send(api: Api, call: Call, recorder: Recorder, client: httpx2.Client) -> Json:
    assert (fault := compile_check(call.operation.schema)(call.args)) is None, f"{call.operation.name}: {fault}"
    request = request_for(call.operation, recorder.url, call.args)
    secrets = credentials_for(api.schemes, call.operation, recorder.url, dict.fromkeys(api.schemes, "user:example"))
    url = request.url + "".join(f"{'&' if '?' in request.url else '?'}{k}={v}" for k, v in secrets.query.items())
    assert url.startswith(recorder.url + "/")
    client.request(request.method, url, headers=request.headers | secrets.headers, content=request.body)
    return recorder.last | {"route": call.operation.path}


def faults_of(call: Call, verdict: Json) -> list[str]:
    """A request can be valid and still have lost an argument, so what the validator read is compared too."""
    if verdict["faults"]:
        return list(verdict["faults"])
    values = verdict["values"]
    unsent = [
        f"The {place} parameter {name} was not sent"
        for place, name in (verdict.get("declared", ()) if call.full else ())
        if values[place].get(name) is None
    ]
    changed = [
        difference
        for place, name, sent in _sent(call)
        if place in values
        for difference in _differences(name or place, sent, (values[place] or {}).get(name) if name else values[place])
    ]
    return unsent + changed


def _sent(call: Call) -> Iterator[tuple[str, str | None, Any]]:
    body = call.operation.body
    slots: dict[str, tuple[str, str | None]] = {p.argument: (p.place, p.name) for p in call.operation.parameters}
    if body:
        slots |= {body.argument: ("body", None)} if body.argument else {a: ("body", n) for a, n in body.fields.items()}
    return ((*slots[argument], value) for argument, value in call.args.items())


def _differences(where: str, sent: Any, read: Any) -> Iterator[str]:
    """Validators fill in defaults, and parse times."""
    match sent, read:
        case {"filename": _, "content": content}, _:
            yield from _differences(where, content, read)
        case dict(), dict() | None if sent:
            for name, value in sent.items():
                yield from _differences(f"{where}.{name}", value, (read or {}).get(name))
        case list(), list() if len(sent) == len(read):
            for index, value in enumerate(sent):
                yield from _differences(f"{where}[{index}]", value, read[index])
        case str(), str() if sent.replace("T", " ").replace("Z", "+00:00") == read:
            pass
        case _ if sent != read:
            yield f"{where} was {sent!r:.80} and was read as {read!r:.80}"


def measure(path: Path, recorder: Recorder, client: httpx2.Client) -> tuple[Counter[str], Counter[str]]:
    """The counts for the document's row, and how many operations miss for each reason."""
    api = load(path)
    calls = [Call(each, call_for(each, full=full), full) for each in api.operations for full in (False, True)]
    records = json.dumps([send(api, call, recorder, client) for call in calls])
    referee = [validators_python(), Path(__file__).with_name("openapi_referee.py"), path]
    verdicts = json.loads(subprocess.check_output(referee, input=records, text=True))
    first: set[str] = set()
    both: dict[str, str] = {}
    for call, verdict in zip(calls, verdicts, strict=True):
        if faults := faults_of(call, verdict):
            first.add(call.operation.name)
            faults = faults_of(call, verdict["second"]) if "second" in verdict else faults
        if faults and not both.get(call.operation.name, "").startswith(UNEXPLAINED):
            both[call.operation.name] = explain(path.stem, call.operation.name, faults)
    row = Counter(
        operations=len(api.operations),
        arguments=sum(len(each.schema["properties"]) for each in api.operations),
        first=len(api.operations) - len(first),
        both=len(api.operations) - len(both),
    )
    return row, Counter(f"{path.stem} | {reason}" for reason in both.values())


def print_row(name: str, row: Counter[str]) -> None:
    passes = (f"{row[column]:,} ({row[column] / row['operations']:.1%})" for column in ("first", "both"))
    print(f"| {name} | {row['operations']:,} | {row['arguments']:,} | {' | '.join(passes)} |", flush=True)


def main() -> None:
    chosen = [path for path in documents() if "".join(sys.argv[1:]) in path.name]
    total: Counter[str] = Counter()
    misses: Counter[str] = Counter()
    print("| Document | Operations | Arguments | Pass | Pass, with qs and Ajv |\n| --- | --- | --- | --- | --- |")
    with Recorder() as recorder, httpx2.Client(trust_env=False) as client:
        for path in chosen:
            row, reasons = measure(path, recorder, client)
            print_row(path.stem, row)
            total, misses = total + row, misses + reasons
        recorder.shutdown()
    print_row("All", total)
    print("\n| Operations | Document | Why they miss |\n| --- | --- | --- |")
    print("\n".join(f"| {count} | {reason} |" for reason, count in misses.items()))
    complete = len(sys.argv) > 1 or total["operations"] == OPERATIONS
    sys.exit(0 if complete and not any(UNEXPLAINED in reason for reason in misses) else 1)


if __name__ == "__main__":
    main()
