"""The console's editor checks a macro at every pause in the typing, so it meets any half-made one."""

import random
from collections import Counter

import msgspec
import pytest
from pcmcp_automcp import operations

from pcmcp.errors import PcmcpError
from pcmcp.runtime import Options, Runtime

pytestmark = pytest.mark.anyio

MACRO = """\
version: 1
name: file_bug
description: Open an issue and label it.
callers: [local]
parameters:
  title: {type: string, description: What went wrong}
  label: {type: string, default: bug, enum: [bug, idea]}
steps:
  - id: new
    tool: t:create
    args: {title: "{{title}}"}
  - tool: t:label
    args: {issue: "{{new.number}}", labels: ["{{label}}"]}
    on_error: continue
  - wait: 2
  - tool: t:get
    args: {issue: "{{new.number}}"}
    expect: [{path: state, equals: open}, {contains: "{{title}}"}]
    retries: 3
"""
SLIPS = [*"{}[]:,-\"'\n #&*!|>?", "{{", "}}", "null", "[]", "{}", "-1", "1e999", ".nan", "9" * 30, "2026-01-01"]
SLIPS += ["automcp:file_bug", "pcmcp_invoke", "$ref: '#'", "pattern: '('", '"\\ud800"', "!!binary AA==", "<<: "]


def half_typed(draw):
    text = MACRO
    for _ in range(draw.randint(1, 2)):
        start = draw.choice([at for at in range(1, len(text)) if text[at - 1] in " [{"])
        value_end = min((text + mark).index(mark, start) for mark in ",}]\n")
        end = draw.choice([start, start + 1, value_end])
        text = text[:start] + draw.choice(["", *SLIPS]) + text[end:]
    return text


async def test_any_draft_is_previewed_or_refused_with_a_reason(tracker):
    draw, seen = random.Random(0), Counter()
    drafts = [MACRO[:end] for end in range(0, len(MACRO), 3)] + [half_typed(draw) for _ in range(600)]
    async with Runtime.open(Options(children=tracker.children)) as runtime:
        for draft in drafts:
            try:
                msgspec.json.encode(await operations.preview(runtime, None, yaml=draft))
                seen["previewed"] += 1
            except PcmcpError:
                seen["refused"] += 1
    assert min(seen["previewed"], seen["refused"]) > 30
