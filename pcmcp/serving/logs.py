"""A gateway's log, on stderr and free of secrets: as text for a person, or as one JSON object to a line."""

import json
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from pcmcp.gate.call import Call
from pcmcp.text import harmless
from pcmcp.wire import eras

log = logging.getLogger(__name__)


def log_to_stderr(scrub: Callable[[str], str], *, as_json: bool = False) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json(scrub) if as_json else _Text(scrub))
    logging.basicConfig(handlers=[handler], force=True)
    logging.getLogger(__package__).setLevel(logging.INFO)


@contextmanager
def log_call(call: Call) -> Iterator[None]:
    try:
        yield
    finally:
        traceparent = eras.meta_of(call.params).get("traceparent")
        fields = {
            "caller": call.caller.name,
            "tool": call.target and call.target.id,
            "status": call.status,
            "duration_ms": call.milliseconds,
            "record": call.intent and call.intent.id,
            "trace_id": traceparent[3:35] if isinstance(traceparent, str) else None,
        }
        log.info("call", extra={"fields": fields})


class _Text(logging.Formatter):
    def __init__(self, scrub: Callable[[str], str]) -> None:
        super().__init__()
        self._scrub = scrub

    def format(self, record: logging.LogRecord) -> str:
        text = harmless(self._scrub(super().format(record)), keep="\n")
        return text if record.levelno <= logging.INFO else f"pcmcp: {text}"


class _Json(_Text):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": logging.Formatter.format(self, record),
            **getattr(record, "fields", {}),
        }
        return json.dumps({key: self._scrub(it) if isinstance(it, str) else it for key, it in line.items()})
