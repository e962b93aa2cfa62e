import json

from pcmcp_uimcp.optimizing import MAX_LISTED, report
from pcmcp_uimcp.search.finder import Document

from tests.search.catalog import CATALOG, document, many


def test_servers_are_listed_by_cost():
    schema = {"type": "object", "$defs": {"Unused": {"description": "word " * 500}}}
    bloated = Document("big:tool", "big", "tool", {"inputSchema": schema})
    found = report((*CATALOG, bloated, Document("odd:tool", "odd", "tool", {})), {"big:tool": 3}, {})
    first = found["servers"][0]
    assert (first["server"], first["tools"], first["uses"]) == ("big", 1, 3)
    assert first["distilled_tokens"] < 30 < 500 < first["tokens"]
    assert found["tools"] == len(CATALOG) + 2


def test_the_same_tool_on_two_servers_is_a_duplicate_and_its_opposite_is_not():
    catalog = (*CATALOG, document("github:delete_issue", "Delete an issue in a repository."))
    pair = ["github:create_issue", "gitlab:create_issue"]
    assert report(catalog, {}, {})["duplicates"] == [{"tools": pair, "similarity": 1.0}]


def test_tiers_follow_use():
    uses = {"files:read_file": 150, "files:write_file": 2, "web:fetch": 40, "gone:tool": 900}
    tiers = {"web:fetch": "always", "chat:post_message": "always"}
    suggested = {item["tool"]: item["tier"] for item in report(CATALOG[:10], uses, tiers)["suggestions"]}
    assert suggested == {
        "files:read_file": "always",
        "chat:post_message": "summoned",
        "github:*": "archived",
        "gitlab:*": "archived",
        "weather:*": "archived",
    }


def test_built_ins_are_never_suggested_for_the_archive():
    catalog = (CATALOG[0], document("uimcp:mcp_optimize", "Report."), document("vault:vault_list_grants", "List."))
    suggestions = report(catalog, {CATALOG[0].id: 150}, {})["suggestions"]
    assert [item["tier"] for item in suggestions] == ["always"]


def test_an_unused_tool_that_calls_itself_deprecated_is_suggested_for_the_archive():
    catalog = (
        document("a:old", "Read a file. DEPRECATED: use read_text."),
        document("a:older", "[Deprecated] Read."),
        document("a:still_used", "Deprecated. Write."),
        document("a:lint", "Find deprecated calls. Deprecated ones are listed first."),
    )
    suggestions = report(catalog, {"a:still_used": 1}, {})["suggestions"]
    assert {item["tool"]: item["tier"] for item in suggestions} == {"a:old": "archived", "a:older": "archived"}


def test_little_use_suggests_nothing():
    assert report(CATALOG, {"files:read_file": 3}, {"web:fetch": "always"})["suggestions"] == []


def test_a_large_repetitive_catalog_gives_a_short_report():
    found = report([document(f"server{n}:search", "Search it.") for n in range(40)] + list(many(5000)), {}, {})
    assert len(found["duplicates"]) == MAX_LISTED
    assert found["more_duplicates"] > 0
    assert len(json.dumps(found)) < 20_000
