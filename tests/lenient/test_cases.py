import pytest

from pcmcp.lenient import parse
from tests.lenient.replies import CASES, TOOLS, calls_of, collapsed, cut, strict

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])


@each_case
def test_a_case_is_read_as_labelled(case):
    reply = parse(case["text"], TOOLS)
    assert calls_of(reply) == strict(case["calls"])
    assert set(reply.flags) == set(case["flags"])
    for field in ("content", "reasoning"):
        assert case[field] is None or collapsed(getattr(reply, field)) == collapsed(case[field])
    if case["kind"] in ("single", "parallel", "typing") and case["dialect"] != "mixed":
        assert {call.dialect for call in reply.calls} == {case["dialect"]}


@each_case
def test_no_cut_changes_a_case(case):
    text, whole = case["text"], parse(case["text"], TOOLS)
    for size in (1, 2, 3, 5, 8, 13, 64):
        assert parse(cut(text, size), TOOLS) == whole, size
    for at in range(1, len(text), 1 + len(text) // 200):
        assert parse([text[:at], text[at:]], TOOLS) == whole, at
