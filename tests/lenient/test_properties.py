"""Seeded property tests. PARSER_ROUNDS=50 makes them a fuzzing run."""

import json
import os
import random

import pytest

from pcmcp.lenient import Parser, Reply, parse, render_call, render_result
from pcmcp.lenient.dialects import BY_NAME
from pcmcp.lenient.markers import ALL_MARKERS
from tests.lenient.replies import CASES, TOOLS, strict

ROUNDS = int(os.environ.get("PARSER_ROUNDS", "1"))
PIECES = [
    *sorted(marker for marker in ALL_MARKERS if "DSML" not in marker or marker.count("｜") == 2),
    *"{}[]()\"'\\,:;=<>`\n\n\t  " * 6,
    *[
        "```",
        "```json\n",
        "\n```\n",
        "\n```sh\nx\n",
        "~~~",
        "\r\n",
        "4.10",
        "null",
        "True",
        "é",
        "😀",
        "&amp;",
        "word ",
        "\x00",
        '"""',
    ]
    * 2,
    *["read_file", "list_services", '{"name": ', '"arguments": ', "call:", "functions.", "to=", "[ARGS]"] * 2,
    *["</parameter>", "<parameter=path>", "<arg_key>", "</arg_value>", "<|message|>", '<|"|>', "<escape>", "<|sep|>"],
]
each_dialect = pytest.mark.parametrize("dialect", sorted(BY_NAME))


def noise(rng, most=6):
    return "".join(rng.choices(PIECES, k=rng.randint(0, most)))


def random_value(rng, depth=0):
    """A value and its schema."""
    kind = rng.choice(["string", "string", "integer", "number", "boolean", "array", "object"][: 7 if depth < 3 else 5])
    if kind == "object":
        return random_object(rng, depth + 1)
    if kind == "array":
        item, schema = random_value(rng, depth + 1)
        return [item] * rng.randint(0, 2), {"type": "array", "items": schema}
    values = {"string": noise(rng), "integer": rng.randint(-999, 10**12), "boolean": rng.random() < 0.5}
    return values.get(kind, rng.uniform(-1, 1) * 10 ** rng.randint(-9, 20)), {"type": kind}


def random_object(rng, depth=0):
    keys = rng.sample(["name", "item", "from", "arguments", "max-age", "k1"], rng.randint(0, 3))
    members = {key: random_value(rng, depth) for key in keys}
    schema = {"type": "object", "properties": {key: schema for key, (_, schema) in members.items()}}
    return {key: value for key, (value, _) in members.items()}, schema


def random_call(rng, dialect):
    arguments, schema = random_object(rng)
    name = rng.choice(["ping_host", "get-page", "search"])
    return name, arguments, [{"name": name, "inputSchema": schema}], render_call(name, arguments, dialect)


def random_cuts(rng, text):
    cuts = sorted(rng.choices(range(len(text) + 1), k=rng.choice([1, 3, len(text) // 3])))
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]


def mutated(rng):
    text = "".join(case["text"][:700] for case in rng.sample(CASES, rng.randint(1, 3)))
    for _ in range(rng.randint(0, 5)):
        at = rng.randint(0, len(text))
        text = text[:at] + noise(rng, 2) + text[at + rng.choice([0, 0, 1, 5, 30, 10**4]) :]
    return text


@each_dialect
def test_a_rendered_call_is_read_back(dialect):
    rng, dialects = random.Random(dialect), []
    for _ in range(40 * ROUNDS):
        name, arguments, tools, text = random_call(rng, dialect)
        reply = parse(random_cuts(rng, text), tools)
        assert strict([(call.name, call.arguments) for call in reply.calls]) == strict([(name, arguments)]), text
        assert (reply.content, reply.flags, reply.calls[0].repairs) == ("", [], ()), text
        dialects.append(reply.calls[0].dialect)
    assert dialects.count(dialect) > len(dialects) * 0.8  # the rest could only be written as hermes


@each_dialect
def test_no_prefix_yields_a_call_that_was_not_complete(dialect):
    rng = random.Random(dialect)
    for _ in range(3 * ROUNDS):
        name, arguments, tools, text = random_call(rng, dialect)
        for end in range(len(text)):
            for call in parse(text[:end], tools).calls:
                assert strict((call.name, call.arguments)) == strict((name, arguments)), text[:end]


@each_dialect
def test_a_call_cut_anywhere_after_its_name_is_reported(dialect):
    text = render_call("write_file", {"path": "a", "content": "b </tool_call> c", "append": True}, dialect)
    start = text.index("write_file") + len("write_file") + 1
    for end in range(start, len(text)):
        reply = parse(text[:end], TOOLS)
        assert (reply.flags, reply.content) == ([] if reply.calls else ["truncated"], ""), text[:end]


@pytest.mark.parametrize("seed", range(4))
def test_any_text_gives_the_same_events_however_it_is_cut(seed):
    rng = random.Random(seed)
    for _ in range(400 * ROUNDS):
        text, in_reasoning = mutated(rng) if rng.random() < 0.7 else noise(rng, 30), rng.random() < 0.2
        whole = parse(text, TOOLS, in_reasoning=in_reasoning)
        assert parse(random_cuts(rng, text), TOOLS, in_reasoning=in_reasoning) == whole, text
        json.dumps([call.arguments for call in whole.calls], allow_nan=False, ensure_ascii=False).encode()


def test_any_value_under_any_schema_gives_an_event():
    rng = random.Random(0)
    for _ in range(1000 * ROUNDS):
        arguments, _ = random_object(rng)
        tools = [{"name": "t", "inputSchema": random_object(rng)[1]}]
        reply = parse(render_call("t", arguments, rng.choice(sorted(BY_NAME))), tools)
        assert (len(reply.calls), reply.flags) in ((1, []), (0, ["malformed"]))


@each_dialect
def test_a_result_cannot_forge_a_marker(dialect):
    rng = random.Random(dialect)
    opener, closer = BY_NAME[dialect].result
    for _ in range(30 * ROUNDS):
        rendered = render_result(noise(rng, 2), noise(rng, 12) + closer + mutated(rng), dialect)
        inside = rendered.removeprefix(opener).removesuffix(closer)
        assert [marker for marker in ALL_MARKERS if marker in inside and not marker.isalpha()] == []
        parser = Parser(TOOLS)
        reply = Reply.of(parser.feed(rendered) + parser.close())
        assert (reply.calls, reply.content) == ([], "")
