import pytest

from pcmcp.config.edits import review
from pcmcp.config.model import Command, Config, GrantTerms, Policy, Rate, Remote, Scope, Server, Unresolved

LAUNCH = Command("npx", ("files",))


def with_server(launch=LAUNCH, **policy):
    return Config(servers={"a": Server(launch, Policy(**policy))})


def changes(running, edited):
    return [line for edit in review(running, edited, ())[1] for line in edit.changes]


@pytest.mark.parametrize(
    ("loose", "tight", "said"),
    [
        ({"allow": "write"}, {}, "raise allow from read to write"),
        ({}, {"allow": "none"}, "raise allow from none to read"),
        ({}, {"requires": ("x",)}, "stop requiring x"),
        ({}, {"callers": ("ci",)}, "admit every caller"),
        ({"callers": ("ci",)}, {"callers": ()}, "admit the caller ci"),
        ({}, {"destructive_labels": ("purge",)}, "stop treating the label purge"),
        ({"tiers": {"x": "always"}}, {"tiers": {"x": "archived"}}, "treat x as always"),
        ({}, {"tiers": {"rm_*": "archived"}}, "stop treating rm_* as archived"),
        ({"tiers": {"*": "archived", "x": "summoned"}}, {"tiers": {"*": "archived"}}, "treat x as summoned"),
        ({}, {"effects": {"x": "destructive"}}, "stop treating x as destructive"),
        ({}, {"effects": {"rm_*": "destructive"}}, "stop treating rm_* as destructive"),
        ({"effects": {"get_*": "read"}}, {}, "treat get_* as read"),
        ({"effects": {"get_*": "read"}}, {"effects": {"get_*": "write"}}, "treat get_* as read"),
        ({"effects": {"get_*": "read"}}, {"effects": {"get_*": "read", "get_key": "write"}}, "stop treating get_key"),
        (
            {"effects": {"get_*": "read", "*": "write"}},
            {"effects": {"*": "write", "get_*": "read"}},
            "treat get_* as read",
        ),
    ],
)
def test_tightening_applies_and_its_reverse_is_held(loose, tight, said):
    loose, tight = with_server(**loose), with_server(**tight)
    assert review(loose, tight, ()) == (tight, [])
    applied, [held] = review(tight, loose, ())
    assert applied == tight
    assert held.subject == "a"
    assert [line.startswith(said) for line in held.changes] == [True]
    assert review(tight, loose, {held.digest}) == (loose, [])


@pytest.mark.parametrize("policy", [{"rename": {"x": "y"}}, {"precedence": 1}, {"effects": {"x": "write"}}])
def test_edits_that_are_held_in_both_directions(policy):
    for running, edited in ((with_server(), with_server(**policy)), (with_server(**policy), with_server())):
        assert review(running, edited, ())[0] == running
        assert changes(running, edited)


@pytest.mark.parametrize(
    "edited",
    [
        Config(),
        with_server(timeout=999),
        with_server(allow="read"),
        with_server(tiers={"x": "always"}),
        with_server(Unresolved("the variable X is not set")),
        Config(servers=with_server().servers, catalog="full"),
    ],
)
def test_edits_that_give_nothing_apply_at_once(edited):
    assert review(with_server(), edited, ()) == (edited, [])


def test_reordering_globs_that_cannot_overlap_applies_at_once():
    running = with_server(effects={"get_*": "read", "put_*": "write"})
    assert changes(running, with_server(effects={"put_*": "write", "get_*": "read"})) == []


def test_a_mixed_edit_tightens_now_and_holds_the_rest():
    running = with_server(allow="write", effects={"get_*": "read"})
    edited = with_server(Command("npx", ("other",)), effects={"get_k*": "write", "get_*": "read", "ls": "read"})
    applied, [held] = review(running, edited, ())
    assert applied == with_server(effects={"get_k*": "write", "get_*": "read"})
    assert held.changes == ("launch npx other", "treat ls as read, which may lower a tool's effect")


def test_a_new_server_is_held_and_shown_without_its_values():
    launch = Command("sh", ("-c", "run it\x1b[2K"), {"TOKEN": "hunter2", "KEY": "${secret:bank}"}, "/srv")
    assert review(Config(), with_server(launch), ())[0] == Config()
    assert changes(Config(), with_server(launch, allow="write")) == [
        r"launch sh -c 'run it\x1b[2K'",
        "run it in /srv",
        "set these variables: TOKEN, KEY",
        "hand it these secrets: bank",
        "raise allow from read to write",
    ]


def test_a_changed_remote_is_shown_without_its_credentials():
    running = with_server(Remote("https://h.example", {"A": "1", "B": "1", "C": "1"}))
    edited = with_server(Remote("https://u:hunter2@h.example/mcp?key=hunter2", {"A": "1", "B": "2", "D": "1"}, "sse"))
    assert changes(running, edited) == [
        "connect to https://***@h.example/mcp?key=*** over sse",
        "set these headers: A, B (changed), D (new)",
        "drop these headers: C",
    ]


def test_an_unresolved_server_cannot_bring_in_a_policy_unseen():
    running, _ = review(Config(), with_server(Unresolved("unset"), allow="write"), ())
    assert changes(running, with_server(allow="write")) == ["launch npx files", "raise allow from read to write"]


def test_a_digest_stands_for_the_whole_wanted_state():
    def digest(*launch, **policy):
        return review(Config(), with_server(*launch, **policy), ())[1][0].digest

    assert digest(Command("x", env={"A": "1", "B": "2"})) == digest(Command("x", env={"B": "2", "A": "1"}))
    assert digest(Command("x", env={"A": "1"})) != digest(Command("x", env={"A": "2"}))
    assert digest(effects={"a*": "read", "*": "write"}) != digest(effects={"*": "write", "a*": "read"})
    assert digest() != digest(allow="write")
    assert review(Config(), Config(servers={"b": Server(LAUNCH)}), {digest()})[0] == Config()


def test_builtins():
    def desktop(**policy):
        return Config(builtins={"desktop_a11y": Policy(**policy)})

    assert review(desktop(), Config(), ()) == (Config(), [])
    assert changes(Config(), desktop()) == ["switch it on, with allow at none"]
    assert changes(desktop(), desktop(allow="read")) == ["raise allow from none to read"]
    assert changes(desktop(allow="read"), desktop()) == []


def test_grants():
    def granting(*grants):
        return Config(grants=grants)

    unlimited = GrantTerms("a.write")
    slow, fast = (GrantTerms("a.write", "ci", Scope(tool="a:add"), rate=Rate(calls, 3600)) for calls in (5, 20))
    assert changes(Config(), granting(unlimited, slow)) == [
        "grant a.write to every caller (no limits)",
        "grant a.write to ci (tool: a:add; rate: 5 in 3600 s)",
    ]
    assert review(granting(unlimited), granting(slow), ()) == (granting(slow), [])
    assert review(granting(slow), granting(), ()) == (granting(), [])
    assert review(granting(slow), granting(fast), ())[0] == granting(slow)
    assert review(granting(slow), granting(slow, slow), ())[0] == granting(slow)
    applied, [held] = review(granting(fast), granting(slow), ())
    assert (applied, held.subject) == (granting(), "grants")
