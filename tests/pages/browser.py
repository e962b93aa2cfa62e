"""Real Chromium filling forms in, and a loopback server that records what it sends."""

import base64
import queue
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from pcmcp_net.messages import Outgoing

PAGE_PATH = "/dir/page?from=1"
COMPARED_HEADERS = ("Content-Type", "Origin", "Referer")

# This knows nothing of our model: it finds elements by name, as a person finds them by eye.
_FILL_AND_SEND = """([index, fields, press]) => {
    const form = document.forms[index];
    const all = [...document.querySelectorAll("input, select, textarea, button")]
        .filter(each => each.form === form && !each.matches(":disabled"));
    for (const [name, given] of Object.entries(fields)) {
        const wanted = [given].flat();
        for (const each of all.filter(each => each.name === name && each.type !== "hidden")) {
            if (each.type === "checkbox" || each.type === "radio") {
                each.checked = given === true || wanted.includes(each.value);
            } else if (each.options) {
                for (const option of each.options) {
                    option.selected = wanted.includes(option.value) || wanted.includes(option.text);
                }
            } else if (each.type === "file") {
                const transfer = new DataTransfer();
                for (const file of wanted) {
                    const bytes = Uint8Array.from(atob(file.base64), char => char.charCodeAt(0));
                    transfer.items.add(new File([bytes], file.filename, {type: file.content_type}));
                }
                each.files = transfer.files;
            } else {
                each.value = wanted.shift();
            }
        }
    }
    const button = press ? document.querySelector(press) : all.find(each => ["submit", "image"].includes(each.type));
    button ? button.click() : HTMLFormElement.prototype.requestSubmit.call(form);
}"""


@dataclass
class Case:
    html: str | bytes
    args: dict = field(default_factory=dict)
    fields: dict | None = None
    """What the browser fills in, by field name, where that differs from `args`."""
    press: str | None = None
    """A selector for the button that `args` names."""
    content_type: str = "text/html; charset=utf-8"
    form: int = 0

    @property
    def body(self) -> bytes:
        return self.html if isinstance(self.html, bytes) else self.html.encode()


class Recorder(ThreadingHTTPServer):
    """Serves one case, and answers its submission with 204 so that the browser stays where it is."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.case = None
        self.requests = queue.SimpleQueue()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers["Content-Length"])) if self.command == "POST" else None
        is_navigation = self.headers["Sec-Fetch-Mode"] == "navigate"
        case = self.server.case if is_navigation else None
        if case:
            self.server.case = None
        elif is_navigation:
            headers = {name: self.headers[name] for name in COMPARED_HEADERS if name in self.headers}
            self.server.requests.put(Outgoing(self.command, self.server.origin + self.path, headers, body))
        self.send_response(200 if case else 204)
        self.send_header("Content-Type", case.content_type if case else "text/plain")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(case.body if case else b"")

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


def sent_by_chromium(tab, home: Recorder, case: Case, to: Recorder | None = None) -> Outgoing:
    home.case = case
    tab.goto(home.origin + PAGE_PATH)
    fields = case.args if case.fields is None else case.fields
    tab.evaluate(_FILL_AND_SEND, [case.form, {name: _for_script(value) for name, value in fields.items()}, case.press])
    return (to or home).requests.get(timeout=10)


def _for_script(value):
    if isinstance(value, list):
        return list(map(_for_script, value))
    if isinstance(value, dict) and "content" in value:
        return value | {"base64": base64.b64encode(value["content"].encode()).decode()}
    return value
