"""What the manifests make of each call, whatever the servers say of their own tools."""

import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pcmcp.catalog.effects import classify
from pcmcp.catalog.manifests import known_server
from pcmcp.config.model import Policy

CALLS = {
    "read": [
        ("atlassian:jira_search", {"jql": "text ~ 'delete'"}),
        ("filesystem:edit_file", {"dryRun": True}),
        ("github:search_code", {}),
        ("kubernetes:kubectl_apply", {"dryRun": True}),
        ("kubernetes:kubectl_context", {"operation": "list"}),
        ("kubernetes:kubectl_rollout", {"subCommand": "status"}),
        ("notion:API-post-search", {}),
        ("notion:API-query-data-source", {"in_trash": True}),
        ("playwright:browser_navigate", {"url": "https://example.com/delete?at=10:30"}),
        ("playwright:browser_navigate", {"url": "example.com/a:b"}),
        ("playwright:browser_navigate", {"url": "localhost:3000"}),
        ("playwright:browser_navigate", {"url": "127.0.0.1:8000/admin"}),
        ("playwright:browser_hover", {"element": "Delete"}),
        ("playwright:browser_tabs", {"action": "new", "url": "about:blank"}),
        ("playwright:browser_take_screenshot", {"filename": ""}),
        ("puppeteer:puppeteer_navigate", {"url": "HTTP://example.com", "launchOptions": {"headless": True}}),
        ("slack:slack_get_channel_history", {}),
        ("sqlite:read_query", {"query": "SELECT * FROM deleted"}),
    ],
    "write": [
        ("atlassian:jira_add_comment", {"body": "Please delete the old branch", "public": False}),
        ("atlassian:confluence_update_page", {}),
        ("filesystem:edit_file", {"dryRun": 1}),
        ("kubernetes:kubectl_context", {"operation": "set"}),
        ("kubernetes:kubectl_scale", {"replicas": 3}),
        ("kubernetes:node_management", {"operation": "cordon"}),
        ("notion:API-patch-page", {"archived": False}),
        ("notion:API-update-a-data-source", {"properties": {"Due": {"name": "Deadline"}}}),
        ("notion:API-update-page-markdown", {"replace_content": {"new_str": 'allow_deleting_content": true'}}),
        ("playwright:browser_click", {"element": "Sign in link", "target": "e12"}),
        ("playwright:browser_snapshot", {"filename": "page.md"}),
        ("playwright:browser_type", {"element": "Search", "text": "how to delete", "submit": True}),
        ("sqlite:write_query", {"query": "\n insert into notes values ('drop table notes')"}),
        ("sqlite:write_query", {"query": "UPDATE notes SET n = n - 1, at = date('now')\nWHERE id = 3"}),
        ("sqlite:write_query", {"query": "ALTER TABLE notes ADD COLUMN due"}),
    ],
    "destructive": [
        ("atlassian:jira_add_comment", {"public": True}),
        ("atlassian:confluence_set_page_restrictions", {}),
        ("kubernetes:exec_in_pod", {}),
        ("kubernetes:kubectl_apply", {}),
        ("kubernetes:kubectl_generic", {"command": "get"}),
        ("kubernetes:kubectl_scale", {"replicas": 0.0}),
        ("kubernetes:node_management", {"operation": "drain"}),
        ("notion:API-patch-page", {"in_trash": True}),
        ("notion:API-update-a-data-source", {"properties": {"Due": None}}),
        ("notion:API-update-page-markdown", {"update_content": {"allow_deleting_content": True}}),
        ("notion:API-update-page-markdown", {"update_content": '{"allow_deleting_content":true}'}),
        ("playwright:browser_click", {"element": "Place order button", "target": "e7"}),
        ("playwright:browser_click", {"target": "text=Delete"}),
        ("playwright:browser_evaluate", {}),
        ("playwright:browser_navigate", {"url": " Java\nScript:1/erase()"}),
        ("playwright:browser_tabs", {"action": "new", "url": "file:///notes.txt"}),
        ("puppeteer:puppeteer_click", {"selector": "#delete-account"}),
        ("puppeteer:puppeteer_navigate", {"url": "https://example.com", "launchOptions": {"executablePath": "x"}}),
        ("sqlite:write_query", {"query": "DELETE FROM notes WHERE id = 3"}),
        ("sqlite:write_query", {"query": "/* insert into */ DROP TABLE notes"}),
        ("sqlite:write_query", {"query": "ATTACH 'other.db' AS other"}),
        ("sqlite:write_query", {"query": "UPDATE notes SET n = 0"}),
    ],
}


def effect_of(tool, args):
    server, name = tool.split(":")
    profile = classify({"name": name, "annotations": {"destructiveHint": True}}, Policy(), known_server(server))
    assert profile.basis == "manifest"
    return profile.effect_of(args)


@pytest.mark.parametrize(("tool", "args", "effect"), [(*call, effect) for effect in CALLS for call in CALLS[effect]])
def test_a_call_has_its_true_effect(tool, args, effect):
    assert effect_of(tool, args) == effect


VALUES = ("1", "'where'", "'it''s where'", '"where"', "[where]", "trim(')where(')", "(SELECT 1 WHERE 1)", "4/2-1")
ENDINGS = ("", " WHERE id = 1", " -- where", " /* where */", " /* note */ WHERE id = 1", ";")


@given(st.lists(st.sampled_from(VALUES), min_size=1, max_size=3), st.sampled_from(ENDINGS))
def test_an_update_of_every_row_is_never_taken_for_a_write(values, ending):
    query = f"UPDATE notes SET {', '.join(f'n = {value}' for value in values)}{ending}"
    db = sqlite3.connect(":memory:")
    db.executescript("CREATE TABLE notes (id, n, [where]); INSERT INTO notes (id) VALUES (1), (2)")
    assert db.execute(query).rowcount == 1 or effect_of("sqlite:write_query", {"query": query}) == "destructive"
