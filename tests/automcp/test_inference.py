"""Which routines are proposed, and where their arguments are taken to come from."""

import itertools
import random

import pytest
from msgspec import Raw, json
from pcmcp_automcp.inference.miner import Miner
from pcmcp_automcp.records import Batch, Survey, Trace
from pcmcp_automcp.steps import Known, wanted_from

from benchmarks.macros_traces import PLANTED, PURE_NOISE, Setting, proposed, score, searched, world

WORDS = ["alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel", "india", "juliett"]
_clock = itertools.count()


def call(tool, args=None, result=None, ok=True):
    """A tool with a lower-case name is a read."""
    answer = {"content": [{"type": "text", "text": json.encode(result).decode()}]}
    effect = "read" if tool.islower() else "write"
    return Trace(next(_clock), f"t:{tool}", effect, ok, Raw(json.encode(args or {})), Raw(json.encode(answer)))


def findings(*sessions):
    miner = Miner()
    for number, traces in enumerate(sessions):
        miner.add(f"{number:04}", Batch("local", str(number), traces))
    return miner.search({}, Survey())[0]


def routines(*sessions):
    """Each letter is a call with arguments of its own, and one before a ! fails."""

    def calls(text):
        marked = [(tool, after != "!") for tool, after in zip(text, text[1:] + " ", strict=True) if tool.isalpha()]
        return [call(tool, {"n": next(_clock)} if tool in "RW" else {}, ok=ok) for tool, ok in marked]

    return sorted("".join(tool[2:] for tool in found.macro.tools) for found in findings(*map(calls, sessions)))


def macro_of(round_of, rounds=3):
    (found,) = findings([each for at in range(rounds) for each in round_of(WORDS[at], 40 + 13 * at)])
    return found.macro


@pytest.mark.parametrize(
    ("sessions", "expected"),
    [
        (["AB" * 2], []),
        (["AB" * 3], ["AB"]),
        (["ABCD" * 3], ["ABCD"]),
        (["ABCD" * 20], ["ABCD"]),
        (["ABCD" * 5 + "AB"], ["ABCD"]),
        (["WWAB" * 3], ["WWAB"]),
        (["WWAB" * 9], ["WWAB"]),
        (["ABAC" * 4], ["ABAC"]),
        (["ABCDEFGH" * 3], ["ABCDEFGH"]),
        (["ABCDEFGHIJ" * 3], ["ABCDEFGH"]),
        (["ABC" * 3 + "DEF" * 3], ["ABC", "DEF"]),
        (["ABC DE DE ABC ABC DE ABC DE"], ["ABC", "DE"]),
        (["ABC X ABC Y ABC X ABC X ABC Z"], ["ABC"]),
        (["ABC"] * 4, []),
        (["ABC"] * 5, ["ABC"]),
        (list("AB" * 4), []),
        (list("AB" * 5), ["AB"]),
        (["AxBC ABC AByzC"], ["ABC"]),
        (["AxB AB AxB AB AxB AB"], ["AB"]),
        (["AxB" * 3], ["AxB"]),
        (["aB axB aB"], ["aB"]),
        (["axb ayzb ab"], []),
        (["AXB AYB AZB"], []),
        (["AABABBBAABBAB"], []),
        (["A" * 12, "R" * 12, "A!A!A " * 4], []),
        (["ABC AB!BC ABC"], ["ABC"]),
        (["ABC ABC ABC ABC ABC!"], ["ABC"]),
        (["ABC ABC! ABC ABC!"], []),
        (["ABC AB! ABC AB! ABC"], []),
    ],
)
def test_whole_routines_are_proposed(sessions, expected):
    assert routines(*sessions) == expected


def test_create_label_comment_asks_for_no_issue_number():
    macro = macro_of(
        lambda title, number: [
            call("Create", {"repo": "acme", "title": title}, {"issue": {"title": title, "number": number}}),
            call("Label", {"repo": "acme", "issue": number, "labels": ["bug"]}, {"issue": number}),
            call("Comment", {"issue": number, "body": f"#{number}: {{{{{title}}}}} is filed", "about": title}),
        ]
    )
    assert macro.parameters == {"title": {"type": "string"}}
    assert [step.args for step in macro.steps] == [
        {"repo": "acme", "title": "{{title}}"},
        {"repo": "acme", "issue": "{{Create.issue.number}}", "labels": ["bug"]},
        {
            "issue": "{{Create.issue.number}}",
            "body": '#{{Create.issue.number}}: {{"{{"}}{{title}}}} is filed',
            "about": "{{title}}",
        },
    ]


def test_a_string_may_be_built_round_a_later_argument():
    macro = macro_of(
        lambda word, _: [call("Write", {"path": f"/repo/{word}.md"}), call("Add", {"files": [f"{word}.md"]})]
    )
    assert [step.args for step in macro.steps] == [{"path": "/repo/{{file}}"}, {"files": ["{{file}}"]}]


def test_what_is_only_sometimes_equal_or_present_is_a_parameter_of_its_own():
    def round_of(word, number):
        extra = {"tag": "urgent"} if word == "bravo" else {}
        return [call("A", {"x": word, "list": [number, word * 2][:1]}), call("B", {"y": word.strip("d"), **extra})]

    assert macro_of(round_of, rounds=4).parameters == {
        "x": {"type": "string"},
        "list": {"type": "array"},
        "y": {"type": "string"},
        "tag": {"type": "string", "default": None},
    }


def test_a_password_is_never_written_into_a_macro_but_a_placeholder_is():
    def login(password):
        return lambda word, _: [call("Login", {"password": password}), call("Post", {"text": word})]

    (found,) = findings([each for word in WORDS[:3] for each in login("hunter2")(word, 0)])
    assert "password" in found.macro.parameters
    assert b"hunter2" not in json.encode(found)
    nested = macro_of(lambda word, _: [call("Login", {"as": {"password": "hunter2"}}), call("Post", {"text": word})])
    assert b"hunter2" not in json.encode(nested)
    assert macro_of(login("${secret:site}")).steps[0].args == {"password": "${secret:site}"}


@pytest.mark.parametrize(("count", "proposals"), [(5, 1), (6, 0)])
def test_at_most_five_parameters(count, proposals):
    rng = random.Random(1)
    rounds = [[call(tool, {"v": rng.random()}) for tool in "ABCDEF"[:count]] for _ in range(3)]
    assert len(findings([each for calls in rounds for each in calls])) == proposals


def test_values_of_unrelated_types_are_no_parameter():
    assert findings([each for value in ("a", 7, [1]) for each in (call("A", {"x": value}), call("B"))]) == []


def test_two_routines_that_always_come_together_are_parted_when_too_many_for_one():
    def pair(first, second, word, number):
        made = call(first, {"a": word, "b": number * 3.5, "c": word[::-1]}, {"id": number})
        return [made, call(second, {"id": number})]

    traces = [
        it for at in range(3) for it in (*pair("A", "B", WORDS[at], 50 + at), *pair("C", "D", WORDS[at + 5], 700 + at))
    ]
    assert [found.macro.tools for found in findings(traces)] == [["t:A", "t:B"], ["t:C", "t:D"]]


@pytest.mark.parametrize("seed", range(40))
def test_a_macro_reproduces_each_occurrence_that_it_was_inferred_from(seed):
    rng = random.Random(seed)
    shapes = ["{w}", "{n}", "{w}{n}", "x/{w}.{w}", "{{{{{w}}}}}", "1{n}1", "fixed", '{{"id":{n}}}']
    plan = [{name: (rng.choice(shapes), rng.choice("sld")) for name in "ab"} for _ in range(2)]

    def round_of(word, number):
        def value(shape, kind):
            text = shape.format(w=word, n=number)
            return {"s": text, "l": [text, 1], "d": {"k": text}}[kind]

        made = ({name: value(*how) for name, how in args.items()} for args in plan)
        return [call(tool, args, {"rows": [{"id": number}]}) for tool, args in zip("AB", made, strict=True)]

    rounds = [round_of(rng.choice(["a", "ab", "b{", "}"]) + str(at), 10**at) for at in range(3)]
    (found,) = findings([each for calls in rounds for each in calls])
    for calls, example in zip(rounds, found.evidence.examples, strict=True):
        known = Known(example, wanted_from(found.macro, found.macro.steps[0], json.decode(calls[0].result)))
        assert [known.arguments(step, None)[0] for step in found.macro.steps] == [
            json.decode(it.arguments) for it in calls
        ]


@pytest.mark.parametrize(
    "name", ["30 tools, 400 calls of noise", "Noise in 5 phases", "No data flow, the noise's tools"]
)
def test_planted_routines_are_found_precisely(name):
    right, made, planted = score(PLANTED[name], range(8))
    assert min(right / made, right / planted) >= 0.9


@pytest.mark.parametrize("seed", range(4))
def test_searching_as_calls_arrive_finds_what_one_search_of_them_all_does(seed):
    traces, survey = world(seed, Setting(noise=150)).traces, Survey()
    for end in [*range(7, len(traces), 23), len(traces)]:
        found, survey = searched(traces[:end], survey)
    assert found == proposed(traces) != set()


def test_a_search_passes_over_old_calls_that_led_to_nothing():
    traces = [call(tool) for tool in "AB" * 3]
    found, survey = searched(traces, Survey())
    assert found == searched(traces, survey)[0] == {("t:A", "t:B")}
    assert searched(traces, Survey(spans=survey.spans))[0] == set()


def test_a_poll_is_one_step_of_a_routine():
    states = ["queued", "queued", "done"]
    macro = macro_of(lambda *_: [call("Build"), *(call("status", {}, state) for state in states), call("Ship")])
    assert macro.tools == ["t:Build", "t:status", "t:Ship"]


@pytest.mark.parametrize("name", PURE_NOISE)
def test_noise_yields_nothing(name):
    assert score(PURE_NOISE[name], range(3)) == (0, 0, 0)
