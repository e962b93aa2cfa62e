"""The grants that `init` offers, and those that `remove` takes with it."""

import pytest

from tests.support.terminal import Terminal

SERVERS = {
    "chat": {"command": "mcp-server-slack"},
    "hub": {"command": "mcp-server-github"},
    "browser": {"command": "playwright-mcp"},
}


def granted(desk):
    return sorted(f"{grant['capability']}: {grant['scope']}" for grant in desk.site.json("grants"))


def test_init_offers_posting_and_merging_for_the_servers_that_may_write(desk):
    desk.give("cursor", SERVERS)
    with Terminal("init", "--write", "hub", "--write", "browser") as terminal:
        terminal.expect("May hub also merge without asking?").paste("\n")
        terminal.expect("May hub also post to people without asking?").paste("y\n")
        terminal.expect("a grant of github.post").expect("Make these changes?").paste("y\n")
        assert terminal.exit_code() == 0
    assert granted(desk) == ["github.post: any call"]


def test_with_no_questions_only_what_is_named_is_granted_and_only_once(desk):
    desk.give("cursor", SERVERS)
    assert "grant github.merge" in desk.run("init", "--write", "*")
    desk.run("init", "--grant", "slack.post", "--dry-run")
    assert granted(desk) == []
    assert "a grant of slack.post" in desk.run("init", "--grant", "slack.post")
    assert "nothing to change" in desk.run("init", "--grant", "slack.post")
    assert granted(desk) == ["slack.post: any call"]


@pytest.mark.parametrize("capability", ["slack.pots", "chat.destructive", "notion.post"])
def test_init_grants_nothing_that_it_does_not_offer(desk, capability):
    original = (file := desk.give("cursor", SERVERS)).read_bytes()
    assert "They need: slack.post, github.merge, github.post" in desk.run("init", "--grant", capability, ok=False)
    assert file.read_bytes() == original


def test_the_next_server_of_a_name_does_not_inherit_its_grants(desk):
    site = desk.site
    site.configure({"notes": {"command": "notes"}, "notes.old": {"command": "notes"}})
    for words in (["notes.write"], ["fs.write", "--tool", "notes:save"], ["notes.old.write"], ["notes.private"]):
        site.operator("grant", *words)
    assert desk.run("remove", "notes", "--dry-run").count("- the grant") == 2
    assert len(granted(desk)) == 4
    desk.run("remove", "notes")
    assert granted(desk) == ["notes.old.write: any call", "notes.private: any call"]


def test_the_next_server_of_a_name_is_not_sent_its_secrets(desk):
    desk.site.configure({"notes": {"command": "notes"}, "notes2": {"command": "notes"}})
    for name, tools in (("pin", "notes:*"), ("other", "notes2:save")):
        desk.site.operator("secret", "set", name, "--for", tools, "--arg", "key", "--when", "to=me", input="hunter2-x")
    assert "- the binding of pin to key of notes:* when to is me" in desk.run("remove", "notes")
    bound = {row["name"]: [it["tool"] for it in row["bindings"]] for row in desk.site.json("secret", "list")}
    assert bound == {"pin": [], "other": ["notes2:save"]}
