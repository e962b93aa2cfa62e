"""The tools and cases that these tests share. The cases are model-written and model-labelled."""

import json
from pathlib import Path

from pcmcp.lenient import parse

TOOLS = json.loads(Path(__file__).with_name("tools.json").read_text(encoding="utf-8"))
CASES = [json.loads(line) for line in Path(__file__).with_name("cases.jsonl").read_bytes().splitlines()]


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
