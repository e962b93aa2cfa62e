import pytest
from mcp_types.methods import parse_server_result

from pcmcp.catalog.catalog import Catalog, Offer
from pcmcp.catalog.entries import Shelf

FIELDS = ("title", "description", "icons", "_meta", "arguments", "mimeType", "size", "annotations")
SOUND = {"description": "Kept.", "arguments": [{"name": "a", "required": True}], "size": 1, "unknown": None}


@pytest.mark.parametrize("odd", [None, 1.5, "x", [7, {}, {"name": "a", "required": 2}], {"priority": 2, "audience": 1}])
def test_an_odd_prompt_or_resource_does_not_cost_the_official_client_its_list(odd):
    items = [
        {"name": name, "uri": f"test://{name}", "uriTemplate": f"test://{name}/{{id}}", **fields}
        for name, fields in [("sound", SOUND), *((field, {field: odd}) for field in FIELDS)]
    ]
    catalog = Catalog({"child": Offer(Shelf(), items, items, items, None)})
    for method, key, listed in [
        ("prompts/list", "prompts", catalog.listed_prompts()),
        ("resources/list", "resources", catalog.resources.resources),
        ("resources/templates/list", "resourceTemplates", catalog.resources.templates),
    ]:
        parse_server_result(method, "2025-11-25", {key: listed})
        assert (len(listed), listed[0]) == (len(items), items[0])
