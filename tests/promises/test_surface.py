"""A program written against a release keeps working in every later one."""

import httpx2
import pytest

from tests.promises.surface import pinned, surface
from tests.team.fleet import token

ROUTES = {
    "http": ["POST /mcp", "GET /mcp", "DELETE /mcp", "GET /healthz", "GET /readyz", "GET /metrics"],
    "sse": ["GET /sse", "POST /messages"],
}


def test_nothing_public_is_gone_and_nothing_is_public_by_accident():
    now = surface()
    assert sorted(pinned() - now) == [], "These were promised. Put them back."
    assert sorted(now - pinned()) == [], "To promise these, run: python -m tests.promises.surface"


@pytest.mark.anyio
@pytest.mark.parametrize("transport", ROUTES)
async def test_the_routes_are_served(site, transport):
    site.configure({})
    headers = {"authorization": f"Bearer {await token('ann')}", "mcp-session-id": "none"}
    with site.serve_http(transport=transport) as url, httpx2.Client(headers=headers, trust_env=False) as client:
        for method, path in map(str.split, [*ROUTES[transport], "GET /nothing"]):
            with client.stream(method, httpx2.URL(url).copy_with(path=path)) as response:
                is_unserved = response.status_code in (404, 405) and b"session" not in response.read()
                assert is_unserved == (path == "/nothing"), (method, path)
