"""The tools and cases that these tests share. The cases are model-written and model-labelled."""

import json
from pathlib import Path

from pcmcp.lenient import parse


def _read(name):
    return Path(__file__).with_name(name).read_bytes()


TOOLS, MORE_TOOLS = (json.loads(_read(name)) for name in ("tools.json", "more_tools.json"))
CASES, MORE_CASES = (
    [json.loads(line) for line in _read(name).splitlines()] for name in ("cases.jsonl", "more_cases.jsonl")
)


def cut(text, size):
    return [text[at : at + size] for at in range(0, len(text), size)]


def strict(value):
    """Comparable so that True is not 1, nor 1 the same as 1.0."""
    return json.dumps(value, sort_keys=True)


def calls_of(reply):
    return strict([{"name": call.name, "arguments": call.arguments} for call in reply.calls])


def collapsed(text):
    return " ".join(text.split())


def read(text, tools=TOOLS, **options):
    """The reply, having checked that it is the same a character at a time."""
    whole = parse(text, tools, **options)
    assert parse(list(text), tools, **options) == whole
    return whole
