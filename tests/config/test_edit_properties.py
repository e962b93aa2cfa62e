"""Checks `review` against a plain statement of what a config permits, over a small world of tools and callers."""

from fnmatch import fnmatchcase
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from pcmcp.config.edits import review
from pcmcp.config.model import Command, Config, GrantTerms, Policy, Remote, Scope, Server, Unresolved

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

EFFECTS = ["read", "write", "destructive"]
TOOLS = ["".join(letters) for length in (1, 2, 3) for letters in product("abc", repeat=length)]
PATTERNS = ["a", "ab", "ba", "*", "a*", "ab*", "b*", "*a", "*b", "a*a", "*b*", "a?", "[ab]*", "[!a]b"]


def any_of(*choices):
    return st.sampled_from(choices)


some = any_of((), ("x",), ("y",), ("x", "y"))
effects = st.dictionaries(any_of(*PATTERNS), any_of(*EFFECTS), max_size=4)
tiers = st.dictionaries(any_of(*PATTERNS), any_of("always", "summoned", "archived"), max_size=4)
policies = st.builds(
    Policy,
    allow=any_of(None, "none", "read", "write"),
    requires=some,
    precedence=any_of(None, 1),
    effects=effects,
    rename=any_of({}, {"a": "b"}),
    callers=st.none() | some,
    destructive_labels=some,
    tiers=tiers,
)
launches = any_of(Command("x"), Command("x", env={"A": "1"}), Remote("https://h.example"), Unresolved("unset"))
grants = st.builds(
    GrantTerms,
    capability=any_of("s.read", "s.write"),
    caller=any_of(None, "x"),
    scope=st.builds(Scope, paths=some),
    uses=any_of(None, 1, 2),
)
configs = st.builds(
    Config,
    servers=st.dictionaries(any_of("s", "t"), st.builds(Server, launches, policies)),
    builtins=st.dictionaries(any_of("vault", "autowebmcp"), policies),
    grants=st.lists(grants, max_size=3).map(tuple),
)


def look_up(rules, tool, own):
    return rules.get(tool) or next((word for glob, word in rules.items() if fnmatchcase(tool, glob)), own)


def archived(policy):
    return {tool for tool in TOOLS if look_up(policy.tiers, tool, "summoned") == "archived"}


def effect_ranks(rules):
    """Each tool's effect, for each effect that it may have of its own."""
    return [EFFECTS.index(look_up(rules, tool, own)) for tool, own in product(TOOLS, EFFECTS)]


def no_effect_is_lower(before, after):
    return all(old <= new for old, new in zip(effect_ranks(before), effect_ranks(after), strict=True))


def no_looser(origin, before, after):
    def level(policy):
        return ["none", "read", "write"].index(policy.allow or ("none" if origin == "autowebmcp" else "read"))

    return (
        level(after) <= level(before)
        and set(after.requires) >= set(before.requires)
        and set(after.destructive_labels) >= set(before.destructive_labels)
        and (before.callers is None or (after.callers is not None and set(after.callers) <= set(before.callers)))
        and archived(after) >= archived(before)
        and no_effect_is_lower(before.effects, after.effects)
    )


def granted_uses(config):
    for capability, caller, path in product(["s.read", "s.write"], "xz", "xyz"):
        yield sum(
            grant.uses or float("inf")
            for grant in config.grants
            if grant.capability == capability and grant.caller in (None, caller) and path in (grant.scope.paths or path)
        )


@seeded
@given(configs, configs)
def test_nothing_loosens_without_trust(running, edited):
    applied, _ = review(running, edited, ())
    for name, server in applied.servers.items():
        before = running.servers.get(name, Server(Unresolved("new")))
        assert isinstance(server.launch, Unresolved) or server.launch == before.launch
        assert no_looser(name, before.policy, server.policy)
        assert (server.policy.rename, server.policy.precedence) == (before.policy.rename, before.policy.precedence)
    for origin, policy in applied.builtins.items():
        assert no_looser(origin, running.builtins[origin], policy)
    assert all(new <= old for old, new in zip(granted_uses(running), granted_uses(applied), strict=True))


@settings(seeded, max_examples=600)
@given(*[st.builds(Policy, effects=effects, tiers=tiers)] * 2)
def test_no_mix_of_names_and_globs_loosens_a_tool_without_trust(before, after):
    applied, _ = review(Config(builtins={"vault": before}), Config(builtins={"vault": after}), ())
    assert no_looser("vault", before, applied.builtins["vault"])


@seeded
@given(configs, configs)
def test_trusting_what_is_held_gives_the_edited_config(running, edited):
    applied, held = review(running, edited, ())
    assert review(applied, edited, {edit.digest for edit in held}) == (edited, [])


@seeded
@given(configs, configs)
def test_reviewing_again_holds_the_same_edits(running, edited):
    applied, held = review(running, edited, ())
    assert [edit.digest for edit in review(applied, edited, ())[1]] == [edit.digest for edit in held]


@seeded
@given(configs)
def test_no_edit_changes_nothing(config):
    assert review(config, config, ()) == (config, [])
