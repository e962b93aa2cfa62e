import re
from typing import NamedTuple

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pcmcp.catalog.names import RESERVED, Collision, merge, origin_named

ORIGINS = ["a", "b", "a__b", "a_", "t", "my files", "my_files", "7", "笔记", "o" * 60]


class Claim(NamedTuple):
    origin: str
    name: str
    wanted: str


def claims(*ids, **rename):
    return [Claim(origin, name, rename.get(name, name)) for origin, name in (each.split(":", 1) for each in ids)]


def listed(*ids, **rename):
    made = claims(*ids, **rename)
    return list(merge(made, {claim.origin for claim in made}, for_tools=True).listed)


pieces = st.sampled_from([*ORIGINS, *sorted(RESERVED), "_", "__", ":", "raw:", ".", "é", "x", "x" * 36])
names = st.lists(pieces, min_size=1, max_size=3).map("".join)
offers = st.lists(st.tuples(st.sampled_from(ORIGINS), names, st.none() | names), max_size=12, unique_by=lambda c: c[:2])


@settings(max_examples=300)
@given(offers)
@example([("笔记", "a", "t笔记")])
def test_every_tool_has_one_safe_name_and_its_spellings_lead_to_it(offered):
    made = [Claim(origin, name, wanted or name) for origin, name, wanted in sorted(offered, key=lambda c: c[0])]
    space = merge(made, ORIGINS, for_tools=True)
    assert list(space.listed.values()) == made
    for name, claim in space.listed.items():
        assert re.fullmatch("[A-Za-z][A-Za-z0-9_-]{0,47}", name)
        for spelling in (name, f"{claim.origin}:{claim.name}", f"raw:{claim.origin}:{claim.name}"):
            assert space.routes[spelling] is claim
    for spelling, claim in space.routes.items():
        assert spelling not in RESERVED
        assert origin_named(spelling, ORIGINS) in (None, claim.origin)
    assert merge(made, ORIGINS[::-1], for_tools=True) == space


def test_the_winner_keeps_the_name_and_the_collision_is_noted():
    space = merge(claims("a:x", "b:x", "b:y"), ["a", "b"], for_tools=True)
    assert list(space.listed) == ["x", "b__x", "y"]
    assert space.collisions == [Collision("x", "a:x", "b:x")]


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (["a:files.read", "a:9lives", "a:café"], ["files_read", "t_9lives", "cafe"]),
        (["a:x.y", "b:x_y"], ["x_y_HASH", "x_y"]),
        (["a:" + "n" * 63, "a:" + "n" * 64], ["n" * 39 + "_HASH"] * 2),
        (["a:pcmcp_invoke", "a:tools.find", "a:pcmcp/read"], ["a__pcmcp_invoke", "a__tools_find", "pcmcp_read_HASH"]),
        (["a:x", "a:b__x", "a:b:x", "b:x"], ["x", "a__b__x", "a__b_x", "b__x"]),
        (["a:x", "a:my_files__x", "my files:x"], ["x", "a__my_files__x", "my_files__x"]),
    ],
)
def test_names_are_rewritten_only_as_far_as_needed(ids, expected):
    assert [re.sub("[0-9a-f]{8}$", "HASH", name) for name in listed(*ids)] == expected


def test_a_hash_depends_on_nothing_but_the_tool():
    long = "a:" + "n" * 63
    assert listed(long)[0] == listed("b:other", "a:" + "n" * 64, long)[2] == "n" * 39 + "_f7cef22d"


def test_a_child_cannot_take_the_name_that_one_of_its_tools_was_renamed_to():
    assert listed("a:find", "a:search", search="find") == ["a__find", "find"]


def test_prompts_keep_names_that_a_tool_could_not():
    assert list(merge(claims("a:Plan a trip", "b:Plan a trip"), ["a", "b"], for_tools=False).listed) == [
        "Plan a trip",
        "b__Plan a trip",
    ]
