"""An agent's first searches, by words alone, since the model is still on its way then. They are model-written."""

import json

import pytest

from tests.support.site import text

pytestmark = pytest.mark.anyio

WANTED = {
    "log in to a web site": "webmcp_create",
    "log in to the admin web app": "webmcp_create",
    "open a url": "webmcp_create",
    "fetch a web page": "webmcp_create",
    "browse a website": "webmcp_create",
    "fill in a web form": "webmcp_create",
    "add a website": "webmcp_create",
    "which passwords or credentials are stored": "vault_list_secrets",
    "use a saved password": "vault_list_secrets",
    "get a secret": "vault_list_secrets",
    "verify the audit log": "vault_query_audit",
    "what did I do earlier": "vault_query_audit",
    "ask for permission": "vault_request_grant",
    "has the user approved": "vault_check_approval",
    "type text into the editor": "type_into",
    "type the result into a desktop text editor": "type_into",
    "what windows are open": "list_windows",
    "press the save button": "click_button",
    "repeat this routine": "macro_list",
    "automate a repeated task": "macro_list",
    "run a macro": "macro_run",
}


async def test_the_right_built_in_tool_is_among_the_first_three(site):
    site.configure({}, builtins=True, catalog="compact", search_model="none")
    async with site.connect() as client:
        found = {query: text(await client.call_tool("tools_find", {"query": query, "limit": 3})) for query in WANTED}
    names = {query: [tool["name"].partition(":")[2] for tool in json.loads(found[query])["tools"]] for query in found}
    assert {query: names[query] for query, wanted in WANTED.items() if wanted not in names[query]} == {}
