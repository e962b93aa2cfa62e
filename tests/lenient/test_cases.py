import pytest

from pcmcp.lenient import parse
from tests.lenient.replies import CASES, MORE_CASES, MORE_TOOLS, TOOLS, calls_of, collapsed, cut, read, strict

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])


def check(reply, case):
    assert calls_of(reply) == strict(case["calls"])
    assert set(reply.flags) >= set(case["flags"]) if case["flags"] else not reply.flags
    for field in ("content", "reasoning"):
        assert case[field] is None or collapsed(getattr(reply, field)) == collapsed(case[field])


@pytest.mark.parametrize("case", MORE_CASES, ids=lambda case: case["id"])
def test_a_case_with_other_tools_is_read_as_labelled(case):
    check(read(case["text"], MORE_TOOLS), case)


def test_a_fence_after_a_stray_closer_still_quotes():
    reply = read('Like so</function>\n```\n<tool_call>{"name": "list_rooms"}</tool_call>\n```\nSee?', MORE_TOOLS)
    assert (reply.calls, reply.flags) == ([], ["unparsed_tool_syntax"])


@each_case
def test_a_case_is_read_as_labelled(case):
    reply = parse(case["text"], TOOLS)
    check(reply, case)
    assert set(reply.flags) == set(case["flags"])
    if case["kind"] in ("single", "parallel", "typing") and case["dialect"] != "mixed":
        assert {call.dialect for call in reply.calls} == {case["dialect"]}


@each_case
def test_no_cut_changes_a_case(case):
    text, whole = case["text"], parse(case["text"], TOOLS)
    for size in (1, 2, 3, 5, 8, 13, 64):
        assert parse(cut(text, size), TOOLS) == whole, size
    for at in range(1, len(text), 1 + len(text) // 200):
        assert parse([text[:at], text[at:]], TOOLS) == whole, at
